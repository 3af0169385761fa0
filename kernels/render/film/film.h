// A film is some rows of a picture on the device, as passes. Light stays unclamped float32 until it is
// developed into colours (display.h), and any pass can then be packed into a picture's pixels (packing.h).
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/arrays/pixels.h"
#include "kernels/device/stream.h"

BEGIN_C

typedef enum Pass {
    PASS_COLOR,
    PASS_DEPTH,
    PASS_NORMAL,
    PASS_INSTANCE,
    PASS_LABEL,
    PASS_TRIANGLE,
    PASS_RADIANCE,
    PASS_ALPHA,
    PASS_ALBEDO,
    PASS_SHADING_NORMAL,
    PASS_UV,
    PASS_VALUE,
    PASS_FLOW,
    PASS_BOXES,
    PASS_VISIBLE_FRACTION,
    PASS_COUNT,
} Pass;

#define PASS_BIT(pass) (1U << (pass))

enum {
    LIT_PASSES = PASS_BIT(PASS_COLOR) | PASS_BIT(PASS_RADIANCE) | PASS_BIT(PASS_ALPHA),
    MATERIAL_PASSES = PASS_BIT(PASS_ALBEDO) | PASS_BIT(PASS_SHADING_NORMAL) | PASS_BIT(PASS_UV),
    // These have values for each instance, not for each pixel.
    INSTANCE_PASSES = PASS_BIT(PASS_BOXES) | PASS_BIT(PASS_VISIBLE_FRACTION),
    UNPICTURED_PASSES = PASS_BIT(PASS_FLOW) | INSTANCE_PASSES, // they have no packed type
};

typedef struct PassLayout {
    DType dtype;
    uint32_t channels;
    PixelType packed; // in a picture
} PassLayout;

// By Pass. The names end with NULL.
extern const char *const PASS_NAMES[PASS_COUNT + 1];
extern const PassLayout PASS_LAYOUTS[PASS_COUNT];

typedef struct Film {
    uint32_t width, top, rows;
    void *passes[PASS_COUNT]; // device memory, row after row; NULL for those that it lacks
} Film;

// The bytes that a pixel takes in the passes whose bits are set.
size_t passes_pixel_size(uint32_t passes);

// In scratch memory, with those passes.
Film film_new(Stream *stream, uint32_t passes, uint32_t width, uint32_t top, uint32_t rows);

// A pass as pixels of its packed type, in scratch memory.
const void *film_pack(const Film *film, Stream *stream, Pass pass, float depth_scale);

END_C
