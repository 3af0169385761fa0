// The FFT, and the simulations that are built on it.
#include <stdio.h>

#include "kernels/base/clock.h"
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
        row.value = seconds / repeats(bench) * 1e3;
        bench_report(bench, row);
    }
    return seconds >= 0;
}

// ---- The FFT, of noise. Transforms are not scaled, so each timing starts from the noise again, and that is
// faint enough for the last transform to stay finite.

enum { FFT_REPEATS = 10 };
#define FAINT 0x1p-80F

typedef struct Transforming {
    Fft fft;
    DeviceComplex noise, values;
} Transforming;

static double transform(Bench *bench, void *context) {
    const Transforming *self = context;
    DEVICE_COPY(bench->stream, self->values, self->noise, fft_value_count(&self->fft));
    const bool copied = stream_wait(bench->stream, &bench->error);
    const double start = clock_now();
    for (uint32_t repeat = 0; repeat < FFT_REPEATS; repeat++) {
        pace_fft(&UNHURRIED, bench->stream, &self->fft, self->values, repeat % 2 ? FFT_INVERSE : FFT_FORWARD);
    }
    return copied && stream_wait(bench->stream, &bench->error) ? (clock_now() - start) / FFT_REPEATS : -1;
}

static Complex noise_at(uint32_t index) {
    return (Complex){FAINT * (random_unit(1, index) - 0.5F), FAINT * (random_unit(2, index) - 0.5F)};
}

// Each transform and its inverse multiply the noise by the number of values.
static bool check_round_trips(Bench *bench, const Complex *values, uint32_t count) {
    const double gain = pow(count, FFT_REPEATS / 2.0);
    for (uint32_t index = 0; index < count; index++) {
        const Complex given = noise_at(index);
        if (!(hypot(values[index].re / gain - given.re, values[index].im / gain - given.im) < 1e-4 * FAINT)) {
            return FAIL(&bench->error, ERROR_INTERNAL, "value %u does not survive the round trips", index);
        }
    }
    return true;
}

static bool measure_fft(Bench *bench, Arena *arena, uint32_t rank, uint32_t side, double target) {
    Transforming self = {.fft = {.shape = {rank == 3 ? side : 1, side, side}, .batch = 1}};
    const uint32_t count = fft_value_count(&self.fft);
    Complex *values = pool_alloc(&bench->pool, count, sizeof *values, &bench->error);
    if (!values) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        values[index] = noise_at(index);
    }
    fft_open(&self.fft, bench->stream, arena);
    UPLOAD_NEW(bench->stream, arena, self.noise, values, count);
    ARENA_NEW(bench->stream, arena, self.values, count);
    const double seconds = bench_time_peer(bench, transform, &self);
    DOWNLOAD(bench->stream, values, self.values, count);
    if (seconds < 0 || !check_round_trips(bench, values, count)) {
        return false;
    }
    char note[32];
    snprintf(note, sizeof note, "%u^%u, complex64", side, rank);
    bench_report(bench,
                 (BenchRow){rank == 2 ? "FFT, 2-D" : "FFT, 3-D", seconds * 1e6, "us", target, .note = note});
    return true;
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
