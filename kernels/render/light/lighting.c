#include "kernels/render/light/lighting.h"

#include "kernels/render/light/list.h"

enum { SHARP_WIDTH = 256, BLURRED_WIDTH = 64, MOST_EMITTERS = 1 << 24 };

// In the studio's axes: x to the camera's right, y up, and z towards the camera. A white matte surface that
// faces the key light comes out at about 1.
static const struct {
    DVec3 toward;
    Vec2 half;
    Vec3 radiance;
} SOFTBOXES[SOFTBOX_COUNT] = {
    {{-0.55, 0.72, 0.42}, {0.38F, 0.28F}, {4.7F, 4.58F, 4.35F}}, // the key
    {{0.80, 0.34, 0.50}, {0.18F, 0.42F}, {1.7F, 1.75F, 1.85F}},  // a tall fill
    {{0.20, 0.80, -0.56}, {0.58F, 0.13F}, {2.0F, 2.0F, 2.0F}},   // a strip behind, for edges
};

// The camera for which the studio is laid out, which is the default one.
static const double STUDIO_ELEVATION = 24, STUDIO_AZIMUTH = 35;

static Basis basis_of(DVec3 right, DVec3 up) {
    return (Basis){dvec3_narrow(right), dvec3_narrow(up), dvec3_narrow(dvec3_cross(right, up))};
}

// The part of `v` that is level, or else that of `otherwise`.
static DVec3 levelled(DVec3 v, DVec3 otherwise, DVec3 up) {
    const DVec3 chosen = fabs(dvec3_dot(v, up)) < 0.99 ? v : otherwise;
    return dvec3_unit(dvec3_add_scaled(chosen, up, -dvec3_dot(chosen, up)));
}

static void set_sky_axes(Sky *sky, Basis axes) {
    sky->axes = axes;
    float power = 0;
    for (int number = 0; number < SOFTBOX_COUNT; number++) {
        const DVec3 toward =
            vec3_widen(from_basis(&axes, dvec3_narrow(dvec3_unit(SOFTBOXES[number].toward))));
        const DVec3 across = dvec3_unit(dvec3_cross(vec3_widen(axes.y), toward));
        Softbox *box = &sky->softboxes[number];
        *box = (Softbox){.axes = basis_of(across, dvec3_cross(toward, across)),
                         .half = SOFTBOXES[number].half,
                         .radiance = SOFTBOXES[number].radiance};
        box->chance = softbox_size(box) * brightness(box->radiance);
        power += box->chance;
    }
    for (int number = 0; number < SOFTBOX_COUNT; number++) {
        sky->softboxes[number].chance /= power;
    }
}

void lighting_aim(Lighting *lighting, const Camera *camera) {
    if (!lighting->sky_follows_camera) {
        return;
    }
    // A studio with a floor stays upright.
    const SinCos tilt = sincos_degrees(STUDIO_ELEVATION);
    const DVec3 up = lighting->floor.present
                         ? vec3_widen(lighting->floor.up)
                         : dvec3_add_scaled(dvec3_scale(camera->down, -tilt.cos), camera->forward, -tilt.sin);
    set_sky_axes(&lighting->sky, basis_of(levelled(camera->right, camera->down, up), up));
}

static Panorama derive_panorama(Stream *stream, Arena *arena, const Kernel *kernel, const Panorama *source,
                                uint32_t width, float alpha) {
    PanoramaMaking making = {
        .source = *source, .made = {.width = width, .height = width / 2}, .alpha = alpha};
    ARENA_NEW(stream, arena, making.made.texels, (size_t)width * width / 2);
    stream_run(stream, kernel, width * width / 2, &making);
    return making.made;
}

static void blur_sky(Stream *stream, Arena *arena, Sky *sky) {
    sky->sharp = derive_panorama(stream, arena, &kernel_resize_panorama, &sky->panorama, SHARP_WIDTH, 0);
    const Panorama small = derive_panorama(stream, stream_scratch(stream), &kernel_resize_panorama,
                                           &sky->sharp, BLURRED_WIDTH, 0);
    sky->glossy = derive_panorama(stream, arena, &kernel_blur_panorama, &small, BLURRED_WIDTH, GLOSSY_ALPHA);
    sky->rough =
        derive_panorama(stream, arena, &kernel_blur_panorama, &small, BLURRED_WIDTH / 2, ROUGH_ALPHA);
    sky->matte = derive_panorama(stream, arena, &kernel_blur_panorama, &small, BLURRED_WIDTH, 1);
}

// Each of the builders below gives about the irradiance that its sampled light brings to the geometry.

static double build_sky(Stream *stream, Arena *arena, const LightingSpec *spec, DVec3 up, bool for_paths,
                        Sky *sky) {
    *sky = (Sky){.kind = spec->sky, .color = spec->sky_color};
    const SinCos turn = sincos_degrees(spec->sky_degrees + (spec->sky == SKY_STUDIO ? STUDIO_AZIMUTH : 0));
    const DVec3 right = levelled(dvec3(1, 0, 0), dvec3(0, 1, 0), up);
    set_sky_axes(
        sky, basis_of(dvec3_add_scaled(dvec3_scale(right, turn.cos), dvec3_cross(up, right), turn.sin), up));
    if (spec->sky != SKY_PANORAMA) {
        // A BSDF's own samples are the best that there are for an even sky.
        return spec->sky == SKY_STUDIO ? brightness(sky->color) : 0;
    }
    PanoramaMaking making = {.image = image_values(stream, spec->panorama)};
    const uint32_t count = making.image.width * making.image.height;
    making.made = (Panorama){.width = making.image.width, .height = making.image.height};
    ARENA_NEW(stream, arena, making.made.texels, count);
    launch_read_panorama(stream, count, &making);
    making.source = sky->panorama = making.made;
    if (!for_paths) {
        blur_sky(stream, arena, sky);
        return 0;
    }
    SCRATCH_NEW(stream, making.weights, count);
    launch_weigh_panorama(stream, count, &making);
    const double integral =
        distribution_build(stream, arena, making.weights, count, &sky->texels) / count * 2 * PI * PI;
    const bool lights = integral > 1e-30;
    sky->pdf_scale = lights ? (float)(1 / integral) : 0;
    return lights ? integral / (4 * PI) * brightness(sky->color) : 0;
}

// Mostly by its share of the light. The rest is spread evenly, since a weak light may be the one that matters
// somewhere.
static float chance_of(double irradiance, double total, uint32_t count) {
    return irradiance > 0 ? (float)(0.75 * irradiance / total + 0.25 / count) : 0;
}

static double build_lamps(Stream *stream, Arena *arena, const LightingSpec *spec, const TopLevel *top_level,
                          Lighting *lighting) {
    const Box bounds = top_level->bounds;
    const DVec3 centre = dbox_centre(box_widen(bounds));
    const double radius = dvec3_length(dvec3_sub(vec3_widen(bounds.max), centre));
    Lamp lamps[MOST_LAMPS];
    double irradiances[MOST_LAMPS], total = 0;
    uint32_t count = 0;
    for (uint32_t index = 0; index < spec->lamp_count; index++) {
        Lamp lamp = spec->lamps[index].lamp;
        lamp.position = top_level_point(top_level, spec->lamps[index].position);
        const double distance = lamp.kind == LAMP_SUN
                                    ? 1
                                    : dvec3_length(dvec3_sub(vec3_widen(lamp.position), centre)) + radius / 2;
        if (brightness(lamp.intensity) > 0) {
            irradiances[count] = brightness(lamp.intensity) / max_f64(distance * distance, 1e-60) / 4;
            total += irradiances[count];
            lighting->lamps_have_size |= lamp.radius > 0;
            lamps[count++] = lamp;
        }
    }
    float before = 0;
    for (uint32_t index = 0; index < count; index++) {
        lamps[index].chances_before = before;
        lamps[index].chance = chance_of(irradiances[index], total, count);
        before += lamps[index].chance;
    }
    lighting->lamp_count = count;
    if (count > 0) {
        ARENA_NEW(stream, arena, lighting->lamps, count);
        UPLOAD(stream, lighting->lamps, lamps, count);
    }
    return total;
}

// Returns the number of items.
static uint64_t list_emitters(const LitGeometry *lit, const uint32_t *mesh_traits, LeafSpan *spans) {
    const Geometry *geometry = lit->geometry;
    uint64_t total = 0;
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        const Instance *instance = &geometry->instances[index];
        const Part part = instance_part(geometry, instance);
        const uint32_t traits =
            lit->common_traits | override_traits(instance->material) | mesh_traits[instance->mesh];
        spans[index] = (LeafSpan){(uint32_t)total, part.first_triangle};
        total += traits & TRAIT_EMISSION ? part.triangle_count : 0;
    }
    return total;
}

// Past MOST_EMITTERS their light is left to the BSDF's samples.
static bool build_emitters(Stream *stream, Arena *arena, Pool *pool, const LitGeometry *lit,
                           Emitters *emitters, double *irradiance, Error *error) {
    const Geometry *geometry = lit->geometry;
    LeafSpan *spans = pool_alloc(pool, geometry->instance_count, sizeof *spans, error);
    uint32_t *mesh_traits = pool_alloc(pool, geometry->mesh_count, sizeof *mesh_traits, error);
    if (!spans || !mesh_traits) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        mesh_traits[mesh] = asset_traits(geometry_asset(geometry, mesh));
    }
    const uint64_t count = list_emitters(lit, mesh_traits, spans);
    if (count > 0 && count <= MOST_EMITTERS) {
        UPLOAD_NEW(stream, arena, emitters->spans, spans, geometry->instance_count);
        ARENA_NEW(stream, arena, emitters->leaves, count);
        EmitterWeighing weighing = {
            .top_level = *lit->top_level, .looks = *lit->looks, .emitters = *emitters};
        SCRATCH_NEW(stream, weighing.weights, count);
        launch_weigh_emitters(stream, (uint32_t)count, &weighing);
        *irradiance =
            distribution_build(stream, arena, weighing.weights, (uint32_t)count, &emitters->triangles) / 4;
    }
    pool_free(pool, spans);
    pool_free(pool, mesh_traits);
    return true;
}

// It touches the geometry's lowest point.
static bool build_floor(Stream *stream, Pool *pool, const LitGeometry *lit, Floor *floor, Error *error) {
    const TopLevel *top_level = lit->top_level;
    const ReachProbe probe = {
        .centre = top_level->origin, .axis = lit->up, .normals = {dvec3_scale(lit->up, -1)}};
    Reach reach;
    if (!top_level_measure_reach(stream, pool, top_level, lit->geometry, &probe, &reach, error)) {
        return false;
    }
    const float size = top_level_reach(top_level);
    *floor = (Floor){.present = true,
                     .up = dvec3_narrow(lit->up),
                     .height = (float)-reach.sides[0] - 256 * RAY_ROUNDING * size,
                     .radius = (float)FAR_IN_REACHES * size};
    return true;
}

size_t lighting_estimate(const LightingSpec *spec) {
    if (spec->sky != SKY_PANORAMA) {
        return 0;
    }
    const size_t texel_size = sizeof(Vec3) + sizeof(float) + sizeof(uint32_t) + sizeof(uint64_t);
    return array_bytes(&spec->panorama->host) +
           spec->panorama->shape[0] * spec->panorama->shape[1] * texel_size +
           sizeof(Vec3) * SHARP_WIDTH * SHARP_WIDTH;
}

bool lighting_build(Stream *stream, Arena *arena, Pool *pool, const LightingSpec *spec,
                    const LitGeometry *lit, bool for_paths, Lighting *lighting, Error *error) {
    *lighting = (Lighting){.sky_follows_camera = spec->follows_camera};
    const ScratchMark mark = stream_mark(stream);
    const double sky = build_sky(stream, arena, spec, lit->up, for_paths, &lighting->sky);
    const double lamps = build_lamps(stream, arena, spec, lit->top_level, lighting);
    double emitters = 0;
    const bool ok = (!spec->has_floor || build_floor(stream, pool, lit, &lighting->floor, error)) &&
                    (!for_paths || !(lit->looks->traits & TRAIT_EMISSION) ||
                     build_emitters(stream, arena, pool, lit, &lighting->emitters, &emitters, error));
    stream_release(stream, mark);
    const uint32_t kinds = (sky > 0) + (lamps > 0) + (emitters > 0);
    lighting->sky_chance = chance_of(sky, sky + lamps + emitters, kinds);
    lighting->lamps_chance = chance_of(lamps, sky + lamps + emitters, kinds);
    lighting->emitters_chance = chance_of(emitters, sky + lamps + emitters, kinds);
    return ok && stream_ok(stream, error);
}
