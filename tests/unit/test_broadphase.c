#include <stdlib.h>

#include "kernels/broadphase/broadphase.h"
#include "tests/bench/support/box_sets.h"
#include "tests/peers/bullet_peer.h"
#include "tests/unit/support/fixture.h"

// A BoxSet in host memory.
typedef struct Input {
    uint32_t count;
    Box *narrow;
    DBox *wide;
    double margin;
    int32_t *ids;
    uint32_t *groups, *masks;
} Input;

static Input make_input(Fixture *fixture, Box (*box)(uint32_t, uint32_t), uint32_t count) {
    const Input input = {.count = count, .narrow = fixture_alloc(fixture, count, sizeof(Box))};
    for (uint32_t row = 0; row < count; row++) {
        input.narrow[row] = box(row, count);
    }
    return input;
}

static Box unit_box(uint32_t row, uint32_t count) {
    (void)row, (void)count;
    return (Box){{0, 0, 0}, {1, 1, 1}};
}

static void *upload(Stream *stream, const void *host, uint32_t count, size_t size) {
    void *memory = host ? stream_allocate(stream, stream_scratch(stream), count, size) : NULL;
    stream_upload(stream, memory, host, host ? count * size : 0);
    return memory;
}

static BoxSet upload_input(Stream *stream, const Input *input) {
    return (BoxSet){
        .count = input->count,
        .narrow = {upload(stream, input->narrow, input->count, sizeof(Box))},
        .wide = {upload(stream, input->wide, input->count, sizeof(DBox))},
        .margin = input->margin,
        .ids = {upload(stream, input->ids, input->count, sizeof(int32_t))},
        .groups = {upload(stream, input->groups, input->count, sizeof(uint32_t))},
        .masks = {upload(stream, input->masks, input->count, sizeof(uint32_t))},
    };
}

static bool find(Fixture *fixture, const Input *input, const Limits *limits, PairList *list) {
    const BoxSet boxes = upload_input(fixture->stream, input);
    return broadphase_find_pairs(fixture->stream, &boxes, limits, list, &fixture->error);
}

static void assert_list(Fixture *fixture, PairList list, const Pair *expected, size_t count) {
    assert_int_equal(list.count, count);
    Pair *pairs = fixture_alloc(fixture, count, sizeof *pairs);
    DOWNLOAD(fixture->stream, pairs, list.pairs, count);
    assert_true(count == 0 || memcmp(pairs, expected, count * sizeof *pairs) == 0);
}

static double side(const Input *input, uint32_t row, int column) {
    const double given =
        input->wide ? ((double *)input->wide)[6 * row + column] : ((float *)input->narrow)[6 * row + column];
    return column < 3 ? given - input->margin : given + input->margin;
}

static bool should_pair(const Input *input, uint32_t a, uint32_t b) {
    for (int axis = 0; axis < 3; axis++) {
        if (side(input, a, axis) > side(input, b, axis + 3) ||
            side(input, b, axis) > side(input, a, axis + 3)) {
            return false;
        }
    }
    return !input->groups || ((input->groups[a] & input->masks[b]) && (input->groups[b] & input->masks[a]));
}

static int by_ids(const void *left, const void *right) {
    return pair_precedes(*(const Pair *)right, *(const Pair *)left) -
           pair_precedes(*(const Pair *)left, *(const Pair *)right);
}

// Returns how many pairs there are.
static size_t check_against_brute_force(Fixture *fixture, const Input *input) {
    Pair *expected = fixture_alloc(fixture, 0, sizeof *expected);
    size_t count = 0, capacity = 0;
    for (uint32_t a = 0; a < input->count; a++) {
        for (uint32_t b = a + 1; b < input->count; b++) {
            if (should_pair(input, a, b)) {
                const int32_t one = input->ids ? input->ids[a] : (int32_t)a;
                const int32_t other = input->ids ? input->ids[b] : (int32_t)b;
                ASSERT_OK(fixture,
                          POOL_RESERVE(&fixture->pool, expected, capacity, count + 1, &fixture->error));
                expected[count++] = (Pair){min_i32(one, other), max_i32(one, other)};
            }
        }
    }
    qsort(expected, count, sizeof *expected, by_ids);
    PairList list;
    ASSERT_OK(fixture, find(fixture, input, &DEFAULT_LIMITS, &list));
    assert_list(fixture, list, expected, count);
    return count;
}

static void every_workload_matches_a_brute_force_at_every_size(void **state) {
    const uint32_t counts[] = {0, 1, 2, 3, 15, 16, 17, 33, 256, 3001};
    for (size_t workload = 0; workload < COUNT_OF(BOX_WORKLOADS); workload++) {
        for (size_t at = 0; at < COUNT_OF(counts); at++) {
            const Input input = make_input(*state, BOX_WORKLOADS[workload].box, counts[at]);
            const size_t pairs = check_against_brute_force(*state, &input);
            assert_true(input.count < 1000 || pairs > 1000);
        }
    }
}

static void uniform_mixed_clustered_and_flat_sets_match_bullet(void **state) {
    Fixture *fixture = *state;
    for (size_t workload = 0; workload < 4; workload++) {
        const Input input = make_input(fixture, BOX_WORKLOADS[workload].box, 20000);
        size_t count;
        double seconds;
        Pair *expected = bullet_find_pairs(input.narrow, input.count, &count, &seconds);
        ASSERT_OK(fixture, pool_defer(&fixture->pool, free, expected, &fixture->error));
        PairList list;
        ASSERT_OK(fixture, find(fixture, &input, &DEFAULT_LIMITS, &list));
        assert_list(fixture, list, expected, count);
    }
}

static void ids_filters_and_margins_match_a_brute_force(void **state) {
    Input input = make_input(*state, mixed_box, 3000);
    input.ids = fixture_alloc(*state, input.count, sizeof *input.ids);
    input.groups = fixture_alloc(*state, input.count, sizeof *input.groups);
    input.masks = fixture_alloc(*state, input.count, sizeof *input.masks);
    for (uint32_t row = 0; row < input.count; row++) {
        input.ids[row] = (int32_t)(row * 0x9E3779B1U); // odd, so no two are alike
        input.groups[row] = 1U << random_bits(5, row) % 32;
        input.masks[row] = (uint32_t)random_bits(6, row);
    }
    const size_t without_margin = check_against_brute_force(*state, &input);
    input.margin = 0.1;
    assert_true(check_against_brute_force(*state, &input) > without_margin);
}

// Every side is one of a few awkward values, so that most pairs touch or miss by the least that they can.
static void awkward_sides_are_compared_exactly(void **state) {
    const double values[] = {-INFINITY,   -1.7e308, -1e-320,    -0.0,           0.0,     5e-324,  1e-45, 1,
                             1 + 0x1p-52, 4e6,      4e6 + 1e-9, 0x1.fffffep127, 1.7e308, INFINITY};
    Input wide = {.count = 1500}, narrow = make_input(*state, unit_box, wide.count);
    wide.wide = fixture_alloc(*state, wide.count, sizeof(DBox));
    for (uint32_t at = 0; at < 3 * wide.count; at++) {
        const size_t low = random_bits(7, at) % (COUNT_OF(values) - 1), column = at / 3 * 6 + at % 3;
        const size_t high = low + random_bits(8, at) % 2;
        ((float *)narrow.narrow)[column] = (float)(((double *)wide.wide)[column] = values[low]);
        ((float *)narrow.narrow)[column + 3] = (float)(((double *)wide.wide)[column + 3] = values[high]);
    }
    assert_true(check_against_brute_force(*state, &wide) < check_against_brute_force(*state, &narrow));
}

static void identical_boxes_give_every_pair_once(void **state) {
    const Input input = make_input(*state, unit_box, 2000);
    assert_int_equal(check_against_brute_force(*state, &input), 1999000);
}

// The steps that queries took past their first round, for each box.
static double late_steps_per_box(Fixture *fixture, const Input *input) {
    Stream *stream = fixture->stream;
    const BoxSet boxes = upload_input(stream, input);
    PairSearch search;
    ASSERT_OK(fixture, pair_search_start(&search, stream, stream_scratch(stream), &boxes, &DEFAULT_LIMITS,
                                         true, &fixture->error));
    while (!search.done) {
        ASSERT_OK(fixture, pair_search_advance(&search, stream, &fixture->error));
    }
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    return (double)search.steps / input->count;
}

static void no_workload_makes_long_searches_common(void **state) {
    for (size_t workload = 0; workload < COUNT_OF(BOX_WORKLOADS); workload++) {
        const Input input = make_input(*state, BOX_WORKLOADS[workload].box, 100000);
        assert_true(late_steps_per_box(*state, &input) < 30);
    }
}

// In float32 each cloud would be one point.
static void fine_clouds_far_from_the_origin_stay_apart(void **state) {
    Input input = {.count = 100000};
    input.wide = fixture_alloc(*state, input.count, sizeof(DBox));
    for (uint32_t row = 0; row < input.count; row++) {
        const Box box = uniform_box(row, input.count / 2);
        const DVec3 far = row % 2 ? dvec3(1e12, 1e12, 1e12) : dvec3(-1e12, -1e12, -1e12);
        input.wide[row] = (DBox){dvec3_add(far, vec3_widen(box.min)), dvec3_add(far, vec3_widen(box.max))};
    }
    assert_true(late_steps_per_box(*state, &input) < 1);
    input.count = 3000;
    assert_true(check_against_brute_force(*state, &input) > 0);
}

// Three kinds, each of which would meet the next, but is not met in return.
static void filter_in_a_circle(Fixture *fixture, Input *input) {
    input->groups = fixture_alloc(fixture, input->count, sizeof *input->groups);
    input->masks = fixture_alloc(fixture, input->count, sizeof *input->masks);
    for (uint32_t row = 0; row < input->count; row++) {
        input->groups[row] = 1U << row % 3;
        input->masks[row] = 1U << (row + 1) % 3;
    }
}

static void a_million_identical_boxes_with_disjoint_masks_give_no_pair(void **state) {
    Fixture *fixture = *state;
    Input input = make_input(fixture, unit_box, 1000000);
    filter_in_a_circle(fixture, &input);
    PairList list;
    ASSERT_OK(fixture, find(fixture, &input, &DEFAULT_LIMITS, &list));
    assert_int_equal(list.count, 0);
}

static Box crowded_box(uint32_t row, uint32_t count) {
    (void)count;
    return cube_around(point_in_cube(row, 0.5F), 1);
}

static void limits_refuse_and_never_shorten(void **state) {
    Fixture *fixture = *state;
    Input input = make_input(fixture, crowded_box, 100);
    PairList list;
    ASSERT_OK(fixture, find(fixture, &input, &(Limits){.max_pairs = 4950}, &list));
    assert_int_equal(list.count, 4950);
    ASSERT_FAILS(fixture, find(fixture, &input, &(Limits){.max_pairs = 4949}, &list), ERROR_WORK_LIMIT,
                 "more than 4949 pairs");
    input = make_input(fixture, crowded_box, 20000);
    filter_in_a_circle(fixture, &input);
    ASSERT_FAILS(fixture, find(fixture, &input, &(Limits){.max_work = 1000}, &list), ERROR_WORK_LIMIT,
                 "max-work");
}

static void the_first_bad_row_is_named(void **state) {
    Fixture *fixture = *state;
    Input input = make_input(fixture, uniform_box, 5000);
    PairList list;
    input.narrow[4000].max.z = NAN;
    ASSERT_FAILS(fixture, find(fixture, &input, &DEFAULT_LIMITS, &list), ERROR_INVALID, "row 4000 has NaN");
    input.narrow[70].min.y = INFINITY;
    ASSERT_FAILS(fixture, find(fixture, &input, &DEFAULT_LIMITS, &list), ERROR_INVALID,
                 "row 70 has its min above its max in y");
    input.count = 4;
    input.ids = (int32_t[]){9, -5, -5, 9};
    ASSERT_FAILS(fixture, find(fixture, &input, &DEFAULT_LIMITS, &list), ERROR_INVALID,
                 "row 2 repeats -5, the id of row 1");
}

static void a_difference_keeps_what_the_others_lack(void **state) {
    Fixture *fixture = *state;
    Stream *stream = fixture->stream;
    const Pair before[] = {{-3, -2}, {-3, 7}, {1, 2}, {5, 6}},
               after[] = {{-4, 0}, {-3, 7}, {1, 3}, {5, 6}, {5, 9}};
    const PairList old = {{upload(stream, before, 4, sizeof(Pair))}, 4};
    const PairList new = {{upload(stream, after, 5, sizeof(Pair))}, 5};
    assert_list(fixture, pair_list_difference(stream, new, old), (Pair[]){{-4, 0}, {1, 3}, {5, 9}}, 3);
    assert_list(fixture, pair_list_difference(stream, old, new), (Pair[]){{-3, -2}, {1, 2}}, 2);
    assert_list(fixture, pair_list_difference(stream, old, (PairList){0}), before, 4);
    assert_list(fixture, pair_list_difference(stream, (PairList){0}, old), NULL, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_workload_matches_a_brute_force_at_every_size),
        UNIT_TEST(uniform_mixed_clustered_and_flat_sets_match_bullet),
        UNIT_TEST(ids_filters_and_margins_match_a_brute_force),
        UNIT_TEST(awkward_sides_are_compared_exactly),
        UNIT_TEST(identical_boxes_give_every_pair_once),
        UNIT_TEST(no_workload_makes_long_searches_common),
        UNIT_TEST(fine_clouds_far_from_the_origin_stay_apart),
        UNIT_TEST(a_million_identical_boxes_with_disjoint_masks_give_no_pair),
        UNIT_TEST(limits_refuse_and_never_shorten),
        UNIT_TEST(the_first_bad_row_is_named),
        UNIT_TEST(a_difference_keeps_what_the_others_lack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
