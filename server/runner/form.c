#include "server/runner/form.h"

#include "protocol/mesh/columns.h"
#include "server/request/record.h"

#define MESH_ROW                                                                                   \
    {                                                                                              \
        PARAM(GeometryParams, mesh, TEXT),                                                         \
            .help = "The id of a stored mesh. Or send a mesh file as the body, which is not kept." \
    }

static const Param ONE_MESH[] = {MESH_ROW, {0}};

static const Param ANY_GEOMETRY[] = {
    MESH_ROW,
    {PARAM(GeometryParams, scene, TEXT),
     .help = "The name of a stored scene, as it is when the job is accepted."},
    {PARAM(GeometryParams, instances, CUSTOM), .custom = &LAYOUT_PARAM,
     .help = "A scene for this job alone."},
    {PARAM(GeometryParams, transform, CUSTOM), .custom = &TRANSFORM_PARAM,
     .help = "Places a single mesh. It comes before `transforms`."},
    {PARAM(GeometryParams, color, COLOR), .help = "In place of a single mesh's own colours."},
    {PARAM(GeometryParams, split, CHOICE), .choices = (const char *const[]){"parts", NULL},
     .help = "Makes each part of a single mesh an instance."},
    {PARAM(GeometryParams, transforms, ARRAY), .shape = "N,4,4", .element = AS_FLOAT64,
     .help = "Matrices that replace those of a scene's instances, pose a split mesh's parts, or place one "
             "mesh N times."},
    {0},
};

static void list_formats(JobForm *form) {
    const JobKind *kind = form->kind;
    form->format_bits = FORMAT_BIT(kind->format) | kind->formats |
                        (kind->makes_mesh ? COLUMN_FORMATS | MESH_FILE_FORMATS | FORMAT_BIT(FORMAT_PNG) : 0);
    size_t count = 0;
    form->formats[count++] = kind->format;
    for (Format format = 0; format < FORMAT_COUNT; format++) {
        if (format != kind->format && form->format_bits & FORMAT_BIT(format)) {
            form->formats[count++] = format;
        }
    }
    while (count-- > 0) {
        form->format_names[count] = FORMAT_NAMES[form->formats[count]];
    }
}

static void list_fields(JobForm *form) {
    const Field *const tables[] = {form->kind->fields, form->kind->makes_mesh ? MESH_FIELDS : NULL};
    size_t count = 0;
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (const Field *field = tables[table]; field && field->name && count < RESULT_MAX_FIELDS; field++) {
            form->field_names[count] = field->name;
            form->fields[count++] = *field;
        }
    }
}

static void list_common(JobForm *form, const char *default_format) {
    Param *row = form->common;
    if (form->fields[0].name) {
        *row++ = (Param){PARAM(CommonParams, format, CHOICE), .choices = form->format_names,
                         .fallback = default_format, .help = "Of the reply."};
        *row++ = (Param){PARAM(CommonParams, fields, CHOICES), .choices = form->field_names,
                         .help = "The columns to give, in place of the usual ones. Scalars always come."};
    }
    if (form->kind->makes_mesh) {
        *row++ =
            (Param){PARAM(CommonParams, store, BOOL), .help = "Keep the mesh, and answer with its record."};
        *row++ = (Param)TTL_PARAM(CommonParams);
    }
    *row++ = (Param){PARAM(CommonParams, priority, INTEGER), .range = {0, PRIORITY_COUNT - 1},
                     .fallback = "5", .help = "Higher goes first."};
    *row = (Param){PARAM(CommonParams, timeout, NUMBER), .positive = true,
                   .help = "Seconds from arrival, waiting included, after which the job fails with 504. By "
                           "default job-timeout, or none if it is asynchronous."};
}

static char *name_of(const char *route, Pool *pool, Error *error) {
    const char *name = strstr(route, "/{");
    return name ? pool_format(pool, error, "%.*s%s", (int)(name - route), route, strchr(name, '}') + 1)
                : pool_format(pool, error, "%s", route);
}

JobForm *form_create(const JobKind *kind, Pool *pool, Error *error) {
    JobForm *form = pool_zeroed(pool, 1, sizeof *form, error);
    const char *name = name_of(kind->route, pool, error);
    const char *default_format = pool_format(pool, error, "\"%s\"", FORMAT_NAMES[kind->format]);
    if (!form || !name || !default_format) {
        return NULL;
    }
    form->kind = kind;
    form->name = name;
    form->tables[OWN_PARAMS] = kind->params;
    form->tables[GEOMETRY_PARAMS] = kind->geometry == GEOMETRY_NONE       ? NULL
                                    : kind->geometry == GEOMETRY_ONE_MESH ? ONE_MESH
                                                                          : ANY_GEOMETRY;
    form->tables[COMMON_PARAMS] = form->common;
    form->tables[PICTURE_PARAMS] = kind->makes_mesh ? render_kind.params : NULL;
    list_formats(form);
    list_fields(form);
    list_common(form, default_format);
    return form;
}
