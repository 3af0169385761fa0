// Parameter tables. One row says how a parameter is read, checked, stored and documented, so the JSON form,
// the query-string form, the errors and openapi.json cannot drift apart.
//
//     static const Param PARAMS[] = {
//         {PARAM(Blur, radius, NUMBER), .range = {0, 100}, .fallback = "2", .help = "In pixels."},
//         {PARAM(Blur, pixels, ARRAY), .shape = "H,W|H,W,3", .element = AS_FLOAT32, .required = true, .help =
//         ...}, {0},
//     };
#pragma once

#include <jansson.h>

#include "kernels/arrays/array.h"
#include "kernels/geometry/mesh.h"

// What each type is stored as, and what it holds when it is not given and has no fallback.
typedef enum ParamType {
    PARAM_BOOL,    // bool; false
    PARAM_INTEGER, // int64_t; ABSENT_INTEGER
    PARAM_NUMBER,  // double, finite; NaN
    PARAM_NUMBERS, // double[], as many as the member holds, or one for all if `spread`; NaNs
    PARAM_VECTOR,  // DVec3, read as PARAM_NUMBERS
    PARAM_TEXT,    // const char *; NULL
    PARAM_CHOICE,  // int or an enum: the index in `choices`; -1
    PARAM_CHOICES, // uint32_t: a bit for each of `choices`, given as a list or with commas; 0
    PARAM_COLOR,   // Color, opaque; zeros. With `choices`, any of those words gives zeros too
    PARAM_ARRAY,   // Array; its data is NULL
    PARAM_OBJECT,  // a struct of `members`, whose first member is `bool given`. Fallbacks apply either way
    PARAM_CUSTOM,  // whatever `custom` reads; zeros
} ParamType;

#define ABSENT_INTEGER INT64_MIN

typedef enum ParamElement {
    AS_REAL, // float32 stays; anything else becomes float64
    AS_GIVEN,
    AS_FLOAT32,
    AS_FLOAT64,
    AS_INT32,
    AS_UINT32,
} ParamElement;

typedef struct ParamReader ParamReader;

typedef struct ParamCustom {
    // `path` is the parameter's full name, for errors.
    bool (*read)(const ParamReader *reader, json_t *value, const char *path, void *target, Error *error);
    const char *schema; // JSON Schema, as text
} ParamCustom;

typedef struct Param {
    const char *name;
    ParamType type;
    size_t offset, size;
    const char *help;     // a sentence or two, for openapi.json
    const char *fallback; // the default, as JSON text
    bool required;

    double range[2]; // of numbers, both ends included; {0, 0} for any
    bool positive;   // numbers must be above 0
    bool spread;
    const char *const *choices; // ends with NULL

    // Of an array: sizes with commas, a letter for any size, and | between alternatives: "N,6|N,8". An empty
    // list fits the first alternative. At most 2^31 - 1 along an axis.
    const char *shape;
    ParamElement element;
    bool any_values; // NaN and infinity pass (null in JSON is NaN), for the job to judge

    const struct Param *members;
    const ParamCustom *custom;
} Param;

// The start of a row, for the member of `Struct` that has the parameter's name.
#define PARAM(Struct, member, kind)                                            \
    .name = #member, .type = PARAM_##kind, .offset = offsetof(Struct, member), \
    .size = sizeof((Struct *)0)->member

// Where values come from besides JSON.
struct ParamReader {
    Pool *pool; // owns what is read
    // Finds the array that a string names. It may be NULL.
    bool (*find_array)(void *context, const char *id, Array *array, Error *error);
    void *context;
};

// Fills `target` from `object`, which may be NULL. A name that the table lacks is ERROR_UNKNOWN. `path` is
// the object's own name, or "".
bool params_read(const ParamReader *reader, const Param *table, json_t *object, const char *path,
                 void *target, Error *error);

// The same for several tables that share the top level of one object.
typedef struct ParamGroup {
    const Param *table;
    void *target;
} ParamGroup;
bool params_read_groups(const ParamReader *reader, const ParamGroup *groups, size_t count, json_t *object,
                        Error *error);

// One value, as a row describes it: for custom readers. `target` is the member itself.
bool param_read(const ParamReader *reader, const Param *param, json_t *value, const char *path, void *target,
                Error *error);

// The row with this dotted name, or NULL.
const Param *params_find(const ParamGroup *groups, size_t count, const char *path);

// A row's `shape` in words: "N x 6 or N x 8".
enum { PARAM_SHAPE_TEXT_SIZE = 128 };
void param_shape_text(const char *shapes, char text[PARAM_SHAPE_TEXT_SIZE]);
