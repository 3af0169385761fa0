// A job's answer: named columns and scalars, which the server writes as JSON or npz under the same names.
#pragma once

#include "kernels/base/limits.h"
#include "protocol/arrays/npy.h"
#include "protocol/results/format.h"

enum { RESULT_MAX_FIELDS = 32 };

// One thing that a kind of job can answer. A table of them ends with {0}.
typedef struct Field {
    const char *name;
    DType dtype;
    const char *shape; // for openapi.json: "N,3"; "" for a scalar; "...,3" where the leading axes vary
    bool is_text;
    bool on_request; // left out unless `fields` names it
    const char *help;
    uint32_t width; // values in each row, for a column that is filled by rows; 0 for one, with no last axis
} Field;

// The shape of a column that is one number, or one for each frame.
#define NUMBER_OR_SERIES "A number|F"

static inline bool field_is_column(const Field *field) {
    return field->shape && *field->shape;
}

typedef struct Result {
    Pool *pool;
    const Limits *limits;
    const Field *fields;
    Format format;
    uint32_t asked; // a bit for each field that `fields` named; 0 when it was not given
    Column *columns;
    size_t column_count, column_capacity;
    uint64_t value_count;
} Result;

// Whether the client wants a column. Scalars are always given.
bool result_wants(const Result *result, const char *name);

// For a job whose fields depend on its mode: ERROR_INVALID if `fields` named a column that is not among
// `names` ("t,triangle"). `when` completes the message: "in mode any".
bool result_only(const Result *result, const char *names, const char *when, Error *error);

// Refuses this many more numbers if they are too many for JSON: for columns that are still growing.
bool result_admits(const Result *result, uint64_t values, Error *error);

// Adds a column of its field's type and returns its memory, to be filled. Call it as soon as the shape is
// known, since it is what refuses a result that is too large for JSON or for memory.
void *result_column(Result *result, const char *name, uint32_t rank, const size_t *shape, Error *error);
#define RESULT_COLUMN(result, name, error, ...) \
    result_column(result, name, COUNT_OF(((size_t[]){__VA_ARGS__})), (size_t[]){__VA_ARGS__}, error)

// The same for data that is already in the pool, of its field's type.
bool result_adopt(Result *result, const char *name, const Array *array, Error *error);

bool result_number(Result *result, const char *name, double value, Error *error);
bool result_text(Result *result, const char *name, const char *text, Error *error);

// As JSON or npz, in the order of the field table. In JSON, infinity and NaN are null.
bool result_write(const Result *result, Output *output, Error *error);
