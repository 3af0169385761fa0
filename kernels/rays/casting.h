// The kernels behind the closest hit and the count. casting.cu puts their pieces together in its own way.
#pragma once

#include "kernels/rays/source.h"
#include "kernels/rays/traverse.h"

// Fewer rays than this do not fill a GPU, so each gets a thread of its own and they need no cursor.
enum { FEWEST_SHARED_RAYS = 1 << 14 };

// Rays, and what they are cast at.
typedef struct Volley {
    Stage stage;
    WorkMeter meter;
    RaySource source;
    // Set by intersect.c.
    DeviceU32 order;  // in which to take the rays; NULL for as they come
    DeviceU32 cursor; // a word for a tuned kernel to share the rays out with
} Volley;

PORTABLE uint32_t ordered_index(DeviceU32 order, uint32_t place) {
    return order.at ? order.at[place] : place;
}

PORTABLE LedRay volley_ray(const Volley *volley, uint32_t index) {
    return source_ray(&volley->source, &volley->stage, index);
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
    Volley volley;
    HitColumns hits;
} Casting;

PORTABLE void rays_closest(const Casting *args, uint32_t place) {
    const uint32_t index = ordered_index(args->volley.order, place);
    const LedRay led = volley_ray(&args->volley, index);
    const Hit hit = ray_closest(&args->volley.stage, &args->volley.meter, led.ray);
    hit_store(&args->hits, index, &hit, led.lead);
}

// With the same bits on every processor.
PORTABLE DVec3 no_point(void) {
    const double nothing = f64_of_bits(0x7FF8000000000000);
    return dvec3(nothing, nothing, nothing);
}

PORTABLE void hits_describe(const Casting *args, uint32_t row) {
    const HitColumns *columns = &args->hits;
    const Stage *stage = &args->volley.stage;
    const Vec2 uv = columns->uv.at[row];
    const Hit hit = {0, uv.x, uv.y, columns->instance.at[row], 0, columns->leaf.at[row]};
    const bool missed = hit.instance == NO_HIT;
    if (columns->label.at) {
        columns->label.at[row] = missed ? -1 : stage_placement(stage, hit.instance)->label;
    }
    if (columns->point.at) {
        columns->point.at[row] = missed ? no_point() : dvec3_add(stage->origin, hit_point(stage, &hit));
    }
    if (columns->normal.at) {
        columns->normal.at[row] = missed ? vec3(0, 0, 0) : hit_normal(stage, &hit);
    }
}

// One of the two columns is NULL.
typedef struct Counting {
    Volley volley;
    DeviceU32 counts;
    DeviceU8 any;
} Counting;

typedef struct Tally {
    uint32_t count;
    bool goes_on; // after the first
} Tally;

PORTABLE Tally tally_start(const Counting *args) {
    const Tally tally = {0, !args->any.at};
    return tally;
}

PORTABLE bool tally_crossing(void *context, const Hit *hit, float *t_max) {
    (void)hit, (void)t_max;
    Tally *tally = (Tally *)context;
    tally->count++;
    return tally->goes_on;
}

PORTABLE void tally_store(const Counting *args, uint32_t index, Tally tally) {
    if (args->any.at) {
        args->any.at[index] = (uint8_t)tally.count;
    } else {
        args->counts.at[index] = tally.count;
    }
}

PORTABLE void rays_count(const Counting *args, uint32_t place) {
    const uint32_t index = ordered_index(args->volley.order, place);
    Tally tally = tally_start(args);
    ray_traverse(&args->volley.stage, &args->volley.meter, volley_ray(&args->volley, index).ray,
                 tally_crossing, &tally);
    tally_store(args, index, tally);
}
