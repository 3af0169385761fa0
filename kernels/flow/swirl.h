// This solves for the swirl, a force field that is fixed along the rectangle's outline and is 0 outside the
// grid. In every other cell it is the mean of the four neighbouring cells.
#pragma once

#include "kernels/flow/flow.h"

typedef struct SwirlSolver {
    FlowRules rules;
    DeviceVec2 swirl;
    DeviceVec2 excess;    // by cell: its outflow, which is to become 0
    DeviceVec2 direction; // in which the last round moved the swirl
    double misfit;        // before the last round
    uint32_t rounds;
} SwirlSolver;

// About the most device memory that solving takes, besides the canvas's own.
size_t swirl_device_bytes(const FlowRules *rules);

// Of a canvas that has not been started, whose forces the solver borrows.
SwirlSolver swirl_start(const Flow *flow, Stream *stream);

// Does one round. False once there is nothing left to do, or after an error of the stream's.
bool swirl_improve(SwirlSolver *solver, Stream *stream);
