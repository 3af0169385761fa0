// These kernels find the largest ball inside two solids, by branch and bound on its centre.
//
// A ball at p can have the radius f(p), the lesser of p's depths in the two solids. Each level tries a few
// centres in each of its cells, and splits the cells that may still hold a better one. A cell is ruled out by
// one of three bounds:
//
// - f changes no faster than p moves.
// - f is at most the mean of the distances to any two triangles. That is convex, so it is largest at a corner
//   of the cell. This settles the wide, flat maximum between two parallel faces.
// - Near the cell, the solids may lie within a thin slab between them. This settles faces that only touch.
//
// A level uses only the best radius of the levels before it, so the answer does not depend on timing.
#pragma once

#include "kernels/overlap/cell.h"
#include "kernels/rays/inside.h"
#include "kernels/rays/proximity.h"

enum { MOST_SLAB_TRIANGLES = 1024 };

// A body alone, for the queries of kernels/rays.
PORTABLE void solid_of(const Bodies *bodies, uint32_t body, TopLevel *solid) {
    const Collider *collider = &bodies->colliders.at[body];
    const Placement *trees = body_placement(bodies, body);
    memset(solid, 0, sizeof *solid);
    solid->origin = transform_point(&collider->to_world, collider->mesh_origin);
    solid->bounds.min = top_level_point(solid, bodies->boxes.at[body].min);
    solid->bounds.max = top_level_point(solid, bodies->boxes.at[body].max);
    solid->instance_count = 1;
    solid->lone = collider_placement(collider);
    solid->lone.nodes = trees->nodes;
    solid->lone.leaves = trees->leaves;
    solid->lone.root = trees->root;
    solid->distortion = placement_distortion(&solid->lone);
}

PORTABLE bool solid_contains(const TopLevel *solid, const WorkMeter *meter, DVec3 point) {
    return top_level_contains(solid, meter, top_level_point(solid, point), true);
}

// A leaf's triangle as seen from a point in the world.
PORTABLE WorldTriangle triangle_from(const TopLevel *solid, uint32_t leaf, DVec3 point) {
    const Corners corners = leaf_corners(&solid->lone.leaves.at[leaf]);
    const DVec3 from = dvec3_sub(point, solid->origin);
    const WorldTriangle seen = {{dvec3_sub(placement_point_to_top_level(&solid->lone, corners.a), from),
                                 dvec3_sub(placement_point_to_top_level(&solid->lone, corners.b), from),
                                 dvec3_sub(placement_point_to_top_level(&solid->lone, corners.c), from)}};
    return seen;
}

PORTABLE double triangle_distance(const WorldTriangle *triangle, DVec3 point) {
    const DVec3 *corners = triangle->corners;
    return dvec3_length(triangle_closest_point(dvec3_sub(corners[0], point), dvec3_sub(corners[1], point),
                                               dvec3_sub(corners[2], point)));
}

typedef struct Ball {
    double radius;      // negative outside a solid
    DVec3 inwards;      // the direction in which the radius grows
    WorldTriangle wall; // that limits it, as seen from the cell's centre
} Ball;

PORTABLE Ball ball_at(const TopLevel solids[2], const WorkMeter *meter, DVec3 centre, DVec3 shift) {
    const DVec3 point = dvec3_add(centre, shift);
    Ball ball;
    memset(&ball, 0, sizeof ball);
    ball.radius = INFINITY;
    for (int side = 0; side < 2; side++) {
        const Nearness near =
            top_level_nearest(&solids[side], meter, dvec3_sub(point, solids[side].origin), INFINITY);
        const double sign = solid_contains(&solids[side], meter, point) ? 1 : -1;
        if (near.instance == NO_HIT) {
            ball.radius = -INFINITY;
        } else if (sign * sqrt(near.square) < ball.radius) {
            ball.radius = sign * sqrt(near.square);
            ball.inwards = dvec3_unit(dvec3_scale(near.offset, -sign));
            ball.wall = triangle_from(&solids[side], near.leaf, centre);
        }
    }
    return ball;
}

PORTABLE DVec3 cell_corner(DVec3 half, int corner) {
    return dvec3(corner & 1 ? half.x : -half.x, corner & 2 ? half.y : -half.y, corner & 4 ? half.z : -half.z);
}

PORTABLE double most_between_walls(const Ball balls[2], DVec3 half) {
    double most = 0;
    for (int corner = 0; corner < 8; corner++) {
        double sum = 0;
        for (int wall = 0; wall < 2; wall++) {
            sum += triangle_distance(&balls[wall].wall, cell_corner(half, corner));
        }
        most = max_f64(sum / 2, most);
    }
    return most;
}

// The heights along `normal` of the triangles within `reach` of the centre. False if there are too many.
PORTABLE bool surface_heights(const TopLevel *solid, const WorkMeter *meter, DVec3 centre, double reach,
                              DVec3 normal, double *low, double *high) {
    Search search;
    memset(&search, 0, sizeof search);
    search.point = dvec3_sub(centre, solid->origin);
    search.per_unit = 1 / max_f64(top_level_reach(solid) + dvec3_largest(search.point), 0x1p-60);
    const float bound = (float)(reach * search.per_unit) * (1 + 0x1p-18F) + 0x1p-40F;
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(solid->lone.root, probe_of_instance(&search, &solid->lone));
    uint32_t count = 0;
    *low = INFINITY;
    *high = -INFINITY;
    while (descent_goes_on(&descent) && count <= MOST_SLAB_TRIANGLES && work_step(meter, &search.steps)) {
        LeafGroup leaves = descent_step(&descent, stack, solid->lone.nodes.at, bound, false);
        while (leaves.waiting) {
            const WorldTriangle triangle = triangle_from(solid, leaf_group_take(&leaves), centre);
            if (triangle_distance(&triangle, dvec3(0, 0, 0)) <= reach) {
                count++;
                for (int corner = 0; corner < 3; corner++) {
                    *low = min_f64(dvec3_dot(normal, triangle.corners[corner]), *low);
                    *high = max_f64(dvec3_dot(normal, triangle.corners[corner]), *high);
                }
            }
        }
    }
    return count <= MOST_SLAB_TRIANGLES;
}

// Within twice the cell's radius, the space above a solid's highest triangle is all inside it or all outside.
// If it is outside, no point of the cell is deeper in that solid than it is below that height. Likewise
// below.
PORTABLE double most_within_slab(const TopLevel solids[2], const WorkMeter *meter, DVec3 centre,
                                 double radius, const WorldTriangle *wall) {
    const DVec3 *corners = wall->corners;
    const DVec3 normal =
        dvec3_unit(dvec3_cross(dvec3_sub(corners[1], corners[0]), dvec3_sub(corners[2], corners[0])));
    double ends[2] = {INFINITY, INFINITY}; // of the slab, along the normal and against it
    for (int side = 0; side < 2 && dvec3_largest(normal) > 0; side++) {
        double low, high;
        const bool known = surface_heights(&solids[side], meter, centre, 2 * radius, normal, &low, &high);
        for (int end = 0; end < 2 && known; end++) {
            const double height = end ? -low : high;
            const DVec3 beyond = dvec3_add_scaled(centre, normal, end ? -1.9 * radius : 1.9 * radius);
            if (fabs(height) <= 1.7 * radius && height < ends[end] &&
                !solid_contains(&solids[side], meter, beyond)) {
                ends[end] = height;
            }
        }
    }
    return (ends[0] + ends[1]) / 2;
}

PORTABLE double paired_size(const Bodies *bodies, uint32_t pair, int side) {
    const DBox box = bodies->boxes.at[paired_body(bodies, pair, side)];
    return dvec3_largest(dvec3_sub(box.max, box.min));
}

// A depth that the float32 of the larger body's vertices cannot tell from none.
PORTABLE double least_depth(const Bodies *bodies, uint32_t pair) {
    return 0x1p-21 * max_f64(paired_size(bodies, pair, 0), paired_size(bodies, pair, 1)) +
           bodies->colliders.at[paired_body(bodies, pair, 0)].slack;
}

PORTABLE double radius_tolerance(const BallSeeking *args, uint32_t pair) {
    const double size = min_f64(paired_size(&args->bodies, pair, 0), paired_size(&args->bodies, pair, 1));
    return max_f64(args->precision > 0 ? args->precision : size / 1000, least_depth(&args->bodies, pair)) / 2;
}

// For each pair that is to be searched: the box that both bodies' boxes share.
PORTABLE void start_ball_cells(const BallSeeking *args, uint32_t index) {
    const uint32_t pair = args->first_pair + index;
    const DBox first = args->bodies.boxes.at[paired_body(&args->bodies, pair, 0)],
               second = args->bodies.boxes.at[paired_body(&args->bodies, pair, 1)];
    const DBox both = {dvec3_max(first.min, second.min), dvec3_min(first.max, second.max)};
    const DVec3 half = dvec3_scale(dvec3_sub(both.max, both.min), 0.5);
    const BallCell cell = {dbox_centre(both), half, min_f64(min_f64(half.x, half.y), half.z), pair};
    args->cells.at[index] = cell;
    args->depths.at[pair] = 0;
    args->radius_bits.at[pair] = 0;
}

// Halves the sides that are over half as long as the longest.
PORTABLE void split_ball_cell(const BallSeeking *args, BallCell cell) {
    const double long_side = dvec3_largest(cell.half) / 2;
    const int axes =
        (cell.half.x > long_side) | (cell.half.y > long_side) << 1 | (cell.half.z > long_side) << 2;
    const DVec3 shift =
        dvec3(axes & 1 ? cell.half.x / 2 : 0, axes & 2 ? cell.half.y / 2 : 0, axes & 4 ? cell.half.z / 2 : 0);
    uint32_t place = atomic_claim_u32(args->child_count.at, 1U << count_ones((uint32_t)axes));
    for (int corner = 0; corner < MOST_CHILD_CELLS; corner++) {
        if (!(corner & ~axes)) {
            const BallCell child = {dvec3_add(cell.centre, cell_corner(shift, corner)),
                                    dvec3_sub(cell.half, shift), cell.most, cell.pair};
            args->children.at[place++] = child;
        }
    }
}

// It tries the centre, then a step inwards from there, and then where the two say that the radius peaks.
PORTABLE void search_ball_cells(const BallSeeking *args, uint32_t index) {
    BallCell cell = args->cells.at[index];
    const double tolerance = radius_tolerance(args, cell.pair), radius = dvec3_length(cell.half);
    double best = args->depths.at[cell.pair] / 2;
    if (cell.most <= best + tolerance) {
        return;
    }
    TopLevel solids[2];
    for (int side = 0; side < 2; side++) {
        solid_of(&args->bodies, paired_body(&args->bodies, cell.pair, side), &solids[side]);
    }
    Ball balls[3];
    DVec3 shift = dvec3(0, 0, 0);
    for (int tried = 0; tried < 3 && cell.most > best + tolerance; tried++) {
        balls[tried] = ball_at(solids, &args->meter, cell.centre, shift);
        best = max_f64(balls[tried].radius, best);
        const double along = tried == 0 ? radius : (balls[tried].radius - balls[0].radius + radius) / 2;
        shift = dvec3_scale(balls[0].inwards, along);
        cell.most =
            min_f64(tried == 1 ? most_between_walls(balls, cell.half) : balls[0].radius + radius, cell.most);
    }
    atomic_max_u64(&args->radius_bits.at[cell.pair], bits_of_f64(best));
    if (cell.most > best + tolerance) {
        cell.most =
            min_f64(most_within_slab(solids, &args->meter, cell.centre, radius, &balls[0].wall), cell.most);
    }
    if (cell.most > best + tolerance) {
        split_ball_cell(args, cell);
    }
}

// For each pair that is being searched, after a level.
PORTABLE void settle_depths(const BallSeeking *args, uint32_t index) {
    const uint32_t pair = args->first_pair + index;
    const double depth = 2 * f64_of_bits(args->radius_bits.at[pair]);
    args->depths.at[pair] = depth > least_depth(&args->bodies, pair) ? depth : 0;
}
