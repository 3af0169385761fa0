#include "kernels/render/renderer.h"

#include "kernels/render/film/list.h"
#include "kernels/render/list.h"

enum {
    MOST_BAND_PIXELS = 1 << 21,
    // Few pixels take all the rays that they may.
    RAYS_PER_SLICE_ITEM = 4,
    RAYS_PER_ITEM_OF_ONE_BAND = 16,
    LINE_SAMPLES = 16,
    VOLUME_STEPS_PER_SLICE_ITEM = 1024,
    VOLUME_STEPS_PER_WALK =
        16, // for the meter, which must let every step pass every row of the transfer function
};

bool render_spec_is_lit(const RenderSpec *spec) {
    return spec->style.shading == SHADING_PATH || spec->traits || spec->has_own_light;
}

static bool shades_geometry(const RenderSpec *spec) {
    return spec->passes & LIT_PASSES && !spec->has_only_volume;
}

static bool traces_paths(const RenderSpec *spec) {
    return shades_geometry(spec) && spec->style.shading == SHADING_PATH;
}

static bool wants_skies(const RenderSpec *spec) {
    return spec->passes & PASS_BIT(PASS_RADIANCE) || spec->style.display.shows_sky;
}

// Beside the path tracer, the studio draws only the edges.
static Style studio_style(const RenderSpec *spec) {
    Style style = spec->style;
    style.samples = style.shading == SHADING_PATH ? LINE_SAMPLES : style.samples;
    return style;
}

static PathSpec path_spec(const RenderSpec *spec) {
    return (PathSpec){spec->style,  spec->width,     spec->height,
                      spec->traits, spec->has_floor, wants_skies(spec)};
}

static uint32_t pixel_rays(const RenderSpec *spec) {
    const Style style = studio_style(spec);
    return (shades_geometry(spec) ? studio_rays(&style) : 0) +
           (uint32_t)divide_up((uint64_t)spec->volume_cost * RAYS_PER_SLICE_ITEM,
                               VOLUME_STEPS_PER_SLICE_ITEM) +
           (!spec->passes || spec->passes & ~LIT_PASSES);
}

// Whole tiles, unless the picture or the memory for a band ends first.
static uint32_t slice_rows(const RenderSpec *spec, uint32_t slice) {
    const uint64_t pixels = slice / divide_up(pixel_rays(spec), RAYS_PER_SLICE_ITEM);
    const uint64_t rows =
        min_u64(pixels / spec->width / TILE_HEIGHT * TILE_HEIGHT, MOST_BAND_PIXELS / spec->width);
    return (uint32_t)min_u64(max_u64(rows, TILE_HEIGHT), spec->height);
}

// Every kernel of a band ends with the GPU waiting for its slowest rays, so a picture of only a few slices is
// left whole.
static uint32_t band_rows(const RenderSpec *spec, uint32_t slice) {
    const uint64_t most =
        min_u64(slice / divide_up(pixel_rays(spec), RAYS_PER_ITEM_OF_ONE_BAND), MOST_BAND_PIXELS);
    return (uint64_t)spec->width * spec->height <= most ? spec->height : slice_rows(spec, slice);
}

bool renderer_draws_at_once(const RenderSpec *spec, uint32_t slice) {
    return !traces_paths(spec) && !spec->volume_cost && slice_rows(spec, slice) == spec->height;
}

size_t renderer_estimate(const RenderSpec *spec) {
    const size_t pixel_size = passes_pixel_size(spec->passes) + sizeof(Color) + sizeof(FilmPixel) +
                              sizeof(Vec4) + (spec->volume_cost ? VOLUME_PIXEL_SIZE : 0);
    const PathSpec paths = path_spec(spec);
    return (size_t)spec->width * TILE_HEIGHT * pixel_size +
           studio_estimate(&spec->style, spec->width, TILE_HEIGHT) +
           (traces_paths(spec) ? path_tracer_estimate(&paths) : 0);
}

void renderer_open(Renderer *renderer, Stream *stream, Arena *arena, const RenderSpec *spec, uint32_t slice) {
    *renderer = (Renderer){.spec = *spec, .band_rows = band_rows(spec, slice)};
    if (traces_paths(spec)) {
        const PathSpec paths = path_spec(spec);
        path_tracer_open(&renderer->tracer, stream, arena, &paths, slice);
        renderer->band_rows = renderer->tracer.band_rows;
    }
    if (shades_geometry(spec)) {
        const Style style = studio_style(spec);
        studio_open(&renderer->studio, stream, arena, &style, spec->width, renderer->band_rows);
    }
}

static Lens lens_of(const Camera *camera) {
    return (Lens){dvec3_narrow(dvec3_scale(camera->right, camera->aperture / 2)),
                  dvec3_narrow(dvec3_scale(camera->down, camera->aperture / 2)),
                  camera->aperture > 0 ? (float)camera->focus : 0};
}

void renderer_start(Renderer *renderer, const RenderScene *scene, const Camera *camera) {
    renderer->band = (Band){.top_level = scene->top_level,
                            .looks = scene->looks,
                            .view = top_level_view(&scene->top_level, camera),
                            .lens = lens_of(camera),
                            .width = (int32_t)renderer->spec.width,
                            .height = (int32_t)renderer->spec.height};
    renderer->backdrop = scene->backdrop;
    renderer->lighting = scene->lighting;
    lighting_aim(&renderer->lighting, camera);
    studio_start(&renderer->studio, camera, render_spec_is_lit(&renderer->spec) ? &renderer->lighting : NULL);
    path_tracer_start(&renderer->tracer);
    if (scene->volume) {
        const Vec3 *key = vec3_largest(scene->sun) > 0 ? &scene->sun : &renderer->studio.drawing.lights.key;
        volume_painter_start(&renderer->painter, scene->volume, camera,
                             renderer->spec.passes & LIT_PASSES ? key : NULL, renderer->spec.style.samples);
    }
}

static uint32_t next_rows(const Renderer *renderer) {
    return min_u32(renderer->band_rows, renderer->spec.height - (uint32_t)renderer->band.bottom);
}

uint64_t renderer_step_rays(const Renderer *renderer) {
    const RenderSpec *spec = &renderer->spec;
    const uint64_t each =
        pixel_rays(spec) * (render_spec_is_lit(spec) ? 2 + renderer->lighting.lamp_count : 1) +
        divide_up(spec->volume_cost, VOLUME_STEPS_PER_WALK);
    return spec->width * each * renderer->band_rows +
           2ULL * renderer->tracer.wave_size * (spec->style.bounces + 1);
}

static void draw_passes(const Renderer *renderer, Stream *stream, const Film *film) {
    const Band *band = &renderer->band;
    const uint32_t wanted = renderer->spec.passes & ~(LIT_PASSES | PASS_BIT(PASS_VALUE));
    const Passes passes = {.band = *band,
                           .depths = {film->passes[PASS_DEPTH]},
                           .normals = {film->passes[PASS_NORMAL]},
                           .instances = {film->passes[PASS_INSTANCE]},
                           .labels = {film->passes[PASS_LABEL]},
                           .triangles = {film->passes[PASS_TRIANGLE]},
                           .albedos = {film->passes[PASS_ALBEDO]},
                           .shading_normals = {film->passes[PASS_SHADING_NORMAL]},
                           .uvs = {film->passes[PASS_UV]}};
    if (wanted & ~MATERIAL_PASSES) {
        launch_trace_passes(stream, band_size(band), &passes);
    }
    if (wanted & MATERIAL_PASSES) {
        launch_trace_material_passes(stream, band_size(band), &passes);
    }
    if (wanted && renderer->spec.volume_cost) {
        volume_painter_draw_passes(&renderer->painter, stream, &passes);
    }
}

static void develop(const Renderer *renderer, Stream *stream, Negative negative, const Film *film) {
    const Band *band = &renderer->band;
    const Developing developing = {.view = band->view,
                                   .width = band->width,
                                   .height = band->height,
                                   .top = band->top,
                                   .negative = negative,
                                   .display = renderer->spec.style.display,
                                   .sky = renderer->lighting.sky,
                                   .backdrop = renderer->backdrop,
                                   .colors = {film->passes[PASS_COLOR]},
                                   .radiances = {film->passes[PASS_RADIANCE]},
                                   .alphas = {film->passes[PASS_ALPHA]}};
    launch_develop_film(stream, negative.rows * film->width, &developing);
}

// Gives no rows if it developed the colours itself.
static Negative draw_in_studio(Renderer *renderer, Stream *stream, const Film *film) {
    const RenderSpec *spec = &renderer->spec;
    if (spec->has_only_volume) {
        return negative_new(stream, film->width, film->rows, false);
    }
    if (render_spec_is_lit(spec)) {
        const Negative negative = negative_new(stream, film->width, film->rows, wants_skies(spec));
        studio_draw_materials(&renderer->studio, stream, &renderer->band, &renderer->lighting, negative);
        return negative;
    }
    const bool only_colors = (spec->passes & LIT_PASSES) == PASS_BIT(PASS_COLOR) && !wants_skies(spec) &&
                             !renderer->backdrop.at && !spec->volume_cost;
    const Negative negative = negative_new(stream, film->width, only_colors ? 0 : film->rows, false);
    studio_draw_plain(&renderer->studio, stream, &renderer->band, negative,
                      (DeviceColors){film->passes[PASS_COLOR]});
    return negative;
}

Film renderer_step(Renderer *renderer, Stream *stream, WorkMeter meter) {
    const RenderSpec *spec = &renderer->spec;
    Band *band = &renderer->band;
    band->meter = meter;
    if (volume_painter_prepare(&renderer->painter, stream, meter)) {
        return (Film){.width = spec->width};
    }
    Negative negative = {0};
    if (traces_paths(spec)) {
        negative = path_tracer_step(&renderer->tracer, stream, band, &renderer->lighting);
        if (negative.rows == 0) {
            return (Film){.width = spec->width, .top = (uint32_t)band->bottom};
        }
    }
    const uint32_t rows = traces_paths(spec) ? negative.rows : next_rows(renderer);
    const Film film = film_new(stream, spec->passes, spec->width, (uint32_t)band->bottom, rows);
    band->top = band->bottom;
    band->bottom += (int32_t)rows;
    if (traces_paths(spec) && spec->style.edges != EDGES_NONE) {
        studio_draw_lines(&renderer->studio, stream, band, negative);
    } else if (!traces_paths(spec) && spec->passes & LIT_PASSES) {
        negative = draw_in_studio(renderer, stream, &film);
    }
    if (spec->volume_cost) {
        volume_painter_draw(&renderer->painter, stream, band, negative, (DeviceF32){film.passes[PASS_VALUE]});
    }
    develop(renderer, stream, negative, &film);
    draw_passes(renderer, stream, &film);
    return film;
}

double renderer_progress(const Renderer *renderer) {
    return traces_paths(&renderer->spec) ? path_tracer_progress(&renderer->tracer)
                                         : (double)renderer->band.bottom / renderer->band.height;
}
