// What the API's model of the canvas cannot see: the swirl against over-relaxation, drafts, and the light.
#include "kernels/flow/swirl.h"
#include "kernels/flow/view.h"
#include "tests/unit/support/shapes.h"

static FlowRules rules_of(int32_t width, int32_t height, uint32_t particles) {
    return (FlowRules){width,
                       height,
                       flow_middle_third(width, height),
                       particles,
                       .lifetime = 100,
                       .threshold = 500,
                       .attraction = 0.01F,
                       .min_gradient = 0.011F,
                       .swirl_weight = 1,
                       .camera_weight = 1,
                       .acceleration = 1,
                       .damping = 0.9F,
                       .speed = 1};
}

static Flow make_flow(Fixture *fixture, FlowRules rules, uint32_t *rounds) {
    Flow flow = flow_allocate(&rules, fixture->stream, shape_arena(fixture));
    SwirlSolver solver = swirl_start(&flow, fixture->stream);
    while (swirl_improve(&solver, fixture->stream)) {
        ASSERT_OK(fixture, stream_finish(fixture->stream, &fixture->error));
    }
    flow_start(&flow, fixture->stream);
    ASSERT_OK(fixture, stream_finish(fixture->stream, &fixture->error));
    *rounds = solver.rounds;
    return flow;
}

static void *download(Fixture *fixture, const void *source, size_t bytes) {
    void *host = fixture_alloc(fixture, bytes, 1);
    stream_download(fixture->stream, host, source, bytes);
    ASSERT_OK(fixture, stream_ok(fixture->stream, &fixture->error));
    return host;
}

// The x of the swirl, with a border of zeros around it.
static double *over_relax(Fixture *fixture, const FlowRules *rules) {
    const CellRectangle r = rules->rectangle;
    const int32_t stride = rules->width + 2;
    double *values = fixture_alloc(fixture, (size_t)stride * (rules->height + 2), sizeof *values);
    for (int sweep = 0; sweep < 400; sweep++) {
        for (int32_t cell = 0; cell < rules->width * rules->height; cell++) {
            const int32_t x = cell % rules->width, y = cell / rules->width;
            double *at = &values[(y + 1) * stride + x + 1];
            const bool within = x >= r.left && x <= r.right && y >= r.top && y <= r.bottom;
            if (within && (x == r.left || x == r.right || y == r.top || y == r.bottom)) {
                *at = y == r.top && x < r.right ? 1 : y == r.bottom && x > r.left ? -1 : 0;
            } else {
                *at += 1.9 * ((at[-1] + at[1] + at[-stride] + at[stride]) / 4 - *at);
            }
        }
    }
    return values;
}

static void the_swirl_is_what_relaxing_comes_to(void **state) {
    Fixture *fixture = *state;
    static const struct {
        int32_t width, height;
        CellRectangle rectangle;
    } CASES[] = {
        {1, 1, {0, 0, 0, 0}},       {2, 2, {0, 0, 1, 1}},       {300, 1, {100, 0, 199, 0}},
        {3, 200, {0, 50, 2, 150}},  {97, 61, {32, 20, 64, 40}}, {64, 64, {0, 0, 63, 63}},
        {65, 67, {31, 31, 32, 32}}, {80, 45, {1, 3, 70, 3}},    {81, 45, {77, 1, 80, 44}},
    };
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        FlowRules rules = rules_of(CASES[index].width, CASES[index].height, 0);
        rules.rectangle = CASES[index].rectangle;
        uint32_t rounds;
        const Vec2 *swirl =
            download(fixture, make_flow(fixture, rules, &rounds).swirl.at, cell_count(&rules) * sizeof(Vec2));
        const double *expected = over_relax(fixture, &rules);
        for (int32_t cell = 0; cell < rules.width * rules.height; cell++) {
            assert_float_equal(
                swirl[cell].x,
                expected[(cell / rules.width + 1) * (rules.width + 2) + cell % rules.width + 1], 2e-6);
        }
    }
}

static void the_swirl_takes_few_rounds_at_any_shape(void **state) {
    static const int32_t SIZES[][2] = {{384, 216}, {513, 257}, {16384, 5}, {33, 4001}};
    for (size_t index = 0; index < COUNT_OF(SIZES); index++) {
        uint32_t rounds;
        make_flow(*state, rules_of(SIZES[index][0], SIZES[index][1], 0), &rounds);
        assert_in_range(rounds, 1, 30);
    }
}

static void a_draft_that_is_dropped_leaves_no_trace(void **state) {
    Fixture *fixture = *state;
    Stream *stream = fixture->stream;
    const Array black = {DTYPE_UINT8, 2, {1, 1}, .data = ""},
                grey = {DTYPE_UINT8, 2, {1, 2}, .data = "\xFF\x20"};
    const Motion *motions[2];
    for (int disturbed = 0; disturbed < 2; disturbed++) {
        uint32_t rounds;
        Flow flow = make_flow(fixture, rules_of(37, 23, 500), &rounds);
        for (int call = 0; call < 4; call++) {
            Flow dropped = flow_draft(&flow, stream);
            for (int step = 0; disturbed && step <= call; step++) {
                flow_take_frame(&dropped, stream, &(DeviceArray){.host = black});
                flow_step(&dropped, stream);
            }
            flow = flow_draft(&flow, stream);
            flow_take_frame(&flow, stream, &(DeviceArray){.host = grey});
            flow_step(&flow, stream);
        }
        motions[disturbed] = download(fixture, flow.state.motions.at, 500 * sizeof(Motion));
    }
    assert_memory_equal(motions[0], motions[1], 500 * sizeof(Motion));
}

static Flow make_crowd(Fixture *fixture, uint32_t count, Motion motion, Color color) {
    uint32_t rounds;
    Flow flow = make_flow(fixture, rules_of(40, 40, count), &rounds);
    Motion *motions = fixture_alloc(fixture, count, sizeof *motions);
    Color *colors = fixture_alloc(fixture, count, sizeof *colors);
    for (uint32_t index = 0; index < count; index++) {
        motions[index] = motion;
        colors[index] = color;
    }
    UPLOAD(fixture->stream, flow.state.motions, motions, count);
    UPLOAD(fixture->stream, flow.state.colors, colors, count);
    return flow;
}

static Painting light_up(Stream *stream, const Flow *flow) {
    Painting painting = view_open(flow, FLOW_PARTICLES, 1, stream, stream_scratch(stream));
    while (view_prepare(&painting, stream)) {
    }
    return painting;
}

static void a_streak_has_the_same_light_at_any_angle_and_place(void **state) {
    Fixture *fixture = *state;
    double first = 0;
    for (int degrees = 0; degrees < 360; degrees += 15) {
        const SinCos turn = sincos_degrees(degrees);
        const Motion motion = {{20 + random_unit(0, degrees), 20 + random_unit(1, degrees)},
                               {(float)turn.cos, (float)turn.sin}};
        const Flow flow = make_crowd(fixture, 20, motion, (Color){255, 0, 0, 255});
        const Painting painting = light_up(fixture->stream, &flow);
        const uint64_t *light =
            download(fixture, painting.lighting.light.at, cell_count(&flow.rules) * sizeof *light);
        double red = 0;
        for (uint32_t pixel = 0; pixel < cell_count(&flow.rules); pixel++) {
            red += (double)(light[pixel] % (1 << CHANNEL_BITS));
        }
        first = degrees ? first : red;
        assert_float_equal(red / first, 1, 0.03);
    }
}

static void a_crowd_is_white_however_large(void **state) {
    Fixture *fixture = *state;
    for (uint32_t count = 6000; count < 100000; count = count * 3 / 2) {
        const Flow flow =
            make_crowd(fixture, count, (Motion){.place = {20.9F, 20.5F}}, (Color){255, 255, 255, 255});
        const Painting painting = light_up(fixture->stream, &flow);
        const Color *row =
            download(fixture, view_paint(&painting, fixture->stream, 20, 1), 40 * sizeof(Color));
        assert_in_range(min_u32(row[20].r, min_u32(row[20].g, row[20].b)), 210, UINT8_MAX);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_swirl_is_what_relaxing_comes_to),
        UNIT_TEST(the_swirl_takes_few_rounds_at_any_shape),
        UNIT_TEST(a_draft_that_is_dropped_leaves_no_trace),
        UNIT_TEST(a_streak_has_the_same_light_at_any_angle_and_place),
        UNIT_TEST(a_crowd_is_white_however_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
