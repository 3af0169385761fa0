// How the filters' kernels see an array. An image is a volume whose middle axis has one sample, so that both
// are worked through in bands along their first axis.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/device/memory.h"
#include "kernels/maths/maths.h"

// SPECIALISED is for a function that is compiled anew for each caller's constant arguments.
#ifdef __CUDACC__
#define SPECIALISED PORTABLE
#else
#define SPECIALISED PORTABLE __attribute__((always_inline))
#endif

// KEEP_LOOP is for a loop over lanes, which GCC vectorises only if it has not unrolled it first.
#if defined(__CUDA_ARCH__)
#define UNROLL_FULLY _Pragma("unroll")
#define KEEP_LOOP
#elif defined(__CUDACC__)
#define UNROLL_FULLY
#define KEEP_LOOP
#else
#define UNROLL_FULLY _Pragma("GCC unroll 16")
#define KEEP_LOOP _Pragma("GCC unroll 1")
#endif

// Most kernels' items make this many results that lie in a line.
enum { FILTER_RUN = 8 };

// C order, with fewer than 2^31 values.
typedef struct Samples {
    DeviceU8 values;
    DType dtype;
    uint32_t layers, rows, columns, channels;
} Samples;

// Some whole layers.
typedef struct LayerBand {
    uint32_t start, layers;
} LayerBand;

// The types that sums are made from, each read at its own width.
PORTABLE DType summed_dtype(DType given) {
    return given == DTYPE_BOOL                                                     ? DTYPE_UINT8
           : given == DTYPE_UINT8 || given == DTYPE_INT16 || given == DTYPE_UINT16 ? given
                                                                                   : DTYPE_FLOAT32;
}

SPECIALISED float sample_load(const uint8_t *values, DType dtype, uint32_t at) {
    return dtype == DTYPE_UINT8    ? (float)values[at]
           : dtype == DTYPE_INT16  ? (float)((const int16_t *)values)[at]
           : dtype == DTYPE_UINT16 ? (float)((const uint16_t *)values)[at]
                                   : ((const float *)values)[at];
}

// Calls `function(..., dtype)` with the type as a constant.
#define WITH_SUMMED_DTYPE(dtype, function, ...)                      \
    ((dtype) == DTYPE_UINT8    ? function(__VA_ARGS__, DTYPE_UINT8)  \
     : (dtype) == DTYPE_INT16  ? function(__VA_ARGS__, DTYPE_INT16)  \
     : (dtype) == DTYPE_UINT16 ? function(__VA_ARGS__, DTYPE_UINT16) \
                               : function(__VA_ARGS__, DTYPE_FLOAT32))

// Processors disagree on the bits of a NaN.
PORTABLE float settled_nan(float value) {
    return f32_of_bits(isnan(value) ? 0x7FC00000 : bits_of_f32(value));
}

// The sample that stands at `place` when an axis is mirrored about its first and last samples.
PORTABLE uint32_t mirrored(int64_t place, uint32_t length) {
    const uint32_t distance = (uint32_t)(place < 0 ? -place : place), period = 2 * (length - 1);
    if (distance < length || period == 0) {
        return period == 0 ? 0 : distance;
    }
    const uint32_t within = distance % period;
    return within < length ? within : period - within;
}

// Goes along a mirrored axis. It counts in values, and steps backwards by wrapping round.
typedef struct MirrorWalk {
    uint32_t at, step, stride, last;
} MirrorWalk;

// From a place on the axis, or in its first mirror image before it.
PORTABLE MirrorWalk mirror_walk(int32_t place, uint32_t length, uint32_t stride) {
    stride = length > 1 ? stride : 0;
    const MirrorWalk walk = {(uint32_t)(place < 0 ? -place : place) * stride, place < 0 ? 0 - stride : stride,
                             stride, (length - 1) * stride};
    return walk;
}

PORTABLE uint32_t mirror_next(MirrorWalk *walk) {
    const uint32_t at = walk->at;
    walk->step = at == 0 ? walk->stride : at == walk->last ? 0 - walk->stride : walk->step;
    walk->at += walk->step;
    return at;
}
