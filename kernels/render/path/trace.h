// Traces a bounce's rays and the shadow rays of the bounce before in one launch, since a GPU spends the end
// of each waiting for a few long walks. It is a query as casting.h has them: a start, a visitor and a finish.
#pragma once

#include "kernels/render/path/wave.h"

typedef struct PathTracing {
    TopLevel top_level;
    Looks looks;
    WorkMeter meter;
    Wave wave;
    BounceQueue bounces;
    ShadowQueue shadows;
    DeviceHits hits;  // by place in the queue
    DeviceU32 cursor; // with which a GPU's warps share the rays out; NULL for the camera's
    bool filters;     // some of these rays may not see all that they cross
} PathTracing;

typedef struct PathWalk {
    Hit closest;
    const PathTracing *args;
    uint32_t place; // in its queue
    bool is_shadow;
} PathWalk;

// The camera's rays fill their queue, so they are not counted.
PORTABLE uint32_t queued_bounces(const Wave *wave, const BounceQueue *bounces) {
    return wave->bounce == 0 ? wave->pixel_count * wave->sample_count : work_queue_size(bounces->queue);
}

PORTABLE uint32_t path_walk_count(const PathTracing *args) {
    return queued_bounces(&args->wave, &args->bounces) + work_queue_size(args->shadows.queue);
}

PORTABLE const PathRay *walked_ray(const PathWalk *walk) {
    return &(walk->is_shadow ? walk->args->shadows.rays.at : walk->args->bounces.rays.at)[walk->place];
}

PORTABLE Ray path_walk_start(const void *tracing, uint32_t index, void *state) {
    const PathTracing *args = (const PathTracing *)tracing;
    const uint32_t bounces = queued_bounces(&args->wave, &args->bounces);
    const PathWalk walk = {hit_none(), args, index < bounces ? index : index - bounces, index >= bounces};
    *(PathWalk *)state = walk;
    const PathRay ray = *walked_ray(&walk);
    const float t_max = walk.is_shadow ? args->shadows.lights.at[walk.place].w : INFINITY;
    return ray_with_repeats(
        ray_between(ray.origin, ray.direction, 0, vec3_largest(ray.direction) > 0 ? t_max : -1));
}

PORTABLE bool path_walk_keep(void *state, const Hit *hit, float *t_max) {
    PathWalk *walk = (PathWalk *)state;
    keep_closest(&walk->closest, hit, t_max);
    return !walk->is_shadow;
}

// Only the camera is blind to a face's back. For light, every surface has two sides.
PORTABLE Sight path_sight(const PathWalk *walk, const PathRay *ray) {
    const Wave *wave = &walk->args->wave;
    const Sight sight = {
        ray->tag & TAG_SEES_THROUGH ? CULL_BACKS : CULL_NONE, (ray->tag & TAG_FROM_FLOOR) != 0, BY_CHANCE,
        hash_with(ray->seed + walk->is_shadow, 8 * wave->bounce + FOR_CUT_OUTS), path_sample(wave, ray->tag)};
    return sight;
}

PORTABLE bool path_walk_keep_seen(void *state, const Hit *hit, float *t_max) {
    PathWalk *walk = (PathWalk *)state;
    if (!hit_precedes(hit, &walk->closest)) {
        return true;
    }
    const PathTracing *args = walk->args;
    const PathRay ray = *walked_ray(walk);
    const Sight sight = path_sight(walk, &ray);
    return (args->looks.traits & sight_traits(&sight) &&
            !hit_is_seen(&args->top_level, &args->looks, &sight, ray.direction, hit)) ||
           path_walk_keep(state, hit, t_max);
}

PORTABLE void path_walk_finish(const void *tracing, const void *state) {
    const PathTracing *args = (const PathTracing *)tracing;
    const PathWalk *walk = (const PathWalk *)state;
    if (!walk->is_shadow) {
        args->hits.at[walk->place] = walk->closest;
    } else if (walk->closest.instance == NO_HIT) {
        const uint32_t tag = args->shadows.rays.at[walk->place].tag;
        const Vec3 light = args->shadows.lights.at[walk->place].xyz;
        if (tag & TAG_FROM_FLOOR) {
            args->wave.results.clears.at[tag & TAG_PATH].w = light.x;
        } else {
            Vec4 *sum = &args->wave.results.lights.at[tag & TAG_PATH];
            *sum = vec4(vec3_add(sum->xyz, light), sum->w);
        }
    }
}

PORTABLE void trace_paths(const PathTracing *args, uint32_t index) {
    if (index >= path_walk_count(args)) {
        return;
    }
    PathWalk walk;
    const Ray ray = path_walk_start(args, index, &walk);
    if (args->filters) {
        ray_traverse(&args->top_level, &args->meter, ray, path_walk_keep_seen, &walk);
    } else {
        ray_traverse(&args->top_level, &args->meter, ray, path_walk_keep, &walk);
    }
    path_walk_finish(args, &walk);
}

// For a scene with a section, whose rays may each take several walks.
PORTABLE void trace_cut_paths(const PathTracing *args, uint32_t index) {
    if (index >= path_walk_count(args)) {
        return;
    }
    PathWalk walk;
    const Ray ray = path_walk_start(args, index, &walk);
    walk.closest = ray_seen(&args->top_level, &args->looks, &args->meter,
                            path_sight(&walk, walked_ray(&walk)), ray, hit_before_all(), walk.is_shadow);
    path_walk_finish(args, &walk);
}
