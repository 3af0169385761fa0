#include "kernels/geometry/cloud.h"

#include "kernels/geometry/list.h"

enum { BOUNDED_BY_AN_ITEM = 32, BOX_SIDES = 6 };

static CloudReading start_reading(Stream *stream, const DeviceArray *array) {
    return (CloudReading){.values = {device_array_whole(stream, stream_scratch(stream), array)},
                          .dtype = array->dtype,
                          .count = (uint32_t)array->shape[0],
                          .width = (uint32_t)array->shape[1]};
}

static DBox find_bounds(Stream *stream, CloudReading reading) {
    uint64_t keys[BOX_SIDES];
    reading.stride = (uint32_t)divide_up(reading.count, BOUNDED_BY_AN_ITEM);
    SCRATCH_NEW(stream, reading.keys, BOX_SIDES);
    DEVICE_FILL(stream, reading.keys, 0, BOX_SIDES);
    launch_bound_points(stream, reading.stride, &reading);
    DOWNLOAD(stream, keys, reading.keys, BOX_SIDES);
    return (DBox){{-double_of_key(keys[0]), -double_of_key(keys[1]), -double_of_key(keys[2])},
                  {double_of_key(keys[3]), double_of_key(keys[4]), double_of_key(keys[5])}};
}

static DeviceColors pack_colors(Stream *stream, Arena *arena, const DeviceArray *colors) {
    CloudReading reading = start_reading(stream, colors);
    const bool real = colors->dtype == DTYPE_FLOAT32 || colors->dtype == DTYPE_FLOAT64;
    reading.full = real ? 1 : colors->dtype == DTYPE_UINT16 ? UINT16_MAX : UINT8_MAX;
    ARENA_NEW(stream, arena, reading.colors, reading.count);
    launch_pack_point_colors(stream, reading.count, &reading);
    return reading.colors;
}

void cloud_read_arrays(Stream *stream, Arena *arena, const DeviceArray *points, const DeviceArray *colors,
                       Mesh *host, DeviceMesh *cloud) {
    const ScratchMark mark = stream_mark(stream);
    CloudReading reading = start_reading(stream, points);
    const DBox bounds = find_bounds(stream, reading);
    reading.origin = stream_ok(stream, &(Error){0}) ? mesh_choose_origin(bounds) : dvec3(0, 0, 0);
    *host = (Mesh){.origin = reading.origin,
                   .vertex_count = reading.count,
                   .up = UP_Z,
                   .bounds = {dvec3_narrow(dvec3_sub(bounds.min, reading.origin)),
                              dvec3_narrow(dvec3_sub(bounds.max, reading.origin))}};
    ARENA_NEW(stream, arena, reading.positions, reading.count);
    launch_rebase_points(stream, reading.count, &reading);
    cloud->positions = reading.positions;
    if (colors->given) {
        cloud->point_colors = pack_colors(stream, arena, colors);
    }
    stream_release(stream, mark);
}
