// These kernels turn values into shares of a range, which they may first have to find.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/geometry/mesh_kernels.h"

typedef struct Scaling {
    DeviceF32 narrow; // the values,
    DeviceF64 wide;   // or else these
    uint32_t count, stride;
    DeviceU64 keys;      // the greatest of the finite values' negatives, and of themselves; NULL if
    double low, high;    // the range is given
    DeviceKeptRuns runs; // for values that go by the triangles of a mesh that was cut down; or NULL
    uint32_t run_count;
    DeviceF32 shares;
} Scaling;

PORTABLE double scaled_value(const Scaling *args, uint32_t index) {
    return args->wide.at ? args->wide.at[index] : args->narrow.at[index];
}

PORTABLE void find_scalar_range(const Scaling *args, uint32_t index) {
    double low = INFINITY, high = -INFINITY;
    for (uint32_t at = index; at < args->count; at += args->stride) {
        const double value = scaled_value(args, at);
        if (fabs(value) < INFINITY) {
            low = min_f64(value, low);
            high = max_f64(value, high);
        }
    }
    atomic_max_u64(&args->keys.at[0], key_of_double(-low));
    atomic_max_u64(&args->keys.at[1], key_of_double(high));
}

// Values that are all the same take the middle of the map. Halves cannot overflow when they are subtracted.
PORTABLE void scale_scalars(const Scaling *args, uint32_t index) {
    const double low = args->keys.at ? -double_of_key(args->keys.at[0]) : args->low,
                 high = args->keys.at ? double_of_key(args->keys.at[1]) : args->high;
    const double value =
        scaled_value(args, args->runs.at ? kept_run_number(args->runs.at, args->run_count, index) : index);
    const double span = high / 2 - low / 2, farthest = 1e30;
    const double share = span != 0 && fabs(span) < INFINITY ? (value / 2 - low / 2) / span
                         : fabs(value) < INFINITY           ? 0.5
                                                            : value;
    args->shares.at[index] = isnan(value) ? NAN : (float)clamp_f64(share, -farthest, farthest);
}
