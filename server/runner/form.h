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
} CommonParams;

typedef struct GeometryParams {
    const char *mesh, *scene;
    Layout instances;
    TransformParam transform;
    Color color;
    int split;
    Array transforms;
} GeometryParams;

// Each table is read into a struct of its own: the kind's state, the two above, and a render's state.
enum { OWN_PARAMS, GEOMETRY_PARAMS, COMMON_PARAMS, PICTURE_PARAMS, FORM_TABLES };

struct JobForm {
    const JobKind *kind;
    const char *name;                 // "tessellate/heightfield", "worlds/step"
    const Param *tables[FORM_TABLES]; // each may be NULL
    Field fields[RESULT_MAX_FIELDS + 1];
    uint32_t format_bits;
    Format formats[FORMAT_COUNT];

    const char *format_names[FORMAT_COUNT + 1], *field_names[RESULT_MAX_FIELDS + 1];
    Param common[8];
};

// What draws the meshes that jobs make.
extern const JobKind render_kind;

JobForm *form_create(const JobKind *kind, Pool *pool, Error *error);
