#include "kernels/rays/rows.h"

#include "kernels/rays/list.h"

enum { FEWEST_POINTS_ORDERED = 1 << 12 };

Rows rows_of(Stream *stream, const DeviceArray *array, size_t first, uint32_t count) {
    const uint32_t length = (uint32_t)array->shape[1];
    void *values = (void *)device_array_part(stream, array, first * length, (size_t)count * length);
    const bool wide = array->dtype == DTYPE_FLOAT64;
    return (Rows){.wide = {wide ? values : NULL}, .narrow = {wide ? NULL : values}, .length = length};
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
