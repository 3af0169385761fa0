// Which of the triangles that a ray crosses it sees. Every ray of every shading and pass asks here, so they
// agree on cut-outs, on sections and on faces seen from behind. The answer never depends on the order of the
// crossings.
#pragma once

#include "kernels/render/section/caps.h"
#include "kernels/render/surface/material.h"

// The side of a single-sided material that is not seen.
typedef enum Culling { CULL_NONE, CULL_BACKS, CULL_FRONTS } Culling;

#define BY_CHANCE (-1.0F)

typedef struct Sight {
    Culling culling;
    bool passes_glass; // straight on, as far as it is clear: for shadows that are to show no caustics
    // A surface is seen if it is more opaque than this; or BY_CHANCE, by that share of a seed's samples.
    float threshold;
    uint32_t seed, sample;
} Sight;

// What the passes see.
PORTABLE Sight plain_sight(void) {
    const Sight sight = {CULL_BACKS, false, 0.499F, 0, 0};
    return sight;
}

// The traits that make a sight miss anything.
PORTABLE uint32_t sight_traits(const Sight *sight) {
    return TRAIT_CUT_OUT | TRAIT_SECTION | (sight->culling != CULL_NONE ? TRAIT_ONE_SIDED : 0) |
           (sight->passes_glass ? TRAIT_GLASS : 0);
}

PORTABLE bool hit_is_seen(const TopLevel *top_level, const Looks *looks, const Sight *sight, Vec3 direction,
                          const Hit *hit) {
    const Coating coating = coating_of(top_level, looks, hit);
    if (looks->traits & TRAIT_ONE_SIDED && sight->culling != CULL_NONE && coating_is_one_sided(&coating) &&
        hit_is_from_behind(top_level, hit, direction) == (sight->culling == CULL_BACKS)) {
        return false;
    }
    float opacity = looks->traits & TRAIT_CUT_OUT ? coating_opacity(&coating, hit_weights(hit)) : 1;
    if (sight->passes_glass) {
        const Vec3 tint = color_field_or(coating.override->fields.color, coating.entry->material.color);
        opacity *= fmaf(-0.75F * coating_transmission(&coating), fmaf(0.6F, brightness(tint), 0.4F), 1);
    }
    if (sight->threshold >= 0 || opacity >= 1 || opacity <= 0) {
        return opacity > max_f32(sight->threshold, 0);
    }
    return opacity >
           sobol_pair(hash_with(hash_with(sight->seed, hit->instance), hit->triangle), sight->sample).x;
}

typedef struct Looking {
    Hit closest;
    Hit after; // only hits that follow it count, unless its t is negative
    const TopLevel *top_level;
    const Looks *looks;
    Sight sight;
    Vec3 direction;
    bool any; // the first that is seen will do
} Looking;

PORTABLE bool keep_closest_seen(void *context, const Hit *hit, float *t_max) {
    Looking *looking = (Looking *)context;
    if (!hit_precedes(hit, &looking->closest) || !hit_precedes(&looking->after, hit) ||
        !hit_is_seen(looking->top_level, looking->looks, &looking->sight, looking->direction, hit)) {
        return true;
    }
    looking->closest = *hit;
    *t_max = hit->t;
    return !looking->any;
}

PORTABLE Hit hit_before_all(void) {
    const Hit hit = {-1, 0, 0, 0, 0, 0};
    return hit;
}

// Shortens the ray to what a section leaves of it, and looks at the caps at its ends. Among opaque solids,
// only a camera within one can see a cap from behind.
PORTABLE Ray look_at_section(Looking *looking, const WorkMeter *meter, Ray ray) {
    const TopLevel *top_level = looking->top_level;
    const Looks *looks = looking->looks;
    const KeptSpan span = section_span(&looks->section, ray);
    ray.t_min = span.entry;
    ray.t_max = span.exit;
    const Box origin = {ray.origin, ray.origin};
    const bool gets_inside =
        looks->traits & (sight_traits(&looking->sight) | TRAIT_GLASS) & ~TRAIT_SECTION ||
        (looking->sight.culling == CULL_BACKS && box_overlaps(origin, top_level->bounds));
    const int ends = !looks->section.has_solids || span.entry > span.exit ? 0 : gets_inside ? 2 : 1;
    ROLLED for (int end = 0; end < ends && looking->closest.instance == NO_HIT; end++) {
        const float t = end ? span.exit : span.entry;
        const uint32_t plane = end ? span.exit_plane : span.entry_plane;
        if (plane != NO_PLANE && t > looking->after.t) {
            const Hit cap = find_cap(top_level, looks, meter, ray, t, plane);
            if (cap.instance != NO_HIT && !keep_closest_seen(looking, &cap, &ray.t_max)) {
                ray.t_max = -INFINITY;
            }
        }
    }
    return ray;
}

PORTABLE Hit ray_seen(const TopLevel *top_level, const Looks *looks, const WorkMeter *meter, Sight sight,
                      Ray ray, Hit after, bool any) {
    Looking looking = {hit_none(), after, top_level, looks, sight, ray.direction, any};
    if (looks_are_cut(looks)) {
        ray = look_at_section(&looking, meter, ray);
    }
    ray_traverse(top_level, meter, ray_with_repeats(ray), keep_closest_seen, &looking);
    return looking.closest;
}
