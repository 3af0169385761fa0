#include "kernels/rays/rows.h"

#include "kernels/rays/list.h"

enum { FEWEST_POINTS_ORDERED = 1 << 12, FEWEST_RAYS_ORDERED = 1 << 20 };

Rows rows_upload(Stream *stream, const Array *array, size_t first, uint32_t count) {
    Rows rows = {.length = (uint32_t)array->shape[1]};
    const size_t skipped = first * rows.length, numbers = (size_t)count * rows.length;
    if (array->dtype == DTYPE_FLOAT64) {
        SCRATCH_NEW(stream, rows.wide, numbers);
        UPLOAD(stream, rows.wide, (const double *)array->data + skipped, numbers);
    } else {
        SCRATCH_NEW(stream, rows.narrow, numbers);
        UPLOAD(stream, rows.narrow, (const float *)array->data + skipped, numbers);
    }
    return rows;
}

typedef void KeyLauncher(Stream *stream, uint32_t count, const Ordering *args);

static DeviceU32 order_by(KeyLauncher *launch_keys, Stream *stream, Arena *arena, Ordering ordering,
                          uint32_t count) {
    DeviceU32 order, sorted_keys;
    ARENA_NEW(stream, arena, order, count);
    const ScratchMark mark = stream_mark(stream);
    SCRATCH_NEW(stream, ordering.keys, count);
    SCRATCH_NEW(stream, ordering.indices, count);
    SCRATCH_NEW(stream, sorted_keys, count);
    launch_keys(stream, count, &ordering);
    stream_sort_u32(stream, ordering.keys, ordering.indices, sorted_keys, order, count, ORDER_BITS);
    stream_release(stream, mark);
    return order;
}

DeviceU32 rows_order_points(Stream *stream, Arena *arena, const Stage *stage, Rows points, uint32_t count) {
    return count < FEWEST_POINTS_ORDERED ? NO_VALUES
                                         : order_by(launch_order_points, stream, arena,
                                                    (Ordering){.stage = *stage, .rows = points}, count);
}

DeviceU32 rows_order_rays(Stream *stream, Arena *arena, const Stage *stage, Rows rays, uint32_t count) {
    return count < FEWEST_RAYS_ORDERED
               ? NO_VALUES
               : order_by(launch_order_rays, stream, arena, (Ordering){.stage = *stage, .rows = rays}, count);
}
