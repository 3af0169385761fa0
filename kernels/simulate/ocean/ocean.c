#include "kernels/simulate/ocean/ocean.h"

#include "kernels/simulate/fourier.h"
#include "kernels/simulate/ocean/list.h"
#include "kernels/simulate/sum.h"

enum { STATE_BYTES = 2 * sizeof(float) + sizeof(Vec2) + sizeof(Vec3) };
static const double SEEDING_COST = 0.5, MOVING_COST = 64 * COST_OF_A_BYTE;

// JONSWAP's laws of growth are those of Hasselmann et al. (1973). They end at the fetch where the peak is
// that of Pierson and Moskowitz's fully developed sea.
Spectrum ocean_spectrum(SpectrumKind kind, double wind_x, double wind_y, double fetch, double depth) {
    const double speed = sqrt(wind_x * wind_x + wind_y * wind_y), developed = 17000;
    Spectrum spectrum = {kind, wind_x / speed, wind_y / speed, depth, 0.0081, SEA_GRAVITY / speed};
    if (kind == SPECTRUM_JONSWAP) {
        const double growth = min_f64(SEA_GRAVITY * fetch / (speed * speed), developed);
        spectrum.level = 0.076 * pow_f64(growth, -0.22);
        spectrum.peak *= 22 * pow_f64(growth, -1.0 / 3);
    }
    return spectrum;
}

size_t ocean_plan(Ocean *ocean) {
    const Sea *sea = &ocean->state.sea;
    ocean->fft = (Fft){.shape = {1, sea->rows, sea->columns}, .batch = SEA_PAIRS};
    ocean->state.step_x = (float)(2 * PI / sea->size_x);
    ocean->state.step_y = (float)(2 * PI / sea->size_y);
    return fft_estimate(&ocean->fft) +
           sea_cell_count(sea) * ((SEA_PAIRS + 1) * sizeof(Complex) + sizeof(double) + STATE_BYTES + 1);
}

static void allocate(Ocean *ocean, Stream *stream, Arena *arena) {
    SeaMoving *state = &ocean->state;
    const size_t count = sea_cell_count(&state->sea);
    fft_open(&ocean->fft, stream, arena);
    ARENA_NEW(stream, arena, state->sea.amplitudes, count);
    ARENA_NEW(stream, arena, state->sea.frequencies, count);
    ARENA_NEW(stream, arena, state->sea.pairs, SEA_PAIRS * count);
    ARENA_NEW(stream, arena, state->heights, count);
    ARENA_NEW(stream, arena, state->displacements, count);
    ARENA_NEW(stream, arena, state->normals, count);
    ARENA_NEW(stream, arena, state->foam, count);
}

void ocean_start(Ocean *ocean, Stream *stream, Pace *pace, Arena *arena) {
    if (pace_once(pace)) {
        allocate(ocean, stream, arena);
    }
    SeaSeeding args = {ocean->state.sea, ocean->spectrum, ocean->seed, .period = ocean->period};
    const uint32_t count = (uint32_t)sea_cell_count(&args.sea);
    for (Span span; pace_next(pace, count, SEEDING_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_ocean_weigh(stream, span.count, &args);
    }
    if (pace_once(pace)) {
        const DeviceF64 sum = sum_in_order(stream, args.sea.frequencies, count);
        DOWNLOAD(stream, &ocean->variance, sum, 1);
        ocean->variance = ocean->variance > 1e-200 ? ocean->variance : 0;
        if (isnan(ocean->significant_height)) {
            ocean->significant_height = 4 * sqrt(ocean->variance);
        }
    }
    const double deviation = ocean->significant_height / 4;
    args.scale = ocean->variance > 0 ? deviation * deviation / ocean->variance : 0;
    for (Span span; pace_next(pace, count, SEEDING_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_ocean_seed(stream, span.count, &args);
    }
}

void ocean_move_to(Ocean *ocean, Stream *stream, Pace *pace, double time) {
    SeaMoving args = ocean->state;
    args.time = time;
    for (Span span; pace_next(pace, sea_cell_count(&args.sea), MOVING_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_ocean_turn(stream, span.count, &args);
    }
    pace_fft(pace, stream, &ocean->fft, args.sea.pairs, FFT_INVERSE);
    for (Span span; pace_next(pace, sea_cell_count(&args.sea), MOVING_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_ocean_finish(stream, span.count, &args);
    }
}

void ocean_make_mesh(const Ocean *ocean, Stream *stream, Pace *pace, Arena *arena, Mesh *host,
                     DeviceMesh *mesh) {
    sheet_make(stream, pace, arena, ocean->state.sea.rows + 1, ocean->state.sea.columns + 1, host, mesh);
    if (pace_once(pace)) {
        ARENA_NEW(stream, arena, mesh->vertex_colors, host->vertex_count);
    }
    SeaShaping args = {ocean->state, mesh->positions, mesh->vertex_colors};
    for (Span span; pace_next(pace, host->vertex_count, 2 * MOVING_COST, &span);) {
        args.state.first = (uint32_t)span.first;
        launch_ocean_shape(stream, span.count, &args);
    }
}
