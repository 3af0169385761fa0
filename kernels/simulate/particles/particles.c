#include "kernels/simulate/particles/particles.h"

#include "kernels/simulate/particles/list.h"

// In rays.
static const double COPY_COST = 128 * COST_OF_A_BYTE, EMITTING_COST = 2, TURBULENCE_COST = 1, WALLS_COST = 2;

// The margins cover the rounding of times and ages, within what simulation_check_clock lets through.
double particles_emitted_within(const Particles *particles, double duration) {
    double most = 0;
    for (uint32_t index = 0; index < particles->emitter_count && duration > 0; index++) {
        const Emitter *emitter = &particles->emitters[index];
        most += floor(emitter->rate * min_f64(emitter->lifetime, duration) * (1 + 0x1p-18)) + 2;
    }
    return most;
}

static ParticleSet new_set(Stream *stream, Arena *arena, uint32_t count) {
    ParticleSet set;
    ARENA_NEW(stream, arena, set.positions, count);
    ARENA_NEW(stream, arena, set.velocities, count);
    ARENA_NEW(stream, arena, set.ages, count);
    ARENA_NEW(stream, arena, set.lifetimes, count);
    return set;
}

void particles_allocate(Particles *particles, Stream *stream, Arena *arena) {
    particles->count = 0;
    particles->set = new_set(stream, arena, particles->capacity);
    particles->spare = new_set(stream, arena, particles->capacity);
    ARENA_NEW(stream, arena, particles->alive, particles->capacity);
    ARENA_NEW(stream, arena, particles->places, (size_t)particles->capacity + 1);
}

// Three octaves, whose strengths and rates of change follow Kolmogorov's law.
void particles_set_turbulence(Particles *particles, Stream *stream, Arena *arena, double strength,
                              double scale) {
    Eddy eddies[EDDY_COUNT];
    double power = 0;
    for (uint32_t index = 0; index < EDDY_COUNT; index++) {
        const uint64_t chance = random_bits(~particles->seed, index);
        const double size = pow_f64(2, -3.0 * index / EDDY_COUNT), push = pow_f64(size, 1.0 / 3);
        const DVec3 direction = draw_direction(chance, 0, 1);
        eddies[index] =
            (Eddy){dvec3_scale(direction, 1 / (size * scale)), draw_chance(chance, 2),
                   0.15 * sqrt(strength / scale) / (push * push),
                   dvec3_scale(dvec3_unit(dvec3_cross(direction, draw_direction(chance, 3, 1))), push)};
        power += push * push / 2;
    }
    for (uint32_t index = 0; index < EDDY_COUNT; index++) {
        eddies[index].push = dvec3_scale(eddies[index].push, strength / sqrt(power));
    }
    ARENA_NEW(stream, arena, particles->forces.eddies, EDDY_COUNT);
    UPLOAD(stream, particles->forces.eddies, eddies, EDDY_COUNT);
}

void particles_sift(Particles *particles, Stream *stream, Pace *pace) {
    ParticleSifting args = {particles->set, particles->spare, 0, particles->alive, particles->places};
    for (Span span; pace_next(pace, particles->count, COPY_COST / 4, &span);) {
        args.first = (uint32_t)span.first;
        launch_particles_mark(stream, span.count, &args);
    }
    if (pace_once(pace)) {
        stream_scan_u32(stream, args.alive, args.places, particles->count);
        pace_spend(pace, particles->count * 8.0 * COST_OF_A_BYTE);
    }
    for (Span span; pace_next(pace, particles->count, COPY_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_particles_keep(stream, span.count, &args);
    }
    if (pace_once(pace)) {
        particles->count = stream_read_u32(stream, args.places, particles->count);
        particles->set = args.kept;
        particles->spare = args.set;
    }
}

bool particles_start(Particles *particles, Stream *stream, Pace *pace, ParticleSet given, uint32_t count,
                     double lifetime, Error *error) {
    ParticleTaking args = {given, particles->set, 0, lifetime, FARTHEST_POINT, particles->places};
    if (pace_once(pace)) {
        DEVICE_FILL(stream, args.first_bad, UINT8_MAX, 1);
        particles->count = count;
    }
    for (Span span; pace_next(pace, count, COPY_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_particles_take(stream, span.count, &args);
    }
    uint32_t bad = UINT32_MAX;
    if (pace_once(pace)) {
        bad = stream_read_u32(stream, args.first_bad, 0);
    }
    particles_sift(particles, stream, pace);
    return stream_ok(stream, error) &&
           (bad == UINT32_MAX ||
            FAIL(error, ERROR_INVALID,
                 "positions, velocities and ages must be finite and under %g, and row %u is not",
                 FARTHEST_POINT, bad));
}

// The numbers of the particles that set off in the step. Those that would be dead by its end are left out.
static Span births(const Emitter *emitter, double time, double dt) {
    const double end = time + dt, first = ceil(max_f64(time, end - emitter->lifetime) * emitter->rate - 0.5);
    return (Span){(uint64_t)max_f64(first, 0), (uint32_t)(ceil(end * emitter->rate - 0.5) - first)};
}

static void emit(Particles *particles, Stream *stream, Pace *pace, double dt) {
    if (pace_once(pace)) {
        particles->sifts = particles->count + particles_emitted_within(particles, dt) > particles->capacity;
    }
    if (particles->sifts) {
        particles_sift(particles, stream, pace);
    }
    for (uint32_t index = 0; index < particles->emitter_count; index++) {
        const Span born = births(&particles->emitters[index], particles->time, dt);
        for (Span span; pace_next(pace, born.count, EMITTING_COST, &span);) {
            const ParticleEmitting args = {particles->set,
                                           particles->count,
                                           particles->emitters[index],
                                           random_bits(particles->seed, index),
                                           born.first + span.first,
                                           particles->time};
            const uint32_t count = min_u32(span.count, particles->capacity - particles->count);
            launch_particles_emit(stream, count, &args);
            particles->count += count;
        }
    }
}

void particles_advance(Particles *particles, Stream *stream, Pace *pace, double dt, Watch watch) {
    emit(particles, stream, pace, dt);
    const bool has_walls = particles->walls.top_level.instance_count > 0;
    const double cost =
        COPY_COST + (particles->forces.eddies.at ? TURBULENCE_COST : 0) + (has_walls ? WALLS_COST : 0);
    ParticleMoving args = {.set = particles->set,
                           .forces = particles->forces,
                           .time = particles->time,
                           .dt = dt,
                           .walls = particles->walls,
                           .near_count = particles->places,
                           .near = particles->alive,
                           .watch = watch};
    for (Span span; pace_next(pace, particles->count, cost, &span);) {
        args.first = (uint32_t)span.first;
        if (has_walls) {
            DEVICE_FILL(stream, args.near_count, 0, 1);
        }
        launch_particles_fly(stream, span.count, &args);
        launch_particles_lift(stream, has_walls ? span.count : 0, &args);
        launch_particles_bounce(stream, has_walls ? span.count : 0, &args);
    }
    if (pace_once(pace)) {
        particles->time += dt;
    }
}
