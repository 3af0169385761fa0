// All that a kind of job takes and gives: its own tables, and the rows that the server adds to them.
#pragma once

#include "protocol/parameters/placement.h"

#include "server/request/route.h"

typedef struct CommonParams {
    int format; // index into JobForm.formats
    uint32_t fields;
    int64_t priority;
    double timeout;
    bool store;
    double ttl;

    const char *job, *field; // in place of the others, when it is an input
} CommonParams;

typedef struct GeometryParams {
    const char *mesh, *scene;
    Layout instances;
    TransformParam transform;
    Color color;
    int split;
    Array transforms;
    PartChoice kept;
    PoseChoice pose;
} GeometryParams;

// If so, there are no instances until the mesh's parts are known.
static inline bool geometry_names_parts(const GeometryParams *given) {
    return given->split >= 0 || given->kept.parts.items;
}

// Each table is read into a struct of its own: the kind's state, the two above, and the state of the
// render that draws its result.
enum { OWN_PARAMS, GEOMETRY_PARAMS, COMMON_PARAMS, PICTURE_PARAMS, FORM_TABLES };

struct JobForm {
    const JobKind *kind;
    const char *name;                 // "tessellate/heightfield", "worlds/step"
    const Param *tables[FORM_TABLES]; // each may be NULL
    Field fields[RESULT_MAX_FIELDS + 1];
    uint32_t format_bits;
    Format formats[FORMAT_COUNT];
    uint32_t own_columns;     // a bit for each of the kind's own fields that is no scalar
    uint32_t picture_formats; // those that a render of its result gives
    bool can_store;

    const Param *as_input;         // `job` and `field`; NULL if it cannot be an input
    const JobSignature *signature; // likewise

    // The same in every form.
    const JobForm *forms; // all of them, in the order of job_kinds
    const JobForm *picture_form;
    const JobSignature *signatures;

    const char *format_names[FORMAT_COUNT + 1], *field_names[RESULT_MAX_FIELDS + 1];
    Param common[8];
};

// What draws the results of jobs.
extern const JobKind render_kind;

// One for each kind, in the order of job_kinds.
const JobForm *forms_create(Pool *pool, Error *error);

// The form that an object in the parameters names with `job`, or NULL. `any` is any form.
const JobForm *form_named(const JobForm *any, const json_t *object);
