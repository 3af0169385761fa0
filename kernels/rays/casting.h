// The kernels behind the closest hit and the count. Each is a query: a state for one ray, with a start, a
// HitVisitor and a finish. The tuned loops of warps.cuh and lanes.h call those three in orders of their own.
#pragma once

#include "kernels/rays/source.h"
#include "kernels/rays/traverse.h"

// Fewer rays than this do not fill a GPU, so each gets a thread of its own and they need no cursor.
enum { FEWEST_SHARED_RAYS = 1 << 14 };

// What rays pass through.
typedef struct RayFilter {
    bool is_used;
    bool from_surface; // the surface that a ray starts on
    DeviceU32 groups;  // by instance, or NULL for all bits: those that share no bit with the ray's mask
    DeviceU32 masks;   // or NULL for all bits
    uint32_t row_step; // from one row's mask to the next: 0 if they have the same
} RayFilter;

// Rays, and what they are cast at.
typedef struct RayBatch {
    TopLevel top_level;
    WorkMeter meter;
    RaySource source;
    DeviceU32 cursor; // set by intersect.c: a word with which a GPU's warps share the rays out
    RayFilter filter;
} RayBatch;

PORTABLE LedRay batch_ray(const RayBatch *batch, uint32_t index) {
    return source_ray(&batch->source, &batch->top_level, index);
}

// A row for each hit. Any of them may be NULL.
typedef struct HitColumns {
    DeviceF32 t;
    DeviceU32 ray, triangle, instance;
    DeviceI32 label;
    DeviceVec2 uv;
    DeviceDVec3 point;
    DeviceVec3 normal;
    DeviceU32 leaf; // set by intersect.c: with `instance` and `uv`, what hits_describe starts from
} HitColumns;

PORTABLE void hit_store(const HitColumns *columns, uint32_t row, const Hit *hit, double lead) {
    if (columns->t.at) {
        columns->t.at[row] = (float)(hit->t + lead);
    }
    if (columns->triangle.at) {
        columns->triangle.at[row] = hit->triangle;
    }
    if (columns->instance.at) {
        columns->instance.at[row] = hit->instance;
    }
    if (columns->uv.at) {
        const Vec2 uv = {hit->u, hit->v};
        columns->uv.at[row] = uv;
    }
    if (columns->leaf.at) {
        columns->leaf.at[row] = hit->leaf;
    }
}

typedef struct Casting {
    RayBatch batch;
    HitColumns hits;
} Casting;

typedef struct Closest {
    Hit hit; // first, for keep_closest
    double lead;
    uint32_t index;
} Closest;

PORTABLE Ray closest_start(const void *casting, uint32_t index, void *state) {
    const RayBatch *batch = &((const Casting *)casting)->batch;
    const LedRay led = batch_ray(batch, index);
    const Closest closest = {hit_none(), led.lead, index};
    *(Closest *)state = closest;
    return ray_with_repeats(led.ray);
}

PORTABLE void closest_finish(const void *casting, const void *state) {
    const Closest *closest = (const Closest *)state;
    hit_store(&((const Casting *)casting)->hits, closest->index, &closest->hit, closest->lead);
}

PORTABLE void rays_closest(const Casting *args, uint32_t index) {
    Closest state;
    ray_traverse(&args->batch.top_level, &args->batch.meter, closest_start(args, index, &state), keep_closest,
                 &state);
    closest_finish(args, &state);
}

// With the same bits on every processor.
PORTABLE DVec3 no_point(void) {
    const double nothing = f64_of_bits(0x7FF8000000000000);
    return dvec3(nothing, nothing, nothing);
}

PORTABLE void hits_describe(const Casting *args, uint32_t row) {
    const HitColumns *columns = &args->hits;
    const TopLevel *top_level = &args->batch.top_level;
    const Vec2 uv = columns->uv.at[row];
    const Hit hit = {0, uv.x, uv.y, columns->instance.at[row], 0, columns->leaf.at[row]};
    const bool missed = hit.instance == NO_HIT;
    if (columns->label.at) {
        columns->label.at[row] = missed ? -1 : top_level_placement(top_level, hit.instance)->label;
    }
    if (columns->point.at) {
        columns->point.at[row] =
            missed ? no_point() : dvec3_add(top_level->origin, hit_point(top_level, &hit));
    }
    if (columns->normal.at) {
        columns->normal.at[row] = missed ? vec3(0, 0, 0) : hit_normal(top_level, &hit);
    }
}

// One of the two columns is NULL.
typedef struct Counting {
    RayBatch batch;
    DeviceU32 counts;
    DeviceU8 any;
} Counting;

typedef struct Tally {
    uint32_t index, count;
    bool goes_on; // after the first
} Tally;

PORTABLE Ray tally_start(const void *counting, uint32_t index, void *state) {
    const Counting *args = (const Counting *)counting;
    const Tally tally = {index, 0, !args->any.at};
    *(Tally *)state = tally;
    Ray ray = batch_ray(&args->batch, index).ray;
    ray.may_repeat = !tally.goes_on;
    return ray;
}

PORTABLE bool tally_crossing(void *state, const Hit *hit, float *t_max) {
    (void)hit, (void)t_max;
    Tally *tally = (Tally *)state;
    tally->count++;
    return tally->goes_on;
}

PORTABLE void tally_finish(const void *counting, const void *state) {
    const Counting *args = (const Counting *)counting;
    const Tally *tally = (const Tally *)state;
    if (args->any.at) {
        args->any.at[tally->index] = (uint8_t)tally->count;
    } else {
        args->counts.at[tally->index] = tally->count;
    }
}

PORTABLE void rays_count(const Counting *args, uint32_t index) {
    Tally state;
    ray_traverse(&args->batch.top_level, &args->batch.meter, tally_start(args, index, &state), tally_crossing,
                 &state);
    tally_finish(args, &state);
}
