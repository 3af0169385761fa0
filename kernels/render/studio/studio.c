#include "kernels/render/studio/studio.h"

#include "kernels/render/studio/list.h"

enum {
    FEWEST_SCOUTS = 4,
    MOST_SKY_RAYS = 32,
    MOST_LIGHT_RAYS = MOST_SKY_RAYS * 3 / 2,
    SURFACE_LEAD = 1 + 2 + BLOCK_SIDE + BLEND_RADIUS,
};

// How many rows ahead of the band each pass of visibilities runs: enough for the neighbours that the next one
// reads. They are sampled, blended, and widened twice.
static const int32_t LEADS[VISIBILITY_PASSES] = {SURFACE_LEAD, 1 + 2 + BLOCK_SIDE, 1 + 2, 1};

static const double GOLDEN_DEGREES = 137.50776405003785;

static bool needs_surfaces(const Style *style) {
    return style->shading == SHADING_STUDIO || style->edges == EDGES_OUTLINE;
}

// The key light gets half as many.
static uint32_t sky_rays(const Style *style) {
    return style->shading == SHADING_STUDIO ? min_u32(max_u32(style->samples / 4 * 2, 8), MOST_SKY_RAYS) : 0;
}

uint32_t studio_rays(const Style *style) {
    return style->samples + needs_surfaces(style) + sky_rays(style) * 3 / 2 +
           (style->edges == EDGES_OUTLINE ? OUTLINE_RAYS : 0);
}

size_t studio_estimate(const Style *style, uint32_t width, uint32_t band_rows) {
    const size_t ring_pixel =
        needs_surfaces(style) ? sizeof(SurfaceHit) + VISIBILITY_PASSES * sizeof(LightVisibility) : 0;
    return (size_t)width * (band_rows + 2 * SURFACE_LEAD) * (ring_pixel + sizeof(float));
}

// ---- Where the samples lie.

// Steps of the golden ratio, symmetric about the middle column.
static double golden_height(uint32_t column, uint32_t count) {
    const double height = (column - (count - 1) / 2.0) * GOLDEN_DEGREES / 360;
    return height - round(height);
}

// Each sample has a column and a row of its own. Four make the rotated grid.
static void lay_out_pixel_samples(Drawing *drawing, Stream *stream, Arena *arena) {
    const uint32_t count = drawing->style.samples;
    double heights[MAX_STUDIO_SAMPLES];
    for (uint32_t column = 0; column < count; column++) {
        heights[column] = golden_height(column, count);
    }
    Vec2 places[MAX_STUDIO_SAMPLES];
    uint32_t others = count;
    drawing->scouts = 0;
    for (uint32_t column = 0; column < count; column++) {
        uint32_t row = 0;
        for (uint32_t other = 0; other < count; other++) {
            row += heights[other] < heights[column];
        }
        const bool at_rim = column == 0 || column == count - 1 || row == 0 || row == count - 1;
        const bool scout = at_rim || count <= FEWEST_SCOUTS || (count > 4 * FEWEST_SCOUTS && column % 4 == 2);
        places[scout ? drawing->scouts++ : --others] =
            (Vec2){(float)((column + 0.5) / count - 0.5), (float)((row + 0.5) / count - 0.5)};
    }
    ARENA_NEW(stream, arena, drawing->sample_places, count);
    UPLOAD(stream, drawing->sample_places, places, count);
}

// Point `number` of `count` on a Fibonacci spiral, as a share of the way out and a heading. Each of the four
// blocks has it moved by its own quarter of the way to the next.
static SinCos spiral_point(uint32_t number, uint32_t count, uint32_t block, double *share) {
    *share = (number + (block + 0.5) / 4) / count;
    const double gap_degrees = 320 / sqrt(count);
    return sincos_degrees(number * GOLDEN_DEGREES + gap_degrees * (block * 3 % 4) / 4);
}

static void lay_out_outline_rays(Drawing *drawing, Stream *stream, Arena *arena) {
    Vec2 places[OUTLINE_RAYS];
    for (uint32_t number = 0; number < OUTLINE_RAYS; number++) {
        const SinCos turn = sincos_degrees(number * GOLDEN_DEGREES);
        const double radius = OUTLINE_RADIUS * sqrt((number + 0.5) / OUTLINE_RAYS);
        places[number] = (Vec2){(float)(radius * turn.cos), (float)(radius * turn.sin)};
    }
    ARENA_NEW(stream, arena, drawing->outline_places, OUTLINE_RAYS);
    UPLOAD(stream, drawing->outline_places, places, OUTLINE_RAYS);
}

static LightSample occlusion_sample(uint32_t number, uint32_t count, uint32_t block) {
    double share;
    const SinCos turn = spiral_point(number, count, block, &share);
    const double z = 1 - 2 * share, radius = sqrt(1 - z * z);
    // Rays of many lengths let what is near count for more, with no edge where the range ends.
    const double length = 0.15 + 0.85 * fmod(number * (sqrt(2) - 1) + block / 4.0, 1);
    return (LightSample){dvec3_narrow(dvec3(radius * turn.cos, radius * turn.sin, z)), (float)length};
}

static LightSample key_sample(uint32_t number, uint32_t count, uint32_t block) {
    double share;
    const SinCos turn = spiral_point(number, count, block, &share);
    return (LightSample){dvec3_narrow(dvec3_scale(dvec3(turn.cos, turn.sin, 0), sqrt(share))), 0};
}

static void lay_out_light_samples(Drawing *drawing, Stream *stream, Arena *arena) {
    // Bayer's order, so that any few neighbours hold a fair share too.
    static const uint8_t ORDER[BLOCK_SIZE] = {0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
    LightSample samples[PATTERN_SIZE * MOST_LIGHT_RAYS];
    uint32_t count = 0;
    for (uint32_t place = 0; place < PATTERN_SIZE; place++) {
        const uint32_t x = place % PATTERN_SIDE, y = place / PATTERN_SIDE;
        const uint32_t rank = ORDER[y % BLOCK_SIDE * BLOCK_SIDE + x % BLOCK_SIDE];
        const uint32_t block = y / BLOCK_SIDE * 2 + x / BLOCK_SIDE;
        for (uint32_t ray = 0; ray < drawing->sky_rays; ray++) {
            samples[count++] =
                occlusion_sample(ray * BLOCK_SIZE + rank, BLOCK_SIZE * drawing->sky_rays, block);
        }
        for (uint32_t ray = 0; ray < drawing->key_rays; ray++) {
            samples[count++] =
                key_sample(rank * drawing->key_rays + ray, BLOCK_SIZE * drawing->key_rays, block);
        }
    }
    ARENA_NEW(stream, arena, drawing->light_samples, count);
    UPLOAD(stream, drawing->light_samples, samples, count);
}

// ---- Drawing.

void studio_open(Studio *studio, Stream *stream, Arena *arena, const Style *style, uint32_t width,
                 uint32_t band_rows) {
    Drawing *drawing = &studio->drawing;
    *drawing = (Drawing){.style = *style,
                         .scouts = 1,
                         .sample_spacing = style->samples >= FEWEST_SCOUTS ? 0.5F : 1,
                         .sky_rays = sky_rays(style),
                         .key_rays = sky_rays(style) / 2,
                         .ring_rows = band_rows + 2 * SURFACE_LEAD};
    if (style->samples > 1) {
        lay_out_pixel_samples(drawing, stream, arena);
    }
    if (style->edges == EDGES_OUTLINE) {
        lay_out_outline_rays(drawing, stream, arena);
    }
    const size_t ring_size = (size_t)drawing->ring_rows * width;
    if (needs_surfaces(style)) {
        ARENA_NEW(stream, arena, drawing->surfaces, ring_size);
    }
    if (style->shading == SHADING_STUDIO) {
        for (int pass = 0; pass < VISIBILITY_PASSES; pass++) {
            ARENA_NEW(stream, arena, studio->visibilities[pass], ring_size);
        }
        lay_out_light_samples(drawing, stream, arena);
    }
}

// A direction that is given as seen from the camera.
static DVec3 towards(const Camera *camera, double right, double up, double near) {
    const DVec3 aside = dvec3_add_scaled(dvec3_scale(camera->right, right), camera->down, -up);
    return dvec3_unit(dvec3_add_scaled(aside, camera->forward, -near));
}

// From the default view, the three sides of a box that show each get a tone of their own.
static Lights lights_around(const Camera *camera) {
    const DVec3 key = towards(camera, -0.57, 0.61, 0.55);
    const double key_radius = 0.26;
    const DVec3 across = dvec3_scale(dvec3_unit(dvec3_cross(key, camera->down)), key_radius);
    return (Lights){.key = dvec3_narrow(key),
                    .fill = dvec3_narrow(towards(camera, 0.7, -0.05, 0.7)),
                    .rim = dvec3_narrow(towards(camera, 0.7, 0.4, -0.6)),
                    .sky = dvec3_narrow(towards(camera, 0, 0.9, 0.4)),
                    .key_across = dvec3_narrow(across),
                    .key_down = dvec3_narrow(dvec3_cross(key, across))};
}

// Sets the drawing's band `lead` rows ahead of `band`, leaving none out at the top. Returns its size.
static uint32_t lead_by(Drawing *drawing, const Band *band, int32_t lead) {
    drawing->band.top = band->top == 0 ? 0 : min_i32(band->top + lead, band->height);
    drawing->band.bottom = min_i32(band->bottom + lead, band->height);
    return band_size(&drawing->band);
}

static void expose(Studio *studio, Stream *stream, const Band *band) {
    Drawing *drawing = &studio->drawing;
    drawing->visibilities = studio->visibilities[0];
    launch_sample_visibility(stream, lead_by(drawing, band, LEADS[0]), drawing);
    for (int pass = 1; pass < VISIBILITY_PASSES; pass++) {
        drawing->rougher = drawing->visibilities;
        drawing->visibilities = studio->visibilities[pass];
        drawing->widening = LEADS[pass - 1] - LEADS[pass];
        (pass == 1 ? launch_blend_visibility
                   : launch_widen_visibility)(stream, lead_by(drawing, band, LEADS[pass]), drawing);
    }
}

void studio_start(Studio *studio, const Camera *camera, const Lighting *lighting) {
    Drawing *drawing = &studio->drawing;
    drawing->lights = lights_around(camera);
    if (lighting) {
        const Softbox *key = &lighting->sky.softboxes[0];
        drawing->lights.key = key->axes.z;
        drawing->lights.key_across = vec3_scale(key->axes.x, key->half.x);
        drawing->lights.key_down = vec3_scale(key->axes.y, key->half.y);
        // Flat shading has no shadows.
        drawing->floor = drawing->style.shading == SHADING_STUDIO ? lighting->floor : (Floor){0};
    }
}

// Runs the passes that shading reads around a pixel.
static Drawing *prepare(Studio *studio, Stream *stream, const Band *band, Negative negative) {
    Drawing *drawing = &studio->drawing;
    drawing->band = *band;
    drawing->film = negative.pixels;
    if (needs_surfaces(&drawing->style)) {
        launch_find_surfaces(stream, lead_by(drawing, band, SURFACE_LEAD), drawing);
    }
    if (drawing->style.shading == SHADING_STUDIO) {
        expose(studio, stream, band);
    }
    drawing->band = *band;
    if (drawing->style.edges == EDGES_OUTLINE) {
        SCRATCH_NEW(stream, drawing->outlines, band_pixel_count(band));
        launch_trace_outlines(stream, band_size(band), drawing);
    }
    return drawing;
}

void studio_draw_plain(Studio *studio, Stream *stream, const Band *band, Negative negative,
                       DeviceColors colors) {
    studio->drawing.pixels = colors;
    launch_draw_pixels(stream, band_size(band), prepare(studio, stream, band, negative));
}

// Adds the samples before `end` to `pixels` pixels, a slice of them at a time.
static void take_samples(Stream *stream, MaterialDrawing *args, uint32_t pixels, uint32_t end) {
    args->sample_count = end - args->first_sample;
    const uint32_t run = min_u32(max_u32(stream_slice(stream) / args->sample_count, 1), pixels);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, args->samples, (size_t)run * args->sample_count);
    if (args->negative.skies.at) {
        SCRATCH_NEW(stream, args->sample_skies, (size_t)run * args->sample_count);
    }
    for (args->first_pixel = 0; args->first_pixel < pixels; args->first_pixel += run) {
        const uint32_t count = min_u32(run, pixels - args->first_pixel);
        launch_sample_materials(stream, count * args->sample_count, args);
        launch_sum_samples(stream, count, args);
    }
    stream_release(stream, mark);
    args->first_sample = end;
}

void studio_draw_materials(Studio *studio, Stream *stream, const Band *band, const Lighting *lighting,
                           Negative negative) {
    MaterialDrawing args = {.drawing = *prepare(studio, stream, band, negative),
                            .lighting = *lighting,
                            .negative = negative,
                            .scouting = true,
                            .undecided = work_queues_new(stream, 1)};
    SCRATCH_NEW(stream, args.undecided_indices, band_size(band));
    take_samples(stream, &args, band_size(band), args.drawing.scouts);
    if (args.drawing.scouts < args.drawing.style.samples) {
        args.scouting = false;
        take_samples(stream, &args, stream_read_u32(stream, args.undecided.size, 0),
                     args.drawing.style.samples);
    }
}

void studio_draw_lines(Studio *studio, Stream *stream, const Band *band, Negative negative) {
    launch_draw_lines(stream, band_size(band), prepare(studio, stream, band, negative));
}
