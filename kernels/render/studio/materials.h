// The `studio` and `flat` shadings of a scene that has materials, or lights of its own.
//
// A surface is lit by the blurred sky, dimmed by its visibility, and by each lamp that a shadow ray reaches.
// One ray then goes on from it: straight through what is partly clear, bent through solid glass, or off a
// mirror. Nothing is left to chance, so there is no grain.
//
// Each sample has a thread, since one that goes through many layers takes far longer than the rest, and a GPU
// would wait for a pixel that took several such in turn. material_pixel.h adds the samples up.
#pragma once

#include <assert.h>

#include "kernels/device/work_queue.h"
#include "kernels/render/film/develop.h"
#include "kernels/render/light/lighting.h"
#include "kernels/render/studio/pixel.h"

enum { MOST_LAYERS = 12 };

// What a sample saw. The members are those of a Glance that has ended.
typedef struct SampleLight {
    ALIGNED(16) Vec3 light;
    float uncovered;
    Vec3 clear;
    uint32_t varies; // a bool would leave padding, which the wide loads would read unwritten
} SampleLight;

DEVICE_POINTER(DeviceSampleLights, SampleLight);

// A launch takes the same samples of a run of pixels: the band's while scouting, and then the undecided.
typedef struct MaterialDrawing {
    Drawing drawing;
    Lighting lighting;
    Negative negative; // holds an undecided pixel's sums until its other samples come
    bool scouting;
    WorkQueue undecided;
    DeviceU32 undecided_indices;
    uint32_t first_pixel, first_sample, sample_count;
    DeviceSampleLights samples; // by pixel, then by sample
    DeviceVec3 sample_skies;    // likewise, if the negative has skies
    bool has_first_hits;        // find_first_hits has run, as it does in tuned.cu
} MaterialDrawing;

// A sample on its way through the layers that it sees.
typedef struct Glance {
    Pixel pixel;
    Vec2 jitter; // its place in the pixel, from 0 to 1, which also picks its place on lamps and facets
    ViewRay ray;
    Hit after;
    float travelled;
    Vec3 weight, absorption;
    float uncovered;   // the share of it that no surface has stopped
    float alpha;       // by which the sky that it ends in is blurred
    bool sees_through; // it has not been reflected
    bool varies;       // other samples go quite other ways

    Vec3 light, clear, sky;
} Glance;

PORTABLE bool lamp_reaches(const Band *band, const LampView *view, Vec3 origin, Vec2 jitter) {
    const Incidence incidence = lamp_sample(view, jitter);
    const Sight sight = {CULL_FRONTS, true, plain_sight().threshold, 0, 0};
    return ray_seen(&band->top_level, &band->looks, &band->meter, sight,
                    ray_between(origin, incidence.direction, 0, incidence.distance), hit_before_all(), true)
               .instance == NO_HIT;
}

PORTABLE Vec3 lamp_irradiance(const LampView *view) {
    return vec3_scale(view->irradiance, max_f32(vec3_dot(view->toward, view->axis), 0));
}

// A highlight is widened to the lamp's size, and is never so small that samples miss it.
PORTABLE Vec3 lamps_light(const MaterialDrawing *args, const Glance *glance, const SurfaceHit *surface,
                          Bsdf bsdf) {
    const Band *band = &args->drawing.band;
    const Vec3 origin = vec3_add_scaled(surface->position, surface->face,
                                        surface->bulge + ray_clearance(&band->top_level, glance->ray.origin));
    const float alpha = bsdf.alpha, coat_alpha = bsdf.coat_alpha;
    Vec3 sum = grey(0);
    for (uint32_t number = 0; number < args->lighting.lamp_count; number++) {
        const LampView view = lamp_seen_from(&args->lighting.lamps.at[number], origin);
        const Vec3 irradiance = lamp_irradiance(&view);
        if (vec3_dot(view.toward, surface->face) > 0 && vec3_dot(view.toward, bsdf.normal) > 0 &&
            vec3_largest(irradiance) > 0 && lamp_reaches(band, &view, origin, glance->jitter)) {
            const float least = clamp_f32(0.4F * view.radius, 0.01F, 1);
            bsdf.glass.alpha = bsdf.alpha = max_f32(alpha, least);
            bsdf.coat_alpha = max_f32(coat_alpha, least);
            sum = vec3_add(sum, light_filtered(bsdf_evaluate(&bsdf, view.toward).value, irradiance));
        }
    }
    return sum;
}

// The share of the floor's light that the model lets by.
PORTABLE float floor_lit_share(const MaterialDrawing *args, const Glance *glance, ViewRay ray) {
    const Drawing *drawing = &args->drawing;
    const SurfaceHit floor = surface_of_floor(drawing, ray);
    if (floor.instance != ON_FLOOR) {
        return 1;
    }
    const LightVisibility open = {1, 1}, visibility = visibility_at(drawing, glance->pixel, &floor);
    float all = brightness(sky_blurred(&args->lighting.sky, floor.normal, 1, open));
    float lit = brightness(sky_blurred(&args->lighting.sky, floor.normal, 1, visibility));
    for (uint32_t number = 0; number < args->lighting.lamp_count; number++) {
        const LampView view = lamp_seen_from(&args->lighting.lamps.at[number], floor.position);
        const float light =
            brightness(lamp_irradiance(&view)) * max_f32(vec3_dot(view.toward, floor.normal), 0) / PI_F32;
        all += light;
        lit += light > 0 && lamp_reaches(&drawing->band, &view, floor.position, glance->jitter) ? light : 0;
    }
    return all > 0 ? lit / all : 1;
}

// A rough surface reflects what lies nearer to its normal than a mirror would.
PORTABLE Vec3 sky_reflection(const Sky *sky, Vec3 normal, Vec3 to_eye, float alpha,
                             LightVisibility visibility) {
    const Vec3 direction = normalized(light_mixed(mirrored(vec3_scale(to_eye, -1), normal), normal, alpha));
    visibility.sky = fmaf(0.5F * (1 - alpha) * visibility.sky, 1 - visibility.sky, visibility.sky);
    return sky_blurred(sky, direction, alpha, visibility);
}

// `glossy` is how much the glossy lobe and the glass reflect of the sky.
PORTABLE Vec3 sky_shading(const MaterialDrawing *args, const Glance *glance, const SurfaceHit *surface,
                          const Bsdf *bsdf, float occlusion, Vec3 glossy) {
    const LightVisibility open = {1, 1}, in_a_mirror = {0.75F, 0.6F};
    LightVisibility visibility = bsdf->glass_share > 0.5F ? open
                                 : glance->sees_through
                                     ? visibility_at(&args->drawing, glance->pixel, surface)
                                     : in_a_mirror;
    visibility.sky =
        with_bounces(fmaf(0.9F, min_f32(visibility.sky, occlusion) - 1, 1), brightness(bsdf_albedo(bsdf)));
    visibility.key =
        fmaf(0.1F * visibility.sky, 1 - visibility.key, visibility.key) * fmaf(0.4F, visibility.sky, 0.6F);
    const Sky *sky = &args->lighting.sky;
    Vec3 light = light_filtered(bsdf->matte_albedo, sky_blurred(sky, bsdf->normal, 1, visibility));
    for (int lobe = 0; lobe < (bsdf->coat_albedo > 0 ? 2 : 1); lobe++) {
        const Vec3 reflected = sky_reflection(sky, lobe ? bsdf->coat_normal : bsdf->normal, bsdf->to_eye,
                                              lobe ? bsdf->coat_alpha : bsdf->alpha, visibility);
        light = vec3_add(light, light_filtered(lobe ? grey(bsdf->coat_albedo) : glossy, reflected));
    }
    return light;
}

// The one ray that goes on from a surface, and the share of the glossy reflection that is left to the sky.
typedef struct Onward {
    Vec3 weight, direction;
    bool passes, bends;
    Vec3 glossy;
} Onward;

// Light goes `straight` through a surface that is partly absent, since the same ray serves the absent part.
PORTABLE Onward onward_ray(Glance *glance, const Bsdf *bsdf, bool straight, bool samples_facets) {
    const Vec3 forward = vec3_scale(bsdf->to_eye, -1);
    Onward onward = {{0, 0, 0}, forward, true, false, bsdf->glossy_albedo};
    if (bsdf->glass_share > 0) {
        const bool rough = samples_facets && !straight && bsdf->glass.alpha > 0.005F;
        const Vec3 facet =
            rough ? ggx_visible_facet(bsdf->glass.alpha, bsdf->normal, bsdf->to_eye, glance->jitter)
                  : bsdf->normal;
        const float reflectance = glass_reflectance(&bsdf->glass, vec3_dot(facet, bsdf->to_eye));
        glance->varies |= rough;
        onward.passes = straight || reflectance < 1;
        onward.bends = !straight && (rough || !bsdf->glass.thin || !onward.passes);
        onward.direction = glass_direction(&bsdf->glass, bsdf->normal, bsdf->to_eye, facet, onward.passes);
        onward.weight = onward.passes ? vec3_scale(bsdf->tint, bsdf->glass_share * (1 - reflectance))
                                      : grey(bsdf->glass_share);
        onward.glossy = vec3_add(onward.glossy, grey(onward.passes ? bsdf->glass_share * reflectance : 0));
    } else if (!straight) {
        // Only what is smooth and mostly reflects is worth a ray.
        const float mirror = clamp_f32(1.5F - 20 * bsdf->alpha, 0, 1) *
                             clamp_f32(4 * vec3_largest(bsdf->head_on) - 0.5F, 0, 1);
        onward.passes = false;
        onward.bends = true;
        onward.direction = mirrored(forward, bsdf->normal);
        onward.weight = vec3_scale(bsdf->glossy_albedo, mirror);
        onward.glossy = vec3_scale(bsdf->glossy_albedo, 1 - mirror);
    }
    return onward;
}

PORTABLE void glance_turn(Glance *glance, const Band *band, const SurfaceHit *surface, const Onward *onward,
                          float t) {
    const float clearance = ray_clearance(&band->top_level, glance->ray.origin);
    const bool under = vec3_dot(onward->direction, surface->face) < 0;
    glance->ray.origin =
        vec3_add_scaled(surface->position, surface->face, onward->passes ? -clearance : clearance);
    glance->ray.direction =
        under == onward->passes ? onward->direction : mirrored(onward->direction, surface->face);
    glance->after = hit_before_all();
    glance->travelled += t;
    glance->sees_through &= onward->passes;
}

PORTABLE void glance_meets(const MaterialDrawing *args, Glance *glance, const Hit *hit) {
    const Drawing *drawing = &args->drawing;
    const Band *band = &drawing->band;
    const ViewRay ray = glance->ray;
    const Coating coating = coating_of(&band->top_level, &band->looks, hit);
    const SurfaceHit surface = drawing_surface(drawing, ray, hit);
    const Footprint footprint = pixel_footprint(band, ray, hit, glance->travelled + hit->t);
    const Footprint spaced = footprint_scaled(&footprint, drawing->sample_spacing);
    const LocalMaterial material =
        material_at(&band->top_level, &coating, hit, ray.direction, surface.normal, &spaced);
    const float opacity =
        band->looks.traits & TRAIT_CUT_OUT ? coating_opacity(&coating, footprint.weights) : 1;
    const Vec3 to_eye = vec3_scale(normalized(ray.direction), -1);
    const Vec3 depth = vec3_scale(glance->absorption,
                                  (hit->t - max_f32(glance->after.t, 0)) * vec3_dot(ray.direction, to_eye));
    glance->weight =
        light_filtered(glance->weight, vec3(exp_f32(depth.x), exp_f32(depth.y), exp_f32(depth.z)));

    Onward onward = {{0, 0, 0}, {0, 0, 0}, true, false, {0, 0, 0}};
    Vec3 light = material.color;
    if (!material.unlit && drawing->style.shading == SHADING_FLAT) {
        const float clear = 0.85F * material.transmission * (1 - material.metallic);
        onward.weight = vec3_scale(material.color, clear);
        light = vec3_scale(flat_light(material.color, surface.normal, to_eye), 1 - clear);
    } else if (!material.unlit) {
        const Bsdf bsdf = bsdf_of(&material, band->looks.albedos.at, to_eye);
        onward = onward_ray(glance, &bsdf, opacity<1, drawing->style.samples> 1);
        light = vec3_add(sky_shading(args, glance, &surface, &bsdf, material.occlusion, onward.glossy),
                         lamps_light(args, glance, &surface, bsdf));
        // Neighbouring samples that glass traps come out in quite other directions, which would be grain.
        const float blur = min_f32(glance->alpha + (onward.passes ? 0 : 0.3F), 1);
        glance->alpha = bsdf.glass_share > 0 && !(onward.passes && glance->sees_through)
                            ? max_f32(blur, bsdf.alpha)
                            : bsdf.alpha;
    }
    light = vec3_add(light, material.emission);
    if (drawing->style.edges == EDGES_WIREFRAME && glance->travelled == 0 && coating.look->corners.at) {
        const float ink =
            wire_ink(&coating.look->corners.at[3 * hit->triangle], &footprint, drawing->sample_spacing);
        light = light_mixed(light, ink_on(material.color), ink);
        onward.weight = vec3_scale(onward.weight, 1 - ink);
    }
    glance->light = vec3_add_scaled(glance->light, light_filtered(light, glance->weight), opacity);
    glance->weight = light_filtered(glance->weight, light_mixed(grey(1), onward.weight, opacity));
    glance->uncovered *= 1 - opacity;
    glance->after = *hit;
    if (onward.passes && material.solid) {
        glance->absorption = material.from_behind ? grey(0) : material.absorption;
    }
    if (onward.bends) {
        glance_turn(glance, band, &surface, &onward, hit->t);
    }
}

// A glance ends when its weight is no more than this.
#define FAINTEST_WEIGHT 0.002F

PORTABLE Glance glance_start(const Drawing *drawing, Pixel pixel, uint32_t sample) {
    const Band *band = &drawing->band;
    const Vec2 place = sample_place(drawing, sample), jitter = {place.x + 0.5F, place.y + 0.5F};
    ViewRay ray = view_ray(&band->view, (float)pixel.x + place.x, (float)pixel.y + place.y);
    if (band->lens.focus > 0 && drawing->style.samples > 1) {
        ray = ray_through_lens(band, ray, disc_point(jitter));
    }
    const Glance glance = {pixel, jitter, ray,  hit_before_all(),     0,         {1, 1, 1}, {0, 0, 0},
                           1,     0,      true, band->lens.focus > 0, {0, 0, 0}, {0, 0, 0}, {0, 0, 0}};
    return glance;
}

PORTABLE Hit glance_next_hit(const Band *band, const Glance *glance) {
    const Sight sight = {CULL_BACKS, false, FAINTEST_WEIGHT, 0, 0};
    return ray_seen(&band->top_level, &band->looks, &band->meter, sight,
                    ray_between(glance->ray.origin, glance->ray.direction, 0, INFINITY), glance->after,
                    false);
}

// `first_hit` may be NULL.
PORTABLE Glance take_glance(const MaterialDrawing *args, Pixel pixel, uint32_t sample, const Hit *first_hit) {
    Glance glance = glance_start(&args->drawing, pixel, sample);
    const ViewRay first = glance.ray;
    for (int layer = 0; layer < MOST_LAYERS && vec3_largest(glance.weight) > FAINTEST_WEIGHT; layer++) {
        const Hit hit = first_hit && layer == 0 ? *first_hit : glance_next_hit(&args->drawing.band, &glance);
        if (hit.instance == NO_HIT) {
            break;
        }
        glance_meets(args, &glance, &hit);
    }
    if (!(vec3_largest(glance.weight) > FAINTEST_WEIGHT)) {
        return glance;
    }
    // After several total reflections its direction means nothing, so the camera's stands in.
    const bool lost = !glance.sees_through && glance.alpha > 0.5F;
    const Vec3 direction = normalized(lost ? first.direction : glance.ray.direction);
    if (!glance.sees_through) {
        const LightVisibility open = {1, 1};
        glance.light = vec3_add(
            glance.light,
            light_filtered(glance.weight, sky_blurred(&args->lighting.sky, direction, glance.alpha, open)));
        return glance;
    }
    glance.clear = vec3_scale(glance.weight, floor_lit_share(args, &glance, first));
    if (args->negative.skies.at) {
        glance.sky = light_filtered(glance.clear, sky_light(&args->lighting.sky, direction).radiance);
    }
    return glance;
}

// False where a tile sticks out of the band.
PORTABLE bool launched_pixel(const MaterialDrawing *args, uint32_t number, Pixel *pixel) {
    const uint32_t place = args->first_pixel + number;
    return band_pixel(&args->drawing.band, args->scouting ? place : args->undecided_indices.at[place], pixel);
}

// A sample's first hit is kept where its light will be.
PORTABLE Hit *first_hit_place(const MaterialDrawing *args, uint32_t index) {
    static_assert(sizeof(Hit) <= sizeof(SampleLight), "a hit must fit");
    return (Hit *)__builtin_assume_aligned(&args->samples.at[index], 16);
}

PORTABLE void find_first_hits(const MaterialDrawing *args, uint32_t index) {
    Pixel pixel;
    if (launched_pixel(args, index / args->sample_count, &pixel)) {
        const Glance glance =
            glance_start(&args->drawing, pixel, args->first_sample + index % args->sample_count);
        *first_hit_place(args, index) = glance_next_hit(&args->drawing.band, &glance);
    }
}

PORTABLE void sample_materials(const MaterialDrawing *args, uint32_t index) {
    Pixel pixel;
    if (launched_pixel(args, index / args->sample_count, &pixel)) {
        const Glance glance = take_glance(args, pixel, args->first_sample + index % args->sample_count,
                                          args->has_first_hits ? first_hit_place(args, index) : NULL);
        const SampleLight sample = {glance.light, glance.uncovered, glance.clear, glance.varies};
        args->samples.at[index] = sample;
        if (args->negative.skies.at) {
            args->sample_skies.at[index] = glance.sky;
        }
    }
}
