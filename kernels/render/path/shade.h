// Starts paths, and takes each one bounce further.
//
// At a surface, a path samples one light and one direction of the BSDF, and the two are weighed by multiple
// importance sampling (Veach and Guibas 1995). After a few bounces, Russian roulette ends the dim ones. No
// light is clamped, so the mean of the samples has no bias but that of the limit on bounces, where
// clear glass takes the sky's light unshadowed.
#pragma once

#include "kernels/render/light/lighting.h"
#include "kernels/render/path/wave.h"

enum { BOUNCES_BEFORE_ROULETTE = 3, FEWEST_BOUNCES_TO_FREE = 6 };

typedef struct PathShading {
    Band band;
    Lighting lighting;
    Wave wave;
    uint32_t seed, most_bounces;
    BounceQueue arriving, leaving;
    DeviceHits hits;
    ShadowQueue shadows;
} PathShading;

PORTABLE void start_paths(const PathShading *args, uint32_t path) {
    const Wave *wave = &args->wave;
    PathRay ray = {{0, 0, 0}, path | TAG_SEES_THROUGH | TAG_GUIDES, {0, 0, 0}, 0};
    Pixel pixel;
    if (band_pixel(&args->band, wave->first_pixel + path % wave->pixel_count, &pixel)) {
        ray.seed = hash_with(hash_with(args->seed, (uint32_t)pixel.y), (uint32_t)pixel.x);
        const Vec2 within = path_random(wave, &ray, FOR_PIXEL);
        ViewRay view = view_ray(&args->band.view, (float)pixel.x + (within.x - 0.5F),
                                (float)pixel.y + (within.y - 0.5F));
        if (args->band.lens.focus > 0) {
            view = ray_through_lens(&args->band, view, disc_point(path_random(wave, &ray, FOR_LENS)));
        }
        ray.origin = view.origin;
        ray.direction = normalized(view.direction);
    }
    args->arriving.rays.at[path] = ray;
    const PathResults *results = &wave->results;
    const Vec4 nothing = {{0, 0, 0}, 0};
    results->lights.at[path] = results->clears.at[path] = results->skies.at[path] = nothing;
    results->albedos.at[path] = results->normals.at[path] = nothing;
}

// A path as it arrives somewhere.
typedef struct Path {
    PathRay ray;
    Vec3 throughput, absorption;
    float pdf;
    Vec3 found; // the light that this bounce adds
} Path;

// Where it scatters. Rays leave from just above the surface, or from just below.
typedef struct Vertex {
    Vec3 above, below, face;
} Vertex;

// ---- Light that a ray meets.

// Light that arrives along the ray, where a light's own sample would have had this density.
PORTABLE void path_gather(Path *path, Vec3 radiance, float light_pdf) {
    path->found = vec3_add_scaled(path->found, light_filtered(radiance, path->throughput),
                                  sample_weight(path->pdf, light_pdf));
}

PORTABLE void gather_lamps(const Lighting *lighting, Path *path, float t) {
    for (uint32_t number = 0; number < lighting->lamp_count; number++) {
        const Lamp *lamp = &lighting->lamps.at[number];
        const LampView view = lamp_seen_from(lamp, path->ray.origin);
        Incidence incidence;
        if (lamp_meets(&view, path->ray.direction, &incidence) && incidence.distance <= t) {
            path_gather(path, vec3_scale(incidence.light, incidence.pdf),
                        incidence.pdf * lamp->chance * lighting->lamps_chance);
        }
    }
}

PORTABLE void gather_emission(const PathShading *args, Path *path, const Coating *coating, const Hit *hit,
                              const LocalMaterial *material) {
    const Band *band = &args->band;
    if (material->unlit) {
        path_gather(path, material->color, 0);
    }
    const bool hidden =
        material->from_behind && band->looks.traits & TRAIT_ONE_SIDED && coating_is_one_sided(coating);
    if (vec3_largest(material->emission) > 0 && !hidden) {
        const Lighting *lighting = &args->lighting;
        const bool sampled = lighting->emitters_chance > 0 && path->pdf < INFINITY;
        path_gather(path, material->emission,
                    sampled ? lighting->emitters_chance * emitters_pdf(&lighting->emitters, &band->top_level,
                                                                       hit, path->ray.direction)
                            : 0);
    }
}

// ---- Light that a path asks for.

PORTABLE Incidence incidence_by_chance(Incidence incidence, float chance) {
    incidence.light = vec3_scale(incidence.light, 1 / chance);
    incidence.pdf *= chance;
    return incidence;
}

PORTABLE Incidence sample_lamps(const Lighting *lighting, Vec3 origin, Vec2 random, float choice) {
    const Lamp *lamp = lighting->lamps.at;
    for (uint32_t next = 1; next < lighting->lamp_count && lighting->lamps.at[next].chances_before <= choice;
         next++) {
        lamp++;
    }
    const LampView view = lamp_seen_from(lamp, origin);
    return incidence_by_chance(lamp_sample(&view, random), lamp->chance * lighting->lamps_chance);
}

typedef enum LightKind { LIGHT_SKY, LIGHT_LAMP, LIGHT_EMITTER } LightKind;

// Of a lighting whose chances are not all 0.
PORTABLE Incidence sample_light(const PathShading *args, Vec3 origin, Vec2 random, float choice,
                                LightKind *kind) {
    const Lighting *lighting = &args->lighting;
    const float before_emitters = lighting->sky_chance + lighting->lamps_chance;
    if (lighting->emitters_chance > 0 && choice >= before_emitters) {
        *kind = LIGHT_EMITTER;
        const float rest = random_reused(choice, before_emitters, lighting->emitters_chance);
        return incidence_by_chance(emitters_sample(&lighting->emitters, &args->band.top_level,
                                                   &args->band.looks, origin, random, rest),
                                   lighting->emitters_chance);
    }
    if (lighting->lamps_chance > 0 && choice >= lighting->sky_chance) {
        *kind = LIGHT_LAMP;
        return sample_lamps(lighting, origin, random,
                            random_reused(choice, lighting->sky_chance, lighting->lamps_chance));
    }
    *kind = LIGHT_SKY;
    const Vec3 direction = sky_sample(&lighting->sky, random);
    const SkyLight sky = sky_light(&lighting->sky, direction);
    const float pdf = sky.pdf * lighting->sky_chance;
    const Incidence incidence = {direction, INFINITY, pdf > 0 ? vec3_scale(sky.radiance, 1 / pdf) : grey(0),
                                 pdf};
    return incidence;
}

PORTABLE bool has_sampled_light(const Lighting *lighting) {
    return lighting->sky_chance + lighting->lamps_chance + lighting->emitters_chance > 0;
}

// More than this is beyond what a film's sums can hold, and so is a NaN.
PORTABLE bool is_usable_light(Vec3 light) {
    return brightness(light) > 0 && brightness(light) < 1e30F;
}

PORTABLE void queue_shadow(const PathShading *args, const Path *path, uint32_t flags, Vec3 origin,
                           const Incidence *incidence, Vec3 light) {
    const uint32_t place = work_queue_push(args->shadows.queue);
    const PathRay ray = {origin, (path->ray.tag & TAG_PATH) | flags, incidence->direction, path->ray.seed};
    args->shadows.rays.at[place] = ray;
    args->shadows.lights.at[place] = vec4(light, incidence->distance);
}

PORTABLE void ask_for_light(const PathShading *args, const Path *path, const Vertex *vertex, const Bsdf *bsdf,
                            float choice) {
    LightKind kind;
    Incidence incidence =
        sample_light(args, vertex->above, path_random(&args->wave, &path->ray, FOR_LIGHT), choice, &kind);
    const bool passes = vec3_dot(incidence.direction, bsdf->normal) < 0;
    // Behind glass the camera sees the background, which `escape` finds.
    if (passes != (vec3_dot(incidence.direction, vertex->face) < 0) || !is_usable_light(incidence.light) ||
        (passes && kind == LIGHT_SKY && path->ray.tag & TAG_SEES_THROUGH) ||
        floor_crossing(&args->lighting.floor, vertex->above, incidence.direction) < incidence.distance) {
        return;
    }
    const Scattering scattering = bsdf_evaluate(bsdf, incidence.direction);
    const Vec3 light =
        vec3_scale(light_filtered(light_filtered(scattering.value, path->throughput), incidence.light),
                   sample_weight(incidence.pdf, scattering.pdf));
    if (is_usable_light(light)) {
        if (kind == LIGHT_EMITTER) {
            incidence.distance =
                fmaf(incidence.distance, 0.999F, -4 * ray_clearance(&args->band.top_level, vertex->above));
        }
        queue_shadow(args, path, 0, passes ? vertex->below : vertex->above, &incidence, light);
    }
}

// ---- The end of a path.

// The floor's shadow is the share of its light that the model holds back. A path measures one direction,
// which is as often the cosine's as a light's.
PORTABLE void measure_shadow(const PathShading *args, const Path *path, Vec3 point) {
    const Lighting *lighting = &args->lighting;
    Vec2 random = path_random(&args->wave, &path->ray, FOR_LIGHT);
    const float by_cosine = !has_sampled_light(lighting)            ? 1
                            : vec3_largest(lighting->sky.color) > 0 ? 0.5F
                                                                    : 0;
    const bool by_light = random.y >= by_cosine;
    random.y = by_light ? random_reused(random.y, by_cosine, 1 - by_cosine) : random.y / by_cosine;
    LightKind kind = LIGHT_SKY;
    Incidence incidence = {cosine_direction(lighting->floor.up, random), INFINITY, {0, 0, 0}, 0};
    if (by_light) {
        incidence =
            sample_light(args, point, random, path_random(&args->wave, &path->ray, FOR_CHOICES).x, &kind);
    }
    const float cosine = max_f32(vec3_dot(incidence.direction, lighting->floor.up), 0);
    float light = kind == LIGHT_LAMP ? brightness(incidence.light) * cosine / (1 - by_cosine) : 0;
    if (kind == LIGHT_SKY) {
        const SkyLight sky = sky_light(&lighting->sky, incidence.direction);
        light = brightness(sky.radiance) * cosine /
                fmaf((1 - by_cosine) * lighting->sky_chance, sky.pdf, by_cosine * cosine * (1 / PI_F32));
    }
    light *= brightness(path->throughput);
    if (is_usable_light(grey(light))) {
        args->wave.results.skies.at[path->ray.tag & TAG_PATH].w = light;
        queue_shadow(args, path, TAG_FROM_FLOOR, point, &incidence, grey(light));
    }
}

PORTABLE void escape(const PathShading *args, Path *path, float floor_t) {
    const SkyLight sky = sky_light(&args->lighting.sky, path->ray.direction);
    if (!(path->ray.tag & TAG_SEES_THROUGH)) {
        path_gather(path, sky.radiance, sky.pdf * args->lighting.sky_chance);
        return;
    }
    const PathResults *results = &args->wave.results;
    const uint32_t number = path->ray.tag & TAG_PATH;
    results->clears.at[number] = vec4(path->throughput, 0);
    results->skies.at[number] = vec4(light_filtered(sky.radiance, path->throughput), 0);
    if (floor_t < INFINITY) {
        results->albedos.at[number].w = 1;
        measure_shadow(args, path, vec3_add_scaled(path->ray.origin, path->ray.direction, floor_t));
    }
}

// ---- Going on.

PORTABLE void leave_guides(const PathShading *args, Path *path, const Bsdf *bsdf,
                           const LocalMaterial *material, float t) {
    const PathResults *results = &args->wave.results;
    const uint32_t number = path->ray.tag & TAG_PATH;
    const Vec3 albedo = vec3_min(
        vec3_add(material->unlit ? material->color : bsdf_albedo(bsdf), material->emission), grey(1));
    results->albedos.at[number] = vec4(light_filtered(albedo, path->throughput), 0);
    results->normals.at[number] =
        vec4(bsdf->normal, args->wave.bounce == 0 ? t : results->normals.at[number].w);
    if (bsdf->alpha > 0.01F || vec3_largest(bsdf->matte_albedo) > 0.25F * vec3_largest(albedo)) {
        path->ray.tag &= ~TAG_GUIDES;
    }
}

PORTABLE void scatter(const PathShading *args, Path *path, const Vertex *vertex, const Bsdf *bsdf,
                      const LocalMaterial *material, float crossing) {
    const Wave *wave = &args->wave;
    Vec3 direction = normalized(bsdf_sample(bsdf, path_random(wave, &path->ray, FOR_DIRECTION), crossing));
    const Scattering scattering = bsdf_evaluate(bsdf, direction);
    Vec4 carried = vec4(light_filtered(path->throughput, vec3_scale(scattering.value, 1 / scattering.pdf)),
                        scattering.pdf);
    if (!is_usable_light(carried.xyz)) {
        return;
    }
    const float survival = wave->bounce + 1 < BOUNCES_BEFORE_ROULETTE ? 1 : vec3_largest(carried.xyz);
    if (survival < 1) {
        if (path_random(wave, &path->ray, FOR_ROULETTE).x >= survival) {
            return;
        }
        carried.xyz = vec3_scale(carried.xyz, 1 / survival);
    }
    // A shading normal may send light to the wrong side of the triangle. It is mirrored back, so that it is
    // not lost; no light's sample stands for it there.
    const bool passes = vec3_dot(direction, bsdf->normal) < 0;
    if (passes != (vec3_dot(direction, vertex->face) < 0)) {
        direction = mirrored(direction, vertex->face);
        carried.w = INFINITY;
    }
    PathRay ray = {passes ? vertex->below : vertex->above, path->ray.tag & ~(passes ? 0 : TAG_SEES_THROUGH),
                   direction, path->ray.seed};
    if (passes && material->solid) {
        path->absorption = material->from_behind ? grey(0) : material->absorption;
    }
    ray.tag = vec3_largest(path->absorption) > 0 ? ray.tag | TAG_INSIDE : ray.tag & ~TAG_INSIDE;
    const uint32_t place = work_queue_push(args->leaving.queue);
    args->leaving.rays.at[place] = ray;
    args->leaving.throughputs.at[place] = carried;
    if (ray.tag & TAG_INSIDE) {
        args->leaving.absorptions.at[place] = vec4(path->absorption, 0);
    }
}

PORTABLE LocalMaterial floor_material(const Floor *floor) {
    LocalMaterial material;
    memset(&material, 0, sizeof material);
    material.color = grey(FLOOR_ALBEDO);
    material.normal = material.coat_normal = floor->up;
    material.roughness = material.ior = 1;
    return material;
}

// At a hit, or at the floor if it is a miss.
PORTABLE void meet_surface(const PathShading *args, Path *path, const Hit *hit, float t) {
    const Band *band = &args->band;
    const ViewRay ray = {path->ray.origin, path->ray.direction};
    const Vec3 point = vec3_add_scaled(ray.origin, ray.direction, t);
    const float clearance = ray_clearance(&band->top_level, ray.origin);
    LocalMaterial material = floor_material(&args->lighting.floor);
    Vertex vertex = {point, point, material.normal};
    float bulge = 0;
    if (hit->instance != NO_HIT) {
        const Coating coating = coating_of(&band->top_level, &band->looks, hit);
        const SurfaceHit surface = surface_of_hit(&band->top_level, coating.look->corners, ray, hit);
        const Footprint footprint = point_footprint(hit);
        material = material_at(&band->top_level, &coating, hit, ray.direction, surface.normal, &footprint);
        vertex.face = surface.face;
        bulge = surface.bulge;
        gather_emission(args, path, &coating, hit, &material);
    }
    vertex.above = vec3_add_scaled(point, vertex.face, clearance + bulge);
    vertex.below = vec3_add_scaled(point, vertex.face, -clearance);
    const Bsdf bsdf = bsdf_of(&material, band->looks.albedos.at, vec3_scale(ray.direction, -1));
    if (path->ray.tag & TAG_GUIDES) {
        leave_guides(args, path, &bsdf, &material, t);
    }
    if (args->wave.bounce < args->most_bounces && !material.unlit) {
        const Vec2 choices = path_random(&args->wave, &path->ray, FOR_CHOICES);
        if (has_sampled_light(&args->lighting)) {
            ask_for_light(args, path, &vertex, &bsdf, choices.x);
        }
        scatter(args, path, &vertex, &bsdf, &material, choices.y);
    } else if (path->ray.tag & TAG_GUIDES && args->wave.bounce >= FEWEST_BOUNCES_TO_FREE) {
        // Clear glass that has used up every bounce would be black. The sky stands in for what is left.
        const Vec3 sky = sky_light(&args->lighting.sky, ray.direction).radiance;
        path_gather(path, vec3_scale(light_filtered(sky, bsdf.tint), bsdf.glass_share), 0);
    }
}

PORTABLE void shade_paths(const PathShading *args, uint32_t place) {
    const Wave *wave = &args->wave;
    if (wave->bounce > 0 && place >= work_queue_size(args->arriving.queue)) {
        return;
    }
    const Vec4 carried = wave->bounce > 0 ? args->arriving.throughputs.at[place] : vec4(grey(1), INFINITY);
    Path path = {args->arriving.rays.at[place], carried.xyz, {0, 0, 0}, carried.w, {0, 0, 0}};
    if (!(vec3_largest(path.ray.direction) > 0)) {
        return;
    }
    const Hit hit = args->hits.at[place];
    const bool missed = hit.instance == NO_HIT;
    const float t =
        missed ? floor_crossing(&args->lighting.floor, path.ray.origin, path.ray.direction) : hit.t;
    // A ray that leaves a solid without meeting its boundary was not in one.
    if (path.ray.tag & TAG_INSIDE && !missed) {
        const Vec3 absorption = path.absorption = args->arriving.absorptions.at[place].xyz;
        path.throughput =
            light_filtered(path.throughput, vec3(exp_f32(-t * absorption.x), exp_f32(-t * absorption.y),
                                                 exp_f32(-t * absorption.z)));
    }
    if (wave->bounce > 0 && args->lighting.lamps_have_size) {
        gather_lamps(&args->lighting, &path, t);
    }
    if (missed && (t == INFINITY || path.ray.tag & TAG_SEES_THROUGH)) {
        escape(args, &path, t);
    } else {
        meet_surface(args, &path, &hit, t);
    }
    Vec4 *sum = &wave->results.lights.at[path.ray.tag & TAG_PATH];
    const Vec3 found = is_usable_light(path.found) ? path.found : grey(0);
    if (wave->bounce == 0 && !missed) {
        *sum = vec4(found, 1);
    } else if (brightness(found) > 0) {
        *sum = vec4(vec3_add(sum->xyz, found), sum->w);
    }
}
