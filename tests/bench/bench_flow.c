// The flow canvas on the device: making one, stepping it and drawing it. http_canvas.py times whole requests.
#include <stdio.h>

#include "kernels/flow/swirl.h"
#include "kernels/flow/view.h"
#include "tests/bench/support/harness.h"

enum { FRAME_WIDTH = 640, FRAME_HEIGHT = 480, STEPS = 50, DISC_SPACING = 80 };

typedef struct Subject {
    Flow flow;
    Array frame;
} Subject;

// Dark discs on white.
static bool make_frame(Bench *bench, Array *frame) {
    uint8_t *samples = pool_alloc(&bench->pool, (size_t)FRAME_WIDTH * FRAME_HEIGHT, 3, &bench->error);
    for (int at = 0; samples && at < FRAME_WIDTH * FRAME_HEIGHT * 3; at++) {
        const int x = at / 3 % FRAME_WIDTH % DISC_SPACING - 40, y = at / 3 / FRAME_WIDTH % DISC_SPACING - 40;
        samples[at] = x * x + y * y < 700 ? random_bits(0, at) % 128 : UINT8_MAX;
    }
    *frame = (Array){DTYPE_UINT8, 3, {FRAME_HEIGHT, FRAME_WIDTH, 3}, .data = samples};
    return samples != NULL;
}

static bool solve(Bench *bench, void *context) {
    Flow *flow = &((Subject *)context)->flow;
    SwirlSolver solver = swirl_start(flow, bench->stream);
    while (swirl_improve(&solver, bench->stream) && stream_finish(bench->stream, &bench->error)) {
    }
    flow_start(flow, bench->stream);
    return !bench->error.code;
}

static bool step(Bench *bench, void *context) {
    Subject *subject = context;
    subject->flow = flow_draft(&subject->flow, bench->stream);
    flow_take_frame(&subject->flow, bench->stream, &(DeviceArray){.host = subject->frame});
    for (int done = 0; done < STEPS; done++) {
        flow_step(&subject->flow, bench->stream);
    }
    return true;
}

static bool draw(Bench *bench, void *context) {
    const Flow *flow = &((Subject *)context)->flow;
    Painting painting = view_open(flow, FLOW_PARTICLES, 1, bench->stream, stream_scratch(bench->stream));
    while (view_prepare(&painting, bench->stream)) {
    }
    view_paint(&painting, bench->stream, 0, flow->rules.height);
    return true;
}

// Steps that moved nothing would be quick.
static bool check_moving(Bench *bench, const Flow *flow) {
    Motion motions[100];
    uint32_t moving = 0;
    DOWNLOAD(bench->stream, motions, flow->state.motions, COUNT_OF(motions));
    for (size_t at = 0; at < COUNT_OF(motions); at++) {
        moving += vec2_length(motions[at].velocity) > 0;
    }
    return moving > COUNT_OF(motions) / 2 || FAIL(&bench->error, ERROR_INTERNAL, "the particles stand still");
}

static bool measure(Bench *bench, Subject *subject) {
    const double solving = bench_time(bench, solve, subject);
    const double stepping = solving < 0 ? -1 : bench_time(bench, step, subject);
    const double drawing = stepping < 0 ? -1 : bench_time(bench, draw, subject);
    if (drawing < 0 || !check_moving(bench, &subject->flow)) {
        return false;
    }
    const FlowRules *rules = &subject->flow.rules;
    char note[128];
    snprintf(note, sizeof note, "%d x %d cells, %u particles", rules->width, rules->height, rules->particles);
    bench_report(bench, (BenchRow){"Canvas, steps", STEPS / stepping, "steps/s", 5000, .note = note});
    bench_report(bench, (BenchRow){"Canvas, making", solving * 1e3, "ms", .note = note});
    bench_report(bench, (BenchRow){"Canvas, drawing", drawing * 1e3, "ms", .note = note});
    return true;
}

static bool run(Bench *bench) {
    if (!bench_wants(bench, "Canvas")) {
        return true;
    }
    const int32_t scale = bench->quick ? 12 : 120;
    const FlowRules rules = {
        .width = 16 * scale,
        .height = 9 * scale,
        .rectangle = flow_middle_third(16 * scale, 9 * scale),
        .particles = bench->quick ? 10000 : 1000000,
        .lifetime = 100,
        .threshold = 500,
        .fade = 0.05F,
        .attraction = 0.01F,
        .min_gradient = 0.011F,
        .swirl_weight = 0.5F,
        .camera_weight = 0.5F,
        .acceleration = 0.5F,
        .damping = 0.9F,
        .speed = 0.5F,
    };
    Arena arena = {0};
    Subject subject = {.flow = flow_allocate(&rules, bench->stream, &arena)};
    const bool ok = make_frame(bench, &subject.frame) && measure(bench, &subject);
    arena_clear(&arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
