// JSON text in and out, with jansson's values owned by pools.
#pragma once

#include <jansson.h>

#include "protocol/results/output.h"

// Has the pool own one reference to `value`. NULL, as jansson gives when memory runs out, is an error.
json_t *json_keep(Pool *pool, json_t *value, Error *error);

// Any JSON value, which the pool owns and is charged for. A repeated key is an error. Parsing stops as soon
// as the values outgrow the budget, so all users' text must come through here and not through jansson's own
// calls.
json_t *json_read(Bytes text, Pool *pool, Error *error);

// The same with jansson's decoding `flags`, for a format that has rules of its own.
json_t *json_read_with(Bytes text, size_t flags, Pool *pool, Error *error);

// Compact text in the pool.
char *json_text(const json_t *value, Pool *pool, Error *error);

// Writes `value`, compact, and drops the reference.
void json_write_new(json_t *value, Output *output);

// The same for people to read.
void json_write_indented_new(json_t *value, Output *output);

// A string of text that may not be UTF-8. If it is not, its bytes beyond ASCII become '?'.
json_t *json_string_lossy(const char *text);

// RFC 3339 for seconds since 1970, or null for 0.
json_t *json_time(double seconds);

// "a string", "a list": for errors.
const char *json_kind(const json_t *value);
