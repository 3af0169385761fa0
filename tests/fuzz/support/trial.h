// What the fuzz targets share. A target defines `try_input`. Besides what the sanitizers see, a trial fails
// if a refusal has no detail or blames the server, or if memory is not given back to the budget.
#pragma once

#include "kernels/arrays/array.h"
#include "kernels/base/bytes.h"
#include "kernels/base/limits.h"

typedef struct Trial {
    Bytes input;
    Limits limits; // low, so that small inputs reach them
    Pool pool;
    Error error;
} Trial;

// Returns whether the input was accepted.
bool try_input(Trial *trial);

__attribute__((noreturn)) void trial_fail(const Trial *trial, const char *what);
#define REQUIRE(trial, condition) ((condition) ? (void)0 : trial_fail(trial, #condition))

// Reads every byte, so that the sanitizer sees a result which points astray.
void touch_bytes(Bytes bytes);
void touch_array(const Array *array);

// The input as a C string.
const char *trial_text(Trial *trial);

// Takes what comes before the next `separator` off the front of `rest`, and the separator too.
Bytes take_until(Bytes *rest, char separator);
