// Cross-sections of a geometry. The planes are taken a batch at a time, as many as make a slice of work.
#pragma once

#include "kernels/device/stream.h"
#include "kernels/solids/slice_kernels.h"

// The answer for some planes in a row.
typedef struct SliceBatch {
    struct SliceBatch *next;
    uint32_t plane_count, point_count, loop_count;
    DeviceDVec3 points;
    DeviceU32 loop_starts, loop_planes;
    DeviceU8 closed;
    DeviceF64 areas;
} SliceBatch;

typedef struct Slicer {
    Bodies bodies;        // with welded triangles, and twins
    DVec3 normal, centre; // of length 1; and any point near the geometry
    const double *heights;
    uint32_t plane_count;
    uint64_t most_cuts;
    bool may_overlap; // there are several shells or instances
    Arena *arena;     // these two own the batches
    Pool *pool;

    uint32_t planes_done, planes_to_try;
    uint32_t point_count, loop_count;
    uint32_t flaws[SLICE_FLAWS];
    SliceBatch *first, *last;
} Slicer;

// Call it until `planes_done` is `plane_count`.
bool slicer_advance(Slicer *slicer, Stream *stream, Error *error);

// About the device memory that it takes, if each triangle is cut a few times.
size_t slicer_estimate(uint64_t triangle_count);
