#include "protocol/requests/input.h"

#include <inttypes.h>

#include "protocol/arrays/json_array.h"
#include "protocol/images/image.h"
#include "protocol/parameters/query.h"
#include "protocol/text/json.h"

// An array in the body stands in the parameters as this prefix and its name.
static const char IN_BODY[] = "body:";

// A member that is no array parameter is a scalar or a small matrix.
enum { LARGEST_PLAIN_MEMBER = 1 << 16 };

typedef struct Reading {
    const InputSpec *spec;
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
    const ParamReader *stored = &reading->spec->reader;
    return stored->find_array ? stored->find_array(stored->context, id, array, error)
                              : FAIL(error, ERROR_INVALID, "it must be a list of numbers, not a string");
}

static json_t *column_value(const Reading *reading, const Column *column, Error *error) {
    if (column->text) {
        return json_keep(reading->pool, json_string_lossy(column->text), error);
    }
    const Param *param = params_find(reading->spec->groups, reading->spec->group_count, column->name);
    const bool holds_array =
        param && (param->type == PARAM_ARRAY || (param->type == PARAM_CUSTOM && param->shape));
    if (holds_array || array_count(&column->array) > LARGEST_PLAIN_MEMBER ||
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

static bool take_columns(Reading *reading, Error *error) {
    json_t *params = reading->input->file_params = json_keep(reading->pool, json_object(), error);
    for (size_t index = 0; params && index < reading->column_count; index++) {
        const Column *column = &reading->columns[index];
        json_t *value = column_value(reading, column, error);
        if (!value) {
            return FAIL_WITHIN(error, "%.60s", column->name);
        }
        if (!query_put(params, column->name, value, error)) {
            return false;
        }
    }
    return params != NULL;
}

static bool refuse_body(const InputSpec *spec, const char *found, Error *error) {
    return FAIL(error, ERROR_UNSUPPORTED, "the body is %s; this route takes %s%sparameters as JSON or npz",
                found, spec->takes_mesh ? "a mesh file, or " : "",
                spec->main_array ? "an array as npy, or " : "");
}

static bool take_main_array(Reading *reading, BodyKind kind, Error *error) {
    const InputSpec *spec = reading->spec;
    if (!spec->main_array) {
        return refuse_body(spec, kind == BODY_NPY ? "an npy array" : "an image", error);
    }
    Column *column = reading->columns = pool_zeroed(reading->pool, 1, sizeof *column, error);
    if (!column) {
        return false;
    }
    column->name = spec->main_array;
    reading->column_count = 1;
    const Bytes file = reading->input->file;
    return (kind == BODY_NPY ? npy_read(file, reading->pool, &column->array, error)
                             : image_read(file, spec->limits, reading->pool, &column->array, error)) &&
           take_columns(reading, error);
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
    if (spec->takes_mesh && input->file.size > spec->limits->max_json &&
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
        return spec->takes_mesh || refuse_body(spec, "a glTF file", error);
    }
    if (json_is_object(document)) {
        input->file_params = document;
        return true;
    }
    if (!spec->main_array) {
        return refuse_body(spec, "a JSON list", error);
    }
    input->file_params = json_keep(reading->pool, json_object(), error);
    return input->file_params && query_put(input->file_params, spec->main_array, document, error);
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
    case BODY_OTHER:
        break;
    }
    reading->input->file_is_mesh = true;
    return reading->spec->takes_mesh || refuse_body(reading->spec, "of no kind that is taken here", error);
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

bool input_read(const InputSpec *spec, Input *input, Error *error) {
    Pool *pool = spec->reader.pool;
    Body body = {.kind = BODY_NONE};
    if (spec->body.size > 0 &&
        !body_unwrap(spec->body, spec->content_type, spec->limits, pool, &body, error)) {
        return false;
    }
    *input = (Input){
        .file = body.file, .params_part = body.params, .params = json_keep(pool, json_object(), error)};
    Reading reading = {.spec = spec, .pool = pool, .input = input};
    if (!input->params ||
        !query_read(spec->query, spec->groups, spec->group_count, pool, input->params, error)) {
        return false;
    }
    if (body.params.size > 0) {
        json_t *part = read_limited_json(&reading, body.params, error);
        if (!part || !merge_all(input->params, part, error)) {
            return FAIL_WITHIN(error, "the params part");
        }
    }
    const ParamReader reader = {.pool = pool, .find_array = find_array, .context = &reading};
    return take_file(&reading, body.kind, error) && merge_all(input->params, input->file_params, error) &&
           params_read_groups(&reader, spec->groups, spec->group_count, input->params, error);
}
