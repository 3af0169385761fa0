// A step of the particles. The first kernel moves those that are far from any wall, and lists the rest for
// the others, whose warps are then full.
#pragma once

#include "kernels/simulate/particles/bounce.h"

typedef struct ParticleMoving {
    ParticleSet set;
    uint32_t first;
    Forces forces;
    double time, dt; // at the start of the step
    Walls walls;
    DeviceU32 near_count, near;
    Watch watch;
} ParticleMoving;

typedef struct Leg {
    Course course;
    DVec3 acceleration;
    double time;
} Leg;

// The forces are those of the leg's middle, which makes the step of second order.
PORTABLE Leg particle_leg(const ParticleMoving *args, uint32_t particle, double age) {
    const Course course = {args->set.positions.at[particle], args->set.velocities.at[particle]};
    const double time = clamp_f64(age, 0, args->dt);
    const DVec3 middle = dvec3_add_scaled(course.position, course.velocity, time / 2);
    const Leg leg = {course, forces_at(&args->forces, middle, args->time + (args->dt - time / 2)), time};
    return leg;
}

// What is beyond the reach of rays counts as infinite.
PORTABLE void particle_arrive(const ParticleMoving *args, uint32_t particle, Course course) {
    args->set.positions.at[particle] = course.position;
    args->set.velocities.at[particle] = course.velocity;
    const double size =
        sqrt(dvec3_dot(course.position, course.position) + dvec3_dot(course.velocity, course.velocity));
    watch_f32(&args->watch, size < FARTHEST_POINT ? 0 : INFINITY);
}

PORTABLE void particles_fly(const ParticleMoving *args, uint32_t index) {
    const uint32_t particle = args->first + index;
    const double age = args->set.ages.at[particle] += args->dt;
    if (!(age < args->set.lifetimes.at[particle] && age > 0)) {
        return;
    }
    const Leg leg = particle_leg(args, particle, age);
    const Flight flight = fly(leg.course.velocity, leg.acceleration, args->forces.drag, leg.time);
    const DVec3 middle =
        dvec3_add_scaled(dvec3_sub(leg.course.position, args->walls.top_level.origin), flight.move, 0.5);
    const double radius = dvec3_length(flight.move) * (0.5 + 0x1p-40) + 2 * walls_skin(&args->walls);
    if (walls_may_be_within(&args->walls, middle, radius)) {
        args->near.at[atomic_claim_u32(args->near_count.at, 1)] = particle;
    } else {
        const Course course = {dvec3_add(leg.course.position, flight.move), flight.velocity};
        particle_arrive(args, particle, course);
    }
}

// Only in its first step can a particle be nearer to a wall than the skin.
PORTABLE void particles_lift(const ParticleMoving *args, uint32_t index) {
    if (index >= *args->near_count.at) {
        return;
    }
    const uint32_t particle = args->near.at[index];
    const double age = args->set.ages.at[particle];
    if (age <= args->dt) {
        const Leg leg = particle_leg(args, particle, age);
        const DVec3 move = fly(leg.course.velocity, leg.acceleration, args->forces.drag, leg.time).move;
        args->set.positions.at[particle] = lifted_off_wall(&args->walls, leg.course, leg.acceleration, move);
    }
}

PORTABLE void particles_bounce(const ParticleMoving *args, uint32_t index) {
    if (index < *args->near_count.at) {
        const uint32_t particle = args->near.at[index];
        const Leg leg = particle_leg(args, particle, args->set.ages.at[particle]);
        particle_arrive(
            args, particle,
            fly_among_walls(&args->walls, leg.course, leg.acceleration, args->forces.drag, leg.time));
    }
}
