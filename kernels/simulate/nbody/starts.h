// Ready starts, in units where G is 1.
#pragma once

#include "kernels/simulate/chance.h"
#include "kernels/simulate/nbody/bodies.h"

typedef enum BodyStart { START_PLUMMER, START_GALAXIES, START_FIGURE_EIGHT } BodyStart;

typedef struct BodyPlacing {
    BodyState state;
    BodyStart start;
    uint32_t first;
    uint64_t seed;
    double softening;
} BodyPlacing;

typedef struct PlacedBody {
    DVec3 position, velocity;
    double mass;
} PlacedBody;

// Aarseth, Henon and Wielen (1974), with mass 1 and energy -1/4. The outer thousandth is left out. Bodies
// come in mirrored pairs, so that the whole stays at rest at the origin.
PORTABLE PlacedBody plummer_body(const BodyPlacing *args, uint32_t body) {
    const uint64_t stream = random_bits(args->seed, body / 2);
    const double scale = 3 * PI / 16, side = body % 2 ? -1 : body + 1 < args->state.count;
    const double radius = 1 / sqrt(pow_f64(0.999 * draw_chance(stream, 0), -2.0 / 3) - 1);
    double share = 0; // of the speed of escape
    for (uint64_t counter = 5; share == 0; counter += 2) {
        const double tried = draw_chance(stream, counter), rest = 1 - tried * tried;
        share = 0.1 * draw_chance(stream, counter + 1) < tried * tried * rest * rest * rest * sqrt(rest)
                    ? tried
                    : 0;
    }
    const double speed = share * sqrt(2 / (scale * sqrt(1 + radius * radius)));
    const PlacedBody placed = {draw_direction(stream, 1, side * scale * radius),
                               draw_direction(stream, 3, side * speed), 1.0 / args->state.count};
    return placed;
}

PORTABLE DVec3 tilted(DVec3 v, SinCos tilt) {
    return dvec3(v.x, v.y * tilt.cos - v.z * tilt.sin, v.y * tilt.sin + v.z * tilt.cos);
}

// After Toomre and Toomre (1972): each is a core of mass 1 in a light disc of radius 1, and they turn the way
// that they pass each other, which draws out long tails. Each half of the bodies starts with its core.
PORTABLE PlacedBody galaxy_body(const BodyPlacing *args, uint32_t body) {
    const double disc_mass = 0.12, apart = 3.2, nearest = 1.5, eccentricity = 0.45;
    const double latus = nearest * (1 + eccentricity), along = (latus / apart - 1) / eccentricity;
    const double speed = sqrt(2 * (1 + disc_mass) / latus);
    const uint32_t half = args->state.count / 2, members = body < half ? half : args->state.count - half;
    const double side = body < half ? -0.5 : 0.5;
    PlacedBody placed = {
        dvec3(side * apart, 0, 0),
        dvec3(-side * speed * eccentricity * sqrt(1 - along * along), side * speed * latus / apart, 0), 1};
    if (body == 0 || body == half) {
        return placed;
    }
    const uint64_t stream = random_bits(args->seed, body);
    const double inside = draw_chance(stream, 0), radius = 0.05 + inside * (0.6 + 0.35 * inside * inside);
    const double square = radius * radius + args->softening * args->softening;
    const double circling = radius * sqrt((1 + disc_mass * inside) / (square * sqrt(square)));
    const SinCos around = sincos_degrees(360 * draw_chance(stream, 1)),
                 tilt = sincos_degrees(body < half ? -10 : 45);
    const DVec3 place =
        dvec3(radius * around.cos, radius * around.sin, 0.04 * (draw_chance(stream, 2) - 0.5));
    placed.position = dvec3_add(placed.position, tilted(place, tilt));
    placed.velocity =
        dvec3_add_scaled(placed.velocity, tilted(dvec3(-around.sin, around.cos, 0), tilt), circling);
    placed.mass = disc_mass / (members - 1);
    return placed;
}

// Chenciner and Montgomery (2000). The period is 6.32591398.
PORTABLE PlacedBody figure_eight_body(uint32_t body) {
    const double side = body == 0 ? 1 : body == 1 ? -1 : 0, share = body < 2 ? -0.5 : 1;
    const PlacedBody placed = {dvec3(side * 0.97000436, 0 - side * 0.24308753, 0),
                               dvec3(share * -0.93240737, share * -0.86473146, 0), 1};
    return placed;
}

PORTABLE void nbody_place(const BodyPlacing *args, uint32_t index) {
    const BodyState *state = &args->state;
    const uint32_t body = args->first + index;
    const PlacedBody placed = args->start == START_PLUMMER    ? plummer_body(args, body)
                              : args->start == START_GALAXIES ? galaxy_body(args, body)
                                                              : figure_eight_body(body);
    body_set_vector(state, state->positions, body, placed.position);
    body_set_vector(state, state->velocities, body, placed.velocity);
    if (state->wide) {
        ((double *)state->masses.at)[body] = placed.mass;
    } else {
        ((float *)state->masses.at)[body] = (float)placed.mass;
    }
}
