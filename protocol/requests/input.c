#include "protocol/requests/input.h"

#include <inttypes.h>

#include "protocol/archives/zip_reader.h"
#include "protocol/arrays/json_array.h"
#include "protocol/images/image.h"
#include "protocol/mesh/source/source.h"
#include "protocol/parameters/query.h"
#include "protocol/text/json.h"
#include "protocol/volumes/kind.h"
#include "protocol/volumes/volume.h"

// An array in the body stands in the parameters as this prefix and its name.
static const char IN_BODY[] = "body:";

// A member that is no array parameter is a scalar or a small matrix.
enum { LARGEST_PLAIN_MEMBER = 1 << 16 };

typedef struct Reading {
    const InputSpec *spec; // only while it is gathered
    ParamScope scope;      // likewise
    ParamReader stored;
    Pool *pool;
    Input *input;
    Column *columns;
    size_t column_count;
} Reading;

static bool find_array(void *context, const char *id, Array *array, Error *error) {
    const Reading *reading = context;
    const bool in_body = bytes_start_with(bytes_of_text(id), IN_BODY);
    for (size_t index = 0; in_body && index < reading->column_count; index++) {
        const Column *column = &reading->columns[index];
        if (!column->text && strcmp(id + strlen(IN_BODY), column->name) == 0) {
            *array = column->array;
            return true;
        }
    }
    const ParamReader *stored = &reading->stored;
    return stored->find_array ? stored->find_array(stored->context, id, array, error)
                              : FAIL(error, ERROR_INVALID, "it must be a list of numbers, not a string");
}

static json_t *column_value(const Reading *reading, const Column *column, Error *error) {
    if (column->text) {
        return json_keep(reading->pool, json_string_lossy(column->text), error);
    }
    const Param *param = params_find_within(&reading->scope, reading->input->params, column->name);
    param = param ? param : params_find_within(&reading->scope, reading->input->file_params, column->name);
    if (param_takes_array(param) || array_count(&column->array) > LARGEST_PLAIN_MEMBER ||
        array_count(&column->array) == 0) {
        const char *name = pool_format(reading->pool, error, "%s%s", IN_BODY, column->name);
        return name ? json_keep(reading->pool, json_string_lossy(name), error) : NULL;
    }
    // Widened first, so that a float32 keeps its value and not its shortest spelling.
    Array array = column->array;
    Output output = {.pool = reading->pool};
    Bytes text;
    if (!array_check_finite(&array, error) ||
        (array.dtype == DTYPE_FLOAT32 && !array_convert(&array, DTYPE_FLOAT64, reading->pool, error))) {
        return NULL;
    }
    array_write_json(&array, &output);
    return output_join(&output, &text, error) ? json_read(text, reading->pool, error) : NULL;
}

static bool take_column(Reading *reading, const Column *column, Error *error) {
    json_t *value = column_value(reading, column, error);
    return value ? query_put(reading->input->file_params, column->name, value, error)
                 : FAIL_WITHIN(error, "%.60s", column->name);
}

// Texts come first, since one may name the job that the other members belong to.
static bool take_columns(Reading *reading, Error *error) {
    bool ok = (reading->input->file_params = json_keep(reading->pool, json_object(), error)) != NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; ok && index < reading->column_count; index++) {
            const Column *column = &reading->columns[index];
            ok = (column->text != NULL) != (pass == 0) || take_column(reading, column, error);
        }
    }
    return ok;
}

static bool needs_main_array(const JobSignature *job, const json_t *given) {
    if (!job->main_array || json_object_get(given, job->main_array)) {
        return false;
    }
    return job->instead_of_main ? !json_object_get(given, job->instead_of_main)
                                : params_find(job->groups, COUNT_OF(job->groups), job->main_array)->required;
}

// The dotted name of the array that the body stands for: that of the first job within `given` which cannot do
// without it. NULL if there is none, or no memory.
static const char *find_needed_array(const Reading *reading, json_t *given) {
    Error ignored;
    for (void *entry = json_object_iter(given); entry; entry = json_object_iter_next(given, entry)) {
        json_t *value = json_object_iter_value(entry);
        const JobSignature *job = signature_find(reading->scope.signatures, value);
        const char *within = !job                           ? NULL
                             : needs_main_array(job, value) ? job->main_array
                                                            : find_needed_array(reading, value);
        if (within) {
            return pool_format(reading->pool, &ignored, "%s.%s", json_object_iter_key(entry), within);
        }
    }
    return NULL;
}

static const char *main_array(const Reading *reading) {
    const char *needed = find_needed_array(reading, reading->input->params);
    return needed ? needed : reading->spec->main_array;
}

// A job within the parameters may take the mesh, even if the route does not.
static bool takes_mesh(const Reading *reading) {
    json_t *given = reading->input->params;
    bool takes = reading->spec->takes_mesh;
    for (void *entry = json_object_iter(given); entry && !takes;
         entry = json_object_iter_next(given, entry)) {
        takes = signature_find(reading->scope.signatures, json_object_iter_value(entry)) != NULL;
    }
    return takes;
}

static bool refuse_body(const InputSpec *spec, const char *found, Error *error) {
    return FAIL(
        error, ERROR_UNSUPPORTED, "the body is %s; this route takes %s%sparameters as JSON or npz", found,
        spec->takes_mesh ? "a mesh file, or " : "",
        spec->main_array ? "an array as npy, an image, a scan (NIfTI, NRRD, DICOM or a zip of it), or " : "");
}

// Only the route that uploads arrays has these parameters. They are needed before the others are read.
static bool read_choice(const Reading *reading, const char *name, uint64_t *choice, Error *error) {
    const Param *param = params_find(reading->spec->groups, reading->spec->group_count, name);
    json_t *value = json_object_get(reading->input->params, name);
    int64_t number = 0;
    const bool ok = !param || !value || param_read(&reading->stored, param, value, name, &number, error);
    *choice = (uint64_t)max_f64((double)number, 0);
    return ok;
}

static bool read_array(const Reading *reading, BodyKind kind, Array *array, Error *error) {
    const Bytes file = reading->input->file;
    const Limits *limits = reading->spec->limits;
    if (kind != BODY_VOLUME && !is_tiff(file)) {
        return kind == BODY_NPY ? npy_read(file, reading->pool, array, error)
                                : image_read(file, limits, reading->pool, array, error);
    }
    VolumeChoice choice;
    VolumeFile *volume = pool_alloc(reading->pool, 1, sizeof *volume, error);
    if (!volume || !read_choice(reading, "series", &choice.series, error) ||
        !read_choice(reading, "timepoint", &choice.timepoint, error) ||
        !volume_read(file, choice, limits, reading->pool, volume, error)) {
        return false;
    }
    *array = volume->array;
    reading->input->warnings = volume->warnings;
    return true;
}

static bool take_main_array(Reading *reading, BodyKind kind, Error *error) {
    const InputSpec *spec = reading->spec;
    const char *name = main_array(reading);
    if (!name) {
        return refuse_body(spec,
                           kind == BODY_NPY     ? "an npy array"
                           : kind == BODY_IMAGE ? "an image"
                                                : "a volume, for /v1/arrays",
                           error);
    }
    Column *column = reading->columns = pool_zeroed(reading->pool, 1, sizeof *column, error);
    if (!column) {
        return false;
    }
    column->name = name;
    reading->column_count = 1;
    return read_array(reading, kind, &column->array, error) && take_columns(reading, error);
}

static json_t *read_limited_json(const Reading *reading, Bytes text, Error *error) {
    if (text.size > reading->spec->limits->max_json) {
        error_set(error, ERROR_TOO_LARGE,
                  "the JSON has %zu bytes and the limit is %" PRIu64 " (max-json); send arrays as npy or npz",
                  text.size, reading->spec->limits->max_json);
        return NULL;
    }
    return json_read(text, reading->pool, error);
}

static bool take_json(Reading *reading, Error *error) {
    const InputSpec *spec = reading->spec;
    Input *input = reading->input;
    // A glTF file with its buffers embedded may be far past the limit on JSON, so its key is looked for in
    // the text.
    static const char ASSET[] = "\"asset\"";
    if (takes_mesh(reading) && input->file.size > spec->limits->max_json &&
        memmem(input->file.data, input->file.size, ASSET, strlen(ASSET))) {
        input->file_is_mesh = true;
        return true;
    }
    json_t *document = read_limited_json(reading, input->file, error);
    if (!document) {
        return false;
    }
    if (json_object_get(document, "asset")) {
        input->file_is_mesh = true;
        return takes_mesh(reading) || refuse_body(spec, "a glTF file", error);
    }
    if (json_is_object(document)) {
        input->file_params = document;
        return true;
    }
    const char *name = main_array(reading);
    if (!name) {
        return refuse_body(spec, "a JSON list", error);
    }
    input->file_params = json_keep(reading->pool, json_object(), error);
    return input->file_params && query_put(input->file_params, name, document, error);
}

static bool zip_holds_model(const Reading *reading) {
    ZipMember *members;
    size_t count;
    const Bytes file = reading->input->file;
    const bool listed =
        zip_first_name(file).size > 0 &&
        zip_list_members(file, MOST_ZIPPED_FILES, reading->pool, &members, &count, &(Error){0});
    for (size_t index = 0; listed && index < count; index++) {
        if (source_is_model_name(members[index].name)) {
            return true;
        }
    }
    return false;
}

// A scan that is sent in a mesh's place goes to the mesh reader, which says where it belongs.
static bool stands_for_mesh(const Reading *reading) {
    const char *own = reading->spec->main_array;
    return takes_mesh(reading) && !find_needed_array(reading, reading->input->params) &&
           (!own || strcmp(own, "volume") != 0 || zip_holds_model(reading));
}

static bool take_file(Reading *reading, BodyKind kind, Error *error) {
    switch (kind) {
    case BODY_NONE:
        return true;
    case BODY_JSON:
        return take_json(reading, error);
    case BODY_NPY:
    case BODY_IMAGE:
        return take_main_array(reading, kind, error);
    case BODY_NPZ:
        return npz_read(reading->input->file, reading->spec->limits, reading->pool, &reading->columns,
                        &reading->column_count, error) &&
               take_columns(reading, error);
    case BODY_VOLUME:
        if (!stands_for_mesh(reading)) {
            return take_main_array(reading, kind, error);
        }
        break;
    case BODY_OTHER:
        break;
    }
    reading->input->file_is_mesh = true;
    if (takes_mesh(reading)) {
        return true;
    }
    return (!main_array(reading) || volume_check_zip(reading->input->file, reading->pool, error)) &&
           refuse_body(reading->spec, "of no kind that is taken here", error);
}

static bool merge_all(json_t *params, json_t *more, Error *error) {
    if (more && !json_is_object(more)) {
        return FAIL(error, ERROR_INVALID, "params must be a JSON object, not %s", json_kind(more));
    }
    for (void *entry = json_object_iter(more); entry; entry = json_object_iter_next(more, entry)) {
        if (!query_put(params, json_object_iter_key(entry), json_object_iter_value(entry), error)) {
            return false;
        }
    }
    return true;
}

bool input_gather(const InputSpec *spec, Input *input, Error *error) {
    Pool *pool = spec->reader.pool;
    Body body = {.kind = BODY_NONE};
    if (spec->body.size > 0 &&
        !body_unwrap(spec->body, spec->content_type, spec->limits, pool, &body, error)) {
        return false;
    }
    *input = (Input){
        .file = body.file, .params_part = body.params, .params = json_keep(pool, json_object(), error)};
    Reading *reading = input->params ? pool_alloc(pool, 1, sizeof *reading, error) : NULL;
    if (!reading) {
        return false;
    }
    *reading = (Reading){
        spec, {spec->groups, spec->group_count, spec->signatures}, spec->reader, pool, .input = input};
    input->reader = (ParamReader){.pool = pool, .find_array = find_array, .context = reading};
    if (!query_read(spec->query, &reading->scope, pool, input->params, error)) {
        return false;
    }
    if (body.params.size > 0) {
        json_t *part = read_limited_json(reading, body.params, error);
        if (!part || !merge_all(input->params, part, error)) {
            return FAIL_WITHIN(error, "the params part");
        }
    }
    return take_file(reading, body.kind, error) && merge_all(input->params, input->file_params, error);
}

bool input_read(const InputSpec *spec, Input *input, Error *error) {
    return input_gather(spec, input, error) &&
           params_read_groups(&input->reader, spec->groups, spec->group_count, input->params, "", error);
}
