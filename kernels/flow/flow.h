// A flow canvas on a device. Errors stick in the stream.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/device/stream.h"
#include "kernels/flow/state.h"

typedef struct Flow {
    FlowRules rules;
    uint64_t frames;
    DeviceVec2 swirl;
    FlowState state;

    // These hold nothing between calls.
    FlowState spare;
    DeviceF32 next_levels;
} Flow;

CellRectangle flow_middle_third(int32_t width, int32_t height);

size_t flow_device_bytes(const FlowRules *rules);

// Takes all the memory that the canvas will ever hold. Solve its swirl next, and then start it.
Flow flow_allocate(const FlowRules *rules, Stream *stream, Arena *arena);
void flow_start(Flow *flow, Stream *stream);

// A copy, in the canvas's spare memory. Whatever is done to it, the original stays as it is. Only one of the
// two may be kept.
Flow flow_draft(const Flow *flow, Stream *stream);

// `frame` is an image of at least one pixel.
void flow_take_frame(Flow *flow, Stream *stream, const DeviceArray *frame);

void flow_step(Flow *flow, Stream *stream);
