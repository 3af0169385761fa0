#include "protocol/volumes/samples.h"

#include <inttypes.h>

#include "kernels/arrays/elements.h"
#include "kernels/base/stop.h"

// A tile of RUN samples along i by DEPTH along k stays in the first-level cache while it is transposed. Its
// rows are padded so that they fall in different cache sets.
enum { RUN = 128, DEPTH = 32, TILE_ROW = RUN + 8 };

typedef struct Run {
    size_t i, j, channel, count;
} Run;

bool samples_repeat_slice(RawVolume *raw, RawSlice first, size_t k_step, VolumeReading *reading) {
    RawSlice *slices = pool_alloc(&reading->scratch, raw->shape[2], sizeof *slices, reading->error);
    for (size_t k = 0; slices && k < raw->shape[2]; k++) {
        slices[k] = first;
        slices[k].data += k * k_step * dtype_size(first.dtype);
    }
    raw->slices = slices;
    raw->slice_count = raw->shape[2];
    return slices != NULL;
}

bool samples_check_shape(const double shape[3], size_t sample_size, VolumeReading *reading) {
    const bool empty = !(shape[0] >= 1 && shape[1] >= 1 && shape[2] >= 1);
    if (empty || max_f64(max_f64(shape[0], shape[1]), shape[2]) > LONGEST_VOLUME_SIDE) {
        return FAIL(reading->error, empty ? ERROR_UNREADABLE : ERROR_TOO_LARGE,
                    "the volume has %.0f x %.0f x %.0f samples; each side must be from 1 to %d", shape[0],
                    shape[1], shape[2], LONGEST_VOLUME_SIDE);
    }
    return shape[0] * shape[1] * shape[2] * (double)sample_size <= (double)reading->limits->max_upload ||
           FAIL(reading->error, ERROR_TOO_LARGE,
                "a volume of %.0f x %.0f x %.0f samples decodes to more than %" PRIu64 " bytes (max-upload)",
                shape[0], shape[1], shape[2], reading->limits->max_upload);
}

// ---- Loading a run of samples

// Puts samples side by side, in this machine's byte order and without their unused bits. It is inlined for
// each width.
static inline void make_native(const RawSlice *slice, size_t width, const uint8_t *from, size_t step,
                               size_t count, uint8_t *to) {
    const unsigned spare = 64 - 8 * width, shift = spare + slice->unused_bits;
    const bool is_signed = dtype_name(slice->dtype)[0] == 'i', swapped = slice->big_endian;
    for (size_t index = 0; index < count; index++) {
        uint64_t bits = 0;
        memcpy(&bits, from + index * step * width, width);
        bits = (swapped ? __builtin_bswap64(bits) >> spare : bits) << shift;
        bits = is_signed ? (uint64_t)((int64_t)bits >> shift) : bits >> shift;
        memcpy(to + index * width, &bits, width);
    }
}

// NOLINTBEGIN(bugprone-branch-clone, bugprone-macro-parentheses): as in elements.h

static void load(const RawVolume *raw, const RawSlice *slice, Run run, double *values) {
    const size_t width = dtype_size(slice->dtype), step = raw->i_step;
    const uint8_t *from =
        slice->data + (run.i * step + run.j * raw->j_step + run.channel * raw->channel_step) * width;
    uint8_t native[RUN * sizeof(double)];
    if (step != 1 || slice->big_endian || slice->unused_bits) {
        if (width == 2) {
            make_native(slice, 2, from, step, run.count, native);
        } else if (width == 4) {
            make_native(slice, 4, from, step, run.count, native);
        } else {
            make_native(slice, width, from, step, run.count, native);
        }
        from = native;
    }
    const double slope = slice->slope, intercept = slice->intercept;
#define LOAD_RUN(dtype, Type, ...)                                     \
    case dtype:                                                        \
        for (size_t index = 0; index < run.count; index++) {           \
            Type value;                                                \
            memcpy(&value, from + index * sizeof value, sizeof value); \
            values[index] = (double)value * slope + intercept;         \
        }                                                              \
        break;
    switch (slice->dtype) { DTYPES(LOAD_RUN) }
}

// Writes the tile's column for each i. The largest 64-bit integers round up as doubles, and are held back.
static void store(double tile[DEPTH][TILE_ROW], size_t count, size_t depth, DType dtype, void *target,
                  size_t i_step, size_t k_step) {
#define STORE_TILE(dtype, Type, name, lowest, beyond)                          \
    case dtype:                                                                \
        for (size_t i = 0; i < count; i++) {                                   \
            for (size_t k = 0; k < depth; k++) {                               \
                const bool held = (beyond) > 0x1p32 && tile[k][i] >= (beyond); \
                ((Type *)target)[i * i_step + k * k_step] =                    \
                    (Type)(held ? (beyond) * (1 - 0x1p-53) : tile[k][i]);      \
            }                                                                  \
        }                                                                      \
        break;
    switch (dtype) { DTYPES(STORE_TILE) }
}

// NOLINTEND(bugprone-branch-clone, bugprone-macro-parentheses)

static void load_blended(const RawVolume *raw, size_t k, Run run, bool whole, double *values) {
    const SliceBlend blend = raw->blends ? raw->blends[k] : (SliceBlend){k, 0};
    load(raw, &raw->slices[blend.slice], run, values);
    if (blend.share == 0) {
        return;
    }
    double next[RUN];
    load(raw, &raw->slices[blend.slice + 1], run, next);
    for (size_t index = 0; index < run.count; index++) {
        const double value = values[index] + (next[index] - values[index]) * blend.share;
        values[index] = whole ? rint(value) : value;
    }
}

// ---- The array's type

static bool find_range(const RawVolume *raw, double *low, double *high, Error *error) {
    double lows[RUN], highs[RUN], values[RUN]; // a range for each place in a run, so that the loop vectorises
    for (size_t index = 0; index < RUN; index++) {
        lows[index] = INFINITY;
        highs[index] = -INFINITY;
    }
    for (size_t row = 0; row < raw->slice_count * raw->shape[1]; row++) {
        for (Run run = {.j = row % raw->shape[1]}; run.i < raw->shape[0]; run.i += RUN) {
            run.count = min_u64(RUN, raw->shape[0] - run.i);
            load(raw, &raw->slices[row / raw->shape[1]], run, values);
            for (size_t index = 0; index < run.count; index++) {
                lows[index] = values[index] < lows[index] ? values[index] : lows[index];
                highs[index] = values[index] > highs[index] ? values[index] : highs[index];
            }
        }
        if (!stop_check(error)) {
            return false;
        }
    }
    for (size_t index = 0; index < RUN; index++) {
        *low = min_f64(*low, lows[index]);
        *high = max_f64(*high, highs[index]);
    }
    return true;
}

static bool choose_dtype(const RawVolume *raw, DType *dtype, Error *error) {
    const DType own = raw->slices[0].dtype;
    bool as_stored = true, whole = raw->channels == 0;
    for (const RawSlice *slice = raw->slices; slice < raw->slices + raw->slice_count; slice++) {
        as_stored = as_stored && slice->dtype == own && slice->slope == 1 && slice->intercept == 0;
        whole = whole && dtype_size(slice->dtype) <= 2 && slice->slope == floor(slice->slope) &&
                slice->intercept == floor(slice->intercept);
    }
    *dtype = as_stored || own == DTYPE_FLOAT64 ? own : DTYPE_FLOAT32;
    if (as_stored || !whole) {
        return true;
    }
    double low = INFINITY, high = -INFINITY;
    if (!find_range(raw, &low, &high, error)) {
        return false;
    }
    for (DType narrow = DTYPE_INT8; narrow <= DTYPE_UINT16; narrow++) {
        if (dtype_size(narrow) >= dtype_size(own) && element_fits(narrow, low) &&
            element_fits(narrow, high)) {
            *dtype = narrow;
            break;
        }
    }
    return true;
}

// ---- Gathering

static void gather_run(const RawVolume *raw, Run run, const Array *array, uint8_t *values) {
    const size_t k_step = max_u64(raw->channels, 1), j_step = raw->shape[2] * k_step,
                 i_step = raw->shape[1] * j_step;
    double tile[DEPTH][TILE_ROW];
    for (size_t k = 0; k < raw->shape[2]; k += DEPTH) {
        const size_t depth = min_u64(DEPTH, raw->shape[2] - k);
        for (size_t layer = 0; layer < depth; layer++) {
            load_blended(raw, k + layer, run, array->dtype < DTYPE_FLOAT32, tile[layer]);
        }
        const size_t first = run.i * i_step + run.j * j_step + k * k_step + run.channel;
        store(tile, run.count, depth, array->dtype, values + first * dtype_size(array->dtype), i_step,
              k_step);
    }
}

bool samples_gather(const RawVolume *raw, Transform affine, VolumeReading *reading) {
    const size_t *shape = raw->shape, channels = max_u64(raw->channels, 1);
    Array *array = &reading->result->array;
    *array = (Array){.rank = raw->channels ? 4 : 3,
                     .shape = {shape[0], shape[1], shape[2], raw->channels},
                     .has_affine = true,
                     .affine = affine};
    if (!choose_dtype(raw, &array->dtype, reading->error) ||
        !samples_check_shape((double[]){(double)shape[0], (double)shape[1], (double)shape[2]},
                             channels * dtype_size(array->dtype), reading)) {
        return false;
    }
    uint8_t *values = pool_alloc(reading->pool, array_bytes(array), 1, reading->error);
    array->data = values;
    for (size_t row = 0; values && row < shape[1] * channels; row++) {
        for (Run run = {.j = row / channels, .channel = row % channels}; run.i < shape[0]; run.i += RUN) {
            run.count = min_u64(RUN, shape[0] - run.i);
            gather_run(raw, run, array, values);
            if (!stop_check(reading->error)) {
                return false;
            }
        }
    }
    return values != NULL;
}
