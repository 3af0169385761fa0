// Many points against many directions or targets, a block of points and some of the aims at a time.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/rays/sight.h"

typedef struct Visibility {
    // N x 3, of float32 or float64. The normals need not be given.
    DeviceArray points, normals;
    DeviceArray aims;    // K x 3, of float64
    DeviceArray weights; // K, of float64; all 1 if not given
    uint32_t aim_count;
    bool to_targets;
    double offset;     // NaN for the usual one
    RayFilter filter;  // with the masks of all the points
    uint32_t aim_step; // from one aim's mask to the next

    Sighting sighting;
    uint32_t block_points, points_done, aims_done;

    // In scratch memory: the answers for the points that the last advance finished.
    DeviceF32 visible;
    uint32_t visible_count;
} Visibility;

// With the members above `sighting` set, and at least one point. What lasts goes in `arena`.
void visibility_start(Visibility *visibility, Stream *stream, Arena *arena, const TopLevel *top_level);

// Casts at most stream_slice rays. Ask stream_check_work afterwards.
bool visibility_advance(Visibility *visibility, Stream *stream, WorkMeter meter, Error *error);

// It is done when points_done has them all.
double visibility_progress(const Visibility *visibility);
