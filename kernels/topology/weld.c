#include "kernels/topology/weld.h"

#include "kernels/topology/list.h"

static void weld(Stream *stream, Welding welding, uint32_t count) {
    const ScratchMark mark = stream_mark(stream);
    welding.slot_count = (uint32_t)min_u64(count + count / 2ULL + 1, UINT32_MAX);
    SCRATCH_NEW(stream, welding.lowest, welding.slot_count);
    DEVICE_FILL(stream, welding.lowest, 0xFF, welding.slot_count);
    if (welding.lasts.at) {
        SCRATCH_NEW(stream, welding.highest, welding.slot_count);
        DEVICE_FILL(stream, welding.highest, 0, welding.slot_count);
    }
    launch_weld_enter(stream, count, &welding);
    launch_weld_look_up(stream, count, &welding);
    stream_release(stream, mark);
}

void weld_vertices(Stream *stream, DeviceVec3 positions, uint32_t count, DeviceU32 firsts) {
    weld(stream, (Welding){.positions = positions, .firsts = firsts}, count);
}

void weld_sides(Stream *stream, DeviceTriangles triangles, uint32_t triangle_count, DeviceU32 firsts,
                DeviceU32 lasts) {
    weld(stream, (Welding){.triangles = triangles, .firsts = firsts, .lasts = lasts}, 3 * triangle_count);
}
