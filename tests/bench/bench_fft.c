// The FFT, and the simulations that are built on it.
#include <stdio.h>

#include "kernels/simulate/condensate/ground.h"
#include "kernels/simulate/fourier.h"
#include "kernels/simulate/ocean/ocean.h"
#include "tests/bench/support/harness.h"

// In one timing, so that the wait at its end counts for little.
static uint32_t repeats(const Bench *bench) {
    return stream_device_info(bench->stream)->kind == DEVICE_CPU ? 1 : 10;
}

static bool report(Bench *bench, bool (*work)(Bench *bench, void *context), void *context, BenchRow row) {
    const double seconds = bench_time(bench, work, context);
    if (seconds >= 0) {
        row.value = seconds / repeats(bench) * (strcmp(row.unit, "ms") == 0 ? 1e3 : 1e6);
        bench_report(bench, row);
    }
    return seconds >= 0;
}

// ---- The FFT. Its values stay 0, since unscaled transforms of anything else would soon be infinite.

typedef struct Transforming {
    Fft fft;
    DeviceComplex values;
} Transforming;

static bool transform(Bench *bench, void *context) {
    const Transforming *self = context;
    for (uint32_t repeat = 0; repeat < repeats(bench); repeat++) {
        pace_fft(&UNHURRIED, bench->stream, &self->fft, self->values, FFT_FORWARD);
    }
    return true;
}

static bool measure_fft(Bench *bench, Arena *arena, uint32_t rank, uint32_t side, double target) {
    Transforming self = {.fft = {.shape = {rank == 3 ? side : 1, side, side}, .batch = 1}};
    fft_open(&self.fft, bench->stream, arena);
    ARENA_NEW(bench->stream, arena, self.values, fft_value_count(&self.fft));
    DEVICE_FILL(bench->stream, self.values, 0, fft_value_count(&self.fft));
    char note[32];
    snprintf(note, sizeof note, "%u^%u, complex64", side, rank);
    return report(bench, transform, &self,
                  (BenchRow){rank == 2 ? "FFT, 2-D" : "FFT, 3-D", 0, "us", target, .note = note});
}

// ---- The ocean.

static bool move_ocean(Bench *bench, void *ocean) {
    for (uint32_t repeat = 0; repeat < repeats(bench); repeat++) {
        ocean_move_to(ocean, bench->stream, &UNHURRIED, repeat);
    }
    return true;
}

static bool measure_ocean(Bench *bench, Arena *arena) {
    const uint32_t side = bench->quick ? 64 : 1024;
    Ocean ocean = {
        .state = {.sea = {side, side, 500, .size_y = 500}, .choppiness = 1, .foam_threshold = 0.7F},
        .spectrum = ocean_spectrum(SPECTRUM_JONSWAP, 12, 5, 1e5, 40),
        .significant_height = NAN};
    ocean_plan(&ocean);
    ocean_start(&ocean, bench->stream, &UNHURRIED, arena);
    char note[80];
    snprintf(note, sizeof note, "%u x %u heights, displacements, normals and foam", side, side);
    return report(bench, move_ocean, &ocean, (BenchRow){"Ocean, a frame", 0, "ms", 0.3, .note = note});
}

// ---- A condensate.

typedef struct Stepping {
    Condensate condensate;
    Watch watch;
} Stepping;

static bool step_condensate(Bench *bench, void *context) {
    const Stepping *self = context;
    for (uint32_t repeat = 0; repeat < repeats(bench); repeat++) {
        condensate_advance(&self->condensate, bench->stream, &UNHURRIED, 1e-4, self->watch);
    }
    return true;
}

static bool measure_condensate(Bench *bench, Arena *arena) {
    const uint32_t side = bench->quick ? 16 : 256;
    Stream *stream = bench->stream;
    Stepping self = {0};
    condensate_plan(&self.condensate, 3, (const uint32_t[]){side, side, side},
                    (const double[]){-8, -8, -8, 8, 8, 8}, 100);
    condensate_allocate(&self.condensate, stream, arena);
    const Formula cone = {.step_count = 1, .steps = {{FORMULA_VARIABLE, VARIABLE_R}}};
    condensate_set_potential(&self.condensate, stream, &UNHURRIED, &cone, 0);
    ground_start(&(GroundSearch){0}, &self.condensate, stream, &UNHURRIED, arena, true);
    ARENA_NEW(stream, arena, self.watch.first_infinite, 1);
    DEVICE_FILL(stream, self.watch.first_infinite, UINT8_MAX, 1);
    char note[32];
    snprintf(note, sizeof note, "%u^3 samples", side);
    return report(bench, step_condensate, &self, (BenchRow){"Condensate, a step", 0, "ms", .note = note});
}

static bool run(Bench *bench) {
    Arena arena = {0};
    const bool ok =
        (!bench_wants(bench, "FFT") || (measure_fft(bench, &arena, 2, bench->quick ? 256 : 2048, 120) &&
                                        measure_fft(bench, &arena, 3, bench->quick ? 64 : 256, 626))) &&
        (!bench_wants(bench, "Ocean") || measure_ocean(bench, &arena)) &&
        (!bench_wants(bench, "Condensate") || measure_condensate(bench, &arena));
    stream_finish(bench->stream, &(Error){0});
    arena_clear(&arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
