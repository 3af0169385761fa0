// What is made once of a volume, however it is then drawn: its bricks and the summary of its values.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/render/volume/summary.h"

typedef struct VolumeSamples {
    Bricks bricks;
    VolumeSummary summary;
    bool complete;
    uint32_t lines_packed, blocks_measured;
    DeviceU32 range_keys;
} VolumeSamples;

// ERROR_INVALID or ERROR_TOO_LARGE unless an array of this shape can be made into bricks.
bool samples_check(const Array *layout, Error *error);

size_t samples_estimate(const Array *layout);

// Does a slice of the work, on samples that start as zeros, until they are complete. What lasts goes in
// `arena`.
bool samples_build(VolumeSamples *samples, Stream *stream, Arena *arena, Pool *pool, const DeviceArray *array,
                   Error *error);
