// Ambient occlusion and soft shadows from a dozen rays a pixel. The pixels of a block of 4 x 4 share out one
// even set of directions, and each then takes the mean over a block's worth of neighbours on its own surface:
// Keller and Heidrich 2001, "Interleaved sampling". Four blocks have four such sets, which fill each other's
// gaps, and where the light changes gently the mean is widened over them all, as in Dammertz et al. 2010,
// "Edge-avoiding a-trous wavelet transform for fast global illumination filtering".
#pragma once

#include "kernels/render/studio/relief.h"

enum {
    BLOCK_SIDE = 4,
    BLOCK_SIZE = BLOCK_SIDE * BLOCK_SIDE,
    PATTERN_SIDE = 2 * BLOCK_SIDE,
    PATTERN_SIZE = PATTERN_SIDE * PATTERN_SIDE,
    BLEND_RADIUS = BLOCK_SIDE / 2,
};

// How far things shade each other from the sky, as a share of the picture's shorter side.
#define OCCLUSION_RANGE 0.45F

// A single-sided face shades from the key light only if that sees it. What is partly clear stops a share of a
// block's rays.
PORTABLE Sight light_sight(const Drawing *drawing, Pixel pixel, uint32_t number) {
    const uint32_t rank =
        7 * (uint32_t)(pixel.y % BLOCK_SIDE * BLOCK_SIDE + pixel.x % BLOCK_SIDE) + 5 * number;
    const Sight sight = {number < drawing->sky_rays ? CULL_NONE : CULL_FRONTS, true,
                         ((float)(rank % BLOCK_SIZE) + 0.5F) / (float)BLOCK_SIZE, 0, 0};
    return sight;
}

// A pixel's rays go to the sky, and then to the key light.
PORTABLE Ray light_ray(const Drawing *drawing, Pixel pixel, const SurfaceHit *surface, uint32_t number) {
    const Band *band = &drawing->band;
    const float rounding =
        RAY_ROUNDING / 4 * (vec3_largest(band->view.eye) + top_level_reach(&band->top_level));
    const Vec3 origin = vec3_add_scaled(surface->position, surface->face,
                                        surface->bulge + 0.2F * surface->pixel_size + rounding);
    const float range = OCCLUSION_RANGE * surface->pixel_size * (float)min_i32(band->width, band->height);
    const uint32_t place = (uint32_t)(pixel.y % PATTERN_SIDE * PATTERN_SIDE + pixel.x % PATTERN_SIDE);
    const LightSample sample =
        drawing->light_samples.at[place * (drawing->sky_rays + drawing->key_rays) + number];
    const Lights *lights = &drawing->lights;
    const bool to_sky = number < drawing->sky_rays;
    // A normal plus a point on the sphere is distributed by the cosine.
    const Vec3 direction =
        normalized(to_sky ? vec3_add_scaled(surface->normal, sample.point, 0.999F)
                          : vec3_add_scaled(vec3_add_scaled(lights->key, lights->key_across, sample.point.x),
                                            lights->key_down, sample.point.y));
    return ray_between(origin, direction, 0, to_sky ? range * sample.length : INFINITY);
}

PORTABLE bool is_blocked(const Band *band, Sight sight, Ray ray) {
    return band->looks.traits & (TRAITS_THAT_HIDE | TRAIT_GLASS)
               ? ray_seen(&band->top_level, &band->looks, &band->meter, sight, ray, hit_before_all(), true)
                         .instance != NO_HIT
               : ray_any(&band->top_level, &band->meter, ray);
}

// Rays that get through are counted in one word: the sky's in its lower half, and the key light's above.
enum { KEY_COUNT_SHIFT = 16 };

// Of every `stride`th ray from `first` on.
PORTABLE uint32_t count_open_rays(const Drawing *drawing, Pixel pixel, const SurfaceHit *surface,
                                  uint32_t first, uint32_t stride) {
    uint32_t counts = 0;
    for (uint32_t number = first; number < drawing->sky_rays + drawing->key_rays; number += stride) {
        const Ray ray = light_ray(drawing, pixel, surface, number);
        if (vec3_dot(ray.direction, surface->normal) > 0 &&
            !is_blocked(&drawing->band, light_sight(drawing, pixel, number), ray)) {
            counts += number < drawing->sky_rays ? 1 : 1U << KEY_COUNT_SHIFT;
        }
    }
    return counts;
}

PORTABLE void store_visibility(const Drawing *drawing, Pixel pixel, uint32_t counts) {
    const LightVisibility visibility = {(float)(counts % (1U << KEY_COUNT_SHIFT)) / (float)drawing->sky_rays,
                                        (float)(counts >> KEY_COUNT_SHIFT) / (float)drawing->key_rays};
    drawing->visibilities.at[ring_offset(drawing, pixel.x, pixel.y)] = visibility;
}

// NULL where the camera sees nothing.
PORTABLE const SurfaceHit *surface_to_light(const Drawing *drawing, Pixel pixel) {
    const SurfaceHit *surface = &drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)];
    return surface->instance == NO_HIT ? NULL : surface;
}

PORTABLE void sample_visibility(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    const SurfaceHit *surface =
        band_pixel(&drawing->band, index, &pixel) ? surface_to_light(drawing, pixel) : NULL;
    if (surface) {
        store_visibility(drawing, pixel, count_open_rays(drawing, pixel, surface, 0, 1));
    }
}

// From 1 for a neighbour on the same smooth surface, to nearly 0 across a crease or a step.
PORTABLE float surface_likeness(const SurfaceHit *surface, const SurfaceHit *other) {
    const float height = fabsf(vec3_dot(vec3_sub(other->position, surface->position), surface->normal));
    const float level = clamp_f32(2 - height / (1.5F * surface->pixel_size), 0, 1);
    const float parallel = clamp_f32((vec3_dot(surface->normal, other->normal) - 0.65F) * 4, 0, 1);
    return max_f32(level * parallel, 1e-4F);
}

// The mean of `visibilities` around a pixel, on the surface's own surface. The rim of the square counts half,
// so that a radius of 2 weighs each place in the pattern alike.
PORTABLE LightVisibility visibility_around(const Drawing *drawing, DeviceLightVisibilities visibilities,
                                           Pixel pixel, int32_t radius, const SurfaceHit *surface) {
    float total = 1e-7F, sky = total, key = total; // a sliver that no pixel centre meets is in the open
    for (int32_t down = -radius; down <= radius; down++) {
        const size_t row = ring_offset(drawing, 0, pixel.y + down);
        for (int32_t across = -radius; across <= radius; across++) {
            const size_t offset = row + (size_t)clamp_i32(pixel.x + across, 0, drawing->band.width - 1);
            const SurfaceHit *other = &drawing->surfaces.at[offset];
            if (other->instance != NO_HIT) {
                const float weight = surface_likeness(surface, other) *
                                     (across * across == radius * radius ? 0.5F : 1) *
                                     (down * down == radius * radius ? 0.5F : 1);
                total += weight;
                sky = fmaf(weight, visibilities.at[offset].sky, sky);
                key = fmaf(weight, visibilities.at[offset].key, key);
            }
        }
    }
    const LightVisibility mean = {sky / total, key / total};
    return mean;
}

PORTABLE void blend_visibility(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (band_pixel(&drawing->band, index, &pixel)) {
        const size_t offset = ring_offset(drawing, pixel.x, pixel.y);
        const SurfaceHit surface = drawing->surfaces.at[offset];
        if (surface.instance != NO_HIT) {
            const LightVisibility mean =
                visibility_around(drawing, drawing->rougher, pixel, BLEND_RADIUS, &surface);
            const float open =
                surface.instance == ON_FLOOR ? 1 : fmaf(-0.55F, step_shade(drawing, pixel, &surface), 1);
            const LightVisibility shaded = {mean.sky * open, mean.key * open};
            drawing->visibilities.at[offset] = shaded;
        }
    }
}

// A neighbour's value counts unless it, the pixel's own and the opposite neighbour's bend more than sampling
// explains: then there is the edge of a shadow to keep.
PORTABLE void add_if_gentle(Vec2 *sum, float weight, float change, float opposite_change) {
    const float gentle = weight * clamp_f32(1.3F - 4 * fabsf(change + opposite_change), 0, 1);
    sum->x = fmaf(gentle, change, sum->x);
    sum->y += gentle;
}

PORTABLE void widen_visibility(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&drawing->band, index, &pixel)) {
        return;
    }
    const size_t offset = ring_offset(drawing, pixel.x, pixel.y);
    const SurfaceHit surface = drawing->surfaces.at[offset];
    if (surface.instance == NO_HIT) {
        return;
    }
    const LightVisibility own = drawing->rougher.at[offset];
    Vec2 sky = {0, 1}, key = {0, 1}; // the sums of weighted changes, and of weights
    for (int32_t pair = 0; pair < 4; pair++) {
        float likeness[2];
        LightVisibility changes[2];
        for (int32_t end = 0; end < 2; end++) {
            const int32_t step = end ? drawing->widening : -drawing->widening;
            const size_t at =
                ring_offset(drawing, pixel.x + (pair % 3 - 1) * step, pixel.y + (pair / 3 - 1) * step);
            const bool seen = drawing->surfaces.at[at].instance != NO_HIT;
            const LightVisibility other = seen ? drawing->rougher.at[at] : own;
            likeness[end] = seen ? surface_likeness(&surface, &drawing->surfaces.at[at]) : 0;
            changes[end].sky = other.sky - own.sky;
            changes[end].key = other.key - own.key;
        }
        for (int32_t end = 0; end < 2; end++) {
            const float weight = likeness[end] * (pair % 2 ? 0.5F : 0.25F);
            add_if_gentle(&sky, weight, changes[end].sky, likeness[1 - end] * changes[1 - end].sky);
            add_if_gentle(&key, weight, changes[end].key, likeness[1 - end] * changes[1 - end].key);
        }
    }
    const LightVisibility mean = {own.sky + sky.x / sky.y, own.key + key.x / key.y};
    drawing->visibilities.at[offset] = mean;
}

// For a surface anywhere in the pixel, which may lie on a neighbour's surface and not on that of the centre.
PORTABLE LightVisibility visibility_at(const Drawing *drawing, Pixel pixel, const SurfaceHit *surface) {
    const size_t offset = ring_offset(drawing, pixel.x, pixel.y);
    const SurfaceHit *centre = &drawing->surfaces.at[offset];
    return centre->instance != NO_HIT && surface_likeness(surface, centre) > 0.75F
               ? drawing->visibilities.at[offset]
               : visibility_around(drawing, drawing->visibilities, pixel, 1, surface);
}
