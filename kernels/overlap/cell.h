// The data of the search in balls.h.
#pragma once

#include "kernels/collide/bodies.h"
#include "kernels/device/stream.h"

enum { MOST_CHILD_CELLS = 8 };

// A box that may hold the centre of a pair's largest ball.
typedef struct BallCell {
    DVec3 centre, half;
    double most; // no ball that is centred in it has a larger radius
    uint32_t pair;
} BallCell;
DEVICE_POINTER(DeviceBallCells, BallCell);

typedef struct BallSeeking {
    Bodies bodies;
    WorkMeter meter;
    double precision;
    uint32_t first_pair; // of those that are being searched
    // By pair. A level's cells read the first, which holds still, and raise the second.
    DeviceF64 depths;
    DeviceU64 radius_bits;
    DeviceBallCells cells, children;
    DeviceU32 child_count;
} BallSeeking;
