// A step of each simulation, taken in slices as a job takes it.
#include <stdio.h>

#include "kernels/simulate/nbody/nbody.h"
#include "kernels/simulate/particles/particles.h"
#include "kernels/simulate/water/water.h"
#include "tests/bench/support/model.h"
#include "tests/bench/support/subject.h"

typedef struct Stepper {
    void (*step)(void *state, Stream *stream, Pace *pace, Watch watch);
    void *state;
    uint32_t steps; // in one timing
    Watch watch;
} Stepper;

static bool take_steps(Bench *bench, void *context) {
    const Stepper *stepper = context;
    Pace pace = {0};
    pace_refill(&pace, bench->stream);
    for (uint32_t taken = 0; taken < stepper->steps;) {
        stepper->step(stepper->state, bench->stream, &pace, stepper->watch);
        if (!pace.paused) {
            pace_restart(&pace);
            taken++;
        } else if (stream_finish(bench->stream, &bench->error)) {
            pace_refill(&pace, bench->stream);
        } else {
            return false;
        }
    }
    return true;
}

// The seconds of one step, or a negative number.
static double time_step(Bench *bench, Arena *arena, Stepper stepper) {
    ARENA_NEW(bench->stream, arena, stepper.watch.first_infinite, 1);
    DEVICE_FILL(bench->stream, stepper.watch.first_infinite, UINT8_MAX, 1);
    const double seconds = bench_time(bench, take_steps, &stepper) / stepper.steps;
    if (seconds >= 0 && stream_read_u64(bench->stream, stepper.watch.first_infinite, 0) != STILL_FINITE) {
        error_set(&bench->error, ERROR_INTERNAL, "the state became infinite");
        return -1;
    }
    return seconds;
}

// ---- N-body.

static void step_bodies(void *nbody, Stream *stream, Pace *pace, Watch watch) {
    nbody_step(nbody, stream, pace, 0.01, watch);
}

static bool measure_bodies(Bench *bench, Arena *arena, bool wide) {
    const bool small = bench->quick || stream_device_info(bench->stream)->kind == DEVICE_CPU;
    const uint32_t count = bench->quick ? 1024 : small ? 16384 : wide ? 65536 : 262144;
    Nbody nbody = {.state = {.count = count, .wide = wide}, .gravity = 1, .softening = 0.02};
    Pace pace = UNHURRIED;
    nbody_allocate(&nbody, bench->stream, arena);
    nbody_start(&nbody, bench->stream, &pace, START_PLUMMER, 0);
    const double seconds = time_step(bench, arena, (Stepper){step_bodies, &nbody, .steps = 1});
    if (seconds < 0) {
        return false;
    }
    char note[32];
    snprintf(note, sizeof note, "%u bodies", count);
    bench_report(bench,
                 (BenchRow){wide ? "N-body, float64" : "N-body, float32", 1e-9 * count * count / seconds,
                            "Gpairs/s", wide ? 0 : 1200, .note = note});
    return true;
}

// ---- Water.

static void step_water(void *water, Stream *stream, Pace *pace, Watch watch) {
    water_advance(water, stream, pace, 0.5, watch);
}

static bool measure_water(Bench *bench, Arena *arena) {
    const uint32_t side = bench->quick ? 256 : 4096;
    Water water = {.grid = {.rows = side, .columns = side}, .spacing = 1, .speed = 1, .damping = 0.001};
    Pace pace = UNHURRIED;
    water_allocate(&water, bench->stream, arena, false);
    DEVICE_FILL(bench->stream, water.grid.heights, 0, water_cell_count(&water));
    DEVICE_FILL(bench->stream, water.grid.velocities, 0, water_cell_count(&water));
    water_add_drop(&water, bench->stream, &pace, &(Drop){{0.4 * side, 0.5 * side}, side / 4.0, .height = 10});
    const double seconds = time_step(bench, arena, (Stepper){step_water, &water, .steps = 16});
    if (seconds < 0) {
        return false;
    }
    char note[32];
    snprintf(note, sizeof note, "%u x %u cells", side, side);
    bench_report(bench, (BenchRow){"Water, a step", seconds * 1e3, "ms", 0.2, .note = note});
    return true;
}

// ---- Particles. They fill the model's box, and move a 120th of its diagonal in a step. They are put back
// after each timing, so that they do not leave it.

enum { PARTICLE_STEPS = 10 };

typedef struct Swarm {
    Particles particles;
    uint32_t steps;
} Swarm;

static void step_particles(void *context, Stream *stream, Pace *pace, Watch watch) {
    Swarm *swarm = context;
    Particles *particles = &swarm->particles;
    if (pace_once(pace) && swarm->steps++ % PARTICLE_STEPS == 0) {
        DEVICE_COPY(stream, particles->set.positions, particles->spare.positions, particles->count);
    }
    particles->walls.meter = stream_work_meter(stream, UINT64_MAX);
    particles_advance(particles, stream, pace, 1.0 / 120, watch);
}

static bool scatter(Bench *bench, Particles *particles, const Mesh *mesh) {
    const uint32_t count = particles->count = particles->capacity;
    const double speed = vec3_length(vec3_sub(mesh->bounds.max, mesh->bounds.min));
    DVec3 *values = pool_alloc(&bench->pool, 2 * (size_t)count, sizeof *values, &bench->error);
    if (!values) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        values[index] = dvec3_add(mesh->origin, vec3_widen(random_point_in(mesh->bounds, 1, index)));
        values[count + index] = dvec3_scale(vec3_widen(random_direction(2, index)), speed);
    }
    UPLOAD(bench->stream, particles->spare.positions, values, count);
    UPLOAD(bench->stream, particles->set.velocities, values + count, count);
    DEVICE_FILL(bench->stream, particles->set.ages, 0, count);
    DEVICE_FILL(bench->stream, particles->set.lifetimes, 0x7F, count); // 1e306
    particles->forces.gravity = dvec3(0, 0, -0.01 * speed);
    return true;
}

static bool measure_particles(Bench *bench, Arena *arena) {
    Subject *subject = pool_zeroed(&bench->pool, 1, sizeof *subject, &bench->error);
    if (!subject || !bench_model(bench, &subject->mesh, &subject->name) ||
        !subject_top_level(bench, subject)) {
        return false;
    }
    Swarm swarm = {.particles = {.walls = {.top_level = subject->top_level, .restitution = 1},
                                 .capacity = bench->quick ? 4000 : 1000000}};
    particles_allocate(&swarm.particles, bench->stream, arena);
    const double seconds =
        scatter(bench, &swarm.particles, &subject->mesh)
            ? time_step(bench, arena, (Stepper){step_particles, &swarm, .steps = PARTICLE_STEPS})
            : -1;
    if (seconds < 0) {
        return false;
    }
    char note[128];
    snprintf(note, sizeof note, "%u particles against %s; %u came near it", swarm.particles.count,
             subject->name, stream_read_u32(bench->stream, swarm.particles.places, 0));
    bench_report(bench, (BenchRow){"Particles, a step", seconds * 1e3, "ms", 0.5, .note = note});
    return true;
}

static bool run(Bench *bench) {
    Arena arena = {0};
    const bool ok = (!bench_wants(bench, "N-body") ||
                     (measure_bodies(bench, &arena, false) && measure_bodies(bench, &arena, true))) &&
                    (!bench_wants(bench, "Water") || measure_water(bench, &arena)) &&
                    (!bench_wants(bench, "Particles") || measure_particles(bench, &arena));
    stream_finish(bench->stream, &(Error){0});
    arena_clear(&arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
