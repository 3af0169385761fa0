#include "kernels/render/film/film.h"

#include "kernels/render/film/list.h"

const char *const PASS_NAMES[PASS_COUNT + 1] = {
    [PASS_COLOR] = "color",
    [PASS_DEPTH] = "depth",
    [PASS_NORMAL] = "normal",
    [PASS_INSTANCE] = "instance",
    [PASS_LABEL] = "label",
    [PASS_TRIANGLE] = "triangle",
    [PASS_RADIANCE] = "radiance",
    [PASS_ALPHA] = "alpha",
    [PASS_ALBEDO] = "albedo",
    [PASS_SHADING_NORMAL] = "shading_normal",
    [PASS_UV] = "uv",
    [PASS_VALUE] = "value",
    [PASS_FLOW] = "flow",
    [PASS_BOXES] = "boxes",
    [PASS_VISIBLE_FRACTION] = "visible_fraction",
};

const PassLayout PASS_LAYOUTS[PASS_COUNT] = {
    [PASS_COLOR] = {DTYPE_UINT8, 4, PIXEL_RGBA},
    [PASS_DEPTH] = {DTYPE_FLOAT32, 1, PIXEL_GREY16},
    [PASS_NORMAL] = {DTYPE_FLOAT32, 3, PIXEL_RGB},
    [PASS_INSTANCE] = {DTYPE_INT32, 1, PIXEL_GREY16},
    [PASS_LABEL] = {DTYPE_INT32, 1, PIXEL_GREY16},
    [PASS_TRIANGLE] = {DTYPE_INT32, 1, PIXEL_RGB},
    [PASS_RADIANCE] = {DTYPE_FLOAT32, 3, PIXEL_RGB},
    [PASS_ALPHA] = {DTYPE_FLOAT32, 1, PIXEL_GREY16},
    [PASS_ALBEDO] = {DTYPE_FLOAT32, 3, PIXEL_RGB},
    [PASS_SHADING_NORMAL] = {DTYPE_FLOAT32, 3, PIXEL_RGB},
    [PASS_UV] = {DTYPE_FLOAT32, 2, PIXEL_RGB},
    [PASS_VALUE] = {DTYPE_FLOAT32, 1, PIXEL_GREY16},
    [PASS_FLOW] = {DTYPE_FLOAT32, .channels = 2},
    [PASS_BOXES] = {DTYPE_INT32, .channels = 4},
    [PASS_VISIBLE_FRACTION] = {DTYPE_FLOAT32, .channels = 1},
};

size_t passes_pixel_size(uint32_t passes) {
    size_t size = 0;
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        size += (passes >> pass & 1) * dtype_size(PASS_LAYOUTS[pass].dtype) * PASS_LAYOUTS[pass].channels;
    }
    return size;
}

Film film_new(Stream *stream, uint32_t passes, uint32_t width, uint32_t top, uint32_t rows) {
    Film film = {.width = width, .top = top, .rows = rows};
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        if (passes & PASS_BIT(pass)) {
            film.passes[pass] = stream_allocate(stream, stream_scratch(stream), (size_t)width * rows,
                                                passes_pixel_size(PASS_BIT(pass)));
        }
    }
    return film;
}

const void *film_pack(const Film *film, Stream *stream, Pass pass, float depth_scale) {
    if (pass == PASS_COLOR) {
        return film->passes[pass];
    }
    const uint32_t count = film->width * film->rows;
    PassPacking packing = {
        .pass = pass, .reals = {film->passes[pass]}, .ids = {film->passes[pass]}, .depth_scale = depth_scale};
    const bool grey = PASS_LAYOUTS[pass].packed == PIXEL_GREY16;
    if (grey) {
        SCRATCH_NEW(stream, packing.greys, count);
    } else {
        SCRATCH_NEW(stream, packing.colors, count);
    }
    launch_pack_pass(stream, count, &packing);
    return grey ? (const void *)packing.greys.at : packing.colors.at;
}
