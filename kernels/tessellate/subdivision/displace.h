// Moves each vertex along its normal, by a formula or by an image. A vertex on a seam of the UVs takes the
// mean of what its corners read, so the surface cannot crack.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/atomics.h"
#include "kernels/maths/formula.h"
#include "kernels/tessellate/subdivision/level.h"

// As for a mesh that is read.
#define LARGEST_DISPLACED 1e37

typedef struct Displacing {
    uint32_t first;
    Level level;
    DVec3 origin;
    double scale, midlevel;
    DeviceVec3 displaced;
    DeviceU32 fault; // the lowest vertex whose displacement is undefined or too large

    DeviceF32 image; // rows from the top down
    uint32_t width, height;
    Formula formula; // in x, y and z; used if it has steps
} Displacing;

typedef struct ImageFlattening {
    uint32_t first;
    DeviceU8 image;
    DType dtype;
    uint32_t channels;
    DeviceF32 values;
} ImageFlattening;

// The mean of a pixel's colours, without alpha. 8- and 16-bit images run from 0 to 1.
PORTABLE void flatten_displacement(const ImageFlattening *args, uint32_t index) {
    const size_t pixel = args->first + index, colors = args->channels < 3 ? 1 : 3;
    const double white = args->dtype == DTYPE_UINT8    ? UINT8_MAX
                         : args->dtype == DTYPE_UINT16 ? UINT16_MAX
                                                       : 1;
    double sum = 0;
    for (size_t color = 0; color < colors; color++) {
        sum += element_load(args->image.at, args->dtype, pixel * args->channels + color);
    }
    args->values.at[pixel] = (float)(sum / (white * (double)colors));
}

// The image repeats, but 1 is its far edge and not the next one's near edge, and no texel blends with one on
// the other side. So a square with UVs from 0 to 1 shows it as it is.
PORTABLE double texel_place(float coordinate, uint32_t size) {
    const double within = coordinate == 1 ? 1 : coordinate - floor((double)coordinate);
    return within > 0 ? clamp_f64(within * size - 0.5, 0, size - 1) : 0;
}

PORTABLE double blend_in_row(const Displacing *args, uint32_t row, double x) {
    const float *texels = args->image.at + (size_t)row * args->width;
    const uint32_t left = (uint32_t)x;
    return fma(x - left, (double)texels[min_u32(left + 1, args->width - 1)] - texels[left],
               (double)texels[left]);
}

PORTABLE double read_image(const Displacing *args, Vec2 uv) {
    const double x = texel_place(uv.x, args->width), y = args->height - 1 - texel_place(uv.y, args->height);
    const uint32_t top = (uint32_t)y;
    const double above = blend_in_row(args, top, x);
    return fma(y - top, blend_in_row(args, min_u32(top + 1, args->height - 1), x) - above, above);
}

PORTABLE void displace_vertices(const Displacing *args, uint32_t index) {
    const Level *level = &args->level;
    const uint32_t vertex = args->first + index, first = level->vertex_sides.at[vertex];
    const DVec3 centre = vertex_position(level, vertex);
    DVec3 normal = dvec3(0, 0, 0);
    double sum = 0, corners = 0;
    for (uint32_t side = first; side != NO_SIDE; side = side_around(level, side, first), corners++) {
        const DVec3 ahead = dvec3_sub(corner_position(level, side_next(level, side)), centre);
        const DVec3 behind = dvec3_sub(corner_position(level, side_previous(level, side)), centre);
        normal = dvec3_add(normal, dvec3_cross(ahead, behind));
        sum += args->formula.step_count ? 0 : read_image(args, level->uvs.at[side]);
    }
    const DVec3 world = dvec3_add(args->origin, centre);
    const double variables[3] = {world.x, world.y, world.z};
    const double value =
        args->formula.step_count ? formula_evaluate(&args->formula, variables) : sum / corners;
    const DVec3 moved = dvec3_add_scaled(centre, dvec3_unit(normal), (value - args->midlevel) * args->scale);
    const bool fits = fabs(moved.x) + fabs(moved.y) + fabs(moved.z) <= LARGEST_DISPLACED;
    args->displaced.at[vertex] = dvec3_narrow(fits ? moved : centre);
    if (!fits) {
        atomic_min_u32(args->fault.at, vertex);
    }
}
