#include <stdlib.h>

#include "tests/unit/support/fixture.h"

typedef struct Row {
    uint64_t key, masked;
    uint32_t value;
} Row;

static int by_masked_key_then_value(const void *left, const void *right) {
    const Row *a = left, *b = right;
    return a->masked != b->masked ? (a->masked > b->masked) - (a->masked < b->masked)
                                  : (int)a->value - (int)b->value;
}

static void check_sorts(Fixture *fixture, uint32_t count, uint32_t bits) {
    Stream *stream = fixture->stream;
    Row *rows = fixture_alloc(fixture, count, sizeof *rows);
    uint64_t *wide = fixture_alloc(fixture, count, sizeof *wide);
    uint32_t *narrow = fixture_alloc(fixture, count, sizeof *narrow);
    uint32_t *values = fixture_alloc(fixture, count, sizeof *values);
    for (uint32_t row = 0; row < count; row++) {
        narrow[row] = (uint32_t)(wide[row] = random_bits(bits, row));
        rows[row] = (Row){wide[row], wide[row] << (64 - bits), values[row] = row};
    }
    qsort(rows, count, sizeof *rows, by_masked_key_then_value);

    DeviceU64 wide_keys;
    DeviceU32 narrow_keys, row_numbers;
    SCRATCH_NEW(stream, wide_keys, 2 * count);
    SCRATCH_NEW(stream, narrow_keys, 2 * count);
    SCRATCH_NEW(stream, row_numbers, 2 * count);
    UPLOAD(stream, wide_keys, wide, count);
    UPLOAD(stream, narrow_keys, narrow, count);
    UPLOAD(stream, row_numbers, values, count);
    stream_sort_u64(stream, wide_keys, row_numbers, DEVICE_OFFSET(wide_keys, count),
                    DEVICE_OFFSET(row_numbers, count), count, bits);
    stream_sort_u32(stream, narrow_keys, NO_VALUES, DEVICE_OFFSET(narrow_keys, count), NO_VALUES, count,
                    bits);
    DOWNLOAD(stream, wide, DEVICE_OFFSET(wide_keys, count), count);
    DOWNLOAD(stream, narrow, DEVICE_OFFSET(narrow_keys, count), count);
    DOWNLOAD(stream, values, DEVICE_OFFSET(row_numbers, count), count);
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    for (uint32_t row = 0; row < count; row++) {
        assert_true(wide[row] == rows[row].key && values[row] == rows[row].value);
        assert_true(bits > 32 || narrow[row] == (uint32_t)rows[row].key);
    }
}

static void sorts_are_stable_and_use_only_the_low_bits(void **state) {
    const uint32_t cases[][2] = {{0, 8},       {1, 1},      {1000, 3},   {5000, 16},
                                 {100003, 21}, {70000, 32}, {700001, 64}};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        check_sorts(*state, cases[at][0], cases[at][1]);
    }
}

static void wide_scans_do_not_wrap(void **state) {
    Fixture *fixture = *state;
    Stream *stream = fixture->stream;
    enum { COUNT = 100001 };
    DeviceU32 counts, narrow;
    DeviceU64 wide;
    SCRATCH_NEW(stream, counts, COUNT);
    SCRATCH_NEW(stream, narrow, COUNT + 1);
    SCRATCH_NEW(stream, wide, COUNT + 1);
    DEVICE_FILL(stream, counts, 0x7F, COUNT);
    stream_scan_u32(stream, counts, narrow, COUNT);
    stream_scan_u64(stream, counts, wide, COUNT);
    assert_int_equal(stream_read_u32(stream, narrow, 0), 0);
    assert_int_equal(stream_read_u32(stream, narrow, 2), 2 * 0x7F7F7F7FU);
    assert_int_equal(stream_read_u64(stream, wide, 0), 0);
    assert_int_equal(stream_read_u64(stream, wide, COUNT), COUNT * 0x7F7F7F7FULL);
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
}

static void an_error_sticks_until_the_stream_finishes(void **state) {
    Fixture *fixture = *state;
    Stream *stream = fixture->stream;
    DeviceU32 small, huge;
    SCRATCH_NEW(stream, small, 1);
    DEVICE_FILL(stream, small, 1, 1);
    SCRATCH_NEW(stream, huge, SIZE_MAX / 2);
    assert_null(huge.at);
    assert_int_equal(stream_read_u32(stream, small, 0), 0);
    ASSERT_FAILS(fixture, stream_finish(stream, &fixture->error), ERROR_MEMORY_LIMIT, "device-memory");
    assert_non_null(SCRATCH_NEW(stream, small, 1));
}

static bool clear_arena(void *arena) {
    const bool any = ((Arena *)arena)->bytes > 0;
    arena_clear(arena);
    return any;
}

static void a_full_device_reclaims_before_it_refuses(void **state) {
    Fixture *fixture = *state;
    Device *device = device_open_cpu(&(DeviceOptions){.memory_limit = 1000}, &fixture->error);
    Stream *stream = stream_open(device, &fixture->error);
    Arena cached = {0}, kept = {0};
    device_set_reclaimer(device, clear_arena, &cached);
    assert_non_null(stream_allocate(stream, &cached, 600, 1));
    assert_non_null(stream_allocate(stream, &kept, 600, 1));
    assert_int_equal(cached.bytes, 0);
    assert_null(stream_allocate(stream, stream_scratch(stream), 600, 1));
    ASSERT_FAILS(fixture, stream_finish(stream, &fixture->error), ERROR_DEVICE_MEMORY, "no room");
    arena_clear(&kept);
    stream_close(stream);
    assert_int_equal(device_memory_used(device), 0);
    device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(sorts_are_stable_and_use_only_the_low_bits),
        UNIT_TEST(wide_scans_do_not_wrap),
        UNIT_TEST(an_error_sticks_until_the_stream_finishes),
        UNIT_TEST(a_full_device_reclaims_before_it_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
