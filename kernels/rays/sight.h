// The kernels of visibility: a ray from each of some points to each of some aims, which are directions or
// targets. Weights are added as integers, so that their order does not matter.
#pragma once

#include "kernels/rays/casting.h"
#include "kernels/rays/ordering.h"

// How near a surface a point must be to lie on it, as a share of the coordinates that were rounded.
#define ON_SURFACE 0x1p-20F
// A ray may stay that near for this many times as long: it leaves at 0.06 degrees or more.
#define LONGEST_GRAZE 1024.0F
// The default offset along a normal, as a share of the top level's reach: clear of the above.
#define USUAL_OFFSET 0x1p-18

typedef struct Aim {
    DVec3 vector;   // a target in the world, or a direction of length 1
    int64_t weight; // in units of Sighting.weight_unit
} Aim;

DEVICE_POINTER(DeviceAims, Aim);

// A point, ready to look from.
typedef struct Lookout {
    DVec3 position; // in top-level space
    DVec3 normal;   // of length 1, or zero for none
    uint32_t row;   // of its point in the block
} Lookout;

DEVICE_POINTER(DeviceLookouts, Lookout);

typedef struct Sighting {
    TopLevel top_level;
    WorkMeter meter;
    DeviceU32 cursor; // as a RayBatch's
    uint32_t point_count;
    DeviceLookouts lookouts; // neighbours together
    DeviceU64 sums;          // by lookout
    DeviceAims aims;
    bool to_targets;
    double offset, weight_unit;
} Sighting;

typedef struct SightPreparing {
    Sighting sighting;
    Rows points, normals; // the normals' length is 0 if there are none
    DeviceU32 order;
} SightPreparing;

PORTABLE void sight_prepare(const SightPreparing *args, uint32_t place) {
    const Sighting *sighting = &args->sighting;
    const uint32_t row = ordered_index(args->order, place);
    const Lookout lookout = {
        dvec3_sub(rows_vector(&args->points, row, 0), sighting->top_level.origin),
        args->normals.length ? dvec3_unit(rows_vector(&args->normals, row, 0)) : dvec3(0, 0, 0), row};
    sighting->lookouts.at[place] = lookout;
    sighting->sums.at[place] = 0;
}

enum { WEIGHTS_IN_A_RUN = 1024 };

typedef struct WeightSumming {
    DeviceF64 weights, sums; // a sum of magnitudes for each run
    uint32_t count;
} WeightSumming;

PORTABLE double weights_magnitude(const double *weights, uint32_t count, uint32_t run) {
    double sum = 0;
    for (uint32_t at = run * WEIGHTS_IN_A_RUN; at < min_u32((run + 1) * WEIGHTS_IN_A_RUN, count); at++) {
        sum += fabs(weights[at]);
    }
    return sum;
}

PORTABLE void sight_sum_weights(const WeightSumming *args, uint32_t run) {
    args->sums.at[run] = weights_magnitude(args->weights.at, args->count, run);
}

typedef struct SightAiming {
    Sighting sighting;
    Rows vectors;
    DeviceF64 weights; // or none, for all 1
} SightAiming;

PORTABLE void sight_aim(const SightAiming *args, uint32_t row) {
    const Sighting *sighting = &args->sighting;
    const DVec3 vector = rows_vector(&args->vectors, row, 0);
    const double weight = args->weights.at ? args->weights.at[row] : 1;
    const Aim aim = {sighting->to_targets ? vector : dvec3_unit(vector),
                     (int64_t)rint(weight / sighting->weight_unit)};
    sighting->aims.at[row] = aim;
}

typedef struct SightTotalling {
    Sighting sighting;
    DeviceF32 visible;
} SightTotalling;

PORTABLE void sight_total(const SightTotalling *args, uint32_t place) {
    const Sighting *sighting = &args->sighting;
    args->visible.at[sighting->lookouts.at[place].row] =
        (float)((double)(int64_t)sighting->sums.at[place] * sighting->weight_unit);
}

// The state of a query, as in casting.h.
typedef struct SightLine {
    const TopLevel *top_level;
    uint32_t index;
    Vec3 direction;       // of length 1
    float start, end;     // the t of the point and of the target
    float surface_margin; // see ON_SURFACE
    bool blocked;
} SightLine;

// Neighbouring indices have neighbouring points and one aim. What lies behind a normal is blocked from the
// start, and its ray is empty.
PORTABLE Ray sight_start(const void *sighting, uint32_t index, void *state) {
    const Sighting *args = (const Sighting *)sighting;
    SightLine *line = (SightLine *)state;
    const Lookout lookout = args->lookouts.at[index % args->point_count];
    const bool has_normal = dvec3_largest(lookout.normal) > 0;
    const DVec3 start = dvec3_add_scaled(lookout.position, lookout.normal, args->offset);
    DVec3 direction = args->aims.at[index / args->point_count].vector, ahead = direction;
    double length = INFINITY;
    if (args->to_targets) {
        const DVec3 target = dvec3_sub(direction, args->top_level.origin), way = dvec3_sub(target, start);
        ahead = dvec3_sub(target, lookout.position);
        length = dvec3_length(way);
        direction = dvec3_scale(way, 1 / length);
    }
    const double lead = length > 0 ? ray_lead(&args->top_level, start, direction) : 0;
    Ray ray = ray_after_lead(&args->top_level, start, direction, lead, has_normal ? 0 : args->offset, length);
    line->top_level = &args->top_level;
    line->index = index;
    line->direction = ray.direction;
    line->start = (float)-lead;
    line->end = ray.t_max;
    line->surface_margin = ON_SURFACE * (top_level_reach(&args->top_level) + vec3_largest(ray.origin));
    line->blocked = has_normal && !(dvec3_dot(lookout.normal, ahead) > 0);
    ray.t_max = line->blocked || !(length > 0) ? -INFINITY : ray.t_max;
    return ray_with_repeats(ray);
}

// The surface that the point or the target lies on does not block.
PORTABLE bool sight_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    SightLine *line = (SightLine *)context;
    const float from_an_end = min_f32(hit->t - line->start, line->end - hit->t);
    line->blocked = from_an_end > LONGEST_GRAZE * line->surface_margin ||
                    from_an_end * fabsf(vec3_dot(hit_normal(line->top_level, hit), line->direction)) >
                        line->surface_margin;
    return !line->blocked;
}

PORTABLE void sight_finish(const void *sighting, const void *state) {
    const Sighting *args = (const Sighting *)sighting;
    const SightLine *line = (const SightLine *)state;
    if (!line->blocked) {
        atomic_add_u64(&args->sums.at[line->index % args->point_count],
                       (uint64_t)args->aims.at[line->index / args->point_count].weight);
    }
}

PORTABLE void sight_cast(const Sighting *args, uint32_t index) {
    SightLine line;
    ray_traverse(&args->top_level, &args->meter, sight_start(args, index, &line), sight_crossing, &line);
    sight_finish(args, &line);
}
