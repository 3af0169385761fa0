#include "protocol/results/result.h"

#include <inttypes.h>

#include "protocol/arrays/json_array.h"
#include "protocol/text/json.h"
#include "protocol/text/words.h"

static const Field *find_field(const Result *result, const char *name) {
    for (const Field *field = result->fields; field && field->name; field++) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

static bool is_asked(const Result *result, const Field *field) {
    return (result->asked >> (field - result->fields)) & 1;
}

bool result_wants(const Result *result, const char *name) {
    const Field *field = find_field(result, name);
    if (!field) {
        return false;
    }
    return !field_is_column(field) || (result->asked ? is_asked(result, field) : !field->on_request);
}

bool result_only(const Result *result, const char *names, const char *when, Error *error) {
    for (const Field *field = result->fields; field->name; field++) {
        if (is_asked(result, field) && field_is_column(field) && !words_listed(names, field->name)) {
            return FAIL(error, ERROR_INVALID, "fields: there is no \"%s\" %s; there is %s", field->name, when,
                        names);
        }
    }
    return true;
}

bool result_admits(const Result *result, uint64_t values, Error *error) {
    const uint64_t total = result->value_count + values;
    return result->format != FORMAT_JSON || total <= result->limits->max_json_values ||
           FAIL(error, ERROR_WORK_LIMIT,
                "the result has at least %" PRIu64 " numbers and JSON is limited to %" PRIu64
                " (max-json-values); ask for format=npz",
                total, result->limits->max_json_values);
}

static bool admit(Result *result, const char *name, const Array *array, Error *error) {
    if (!find_field(result, name)) {
        return FAIL(error, ERROR_INTERNAL, "the job has no field %s", name);
    }
    if (!result_admits(result, array_count(array), error)) {
        return false;
    }
    result->value_count += array_count(array);
    return POOL_RESERVE(result->pool, result->columns, result->column_capacity, result->column_count + 1,
                        error);
}

void *result_column(Result *result, const char *name, uint32_t rank, const size_t *shape, Error *error) {
    const Field *field = find_field(result, name);
    Array array = {.dtype = field ? field->dtype : DTYPE_BOOL, .rank = rank};
    for (uint32_t axis = 0; axis < rank; axis++) {
        array.shape[axis] = shape[axis];
    }
    if (!admit(result, name, &array, error)) {
        return NULL;
    }
    void *data = pool_alloc(result->pool, array_count(&array), dtype_size(array.dtype), error);
    if (data) {
        array.data = data;
        result->columns[result->column_count++] = (Column){.name = name, .array = array};
    }
    return data;
}

bool result_adopt(Result *result, const char *name, const Array *array, Error *error) {
    if (!admit(result, name, array, error)) {
        return false;
    }
    result->columns[result->column_count++] = (Column){.name = name, .array = *array};
    return true;
}

bool result_number(Result *result, const char *name, double value, Error *error) {
    const Field *field = find_field(result, name);
    Array array = {.dtype = DTYPE_FLOAT64, .data = pool_copy(result->pool, &value, 1, sizeof value, error)};
    return array.data && array_convert(&array, field ? field->dtype : DTYPE_FLOAT64, result->pool, error) &&
           result_adopt(result, name, &array, error);
}

bool result_text(Result *result, const char *name, const char *text, Error *error) {
    const char *kept = pool_text(result->pool, text, strlen(text), error);
    if (!kept || !result_adopt(result, name, &(Array){0}, error)) {
        return false;
    }
    result->columns[result->column_count - 1].text = kept;
    return true;
}

static void write_json(const Column *columns, size_t count, Output *output) {
    output_text(output, "{");
    for (size_t index = 0; index < count; index++) {
        output_text(output, index ? ",\"" : "\"");
        output_text(output, columns[index].name);
        output_text(output, "\":");
        if (columns[index].text) {
            json_write_new(json_string_lossy(columns[index].text), output);
        } else {
            array_write_json(&columns[index].array, output);
        }
    }
    output_text(output, "}\n");
}

bool result_write(const Result *result, Output *output, Error *error) {
    Column ordered[RESULT_MAX_FIELDS];
    size_t count = 0;
    for (const Field *field = result->fields; field && field->name; field++) {
        for (size_t index = 0; index < result->column_count && count < RESULT_MAX_FIELDS; index++) {
            if (strcmp(result->columns[index].name, field->name) == 0) {
                ordered[count++] = result->columns[index];
            }
        }
    }
    if (result->format == FORMAT_NPZ) {
        return npz_write(ordered, count, output, error);
    }
    write_json(ordered, count, output);
    return output_ok(output, error);
}
