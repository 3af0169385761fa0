#include "kernels/render/renderer.h"

#include "kernels/render/list.h"
#include "kernels/render/reach.h"

enum {
    MOST_BAND_PIXELS = 1 << 21,
    // Few pixels take all the rays that they may.
    RAYS_PER_SLICE_ITEM = 4,
    LIT_PASSES = PASS_BIT(PASS_COLOR),
};

static uint32_t pixel_rays(const RenderSpec *spec) {
    return (spec->passes & LIT_PASSES ? studio_rays(&spec->style) : 0) + (spec->passes != LIT_PASSES);
}

// Whole tiles, unless the picture or the memory for a band ends first.
static uint32_t slice_rows(const RenderSpec *spec, uint32_t slice) {
    const uint64_t pixels = slice / divide_up(pixel_rays(spec), RAYS_PER_SLICE_ITEM);
    const uint64_t rows =
        min_u64(pixels / spec->width / TILE_HEIGHT * TILE_HEIGHT, MOST_BAND_PIXELS / spec->width);
    return (uint32_t)min_u64(max_u64(rows, TILE_HEIGHT), spec->height);
}

size_t renderer_estimate(const RenderSpec *spec) {
    return (size_t)spec->width * TILE_HEIGHT * (passes_pixel_size(spec->passes) + sizeof(Color)) +
           studio_estimate(&spec->style, spec->width, TILE_HEIGHT);
}

void renderer_open(Renderer *renderer, Stream *stream, Arena *arena, const RenderSpec *spec, uint32_t slice) {
    *renderer = (Renderer){.spec = *spec, .band_rows = slice_rows(spec, slice)};
    if (spec->passes & LIT_PASSES) {
        studio_open(&renderer->studio, stream, arena, &spec->style, spec->width, renderer->band_rows);
    }
}

void renderer_start(Renderer *renderer, const RenderScene *scene, const Camera *camera) {
    renderer->band = (Band){.top_level = scene->top_level,
                            .looks = scene->looks,
                            .view = top_level_view(&scene->top_level, camera),
                            .width = (int32_t)renderer->spec.width,
                            .height = (int32_t)renderer->spec.height};
    studio_start(&renderer->studio, camera);
}

static uint32_t next_rows(const Renderer *renderer) {
    return min_u32(renderer->band_rows, renderer->spec.height - (uint32_t)renderer->band.bottom);
}

uint64_t renderer_step_rays(const Renderer *renderer) {
    return (uint64_t)renderer->spec.width * next_rows(renderer) * pixel_rays(&renderer->spec);
}

static void draw_passes(Stream *stream, const Band *band, const Film *film) {
    const Passes passes = {.band = *band,
                           .depths = {film->passes[PASS_DEPTH]},
                           .normals = {film->passes[PASS_NORMAL]},
                           .instances = {film->passes[PASS_INSTANCE]},
                           .labels = {film->passes[PASS_LABEL]},
                           .triangles = {film->passes[PASS_TRIANGLE]}};
    launch_trace_passes(stream, band_size(band), &passes);
}

Film renderer_step(Renderer *renderer, Stream *stream, WorkMeter meter) {
    const RenderSpec *spec = &renderer->spec;
    Band *band = &renderer->band;
    const Film film =
        film_new(stream, spec->passes, spec->width, (uint32_t)band->bottom, next_rows(renderer));
    band->meter = meter;
    band->top = band->bottom;
    band->bottom += (int32_t)film.rows;
    if (spec->passes & LIT_PASSES) {
        studio_draw(&renderer->studio, stream, band, (DeviceColors){film.passes[PASS_COLOR]});
    }
    if (spec->passes & ~LIT_PASSES) {
        draw_passes(stream, band, &film);
    }
    return film;
}
