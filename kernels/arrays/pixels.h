// How a picture lies in memory on its way to a PNG: rows from the top down, with no gaps between them.
#pragma once

#include "kernels/base/portable.h"

typedef enum PixelType {
    PIXEL_GREY8,  // uint8_t
    PIXEL_GREY16, // uint16_t
    PIXEL_RGB,    // Color, whose alpha is ignored
    PIXEL_RGBA,   // Color
} PixelType;

typedef struct PictureShape {
    uint32_t width, height;
    PixelType type;
} PictureShape;

PORTABLE uint32_t pixel_size_in_memory(PixelType type) {
    return type == PIXEL_GREY8 ? 1 : type == PIXEL_GREY16 ? 2 : 4;
}

PORTABLE uint32_t pixel_size_in_file(PixelType type) {
    return type == PIXEL_RGB ? 3 : pixel_size_in_memory(type);
}

PORTABLE size_t picture_row_size(PictureShape shape) {
    return (size_t)shape.width * pixel_size_in_memory(shape.type);
}
