// Which of the triangles that a ray crosses it sees. Every ray of every shading and pass asks here, so they
// agree on cut-outs and on faces seen from behind. The answer never depends on the order of the crossings.
#pragma once

#include "kernels/rays/traverse.h"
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
    return TRAIT_CUT_OUT | (sight->culling != CULL_NONE ? TRAIT_ONE_SIDED : 0) |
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

PORTABLE Hit ray_seen(const TopLevel *top_level, const Looks *looks, const WorkMeter *meter, Sight sight,
                      Ray ray, Hit after, bool any) {
    Looking looking = {hit_none(), after, top_level, looks, sight, ray.direction, any};
    ray_traverse(top_level, meter, ray, keep_closest_seen, &looking);
    return looking.closest;
}
