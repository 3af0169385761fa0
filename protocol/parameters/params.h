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

#include "kernels/arrays/device_array.h"
#include "kernels/geometry/mesh.h"

// What each type is stored as, and what it holds when it is not given and has no fallback.
typedef enum ParamType {
    PARAM_BOOL,         // bool; false
    PARAM_INTEGER,      // int64_t; ABSENT_INTEGER
    PARAM_NUMBER,       // double, finite; NaN
    PARAM_NUMBERS,      // double[], as many as the member holds, or one for all if `spread`; NaNs
    PARAM_VECTOR,       // DVec3, read as PARAM_NUMBERS
    PARAM_TEXT,         // const char *; NULL
    PARAM_CHOICE,       // int or an enum: the index in `choices`; -1
    PARAM_CHOICES,      // uint32_t: a bit for each of `choices`, given as a list or with commas; 0
    PARAM_COLOR,        // Color, opaque; zeros. With `choices`, any of those words gives zeros too
    PARAM_ARRAY,        // Array, for values that the host reads; its data is NULL
    PARAM_DEVICE_ARRAY, // DeviceArray, for values that a job's kernels read; it is not `given`
    PARAM_MESH,         // const char *: an id, or what JobInputs.mesh gave for a job; NULL
    PARAM_OBJECT, // a struct of `members`, whose first member is `bool given`. Fallbacks apply either way
    PARAM_CUSTOM, // whatever `custom` reads; zeros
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
    // A PARAM_DEVICE_ARRAY has its `values` when the job's first step begins, unless it is streamed. Then it
    // may have been left in host memory, and the job reads it through device_array_part.
    bool streamed;

    const struct Param *members;
    const ParamCustom *custom;
    bool takes_color; // so in a query, six hex digits are text even if they look like a number
} Param;

// The start of a row, for the member of `Struct` that has the parameter's name.
#define PARAM(Struct, member, kind)                                            \
    .name = #member, .type = PARAM_##kind, .offset = offsetof(Struct, member), \
    .size = sizeof((Struct *)0)->member

// What a job's parameters can take besides: another job in place of a mesh or an array, and arrays on a
// device. `job` is the object that stands in the parameter at `path`.
typedef struct JobInputs {
    // The name that the job's mesh goes by.
    const char *(*mesh)(void *context, json_t *job, const char *path, Error *error);
    // Until the job has run, this fails with PARAM_PENDING. The parameter is then left absent, and reading
    // goes on.
    bool (*array)(void *context, json_t *job, const char *path, Array *array, Error *error);
    // `value` may be anything that gives an array. `target` must stay where it is until the job ends.
    bool (*device_array)(void *context, const Param *param, json_t *value, const char *path,
                         DeviceArray *target, Error *error);
    void *context;
} JobInputs;

#define PARAM_PENDING ERROR_NONE

// Where values come from besides JSON.
struct ParamReader {
    Pool *pool; // owns what is read
    // Finds the array that a string names. It may be NULL.
    bool (*find_array)(void *context, const char *id, Array *array, Error *error);
    void *context;
    const JobInputs *jobs; // NULL outside a job
};

// Fills `target` from `object`, which may be NULL. A name that the table lacks is ERROR_UNKNOWN. `path` is
// the object's own name, or "".
bool params_read(const ParamReader *reader, const Param *table, json_t *object, const char *path,
                 void *target, Error *error);

// The same for several tables that share the top level of one object. A table with no target is not read,
// but its names are known.
typedef struct ParamGroup {
    const Param *table;
    void *target;
} ParamGroup;
bool params_read_groups(const ParamReader *reader, const ParamGroup *groups, size_t count, json_t *object,
                        const char *path, Error *error);

// One value, as a row describes it: for custom readers. `target` is the member itself.
bool param_read(const ParamReader *reader, const Param *param, json_t *value, const char *path, void *target,
                Error *error);

// The steps of reading an array. The first takes a list or an id. The last needs no data, and is all that
// can be told of an array on a device: it checks the shape and sets the type.
bool param_find_array(const ParamReader *reader, const json_t *value, Array *array, Error *error);
bool param_check_array(const Param *param, Array *array, Pool *pool, Error *error);
bool param_check_layout(const Param *param, Array *array, Error *error);

bool param_takes_array(const Param *param);

// The row with this dotted name, or NULL.
const Param *params_find(const ParamGroup *groups, size_t count, const char *path);

// The parameters of a kind of job that can be another's input. A list of them ends with {0}.
typedef struct JobSignature {
    const char *name; // what `job` says
    ParamGroup groups[3];
    const char *main_array, *instead_of_main; // as JobKind's `body` and `instead_of_body`
} JobSignature;

// The one that an object names with its member `job`, or NULL.
const JobSignature *signature_find(const JobSignature *signatures, const json_t *object);

// The rows that a request's names may stand for.
typedef struct ParamScope {
    const ParamGroup *groups;
    size_t count;
    const JobSignature *signatures; // or NULL
} ParamScope;

// As params_find, also within the jobs that the parameters `given` so far have named.
const Param *params_find_within(const ParamScope *scope, const json_t *given, const char *path);

// A row's `shape` in words: "N x 6 or N x 8".
enum { PARAM_SHAPE_TEXT_SIZE = 128 };
void param_shape_text(const char *shapes, char text[PARAM_SHAPE_TEXT_SIZE]);
