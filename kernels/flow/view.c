#include "kernels/flow/view.h"

#include "kernels/flow/list.h"

enum { GLOW_SQUARE = 4 }; // in cells

PictureShape view_shape(const FlowRules *rules, FlowView view, int32_t scale) {
    return (PictureShape){rules->width * scale, rules->height * scale,
                          view == FLOW_LEVEL ? PIXEL_GREY8 : PIXEL_RGB};
}

size_t view_device_bytes(PictureShape shape) {
    // For each pixel: its light, itself, and its share of the glow.
    return (size_t)shape.width * shape.height * (sizeof(uint64_t) + sizeof(Color) + 2);
}

// Each of more particles is dimmer, so that the picture as a whole is only a little brighter.
static float exposure_for(const FlowRules *rules, int32_t scale) {
    const float density = (float)rules->particles / (float)cell_count(rules);
    return 0.42F * (float)scale / (density + 0.04F);
}

Painting view_open(const Flow *flow, FlowView view, int32_t scale, Stream *stream, Arena *arena) {
    const FlowRules *rules = &flow->rules;
    // Dimming comes before the light is added up, so that only what would be white burns out.
    const float exposure = exposure_for(rules, scale), gain = min_f32(exposure, 1);
    Painting painting = {
        .view = view,
        .lighting = {*rules, flow->state, scale, rules->width * scale, rules->height * scale, .gain = gain},
        .exposure = exposure / gain,
        .glow = {.square = GLOW_SQUARE * scale,
                 divide_up(rules->width, GLOW_SQUARE),
                 divide_up(rules->height, GLOW_SQUARE)},
    };
    if (view == FLOW_PARTICLES) {
        Lighting *lighting = &painting.lighting;
        const uint32_t pixels = lighting->width * lighting->height;
        ARENA_NEW(stream, arena, painting.glow.light, painting.glow.width * painting.glow.height);
        ARENA_NEW(stream, arena, lighting->light, pixels);
        ARENA_NEW(stream, arena, lighting->burnt, divide_up(pixels, 32));
        DEVICE_FILL(stream, lighting->light, 0, pixels);
        DEVICE_FILL(stream, lighting->burnt, 0, divide_up(pixels, 32));
    }
    return painting;
}

static void make_glow(const Painting *painting, Stream *stream) {
    const Glow *glow = &painting->glow;
    const uint32_t count = glow->width * glow->height;
    Glow half_done = *glow;
    SCRATCH_NEW(stream, half_done.light, count);
    launch_gather_glow(stream, count, painting);
    launch_blur_glow(stream, count, &(Blurring){*glow, 1, 0, half_done.light});
    launch_blur_glow(stream, count, &(Blurring){half_done, 0, 1, glow->light});
}

bool view_prepare(Painting *painting, Stream *stream) {
    if (painting->view != FLOW_PARTICLES) {
        return false;
    }
    Lighting *lighting = &painting->lighting;
    const uint32_t left = lighting->rules.particles - lighting->first_particle;
    const uint32_t count = min_u32(left, stream_slice(stream) / lighting->scale);
    launch_draw_streaks(stream, count, lighting);
    lighting->first_particle += count;
    if (count == left) {
        make_glow(painting, stream);
    }
    return count < left;
}

const void *view_paint(const Painting *painting, Stream *stream, uint32_t first_row, uint32_t rows) {
    Painting band = *painting;
    const uint32_t width = band.lighting.width;
    band.first_pixel = first_row * width;
    SCRATCH_NEW(stream, band.pixels, rows * width);
    launch_paint_view(stream, rows * width, &band);
    return band.pixels.at;
}
