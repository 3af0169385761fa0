#pragma once

#include "kernels/geometry/point_grid.h"
#include "kernels/rays/casting.h"
#include "kernels/rays/inside.h"
#include "kernels/rays/ordering.h"
#include "kernels/rays/proximity.h"

// One slice of points. Any column may be NULL.
typedef struct Seeking {
    TopLevel top_level;
    WorkMeter meter;
    Rows points;
    DeviceU32 order;     // set by nearest_find
    bool one_solid;      // see Ballot
    double max_distance; // 0 for no limit
    DeviceF32 distance;
    DeviceDVec3 point;
    DeviceU32 triangle, instance;
    DeviceVec3 normal;
    DeviceVec2 uv;
    DeviceU32 leaf; // set by nearest_find, for those two
} Seeking;

PORTABLE void nearest_search(const Seeking *args, uint32_t place) {
    const uint32_t index = ordered_index(args->order, place);
    const DVec3 point = dvec3_sub(rows_vector(&args->points, index, 0), args->top_level.origin);
    const Nearness found = top_level_nearest(&args->top_level, &args->meter, point,
                                             args->max_distance > 0 ? args->max_distance : INFINITY);
    if (args->distance.at) {
        args->distance.at[index] = found.instance == NO_HIT ? INFINITY : (float)sqrt(found.square);
    }
    if (args->point.at) {
        args->point.at[index] = found.instance == NO_HIT
                                    ? no_point()
                                    : dvec3_add(args->top_level.origin, dvec3_add(point, found.offset));
    }
    if (args->triangle.at) {
        args->triangle.at[index] = found.triangle;
    }
    if (args->instance.at) {
        args->instance.at[index] = found.instance;
    }
    if (args->leaf.at) {
        args->leaf.at[index] = found.leaf;
    }
}

PORTABLE void nearest_sign(const Seeking *args, uint32_t place) {
    const uint32_t index = ordered_index(args->order, place);
    const Vec3 point = top_level_point(&args->top_level, rows_vector(&args->points, index, 0));
    const float distance = args->distance.at[index];
    if (distance > 0 && top_level_contains(&args->top_level, &args->meter, point, args->one_solid)) {
        args->distance.at[index] = -distance;
    }
}
