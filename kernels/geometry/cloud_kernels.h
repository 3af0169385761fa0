// Kernels that turn arrays of points and colours into a point cloud.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

typedef struct CloudReading {
    DeviceU8 values; // N x 3, or N x 4 for colours
    DType dtype;
    uint32_t count, width;
    uint32_t stride; // an item of bound_points looks at every `stride`th point
    DeviceU64 keys;  // the greatest -x, -y, -z, x, y and z
    DVec3 origin;
    DeviceVec3 positions;
    float full; // the value of a colour's channel that stands for 255
    DeviceColors colors;
} CloudReading;

PORTABLE DVec3 cloud_row(const CloudReading *args, size_t row) {
    const size_t first = row * args->width;
    return dvec3(element_load(args->values.at, args->dtype, first),
                 element_load(args->values.at, args->dtype, first + 1),
                 element_load(args->values.at, args->dtype, first + 2));
}

PORTABLE void bound_points(const CloudReading *args, uint32_t index) {
    DBox bounds = dbox_empty();
    for (size_t row = index; row < args->count; row += args->stride) {
        bounds = dbox_with_point(bounds, cloud_row(args, row));
    }
    for (int axis = 0; axis < 3; axis++) {
        atomic_max_u64(&args->keys.at[axis], key_of_double(-dvec3_axis(bounds.min, axis)));
        atomic_max_u64(&args->keys.at[3 + axis], key_of_double(dvec3_axis(bounds.max, axis)));
    }
}

PORTABLE void rebase_points(const CloudReading *args, uint32_t row) {
    args->positions.at[row] = dvec3_narrow(dvec3_sub(cloud_row(args, row), args->origin));
}

PORTABLE uint8_t cloud_channel(const CloudReading *args, double value) {
    return (uint8_t)(clamp_f64(value / args->full, 0, 1) * 255 + 0.5);
}

PORTABLE void pack_point_colors(const CloudReading *args, uint32_t row) {
    const DVec3 rgb = cloud_row(args, row);
    const Color color = {cloud_channel(args, rgb.x), cloud_channel(args, rgb.y), cloud_channel(args, rgb.z),
                         255};
    args->colors.at[row] = color;
}
