// A step of each simulation, taken in slices as a job takes it.
#include <stdio.h>

#include "kernels/simulate/nbody/nbody.h"
#include "tests/bench/support/harness.h"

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

static Pace unhurried(void) {
    return (Pace){.budget = INFINITY};
}

// ---- N-body.

static void step_bodies(void *nbody, Stream *stream, Pace *pace, Watch watch) {
    nbody_step(nbody, stream, pace, 0.01, watch);
}

static bool measure_bodies(Bench *bench, Arena *arena, bool wide) {
    const bool small = bench->quick || stream_device_info(bench->stream)->kind == DEVICE_CPU;
    const uint32_t count = bench->quick ? 1024 : small ? 16384 : wide ? 65536 : 262144;
    Nbody nbody = {.state = {.count = count, .wide = wide}, .gravity = 1, .softening = 0.02};
    Pace pace = unhurried();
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

static bool run(Bench *bench) {
    Arena arena = {0};
    const bool ok = !bench_wants(bench, "N-body") ||
                    (measure_bodies(bench, &arena, false) && measure_bodies(bench, &arena, true));
    stream_finish(bench->stream, &(Error){0});
    arena_clear(&arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
