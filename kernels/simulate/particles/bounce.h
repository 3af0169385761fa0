// Takes a particle through a step among walls, without ever letting it through one.
//
// A ray is watertight, but its ends are rounded: a particle that stopped within that rounding of a wall could
// start its next ray on the far side. So a particle moves only along a segment that a ray found clear, and
// only to a place that is a skin away from all geometry. The skin is several times the rounding. If no such
// move is found, the particle stays where it is.
#pragma once

#include "kernels/rays/proximity.h"
#include "kernels/rays/traverse.h"
#include "kernels/simulate/particles/flight.h"

// A particle that has met walls this many times without moving on may be caught in a crease.
enum { MOVES_TRIED = 12, SNAGS_OF_A_CREASE = 3 };

typedef struct Walls {
    TopLevel top_level;
    WorkMeter meter;
    double restitution;
} Walls;

PORTABLE double walls_skin(const Walls *walls) {
    return 4 * RAY_ROUNDING * top_level_reach(&walls->top_level);
}

// ---- Whether anything is near. Most particles need no more.

PORTABLE bool leaf_is_within(Search *search, const Placement *placement, const WorkMeter *meter) {
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(placement->root, probe_of_instance(search, placement));
    while (descent_goes_on(&descent) && work_step(meter, &search->steps)) {
        if (descent_step(&descent, stack, placement->nodes.at, search->bound, false).waiting) {
            return true;
        }
    }
    return false;
}

// It goes by the triangles' boxes, so it may say yes for nothing. The point is in top-level space.
PORTABLE bool walls_may_be_within(const Walls *walls, DVec3 point, double radius) {
    const TopLevel *top_level = &walls->top_level;
    const DVec3 outside = dvec3_max(dvec3_sub(vec3_widen(top_level->bounds.min), point),
                                    dvec3_sub(point, vec3_widen(top_level->bounds.max)));
    if (top_level->instance_count == 0 || max_f64(max_f64(outside.x, outside.y), outside.z) > radius) {
        return false;
    }
    if (!(radius < top_level_reach(top_level))) {
        return true;
    }
    Search search = {point,
                     1 / (top_level_reach(top_level) + dvec3_largest(point)),
                     0,
                     {{0, 0, 0}, radius * radius, 0, 0, 0},
                     0};
    search.bound = search_bound(&search);
    if (!top_level->has_tree) {
        return leaf_is_within(&search, &top_level->lone, &walls->meter);
    }
    Visit stack[TREE_DEPTH];
    Descent descent = descent_from(0, probe_of_top(&search));
    while (descent_goes_on(&descent) && work_step(&walls->meter, &search.steps)) {
        for (LeafGroup leaves = descent_step(&descent, stack, top_level->nodes.at, search.bound, false);
             leaves.waiting;) {
            const uint32_t instance = top_level->leaves.at[leaf_group_take(&leaves)];
            if (leaf_is_within(&search, &top_level->placements.at[instance], &walls->meter)) {
                return true;
            }
        }
    }
    return false;
}

// ---- Contacts. Points are in top-level space.

typedef struct Touch {
    bool found;
    DVec3 normal;  // on the particle's side
    double amount; // the share of the move that comes before it; or the distance from it
} Touch;

// The ray covers only the part of the move that is near the geometry, so its rounding is the same at any
// speed. It leaves out a surface that the particle starts on.
PORTABLE Touch first_wall_crossed(const Walls *walls, DVec3 from, DVec3 move) {
    const TopLevel *top_level = &walls->top_level;
    const double margin = top_level_reach(top_level) / 64.0, blind = walls_skin(walls) / 8;
    Touch touch = {false, {0, 0, 0}, 0};
    double enter = 0, leave = 1;
    UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const double per_move = 1 / dvec3_axis(move, axis), start = dvec3_axis(from, axis);
        const double low = (vec3_axis(top_level->bounds.min, axis) - margin - start) * per_move;
        const double high = (vec3_axis(top_level->bounds.max, axis) + margin - start) * per_move;
        enter = max_f64(min_f64(low, high), enter);
        leave = min_f64(max_f64(low, high), leave);
    }
    const DVec3 along = dvec3_scale(move, leave - enter);
    const double length = dvec3_length(along);
    if (!(enter < leave && length > blind && length < INFINITY)) {
        return touch;
    }
    const Ray ray = ray_between(dvec3_narrow(dvec3_add_scaled(from, move, enter)), dvec3_narrow(along),
                                (float)(blind / length), 1);
    const Hit hit = ray_closest(top_level, &walls->meter, ray);
    if (hit.instance != NO_HIT) {
        const DVec3 normal = dvec3_unit(vec3_widen(hit_normal(top_level, &hit)));
        const double facing = dvec3_dot(normal, along);
        touch.found = true;
        touch.normal =
            facing != 0 ? dvec3_scale(normal, facing < 0 ? 1 : -1) : dvec3_scale(along, -1 / length);
        touch.amount = fma((double)hit.t, leave - enter, enter);
    }
    return touch;
}

PORTABLE DVec3 normal_at(const Walls *walls, const Nearness *near) {
    const Hit hit = {0, 0, 0, near->instance, near->triangle, near->leaf};
    return dvec3_unit(vec3_widen(hit_normal(&walls->top_level, &hit)));
}

// Within a skin of the end of a move.
PORTABLE Touch wall_too_near(const Walls *walls, DVec3 from, DVec3 move) {
    const double skin = walls_skin(walls);
    const DVec3 to = dvec3_add(from, move);
    Touch touch = {false, {0, 0, 0}, 0};
    if (!(dvec3_largest(to) < 2.0 * top_level_reach(&walls->top_level))) {
        return touch;
    }
    const Nearness near = top_level_nearest(&walls->top_level, &walls->meter, to, skin);
    if (near.instance == NO_HIT) {
        return touch;
    }
    touch.found = true;
    touch.amount = sqrt(near.square);
    touch.normal = dvec3_unit(dvec3_scale(near.offset, -1));
    if (touch.amount < skin / 4) {
        // The end may have been rounded through the wall, so the side is that of the start.
        const DVec3 normal = normal_at(walls, &near);
        const DVec3 facing =
            dvec3_scale(normal, dvec3_dot(normal, dvec3_add(move, near.offset)) > 0 ? -1 : 1);
        touch.normal = dvec3_largest(facing) > 0 ? facing : touch.normal;
    }
    return touch;
}

PORTABLE DVec3 rebound(DVec3 velocity, DVec3 normal, double restitution) {
    return dvec3_add_scaled(velocity, normal, -(1 + restitution) * min_f64(dvec3_dot(velocity, normal), 0));
}

typedef struct Course {
    DVec3 position, velocity; // in the world
} Course;

// A ray cannot see a wall that it starts on, so a particle there is lifted, unless its move takes it clear.
// If rounding hides which side it is on, it is on that which it heads for, or else it rests on the wall.
PORTABLE DVec3 lifted_off_wall(const Walls *walls, Course course, DVec3 acceleration, DVec3 move) {
    const double skin = walls_skin(walls);
    const DVec3 from = dvec3_sub(course.position, walls->top_level.origin);
    if (!(dvec3_largest(from) < 2.0 * top_level_reach(&walls->top_level))) {
        return course.position;
    }
    const Nearness near = top_level_nearest(&walls->top_level, &walls->meter, from, skin / 2);
    if (near.instance == NO_HIT) {
        return course.position;
    }
    const DVec3 normal = normal_at(walls, &near);
    const double height = -dvec3_dot(normal, near.offset), leaving = dvec3_dot(normal, course.velocity);
    const double side = fabs(height) > skin / 64 ? height
                        : fabs(leaving) > 1e-6 * dvec3_largest(course.velocity)
                            ? leaving
                            : -dvec3_dot(normal, acceleration);
    const DVec3 lift = dvec3_scale(normal, side < 0 ? -2 * skin : 2 * skin);
    return dvec3_dot(move, lift) < dvec3_dot(lift, lift) && !first_wall_crossed(walls, from, lift).found
               ? dvec3_add(course.position, lift)
               : course.position;
}

// The velocity at `stop`, a share of the straight move. An accelerated flight is faster there than at that
// share of its time, and without the difference each bounce would lose energy. `gained` is about what the
// acceleration adds in the whole flight: a change that is due to drag needs no such correction.
PORTABLE DVec3 arriving_velocity(DVec3 before, DVec3 after, double stop, DVec3 normal, DVec3 gained) {
    const DVec3 change = dvec3_sub(after, before), velocity = dvec3_add_scaled(before, change, stop);
    const double along = dvec3_dot(velocity, normal),
                 bend = min_f64(fabs(dvec3_dot(gained, normal)), fabs(dvec3_dot(change, normal)));
    return dvec3_add_scaled(velocity, normal, -along - sqrt(along * along + stop * (1 - stop) * bend * bend));
}

// A flight is cut short at a wall, and the rest of the time is flown from there.
PORTABLE Course fly_among_walls(const Walls *walls, Course course, DVec3 acceleration, double drag,
                                double time) {
    const double skin = walls_skin(walls), restitution = walls->restitution, whole_time = time;
    Flight flight = {{0, 0, 0}, course.velocity};
    double share = 0;                              // of the time that the flight takes; 0 until it is planned
    DVec3 met = {0, 0, 0}, met_before = {0, 0, 0}; // the normals of the last two walls
    int snags = 0;
    for (int tried = 0; tried < MOVES_TRIED && time > 0; tried++) {
        if (snags >= SNAGS_OF_A_CREASE && restitution < 1 && dvec3_dot(met, met_before) < 0) {
            // Each wall pushes it into the other without end. What is left is the motion along both.
            const DVec3 crease = dvec3_unit(dvec3_cross(met, met_before));
            course.velocity = dvec3_scale(crease, dvec3_dot(course.velocity, crease));
            acceleration = dvec3_scale(crease, dvec3_dot(acceleration, crease));
            share = snags = 0;
        }
        if (share == 0) {
            flight = fly(course.velocity, acceleration, drag, time);
            share = 1;
        }
        const DVec3 from = dvec3_sub(course.position, walls->top_level.origin);
        const Touch wall = first_wall_crossed(walls, from, flight.move);
        const double closing = -dvec3_dot(flight.move, wall.normal);
        if (wall.found && wall.amount * closing > 2.5 * skin) {
            const double stop = wall.amount - 2 * skin / closing;
            const DVec3 gained = dvec3_scale(acceleration, share * time / (1 + drag * share * time));
            const DVec3 arriving =
                arriving_velocity(course.velocity, flight.velocity, stop, wall.normal, gained);
            flight.move = dvec3_scale(flight.move, stop);
            flight.velocity = rebound(arriving, wall.normal, restitution);
            share *= stop;
        } else if (wall.found) {
            // It is at the wall already. It bounces now if it is heading in, and slides if it is only pressed
            // there.
            const bool heading_in =
                dvec3_dot(course.velocity, wall.normal) < -1e-9 * dvec3_largest(course.velocity);
            course.velocity =
                heading_in ? rebound(course.velocity, wall.normal, restitution) : course.velocity;
            flight.move = dvec3_add_scaled(flight.move, wall.normal, closing);
            flight.velocity = heading_in ? course.velocity : rebound(flight.velocity, wall.normal, 0);
            share = heading_in ? 0 : share;
            met_before = met, met = wall.normal, snags++;
            continue;
        }
        const Touch near = wall_too_near(walls, from, flight.move);
        if (near.found) {
            flight.move = dvec3_add_scaled(flight.move, near.normal, 2 * skin - near.amount);
            flight.velocity = rebound(flight.velocity, near.normal, restitution);
            met_before = met, met = near.normal, snags++;
            continue;
        }
        course.position = dvec3_add(course.position, flight.move);
        course.velocity = flight.velocity;
        time *= 1 - share;
        share = snags = 0;
    }
    // One that could not move at all lies in a pit, and must not gather speed there.
    course.velocity = time == whole_time && restitution < 1 ? dvec3(0, 0, 0) : flight.velocity;
    return course;
}
