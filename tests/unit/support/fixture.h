// What a unit test starts from: `cmocka_unit_test_setup_teardown` is spelled `UNIT_TEST(function)`, and the
// function's `*state` is a Fixture.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/base/bytes.h"
#include "kernels/device/stream.h"
#include "kernels/memory/pool.h"

typedef struct Fixture {
    Pool pool;
    Error error;
    Device *device; // the fastest GPU, or the CPU
    Stream *stream;
} Fixture;

int fixture_open(void **state);
int fixture_close(void **state);
#define UNIT_TEST(function) cmocka_unit_test_setup_teardown(function, fixture_open, fixture_close)

// Ends the test, as failed, with the error's detail.
__attribute__((noreturn)) void fixture_fail(const Error *error, const char *what, const char *file, int line);

// Asserts that a call which fills `fixture->error` gave true or a pointer.
#define ASSERT_OK(fixture, call) \
    ((call) ? (void)0 : fixture_fail(&(fixture)->error, #call, __FILE__, __LINE__))

// Asserts that it failed with this code, and with these words in the detail.
#define ASSERT_FAILS(fixture, call, expected_code, words)                                          \
    (!(call) && (fixture)->error.code == (expected_code) && strstr((fixture)->error.detail, words) \
         ? (void)0                                                                                 \
         : fixture_fail(&(fixture)->error, #call " should fail with " #expected_code, __FILE__, __LINE__))

// Zeroed host memory that lasts as long as the test.
void *fixture_alloc(Fixture *fixture, size_t count, size_t size);
