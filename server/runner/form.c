#include "server/runner/form.h"

#include "protocol/mesh/columns.h"
#include "server/request/record.h"

#define MESH_ROW                                                                                           \
    {                                                                                                      \
        PARAM(GeometryParams, mesh, MESH), .help = "The id of a stored mesh, or a job that makes one. Or " \
                                                   "send a mesh file as the body, which is not kept."      \
    }

static const Param AS_INPUT[] = {
    {PARAM(CommonParams, job, TEXT), .required = true, .help = "Its route, after /v1/."},
    {PARAM(CommonParams, field, TEXT), .help = "The column that stands for an array, if it gives several."},
    {0},
};

static const Param ONE_MESH[] = {MESH_ROW, PART_PARAMS(GeometryParams), POSE_PARAMS(GeometryParams), {0}};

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
    {PARAM(GeometryParams, transforms, ARRAY), .shape = "N,4,4|B,N,4,4", .element = AS_FLOAT64,
     .help = "Matrices that replace those of a scene's instances, pose a split mesh's parts, or place one "
             "mesh N times. Only collide takes a batch of B such sets."},
    PART_PARAMS(GeometryParams),
    POSE_PARAMS(GeometryParams),
    {0},
};

static void list_formats(JobForm *form) {
    const JobKind *kind = form->kind;
    const uint32_t pictures = (FORMAT_BIT(render_kind.format) | render_kind.formats) & ~COLUMN_FORMATS;
    form->picture_formats = kind->draws_itself ? pictures & ~FORMAT_BIT(FORMAT_EXR)
                            : kind->makes_mesh ? pictures
                                               : 0;
    form->format_bits = FORMAT_BIT(kind->format) | kind->formats | form->picture_formats |
                        (kind->makes_mesh ? COLUMN_FORMATS | MESH_FILE_FORMATS : 0);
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
            form->own_columns |= (uint32_t)(table == 0 && field_is_column(field)) << count;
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
    if (form->can_store) {
        *row++ =
            (Param){PARAM(CommonParams, store, BOOL),
                    .help = form->kind->makes_mesh
                                ? "Keep the mesh, and answer with its record."
                                : "Keep one column as an array, and answer with its record. If there are "
                                  "several, `fields` names it."};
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

static bool fill_form(JobForm *form, const JobKind *kind, Pool *pool, Error *error) {
    const char *name = name_of(kind->route, pool, error);
    const char *default_format = pool_format(pool, error, "\"%s\"", FORMAT_NAMES[kind->format]);
    if (!name || !default_format) {
        return false;
    }
    form->kind = kind;
    form->name = name;
    form->tables[OWN_PARAMS] = kind->params;
    form->tables[GEOMETRY_PARAMS] = kind->geometry == GEOMETRY_NONE       ? NULL
                                    : kind->geometry == GEOMETRY_ONE_MESH ? ONE_MESH
                                                                          : ANY_GEOMETRY;
    form->tables[COMMON_PARAMS] = form->common;
    list_formats(form);
    form->tables[PICTURE_PARAMS] = form->picture_formats ? render_kind.params : NULL;
    list_fields(form);
    form->can_store = !kind->session && (kind->makes_mesh || form->own_columns);
    form->as_input = form->can_store ? AS_INPUT : NULL;
    list_common(form, default_format);
    return true;
}

const JobForm *forms_create(Pool *pool, Error *error) {
    const size_t count = (size_t)(job_kinds_end - job_kinds_begin);
    JobForm *forms = pool_zeroed(pool, count, sizeof *forms, error);
    JobSignature *signatures = forms ? pool_zeroed(pool, count + 1, sizeof *signatures, error) : NULL;
    if (!signatures) {
        return NULL;
    }
    const JobForm *picture_form = forms;
    while (job_kinds_begin[picture_form - forms] != &render_kind) {
        picture_form++;
    }
    JobSignature *next = signatures;
    for (JobForm *form = forms; form < forms + count; form++) {
        const JobKind *kind = job_kinds_begin[form - forms];
        *form = (JobForm){.forms = forms, .picture_form = picture_form, .signatures = signatures};
        if (!fill_form(form, kind, pool, error)) {
            return NULL;
        }
        if (form->as_input) {
            *next = (JobSignature){
                form->name,
                {{.table = kind->params}, {.table = form->tables[GEOMETRY_PARAMS]}, {.table = AS_INPUT}},
                kind->body,
                kind->instead_of_body};
            form->signature = next++;
        }
    }
    return forms;
}

const JobForm *form_named(const JobForm *any, const json_t *object) {
    const JobSignature *signature = signature_find(any->signatures, object);
    const JobForm *form = any->forms;
    while (signature && form->signature != signature) {
        form++;
    }
    return signature ? form : NULL;
}
