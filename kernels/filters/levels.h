// From a filter's results to the pixels of a picture.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/arrays/pixels.h"
#include "kernels/device/memory.h"
#include "kernels/maths/maths.h"

typedef struct Levels {
    DeviceU8 values, pixels;
    DType dtype;
    uint32_t channels; // grey, grey and alpha, RGB or RGBA
    PixelType type;
    double black, gain, alpha_gain; // the gains take a value to the range from 0 to 1
} Levels;

// A NaN is 0.
PORTABLE uint32_t level_of(double share, double highest) {
    return (uint32_t)rint(clamp_f64(share, 0, 1) * highest);
}

PORTABLE void pack_levels(const Levels *args, uint32_t pixel) {
    const size_t first = (size_t)pixel * args->channels;
    const double highest = args->type == PIXEL_GREY16 ? UINT16_MAX : UINT8_MAX;
    uint32_t levels[3];
    for (uint32_t color = 0; color < 3; color++) {
        const double value =
            element_load(args->values.at, args->dtype, first + (args->channels < 3 ? 0 : color));
        levels[color] = level_of((value - args->black) * args->gain, highest);
    }
    if (args->type == PIXEL_GREY8) {
        args->pixels.at[pixel] = (uint8_t)levels[0];
    } else if (args->type == PIXEL_GREY16) {
        ((uint16_t *)args->pixels.at)[pixel] = (uint16_t)levels[0];
    } else {
        const double alpha =
            args->type == PIXEL_RGBA
                ? element_load(args->values.at, args->dtype, first + args->channels - 1) * args->alpha_gain
                : 1;
        const Color color = {(uint8_t)levels[0], (uint8_t)levels[1], (uint8_t)levels[2],
                             (uint8_t)level_of(alpha, highest)};
        ((Color *)args->pixels.at)[pixel] = color;
    }
}
