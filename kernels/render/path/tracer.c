#include "kernels/render/path/tracer.h"

#include "kernels/render/path/list.h"

enum {
    // A wave takes several samples of each pixel if it can, which keeps the bands and their memory small.
    WAVE_SAMPLES = 8,
    SMALLEST_WAVE = 1024,
    PATH_BYTES = 3 * sizeof(PathRay) + 10 * sizeof(Vec4) + sizeof(Hit),
    // Deep bounces are rare, so now and then it pays to wait and see whether any path is left.
    BOUNCES_BETWEEN_LOOKS = 12,
};

// ---- Memory.

// The pixels between the taps of the pass that makes layers[stage].
static int32_t stage_step(uint32_t stage) {
    return (int32_t)((1U << min_u32(stage, FILTER_PASSES)) / 4);
}

// How many rows the stage reads above and below.
static uint32_t stage_radius(uint32_t stage) {
    return stage == 0 || stage > FILTER_PASSES ? 0 : FILTER_RADIUS * (uint32_t)max_i32(stage_step(stage), 1);
}

static uint32_t filtered_layers(const PathSpec *spec) {
    const bool glass = spec->traits & TRAIT_GLASS;
    return 1U << LAYER_LIGHT | (glass ? 1U << LAYER_THROUGH : 0) |
           (glass && spec->wants_skies ? 1U << LAYER_THROUGH_SKY : 0) |
           (spec->has_floor ? 1U << LAYER_FLOOR : 0) |
           (spec->traits & TRAIT_CUT_OUT ? 1U << LAYER_COVERAGE : 0);
}

static Ring ring_of(const PathSpec *spec, uint32_t rows) {
    return (Ring){spec->width, min_u32(rows, spec->height)};
}

static size_t ring_size(Ring ring) {
    return (size_t)ring.width * ring.rows;
}

// Sizes the rings, and gives the bytes that they take.
static size_t lay_out(PathTracer *tracer, const PathSpec *spec, uint32_t band_rows) {
    *tracer = (PathTracer){.style = spec->style,
                           .band_rows = band_rows,
                           .filter_passes = spec->style.denoise ? FILTER_PASSES : 0,
                           .wants_skies = spec->wants_skies};
    size_t bytes = 0;
    uint32_t lead = 0;
    for (uint32_t stage = 0; stage <= FILTER_PASSES && spec->style.denoise; stage++) {
        lead += stage_radius(stage);
        tracer->layers[stage].ring = ring_of(spec, band_rows + 2 * stage_radius(stage + 1));
        bytes += ring_size(tracer->layers[stage].ring) * sizeof(Vec4) * count_ones(filtered_layers(spec));
    }
    const uint32_t guide_rows = spec->style.denoise ? band_rows + lead + stage_radius(FILTER_PASSES) : 0;
    tracer->denoising = (Denoising){.width = (int32_t)spec->width,
                                    .height = (int32_t)spec->height,
                                    .samples = spec->style.samples,
                                    .sums_ring = ring_of(spec, band_rows + lead),
                                    .guides_ring = ring_of(spec, guide_rows)};
    return bytes + ring_size(tracer->denoising.sums_ring) * sizeof(PixelSums) +
           ring_size(tracer->denoising.guides_ring) * sizeof(Guide);
}

size_t path_tracer_estimate(const PathSpec *spec) {
    PathTracer tracer;
    return lay_out(&tracer, spec, TILE_HEIGHT) + (size_t)SMALLEST_WAVE * PATH_BYTES;
}

void path_tracer_open(PathTracer *tracer, Stream *stream, Arena *arena, const PathSpec *spec,
                      uint32_t slice) {
    const uint32_t wave_size = min_u32(max_u32(slice, SMALLEST_WAVE), TAG_PATH) / TILE_SIZE * TILE_SIZE;
    const uint32_t tile_row = (uint32_t)divide_up(spec->width, TILE_WIDTH) * TILE_SIZE;
    const uint32_t tile_rows = max_u32(wave_size / min_u32(spec->style.samples, WAVE_SAMPLES) / tile_row, 1);
    // Bands of one height keep every wave large.
    const uint64_t bands = divide_up(spec->height, (uint64_t)tile_rows * TILE_HEIGHT);
    lay_out(tracer, spec, (uint32_t)divide_up(divide_up(spec->height, bands), TILE_HEIGHT) * TILE_HEIGHT);
    tracer->wave_size = wave_size;
    Denoising *denoising = &tracer->denoising;
    ARENA_NEW(stream, arena, denoising->sums, ring_size(denoising->sums_ring));
    if (tracer->filter_passes == 0) {
        return;
    }
    ARENA_NEW(stream, arena, denoising->guides, ring_size(denoising->guides_ring));
    for (Layers *layers = tracer->layers; layers <= tracer->layers + FILTER_PASSES; layers++) {
        for (Layer layer = 0; layer < LAYER_COUNT; layer++) {
            if (filtered_layers(spec) >> layer & 1) {
                ARENA_NEW(stream, arena, layers->pixels[layer], ring_size(layers->ring));
            }
        }
    }
}

void path_tracer_start(PathTracer *tracer) {
    tracer->traced = 0;
    memset(tracer->filtered, 0, sizeof tracer->filtered);
    tracer->next_pixel = tracer->next_sample = 0;
}

// ---- Waves.

static void allocate_wave(Stream *stream, PathShading *shading, uint32_t paths) {
    PathResults *results = &shading->wave.results;
    DeviceVec4 *const arrays[] = {&results->lights,
                                  &results->clears,
                                  &results->skies,
                                  &results->albedos,
                                  &results->normals,
                                  &shading->shadows.lights,
                                  &shading->arriving.throughputs,
                                  &shading->leaving.throughputs};
    for (size_t array = 0; array < COUNT_OF(arrays); array++) {
        SCRATCH_NEW(stream, *arrays[array], paths);
    }
    if (shading->band.looks.traits & TRAIT_GLASS) {
        SCRATCH_NEW(stream, shading->arriving.absorptions, paths);
        SCRATCH_NEW(stream, shading->leaving.absorptions, paths);
    }
    SCRATCH_NEW(stream, shading->arriving.rays, paths);
    SCRATCH_NEW(stream, shading->leaving.rays, paths);
    SCRATCH_NEW(stream, shading->shadows.rays, paths);
    SCRATCH_NEW(stream, shading->hits, paths);
}

static void trace_bounce(Stream *stream, const PathShading *shading, uint32_t count, DeviceU32 cursor) {
    const Band *band = &shading->band;
    const bool first = shading->wave.bounce == 0;
    const PathTracing tracing = {.top_level = band->top_level,
                                 .looks = band->looks,
                                 .meter = band->meter,
                                 .wave = shading->wave,
                                 .bounces = shading->arriving,
                                 .shadows = shading->shadows,
                                 .hits = shading->hits,
                                 .cursor = first ? (DeviceU32){NULL} : cursor,
                                 .filters = band->looks.traits &
                                            (first ? TRAITS_THAT_HIDE : TRAIT_CUT_OUT | TRAIT_GLASS)};
    (looks_are_cut(&band->looks) ? launch_trace_cut_paths : launch_trace_paths)(stream, count, &tracing);
}

// The host does not wait between bounces: the queues' sizes stay on the device.
static void follow_paths(Stream *stream, PathShading *shading, uint32_t paths) {
    // Two for each round, and a word for the cursor.
    const uint32_t rounds = shading->most_bounces + 2;
    const WorkQueue queues = work_queues_new(stream, 2 * rounds + 1);
    const DeviceU32 cursor = work_queue_at(queues, 2 * rounds).size;
    shading->shadows.queue = work_queue_at(queues, 1);
    launch_start_paths(stream, paths, shading);
    uint32_t bounces = paths, shadows = 0;
    for (uint32_t round = 0; round < rounds && bounces + shadows > 0; round++) {
        shading->wave.bounce = round;
        trace_bounce(stream, shading, bounces + shadows, cursor);
        if (round > shading->most_bounces) {
            break;
        }
        shading->leaving.queue = work_queue_at(queues, 2 * round + 2);
        shading->shadows.queue = work_queue_at(queues, 2 * round + 3);
        launch_shade_paths(stream, bounces, shading);
        const BounceQueue spent = shading->arriving;
        shading->arriving = shading->leaving;
        shading->leaving = spent;
        // After the last bounce, only the floor's shadow rays can be left.
        const bool last = round == shading->most_bounces;
        shadows = last && !shading->lighting.floor.present
                      ? 0
                      : work_queue_launch_size(stream, shading->shadows.queue, bounces);
        bounces = last ? 0
                  : (round + 1) % BOUNCES_BETWEEN_LOOKS == 0
                      ? stream_read_u32(stream, shading->arriving.queue.size, 0)
                      : work_queue_launch_size(stream, shading->arriving.queue, bounces);
    }
}

static int32_t band_bottom(const PathTracer *tracer) {
    return min_i32(tracer->traced + (int32_t)tracer->band_rows, tracer->denoising.height);
}

// Whether it was the last of its band.
static bool trace_wave(PathTracer *tracer, Stream *stream, const Band *picture, const Lighting *lighting) {
    const Style *style = &tracer->style;
    PathShading shading = {
        .band = *picture, .lighting = *lighting, .seed = style->seed, .most_bounces = style->bounces};
    shading.band.top = tracer->traced;
    shading.band.bottom = band_bottom(tracer);
    const uint32_t size = band_size(&shading.band),
                   pixels = min_u32(size - tracer->next_pixel, tracer->wave_size);
    const uint32_t samples = min_u32(tracer->wave_size / pixels, style->samples - tracer->next_sample);
    shading.wave = (Wave){tracer->next_pixel, pixels, tracer->next_sample, samples, .bounce = 0};

    const ScratchMark mark = stream_mark(stream);
    allocate_wave(stream, &shading, pixels * samples);
    follow_paths(stream, &shading, pixels * samples);
    launch_sum_paths(stream, pixels,
                     &(PathSumming){shading.band, shading.wave, style->samples, tracer->denoising.sums_ring,
                                    tracer->denoising.sums});
    stream_release(stream, mark);

    tracer->next_sample = (tracer->next_sample + samples) % style->samples;
    if (tracer->next_sample == 0) {
        tracer->next_pixel = (tracer->next_pixel + pixels) % size;
    }
    return tracer->next_sample == 0 && tracer->next_pixel == 0;
}

// ---- Denoising.

// Takes each stage as far as the one before allows, by at most a band. Gives the row that the last reached.
static int32_t filter_rows(PathTracer *tracer, Stream *stream) {
    Denoising *denoising = &tracer->denoising;
    int32_t ready = tracer->traced;
    for (uint32_t stage = 0; stage <= tracer->filter_passes && tracer->filter_passes > 0; stage++) {
        const int32_t top = denoising->top = tracer->filtered[stage];
        const int32_t allowed = ready == denoising->height ? ready : ready - (int32_t)stage_radius(stage);
        ready = tracer->filtered[stage] = clamp_i32(allowed, top, top + (int32_t)tracer->band_rows);
        const uint32_t count = (uint32_t)(ready - top) * (uint32_t)denoising->width;
        denoising->made = tracer->layers[stage];
        denoising->step = stage_step(stage);
        if (stage == 0) {
            launch_split_layers(stream, count, denoising);
        }
        for (denoising->layer = 0; denoising->layer < LAYER_COUNT && stage > 0; denoising->layer++) {
            launch_filter_layer(stream, denoising->made.pixels[denoising->layer].at ? count : 0, denoising);
        }
        denoising->rougher = denoising->made;
    }
    return ready;
}

Negative path_tracer_step(PathTracer *tracer, Stream *stream, const Band *band, const Lighting *lighting) {
    Denoising *denoising = &tracer->denoising;
    if (tracer->traced < denoising->height && !trace_wave(tracer, stream, band, lighting)) {
        return (Negative){0};
    }
    tracer->traced = band_bottom(tracer);
    denoising->view = band->view;
    const uint32_t rows = (uint32_t)(filter_rows(tracer, stream) - band->bottom);
    const Negative negative = negative_new(stream, (uint32_t)band->width, rows, tracer->wants_skies);
    denoising->top = band->bottom;
    denoising->film = negative.pixels;
    denoising->skies = negative.skies;
    launch_join_layers(stream, rows * (uint32_t)band->width, denoising);
    return negative;
}

double path_tracer_progress(const PathTracer *tracer) {
    const Denoising *denoising = &tracer->denoising;
    const double rows = band_bottom(tracer) - tracer->traced, size = max_f64(rows * denoising->width, 1);
    const double pixels = tracer->next_pixel + min_f64(size - tracer->next_pixel, tracer->wave_size) *
                                                   tracer->next_sample / denoising->samples;
    return (tracer->traced + rows * min_f64(pixels / size, 1)) / denoising->height;
}
