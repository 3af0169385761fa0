// The kernels that only some searches for nearest points need: a grid's points before, and details after.
#pragma once

#include "kernels/rays/nearest_kernels.h"

typedef struct GridPlacing {
    PointGrid grid;
    uint32_t first;
    DeviceDVec3 points;
} GridPlacing;

PORTABLE void place_grid_points(const GridPlacing *args, uint32_t index) {
    const PointGrid *grid = &args->grid;
    const uint32_t number = args->first + index, row = number / grid->resolution[2];
    const uint32_t i = row / grid->resolution[1], j = row % grid->resolution[1],
                   k = number % grid->resolution[2];
    args->points.at[index] = dvec3(fma((double)i, grid->spacing.x, grid->origin.x),
                                   fma((double)j, grid->spacing.y, grid->origin.y),
                                   fma((double)k, grid->spacing.z, grid->origin.z));
}

// The weights of b and c at a point of the triangle, with all three taken from a. A triangle that is too thin
// to have a plane is taken as its longer side from a.
PORTABLE Vec2 corner_weights(DVec3 b, DVec3 c, DVec3 point) {
    const DVec3 normal = dvec3_cross(b, c);
    const double area = dvec3_dot(normal, normal), to_b = dvec3_dot(b, b), to_c = dvec3_dot(c, c);
    double u = dvec3_dot(dvec3_cross(point, c), normal) / area,
           v = dvec3_dot(dvec3_cross(b, point), normal) / area;
    if (!(area > 0x1p-80 * to_b * to_c)) {
        const double along_b = dvec3_dot(point, b), along_c = dvec3_dot(point, c);
        const bool on_b = along_b > 0 && (along_c <= 0 || to_b >= to_c);
        u = on_b ? along_b / to_b : 0;
        v = on_b ? 0 : along_c / to_c;
    }
    const Vec2 weights = {(float)clamp_f64(u, 0, 1), (float)clamp_f64(v, 0, 1)};
    return weights;
}

PORTABLE void nearest_describe(const Seeking *args, uint32_t index) {
    const Hit hit = {0, 0, 0, args->instance.at[index], 0, args->leaf.at[index]};
    Vec2 uv = {0, 0};
    Vec3 normal = {0, 0, 0};
    if (hit.instance != NO_HIT) {
        const Placement *placement = top_level_placement(&args->top_level, hit.instance);
        const Corners corners = hit_corners(&args->top_level, &hit);
        const DVec3 a = placement_point_to_top_level(placement, corners.a);
        uv = corner_weights(dvec3_sub(placement_point_to_top_level(placement, corners.b), a),
                            dvec3_sub(placement_point_to_top_level(placement, corners.c), a),
                            dvec3_sub(dvec3_sub(args->point.at[index], args->top_level.origin), a));
        normal = hit_normal(&args->top_level, &hit);
    }
    if (args->uv.at) {
        args->uv.at[index] = uv;
    }
    if (args->normal.at) {
        args->normal.at[index] = normal;
    }
}
