// A volume's samples on the device, laid out so that rays from any side find their neighbours nearby.
//
// A brick is 2 x 4 rows of 4 samples, along i, j and k: one 32-byte sector of an 8-bit volume. The last
// sample of a row is repeated as the first of the next, so the 8 corners of a cell take 4 loads. The last
// plane along each axis is repeated too. Integers of 8 and 16 bits keep their width, and all else becomes
// float32.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

enum { ROW_SAMPLES = 4, ROW_CELLS = 3, BRICK_ROWS = 8, BLOCK_CELLS = 8 };

// A float is held within this, so that differences stay finite.
#define LARGEST_SAMPLE 1e37F

typedef struct Index3 {
    uint32_t i, j, k;
} Index3;

// From the lowest value to the highest. It is empty if `low` is above `high`.
typedef struct ValueRange {
    ALIGNED(8) float low;
    float high;
} ValueRange;

DEVICE_POINTER(DeviceValueRanges, ValueRange);

typedef struct Bricks {
    DeviceU8 rows;
    uint32_t width; // bytes a sample
    float bias;     // a value is its sample plus this, so that integer samples have no sign
    Index3 shape;
    Vec3 last;                // the highest index along each axis
    uint32_t i_rows, j_rows;  // from one brick to the next
    Index3 blocks;            // of BLOCK_CELLS cells a side
    DeviceValueRanges ranges; // of the samples of each block, and of those one beyond it
} Bricks;

PORTABLE uint32_t index3_count(Index3 shape) {
    return shape.i * shape.j * shape.k;
}

PORTABLE Index3 index3_of(Index3 shape, uint32_t number) {
    const Index3 index = {number / shape.k / shape.j, number / shape.k % shape.j, number % shape.k};
    return index;
}

PORTABLE uint32_t index3_number(Index3 shape, Index3 index) {
    return (index.i * shape.j + index.j) * shape.k + index.k;
}

// Of a point that is above -1 along each axis.
PORTABLE Index3 index3_below(Vec3 point) {
    const Index3 index = {(uint32_t)(int32_t)point.x, (uint32_t)(int32_t)point.y, (uint32_t)(int32_t)point.z};
    return index;
}

PORTABLE Vec3 index3_point(Index3 index) {
    return vec3((float)(int32_t)index.i, (float)(int32_t)index.j, (float)(int32_t)index.k);
}

PORTABLE Vec3 bricks_clamp(const Bricks *bricks, Vec3 point) {
    return vec3_min(vec3_max(point, vec3(0, 0, 0)), bricks->last);
}

// A row's number is the sum of a part for each axis.
PORTABLE uint32_t row_part_i(const Bricks *bricks, uint32_t i) {
    return 4 * i + i / 2 * (bricks->i_rows - 8);
}

PORTABLE uint32_t row_part_j(const Bricks *bricks, uint32_t j) {
    return j + j / 4 * (bricks->j_rows - 4);
}

// The functions that take `width` are given bricks->width, as a constant where speed matters.

// An integer sample is read by putting it into the mantissa of 2^23, which on a GPU takes one instruction.
PORTABLE float pair_lift(uint32_t width) {
    return width == sizeof(float) ? 0 : 0x1p23F;
}

// Of `width` bytes, from byte `first` of the word on.
PORTABLE float lifted_sample(uint32_t word, uint32_t width, uint32_t first) {
#ifdef __CUDA_ARCH__
    // __byte_perm would first mask the selector.
    asm("prmt.b32 %0, %0, 0x4B000000, %1;"
        : "+r"(word)
        : "r"(width == 1 ? 0x7440 + first : 0x7410 + 0x11 * first));
    return f32_of_bits(word);
#else
    return f32_of_bits(0x4B000000 | (word >> 8 * first & ((1U << 8 * width) - 1)));
#endif
}

// Sample `place` of a row and the next, each with pair_lift added.
PORTABLE Vec2 row_pair(const Bricks *bricks, uint32_t width, uint32_t row, uint32_t place) {
    if (width == sizeof(float)) {
        const float *samples = (const float *)bricks->rows.at + (size_t)row * ROW_SAMPLES + place;
        const Vec2 pair = {samples[0], samples[1]};
        return pair;
    }
    const uint32_t word = width == 1 ? ((const uint32_t *)bricks->rows.at)[row]
                                     : (uint32_t)(((const uint64_t *)bricks->rows.at)[row] >> 16 * place);
    const uint32_t first = width == 1 ? place : 0;
    const Vec2 pair = {lifted_sample(word, width, first), lifted_sample(word, width, first + width)};
    return pair;
}

PORTABLE float bricks_at(const Bricks *bricks, Index3 index) {
    const uint32_t row =
        row_part_i(bricks, index.i) + row_part_j(bricks, index.j) + index.k / ROW_CELLS * BRICK_ROWS;
    return row_pair(bricks, bricks->width, row, index.k % ROW_CELLS).x - pair_lift(bricks->width);
}

// The samples around a point, in pairs along k, and how far the point is past the first.
typedef struct CellCorners {
    Vec2 i0j0, i0j1, i1j0, i1j1;
    Vec3 past;
} CellCorners;

// The point lies within the volume, but for rounding.
PORTABLE CellCorners bricks_cell(const Bricks *bricks, uint32_t width, Vec3 point) {
    const Index3 cell = index3_below(point);
    const uint32_t along = cell.k * 0xAAABU >> 17, place = cell.k - along * ROW_CELLS; // k / 3, below 2^16
    const uint32_t row = row_part_i(bricks, cell.i) + row_part_j(bricks, cell.j) + along * BRICK_ROWS;
    // The next row along an axis is in the same brick, or else in the next.
    const uint32_t to_i1 = cell.i % 2 == 1 ? bricks->i_rows - 4 : 4;
    const uint32_t to_j1 = cell.j % 4 == 3 ? bricks->j_rows - 3 : 1;
    const CellCorners corners = {
        row_pair(bricks, width, row, place), row_pair(bricks, width, row + to_j1, place),
        row_pair(bricks, width, row + to_i1, place), row_pair(bricks, width, row + to_i1 + to_j1, place),
        vec3_sub(point, index3_point(cell))};
    return corners;
}

PORTABLE float lerp_f32(float from, float to, float share) {
    return fmaf(to - from, share, from);
}

PORTABLE float pair_blend(Vec2 pair, float lift, float share) {
    return fmaf(pair.y - pair.x, share, pair.x - lift);
}

PORTABLE float cell_blend(const CellCorners *cell, float lift) {
    const Vec3 past = cell->past;
    return lerp_f32(
        lerp_f32(pair_blend(cell->i0j0, lift, past.z), pair_blend(cell->i0j1, lift, past.z), past.y),
        lerp_f32(pair_blend(cell->i1j0, lift, past.z), pair_blend(cell->i1j1, lift, past.z), past.y), past.x);
}

// Trilinear. It is NaN in a cell that has a NaN at a corner.
PORTABLE float bricks_sample(const Bricks *bricks, uint32_t width, Vec3 point) {
    const CellCorners cell = bricks_cell(bricks, width, point);
    return cell_blend(&cell, pair_lift(width));
}

PORTABLE Index3 block_of_point(Vec3 point) {
    const Index3 cell = index3_below(point);
    const Index3 block = {cell.i / BLOCK_CELLS, cell.j / BLOCK_CELLS, cell.k / BLOCK_CELLS};
    return block;
}

// ---- Making them.

typedef struct BrickPacking {
    Bricks bricks;
    DeviceU8 lines; // some of the array's lines along k
    DType dtype;
    uint32_t first_line;
} BrickPacking;

PORTABLE void store_row(const Bricks *bricks, uint32_t row, const float samples[ROW_SAMPLES]) {
    if (bricks->width == sizeof(float)) {
        for (uint32_t place = 0; place < ROW_SAMPLES; place++) {
            ((float *)bricks->rows.at)[(size_t)row * ROW_SAMPLES + place] = samples[place];
        }
        return;
    }
    uint64_t packed = 0;
    for (uint32_t place = 0; place < ROW_SAMPLES; place++) {
        packed |= (uint64_t)(uint32_t)samples[place] << 8 * bricks->width * place;
    }
    if (bricks->width == 1) {
        ((uint32_t *)bricks->rows.at)[row] = (uint32_t)packed;
    } else {
        ((uint64_t *)bricks->rows.at)[row] = packed;
    }
}

// An index for each row of those lines.
PORTABLE void pack_bricks(const BrickPacking *args, uint32_t index) {
    const Bricks *bricks = &args->bricks;
    const Index3 shape = bricks->shape;
    const uint32_t rows_in_line = bricks->j_rows / BRICK_ROWS;
    const uint32_t line = index / rows_in_line, along = index % rows_in_line;
    float samples[ROW_SAMPLES];
    for (uint32_t place = 0; place < ROW_SAMPLES; place++) {
        const uint32_t k = min_u32(along * ROW_CELLS + place, shape.k - 1);
        const float value = (float)element_load(args->lines.at, args->dtype, (size_t)line * shape.k + k);
        samples[place] =
            isnan(value) ? NAN : clamp_f32(value - bricks->bias, -LARGEST_SAMPLE, LARGEST_SAMPLE);
    }
    const uint32_t own_i = (args->first_line + line) / shape.j, own_j = (args->first_line + line) % shape.j;
    for (uint32_t i = own_i; i <= own_i + (own_i == shape.i - 1); i++) {
        for (uint32_t j = own_j; j <= own_j + (own_j == shape.j - 1); j++) {
            store_row(bricks, row_part_i(bricks, i) + row_part_j(bricks, j) + along * BRICK_ROWS, samples);
        }
    }
}

typedef struct BlockMeasuring {
    Bricks bricks;
    uint32_t first_block;
    DeviceU32 keys; // of the highest sample of all, and of the highest negated one
} BlockMeasuring;

PORTABLE void measure_blocks(const BlockMeasuring *args, uint32_t index) {
    const Bricks *bricks = &args->bricks;
    const uint32_t number = args->first_block + index;
    const Vec3 corner = vec3_scale(index3_point(index3_of(bricks->blocks, number)), BLOCK_CELLS),
               one = {1, 1, 1};
    const Index3 first = index3_below(bricks_clamp(bricks, vec3_sub(corner, one)));
    const Index3 last = index3_below(bricks_clamp(bricks, vec3_add_scaled(corner, one, BLOCK_CELLS + 1)));
    ValueRange range = {INFINITY, -INFINITY};
    for (Index3 at = first; at.i <= last.i; at.i++) {
        for (at.j = first.j; at.j <= last.j; at.j++) {
            for (at.k = first.k; at.k <= last.k; at.k++) {
                const float sample = bricks_at(bricks, at);
                range.low = min_f32(sample, range.low);
                range.high = max_f32(sample, range.high);
            }
        }
    }
    bricks->ranges.at[number] = range;
    atomic_max_u32(&args->keys.at[0], key_of_f32(range.high));
    atomic_max_u32(&args->keys.at[1], key_of_f32(-range.low));
}
