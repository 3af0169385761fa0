// The `path` shading. A picture is traced band by band, each in as many waves (wave.h) as its samples take,
// so memory grows neither with the samples nor with the picture's height. The denoiser's stages follow some
// rows behind one another, and each keeps only the rows that the next still needs.
#pragma once

#include "kernels/render/film/develop.h"
#include "kernels/render/light/lighting.h"
#include "kernels/render/path/denoise.h"
#include "kernels/render/style.h"

// One that evens out the variances, and five whose steps double.
enum { FILTER_PASSES = 6 };

typedef struct PathTracer {
    Style style;
    uint32_t band_rows, wave_size;
    uint32_t filter_passes; // 0 without the denoiser
    bool wants_skies;
    Denoising denoising;
    Layers layers[FILTER_PASSES + 1];

    // How far the picture has come.
    int32_t traced, filtered[FILTER_PASSES + 1];
    uint32_t next_pixel, next_sample; // in the band from row `traced` on
} PathTracer;

// What a tracer is opened for.
typedef struct PathSpec {
    Style style;
    uint32_t width, height;
    uint32_t traits; // of the materials
    bool has_floor, wants_skies;
} PathSpec;

// The least device memory that it needs.
size_t path_tracer_estimate(const PathSpec *spec);

// `slice` is the most paths in a wave. What lasts goes in `arena`.
void path_tracer_open(PathTracer *tracer, Stream *stream, Arena *arena, const PathSpec *spec, uint32_t slice);

void path_tracer_start(PathTracer *tracer);

// Traces one wave, and gives the rows that are then finished, in scratch memory: at most `band_rows`, and
// perhaps none. The band's `bottom` is the first that has not been given yet.
Negative path_tracer_step(PathTracer *tracer, Stream *stream, const Band *band, const Lighting *lighting);

// From 0 to 1.
double path_tracer_progress(const PathTracer *tracer);
