#include "kernels/render/volume/samples.h"

#include "kernels/render/volume/list.h"

enum { LONGEST_SIDE = 1 << 15, SAMPLES_PER_SLICE_ITEM = 32, SLICE_ITEMS_PER_BLOCK = 16 };

// So that rows and blocks are numbered in 32 bits.
static const uint64_t MOST_SAMPLES = 1ULL << 32;

static Bricks lay_out(const Array *layout) {
    const Index3 shape = {(uint32_t)layout->shape[0], (uint32_t)layout->shape[1], (uint32_t)layout->shape[2]};
    const Vec3 last = index3_point((Index3){shape.i - 1, shape.j - 1, shape.k - 1});
    const Index3 block = block_of_point(last);
    const uint32_t j_rows = (uint32_t)divide_up(shape.k, ROW_CELLS) * BRICK_ROWS;
    return (Bricks){.width = (uint32_t)min_u64(dtype_size(layout->dtype), sizeof(float)),
                    .bias = (float)(layout->dtype == DTYPE_INT8    ? INT8_MIN
                                    : layout->dtype == DTYPE_INT16 ? INT16_MIN
                                                                   : 0),
                    .shape = shape,
                    .last = last,
                    .i_rows = (shape.j / 4 + 1) * j_rows,
                    .j_rows = j_rows,
                    .blocks = {block.i + 1, block.j + 1, block.k + 1}};
}

static size_t row_bytes(const Bricks *bricks) {
    return (size_t)(bricks->shape.i / 2 + 1) * bricks->i_rows * ROW_SAMPLES * bricks->width;
}

bool samples_check(const Array *layout, Error *error) {
    char shape[ARRAY_SHAPE_TEXT_SIZE];
    array_shape_text(layout, shape);
    if (array_count(layout) == 0) {
        return FAIL(error, ERROR_INVALID, "its shape is %s; it needs a sample along each axis", shape);
    }
    return (max_u64(max_u64(layout->shape[0], layout->shape[1]), layout->shape[2]) <= LONGEST_SIDE &&
            array_count(layout) <= MOST_SAMPLES) ||
           FAIL(error, ERROR_TOO_LARGE,
                "its shape is %s; a picture takes %d samples along an axis, and 2^32 in all", shape,
                LONGEST_SIDE);
}

size_t samples_estimate(const Array *layout) {
    const Bricks bricks = lay_out(layout);
    return row_bytes(&bricks) + index3_count(bricks.blocks) * sizeof(ValueRange);
}

static void pack_some(VolumeSamples *samples, Stream *stream, const DeviceArray *array, uint32_t lines_left) {
    const Bricks *bricks = &samples->bricks;
    const size_t length = bricks->shape.k;
    const uint32_t count = (uint32_t)min_u64(
        lines_left, divide_up((uint64_t)stream_slice(stream) * SAMPLES_PER_SLICE_ITEM, length));
    const void *lines = device_array_part(stream, array, samples->lines_packed * length, count * length);
    launch_pack_bricks(stream, count * (bricks->j_rows / BRICK_ROWS),
                       &(BrickPacking){*bricks, {(uint8_t *)lines}, array->dtype, samples->lines_packed});
    samples->lines_packed += count;
}

bool samples_build(VolumeSamples *samples, Stream *stream, Arena *arena, Pool *pool, const DeviceArray *array,
                   Error *error) {
    Bricks *bricks = &samples->bricks;
    if (bricks->width == 0) {
        *bricks = lay_out(&array->host);
        ARENA_NEW(stream, arena, bricks->rows, row_bytes(bricks));
        ARENA_NEW(stream, arena, bricks->ranges, index3_count(bricks->blocks));
        ARENA_NEW(stream, arena, samples->range_keys, 2);
        DEVICE_FILL(stream, samples->range_keys, 0, 2);
    }
    const uint32_t lines_left = bricks->shape.i * bricks->shape.j - samples->lines_packed;
    if (lines_left > 0) {
        pack_some(samples, stream, array, lines_left);
        return stream_ok(stream, error);
    }
    const uint32_t blocks_left = index3_count(bricks->blocks) - samples->blocks_measured;
    const uint32_t count = min_u32(blocks_left, stream_slice(stream) / SLICE_ITEMS_PER_BLOCK);
    launch_measure_blocks(stream, count,
                          &(BlockMeasuring){*bricks, samples->blocks_measured, samples->range_keys});
    samples->blocks_measured += count;
    if (count < blocks_left) {
        return stream_ok(stream, error);
    }
    uint32_t keys[2];
    DOWNLOAD(stream, keys, samples->range_keys, 2);
    samples->complete =
        stream_ok(stream, error) &&
        summary_of_bricks(stream, pool, bricks, (ValueRange){-f32_of_key(keys[1]), f32_of_key(keys[0])},
                          &samples->summary, error);
    return samples->complete;
}
