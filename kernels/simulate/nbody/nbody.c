#include "kernels/simulate/nbody/nbody.h"

#include "kernels/simulate/nbody/list.h"

// In rays.
static const double NARROW_PAIR_COST = 1.0 / 1024, WIDE_PAIR_COST = 1.0 / 256, BODY_COST = 0.25,
                    PLACING_COST = 4;

enum { SOURCE_VALUES = 4, BODY_VALUES = 7 + SOURCE_VALUES, LEAST_SUMS = 1 << 20 };

static size_t real_size(const Nbody *nbody) {
    return nbody->state.wide ? sizeof(double) : sizeof(float);
}

size_t nbody_estimate(const Nbody *nbody) {
    return nbody->state.count * (BODY_VALUES * real_size(nbody) + sizeof(double)) + LEAST_SUMS;
}

void nbody_allocate(Nbody *nbody, Stream *stream, Arena *arena) {
    BodyState *state = &nbody->state;
    const size_t bytes = state->count * real_size(nbody);
    ARENA_NEW(stream, arena, state->positions, 3 * bytes);
    ARENA_NEW(stream, arena, state->velocities, 3 * bytes);
    ARENA_NEW(stream, arena, state->masses, bytes);
    ARENA_NEW(stream, arena, nbody->sources, SOURCE_VALUES * bytes);
    ARENA_NEW(stream, arena, nbody->energies, state->count);
}

void nbody_start(const Nbody *nbody, Stream *stream, Pace *pace, BodyStart start, uint64_t seed) {
    for (Span span; pace_next(pace, nbody->state.count, PLACING_COST, &span);) {
        launch_nbody_place(stream, span.count,
                           &(BodyPlacing){nbody->state, start, (uint32_t)span.first, seed, nbody->softening});
    }
}

static Pulling plan_pulling(const Nbody *nbody, bool potential) {
    const uint32_t count = nbody->state.count;
    const uint32_t length =
        PULL_TILE * max_u32((uint32_t)divide_up(count, (uint64_t)MOST_SEGMENTS * PULL_TILE), 1);
    void *sources = nbody->sources.at;
    return (Pulling){.narrow = {nbody->state.wide ? NULL : sources},
                     .wide = {nbody->state.wide ? sources : NULL},
                     .source_count = count,
                     .segment_length = length,
                     .segment_count = (uint32_t)divide_up(count, length),
                     .softening_square = nbody->softening * nbody->softening,
                     .potential = potential};
}

// Moves the sources on by half of `dt`, and then takes the bodies through their sums a span at a time.
static void pull_all(const Nbody *nbody, Stream *stream, Pace *pace, double dt, Watch watch, bool potential) {
    const uint32_t count = nbody->state.count;
    BodyStepping args = {nbody->state,   plan_pulling(nbody, potential), nbody->gravity, dt, watch,
                         nbody->energies};
    Pulling *pulling = &args.pulling;
    for (Span span; pace_next(pace, count, BODY_COST, &span);) {
        pulling->first = (uint32_t)span.first;
        launch_nbody_drift(stream, span.count, &args);
    }
    const double cost =
        PULL_LANES * (count * (nbody->state.wide ? WIDE_PAIR_COST : NARROW_PAIR_COST) + BODY_COST);
    for (Span span; pace_next(pace, divide_up(count, PULL_LANES), cost, &span);) {
        const ScratchMark mark = stream_mark(stream);
        pulling->first = (uint32_t)span.first * PULL_LANES;
        pulling->count = min_u32(span.count * PULL_LANES, count - pulling->first);
        SCRATCH_NEW(stream, pulling->sums, (size_t)pulling->count * pulling->segment_count);
        (nbody->state.wide ? launch_nbody_pull_f64 : launch_nbody_pull_f32)(stream, pull_item_count(pulling),
                                                                            pulling);
        (potential ? launch_nbody_energy : launch_nbody_kick)(stream, pulling->count, &args);
        stream_release(stream, mark);
    }
}

void nbody_step(const Nbody *nbody, Stream *stream, Pace *pace, double dt, Watch watch) {
    pull_all(nbody, stream, pace, dt, watch, false);
}

void nbody_measure(const Nbody *nbody, Stream *stream, Pace *pace) {
    pull_all(nbody, stream, pace, 0, (Watch){0}, true);
}
