#include "tests/fuzz/support/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/results/problem.h"

enum { BUDGET = 64 << 20 };

void trial_fail(const Trial *trial, const char *what) {
    fprintf(stderr, "not so: %s (error %d, %s)\n", what, trial->error.code, trial->error.detail);
    abort();
}

void touch_bytes(Bytes bytes) {
    for (size_t at = 0; at < bytes.size; at++) {
        (void)((const volatile uint8_t *)bytes.data)[at];
    }
}

void touch_array(const Array *array) {
    touch_bytes(bytes_of(array->data, array_bytes(array)));
}

const char *trial_text(Trial *trial) {
    const char *text =
        pool_text(&trial->pool, (const char *)trial->input.data, trial->input.size, &trial->error);
    REQUIRE(trial, text);
    return text;
}

Bytes take_until(Bytes *rest, char separator) {
    const uint8_t *found = memchr(rest->data, separator, rest->size);
    const Bytes piece = bytes_of(rest->data, found ? (size_t)(found - rest->data) : rest->size);
    const size_t taken = piece.size + (found != NULL);
    *rest = bytes_of(rest->data + taken, rest->size - taken);
    return piece;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Trial trial = {.input = bytes_of(data, size), .limits = DEFAULT_LIMITS};
    trial.limits.max_upload = 1 << 20;
    trial.limits.max_triangles = trial.limits.max_instances = 10000;
    trial.pool.heap = heap_create(BUDGET, &trial.error);
    REQUIRE(&trial, trial.pool.heap);
    // Outside decoders run in the importer, which is not built for fuzzing.
    if (!try_input(&trial) && !strstr(trial.error.detail, "facetd-import is not installed")) {
        REQUIRE(&trial, problem_status(trial.error.code) < 500 && *trial.error.detail);
    }
    pool_clear(&trial.pool);
    REQUIRE(&trial, heap_used(trial.pool.heap) == 0);
    heap_destroy(trial.pool.heap);
    return 0;
}
