#include "kernels/solids/sampling.h"

bool sampling_start(Stream *stream, Arena *arena, Bodies bodies, Sampling *sampling, Error *error) {
    const uint32_t count = bodies.triangle_count;
    *sampling = (Sampling){.bodies = bodies};
    SCRATCH_NEW(stream, sampling->largest, 1);
    SCRATCH_NEW(stream, sampling->weights, count);
    ARENA_NEW(stream, arena, sampling->sums, count + 1ULL);
    DEVICE_FILL(stream, sampling->largest, 0, 1);
    launch_sample_find_largest(stream, count, sampling);
    launch_sample_weigh(stream, count, sampling);
    stream_scan_u64(stream, sampling->weights, sampling->sums, count);
    const uint64_t total = stream_read_u64(stream, sampling->sums, count);
    return stream_ok(stream, error) &&
           (total > 0 || FAIL(error, ERROR_INVALID, "the geometry has no area to sample"));
}
