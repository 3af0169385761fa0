#include "kernels/rays/rows.h"

#include "kernels/rays/list.h"

enum { FEWEST_POINTS_ORDERED = 1 << 12 };

Rows rows_upload(Stream *stream, const Array *array, size_t first, uint32_t count) {
    Rows rows = {.length = (uint32_t)array->shape[1]};
    const size_t skipped = first * rows.length, numbers = (size_t)count * rows.length;
    if (array->dtype == DTYPE_FLOAT64) {
        LEND(stream, rows.wide, (const double *)array->data + skipped, numbers);
    } else {
        LEND(stream, rows.narrow, (const float *)array->data + skipped, numbers);
    }
    return rows;
}

DeviceU32 rows_order(Stream *stream, const TopLevel *top_level, Rows points, uint32_t count) {
    if (count < FEWEST_POINTS_ORDERED) {
        return NO_VALUES;
    }
    Ordering ordering = {.top_level = *top_level, .points = points};
    DeviceU32 order, sorted_keys;
    SCRATCH_NEW(stream, order, count);
    SCRATCH_NEW(stream, sorted_keys, count);
    SCRATCH_NEW(stream, ordering.keys, count);
    SCRATCH_NEW(stream, ordering.indices, count);
    launch_order_points(stream, count, &ordering);
    stream_sort_u32(stream, ordering.keys, ordering.indices, sorted_keys, order, count, 3 * ORDER_AXIS_BITS);
    return order;
}
