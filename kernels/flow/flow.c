#include "kernels/flow/flow.h"

#include "kernels/flow/list.h"

CellRectangle flow_middle_third(int32_t width, int32_t height) {
    return (CellRectangle){width / 3, height / 3, width - 1 - width / 3, height - 1 - height / 3};
}

size_t flow_device_bytes(const FlowRules *rules) {
    return (size_t)cell_count(rules) * (3 * sizeof(float) + 3 * sizeof(Vec2) + 2 * sizeof(Color)) +
           (size_t)rules->particles * 2 * (sizeof(Motion) + sizeof(uint32_t) + sizeof(Color));
}

static FlowState allocate_state(const FlowRules *rules, Stream *stream, Arena *arena) {
    FlowState state = {0};
    ARENA_NEW(stream, arena, state.levels, cell_count(rules));
    ARENA_NEW(stream, arena, state.forces, cell_count(rules));
    ARENA_NEW(stream, arena, state.frame, cell_count(rules));
    ARENA_NEW(stream, arena, state.motions, rules->particles);
    ARENA_NEW(stream, arena, state.ages, rules->particles);
    ARENA_NEW(stream, arena, state.colors, rules->particles);
    return state;
}

Flow flow_allocate(const FlowRules *rules, Stream *stream, Arena *arena) {
    Flow flow = {.rules = *rules};
    flow.state = allocate_state(rules, stream, arena);
    flow.spare = allocate_state(rules, stream, arena);
    ARENA_NEW(stream, arena, flow.swirl, cell_count(rules));
    ARENA_NEW(stream, arena, flow.next_levels, cell_count(rules));
    return flow;
}

static Stepping stepping_of(const Flow *flow) {
    return (Stepping){flow->rules, flow->state, flow->swirl, flow->next_levels};
}

void flow_start(Flow *flow, Stream *stream) {
    const Stepping stepping = stepping_of(flow);
    const uint32_t cells = cell_count(&flow->rules);
    DEVICE_FILL(stream, flow->state.levels, 0, cells);
    DEVICE_FILL(stream, flow->state.frame, 0, cells);
    launch_step_cells(stream, cells, &stepping); // for the forces
    launch_scatter_particles(stream, flow->rules.particles, &stepping);
}

Flow flow_draft(const Flow *flow, Stream *stream) {
    const uint32_t cells = cell_count(&flow->rules), particles = flow->rules.particles;
    Flow draft = *flow;
    draft.state = flow->spare;
    draft.spare = flow->state;
    draft.state.steps = flow->state.steps;
    DEVICE_COPY(stream, draft.state.levels, flow->state.levels, cells);
    DEVICE_COPY(stream, draft.state.forces, flow->state.forces, cells);
    DEVICE_COPY(stream, draft.state.frame, flow->state.frame, cells);
    DEVICE_COPY(stream, draft.state.motions, flow->state.motions, particles);
    DEVICE_COPY(stream, draft.state.ages, flow->state.ages, particles);
    DEVICE_COPY(stream, draft.state.colors, flow->state.colors, particles);
    return draft;
}

void flow_take_frame(Flow *flow, Stream *stream, const DeviceArray *frame) {
    FrameTaking taking = {
        .rules = flow->rules,
        .state = flow->state,
        .width = (uint32_t)frame->shape[1],
        .height = (uint32_t)frame->shape[0],
        .channels = frame->rank == 3 ? (uint32_t)frame->shape[2] : 1,
        .sample_size = (uint32_t)dtype_size(frame->dtype),
        .samples = {device_array_whole(stream, stream_scratch(stream), frame)},
    };
    launch_take_frame(stream, cell_count(&flow->rules), &taking);
    if (flow->frames++ == 0) {
        const Stepping stepping = stepping_of(flow);
        launch_color_particles(stream, flow->rules.particles, &stepping);
    }
}

void flow_step(Flow *flow, Stream *stream) {
    flow->state.steps++;
    const Stepping stepping = stepping_of(flow);
    launch_step_cells(stream, cell_count(&flow->rules), &stepping);
    launch_move_particles(stream, flow->rules.particles, &stepping);
    flow->next_levels = flow->state.levels;
    flow->state.levels = stepping.next_levels;
}
