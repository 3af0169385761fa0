// From a scan's slices as its file has them to an array. Files have i changing fastest and arrays k, so this
// transposes. On the way it swaps bytes, applies scale and intercept, and interpolates between slices.
#pragma once

#include "protocol/volumes/reading.h"

typedef struct RawSlice {
    const uint8_t *data; // need not be aligned
    DType dtype;
    bool big_endian;
    uint8_t unused_bits; // at the top of an integer, which are not part of its value
    double slope, intercept;
} RawSlice;

// Where one of the array's slices lies: `share` of the way from a raw slice to the next.
typedef struct SliceBlend {
    size_t slice;
    double share;
} SliceBlend;

typedef struct RawVolume {
    size_t shape[3];
    size_t channels;                     // 0 for an array with no axis of them
    size_t i_step, j_step, channel_step; // in samples
    const RawSlice *slices;
    size_t slice_count;
    const SliceBlend *blends; // for each k; or NULL if the slices are the array's
} RawVolume;

// Sets `slices` to shape[2] copies of `first`, each `k_step` samples after the last.
bool samples_repeat_slice(RawVolume *raw, RawSlice first, size_t k_step, VolumeReading *reading);

// Refuses a shape that is empty or past a limit. It is in doubles, since a header may claim anything.
bool samples_check_shape(const double shape[3], size_t sample_size, VolumeReading *reading);

// Makes the reading's array. Whole numbers keep a type of 8 or 16 bits if one holds them.
bool samples_gather(const RawVolume *raw, Transform affine, VolumeReading *reading);
