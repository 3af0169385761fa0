#include "kernels/render/light/distribution.h"

#include "kernels/render/light/list.h"

double distribution_build(Stream *stream, Arena *arena, DeviceF32 weights, uint32_t count,
                          Distribution *distribution) {
    *distribution = (Distribution){.count = count};
    ARENA_NEW(stream, arena, distribution->sums, (size_t)count + 1);
    Rounding rounding = {.weights = weights};
    SCRATCH_NEW(stream, rounding.largest, 1);
    SCRATCH_NEW(stream, rounding.rounded, count);
    DEVICE_FILL(stream, rounding.largest, 0, 1);
    launch_find_largest_weight(stream, count, &rounding);
    launch_round_weights(stream, count, &rounding);
    stream_scan_u64(stream, rounding.rounded, distribution->sums, count);
    distribution->total = stream_read_u64(stream, distribution->sums, count);
    return (double)distribution->total * f32_of_bits(stream_read_u32(stream, rounding.largest, 0)) /
           LARGEST_ROUNDED;
}
