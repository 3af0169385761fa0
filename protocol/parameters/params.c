#include "protocol/parameters/params.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernels/maths/maths.h"
#include "protocol/arrays/json_array.h"
#include "protocol/text/json.h"
#include "protocol/text/words.h"

enum { PATH_SIZE = 256 };

static bool has_range(const Param *param) {
    return param->range[0] != 0 || param->range[1] != 0;
}

static bool read_number(const Param *param, const json_t *value, const char *path, double *target,
                        Error *error) {
    const char *kind = param->type == PARAM_INTEGER ? "a whole number" : "a number";
    if (!json_is_number(value)) {
        return json_is_string(value)
                   ? FAIL(error, ERROR_INVALID, "%s must be %s, not \"%.40s\"", path, kind,
                          json_string_value(value))
                   : FAIL(error, ERROR_INVALID, "%s must be %s, not %s", path, kind, json_kind(value));
    }
    const double number = *target = json_number_value(value);
    if (param->positive && !(number > 0)) {
        return FAIL(error, ERROR_INVALID, "%s must be above 0, not %.15g", path, number);
    }
    if (has_range(param) && (number < param->range[0] || number > param->range[1])) {
        return FAIL(error, ERROR_INVALID, "%s must be %s from %.15g to %.15g, not %.15g", path, kind,
                    param->range[0], param->range[1], number);
    }
    if (param->type == PARAM_INTEGER && (number != floor(number) || fabs(number) >= 0x1p63)) {
        return FAIL(error, ERROR_INVALID, "%s must be %s, not %.15g", path, kind, number);
    }
    return true;
}

static bool read_integer(const Param *param, const json_t *value, const char *path, int64_t *target,
                         Error *error) {
    double number;
    if (!read_number(param, value, path, &number, error)) {
        return false;
    }
    *target = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    return true;
}

static bool read_numbers(const Param *param, const json_t *value, const char *path, void *target,
                         Error *error) {
    const size_t count = param->size / sizeof(double);
    const bool one_for_all = param->spread && (json_is_number(value) || json_array_size(value) == 1);
    if (!one_for_all && json_array_size(value) != count) {
        return FAIL(error, ERROR_INVALID, "%s must be %sa list of %zu numbers", path,
                    param->spread ? "a number or " : "", count);
    }
    for (size_t index = 0; index < count; index++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, one_for_all ? 0 : index) : value;
        double number;
        if (!read_number(param, item, path, &number, error)) {
            return false;
        }
        memcpy((char *)target + index * sizeof number, &number, sizeof number);
    }
    return true;
}

static bool read_bool(const json_t *value, const char *path, bool *target, Error *error) {
    const json_int_t digit = json_is_integer(value) ? json_integer_value(value) : -1;
    *target = json_is_true(value) || digit == 1;
    return *target || json_is_false(value) || digit == 0 ||
           FAIL(error, ERROR_INVALID, "%s must be true or false", path);
}

static bool read_text(Pool *pool, const json_t *value, const char *path, const char **target, Error *error) {
    if (!json_is_string(value)) {
        return FAIL(error, ERROR_INVALID, "%s must be a string, not %s", path, json_kind(value));
    }
    *target = pool_text(pool, json_string_value(value), json_string_length(value), error);
    return *target != NULL;
}

static bool find_choice(const Param *param, const char *word, size_t length, const char *path, int *index,
                        Error *error) {
    *index = words_find(param->choices, word, length);
    return *index >= 0 || FAIL(error, ERROR_INVALID, "%s cannot be \"%.*s\"; it takes %s", path,
                               (int)min_u64(length, 40), word, words_of(param->choices).text);
}

static const char *word_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : json_kind(value);
}

static bool read_choices(const Param *param, const json_t *value, const char *path, uint32_t *target,
                         Error *error) {
    *target = 0;
    for (size_t item = 0; item == 0 || item < json_array_size(value); item++) {
        const char *word = word_of(json_is_array(value) ? json_array_get(value, item) : value);
        do {
            word += strspn(word, ", ");
            const size_t length = json_is_string(value) ? strcspn(word, ", ") : strlen(word);
            int index;
            if (!find_choice(param, word, length, path, &index, error)) {
                return false;
            }
            *target |= 1U << index;
            word += length;
        } while (*word);
    }
    return true;
}

static bool read_color(const Param *param, const json_t *value, const char *path, Color *target,
                       Error *error) {
    const char *text = word_of(value);
    if (words_find(param->choices, text, strlen(text)) >= 0) {
        *target = (Color){0};
        return true;
    }
    const char *digits = text + (text[0] == '#');
    if (strlen(digits) != 6 || strspn(digits, "0123456789abcdefABCDEF") != 6) {
        return FAIL(error, ERROR_INVALID, "%s must be a colour as \"rrggbb\"%s%s, not \"%.40s\"", path,
                    param->choices ? " or " : "", param->choices ? words_of(param->choices).text : "", text);
    }
    const unsigned long rgb = strtoul(digits, NULL, 16);
    *target = (Color){(uint8_t)(rgb >> 16), (uint8_t)(rgb >> 8), (uint8_t)rgb, 255};
    return true;
}

// Whether the array has the shape at `pattern`, which ends at a '|' or a NUL.
static bool fits(const Array *array, const char *pattern) {
    uint32_t axis = 0;
    for (; *pattern && *pattern != '|'; axis++) {
        const size_t size = strtoul(pattern, NULL, 10);
        if (axis == array->rank || (size ? array->shape[axis] != size : array->shape[axis] > INT32_MAX)) {
            return false;
        }
        pattern += strcspn(pattern, ",|");
        pattern += *pattern == ',';
    }
    return axis == array->rank;
}

static bool check_shape(const Param *param, Array *array, Error *error) {
    const char *shapes = param->shape;
    if (param->spread && array->rank == 0) {
        array->shape[array->rank++] = 1;
    }
    if (array->rank == 1 && array->shape[0] == 0 && strtoul(shapes, NULL, 10) == 0) {
        for (const char *at = shapes + strcspn(shapes, ",|"); *at == ','; at += 1 + strcspn(at + 1, ",|")) {
            array->shape[array->rank++] = strtoul(at + 1, NULL, 10);
        }
    }
    for (const char *pattern = shapes; pattern;
         pattern = strchr(pattern, '|') ? strchr(pattern, '|') + 1 : NULL) {
        if (fits(array, pattern)) {
            return true;
        }
    }
    char found[ARRAY_SHAPE_TEXT_SIZE], wanted[PARAM_SHAPE_TEXT_SIZE];
    array_shape_text(array, found);
    param_shape_text(shapes, wanted);
    return FAIL(error, ERROR_INVALID, "its shape is %s; it must be %s", found, wanted);
}

void param_shape_text(const char *shapes, char text[PARAM_SHAPE_TEXT_SIZE]) {
    size_t used = 0;
    for (; *shapes && used + sizeof " or " < PARAM_SHAPE_TEXT_SIZE; shapes++) {
        const char letter[] = {*shapes, '\0'};
        used += (size_t)sprintf(text + used, "%s", *shapes == ',' ? " x " : *shapes == '|' ? " or " : letter);
    }
    text[used] = '\0';
}

static DType element_type(ParamElement element, DType given) {
    const DType types[] = {
        [AS_REAL] = given == DTYPE_FLOAT32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64,
        [AS_GIVEN] = given,
        [AS_FLOAT32] = DTYPE_FLOAT32,
        [AS_FLOAT64] = DTYPE_FLOAT64,
        [AS_INT32] = DTYPE_INT32,
        [AS_UINT32] = DTYPE_UINT32,
    };
    return types[element];
}

bool param_find_array(const ParamReader *reader, const json_t *value, Array *array, Error *error) {
    return json_is_string(value) && reader->find_array
               ? reader->find_array(reader->context, json_string_value(value), array, error)
               : array_from_json(value, reader->pool, array, error);
}

bool param_check_array(const Param *param, Array *array, Pool *pool, Error *error) {
    return (!param->shape || check_shape(param, array, error)) &&
           array_convert(array, element_type(param->element, array->dtype), pool, error) &&
           (param->any_values || array_check_finite(array, error)) &&
           (!has_range(param) || array_check_range(array, param->range[0], param->range[1], error));
}

bool param_check_layout(const Param *param, Array *array, Error *error) {
    array->dtype = element_type(param->element, array->dtype);
    return !param->shape || check_shape(param, array, error);
}

bool param_takes_array(const Param *param) {
    return param && (param->type == PARAM_ARRAY || param->type == PARAM_DEVICE_ARRAY ||
                     (param->type == PARAM_CUSTOM && param->shape));
}

static bool read_array(const ParamReader *reader, const Param *param, json_t *value, const char *path,
                       Array *array, Error *error) {
    const JobInputs *jobs = json_is_object(value) ? reader->jobs : NULL;
    if (jobs && !jobs->array(jobs->context, value, path, array, error)) {
        return false;
    }
    return ((jobs || param_find_array(reader, value, array, error)) &&
            param_check_array(param, array, reader->pool, error)) ||
           FAIL_WITHIN(error, "%s", path);
}

static bool read_device_array(const ParamReader *reader, const Param *param, json_t *value, const char *path,
                              DeviceArray *array, Error *error) {
    if (reader->jobs) {
        return reader->jobs->device_array(reader->jobs->context, param, value, path, array, error);
    }
    return FAIL(error, ERROR_INVALID, "%s can be given only to a job", path);
}

static bool read_mesh(const ParamReader *reader, json_t *value, const char *path, const char **name,
                      Error *error) {
    if (!json_is_object(value)) {
        return read_text(reader->pool, value, path, name, error);
    }
    if (!reader->jobs) {
        return FAIL(error, ERROR_INVALID, "%s must be the id of a stored mesh here, not an object", path);
    }
    *name = reader->jobs->mesh(reader->jobs->context, value, path, error);
    return *name != NULL;
}

static void set_absent(const Param *param, void *target) {
    memset(target, 0, param->size);
    if (param->type == PARAM_INTEGER) {
        *(int64_t *)target = ABSENT_INTEGER;
    } else if (param->type == PARAM_CHOICE) {
        *(int *)target = -1;
    } else if (param->type == PARAM_NUMBER || param->type == PARAM_NUMBERS || param->type == PARAM_VECTOR) {
        for (size_t offset = 0; offset < param->size; offset += sizeof(double)) {
            memcpy((char *)target + offset, &(double){NAN}, sizeof(double));
        }
    }
}

bool param_read(const ParamReader *reader, const Param *param, json_t *value, const char *path, void *target,
                Error *error) {
    switch (param->type) {
    case PARAM_BOOL:
        return read_bool(value, path, target, error);
    case PARAM_INTEGER:
        return read_integer(param, value, path, target, error);
    case PARAM_NUMBER:
        return read_number(param, value, path, target, error);
    case PARAM_NUMBERS:
    case PARAM_VECTOR:
        return read_numbers(param, value, path, target, error);
    case PARAM_TEXT:
        return read_text(reader->pool, value, path, target, error);
    case PARAM_CHOICE:
        return find_choice(param, word_of(value), strlen(word_of(value)), path, target, error);
    case PARAM_CHOICES:
        return read_choices(param, value, path, target, error);
    case PARAM_COLOR:
        return read_color(param, value, path, target, error);
    case PARAM_ARRAY:
        return read_array(reader, param, value, path, target, error);
    case PARAM_DEVICE_ARRAY:
        return read_device_array(reader, param, value, path, target, error);
    case PARAM_MESH:
        return read_mesh(reader, value, path, target, error);
    case PARAM_OBJECT:
        *(bool *)target = value != NULL;
        return params_read(reader, param->members, value, path, target, error);
    case PARAM_CUSTOM:
        return param->custom->read(reader, value, path, target, error);
    }
    return FAIL(error, ERROR_INTERNAL, "%s has no type", path);
}

// Every member of every object needs one, and snprintf would take a tenth of a small request's time.
static const char *join_path(const char *parent, const char *name, char path[PATH_SIZE]) {
    char *dot = mempcpy(path, parent, strnlen(parent, PATH_SIZE - 2));
    *dot = '.';
    *(char *)mempcpy(dot + 1, name, strnlen(name, (size_t)(path + PATH_SIZE - 2 - dot))) = '\0';
    return path;
}

static bool read_member(const ParamReader *reader, const Param *param, json_t *object, const char *parent,
                        void *target, Error *error) {
    char dotted[PATH_SIZE];
    const char *path = *parent ? join_path(parent, param->name, dotted) : param->name;
    set_absent(param, target);
    json_t *value = json_object_get(object, param->name);
    if (value && !json_is_null(value)) {
        return param_read(reader, param, value, path, target, error) || error->code == PARAM_PENDING;
    }
    if (param->required && (object || !*parent)) {
        return FAIL(error, ERROR_INVALID, "%s is required", path);
    }
    if (!param->fallback) {
        return param->type != PARAM_OBJECT || param_read(reader, param, NULL, path, target, error);
    }
    if (param->type == PARAM_CHOICE) { // a word in quotes, which needs no parser
        return find_choice(param, param->fallback + 1, strlen(param->fallback) - 2, path, target, error);
    }
    json_t *fallback = json_keep(reader->pool, json_loads(param->fallback, JSON_DECODE_ANY, NULL), error);
    return fallback && param_read(reader, param, fallback, path, target, error);
}

static const Param *find_row(const Param *table, const char *name, size_t length) {
    for (; table && table->name; table++) {
        if (strncmp(table->name, name, length) == 0 && table->name[length] == '\0') {
            return table;
        }
    }
    return NULL;
}

const Param *params_find(const ParamGroup *groups, size_t count, const char *path) {
    size_t length = strcspn(path, ".");
    const Param *param = NULL;
    for (size_t group = 0; group < count && !param; group++) {
        param = find_row(groups[group].table, path, length);
    }
    while (param && path[length] == '.') {
        path += length + 1;
        length = strcspn(path, ".");
        param = find_row(param->members, path, length);
    }
    return param;
}

const JobSignature *signature_find(const JobSignature *signatures, const json_t *object) {
    const char *name = json_string_value(json_object_get(object, "job"));
    for (; name && signatures && signatures->name; signatures++) {
        if (strcmp(signatures->name, name) == 0) {
            return signatures;
        }
    }
    return NULL;
}

const Param *params_find_within(const ParamScope *scope, const json_t *given, const char *path) {
    const ParamGroup *groups = scope->groups;
    size_t count = scope->count;
    const char *start = path;
    for (size_t length; path[length = strcspn(path, ".")] == '.'; path += length + 1) {
        char name[PATH_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)min_u64(length, PATH_SIZE), path);
        given = json_object_get(given, name);
        const JobSignature *signature = signature_find(scope->signatures, given);
        if (signature) {
            groups = signature->groups;
            count = COUNT_OF(signature->groups);
            start = path + length + 1;
        }
    }
    return params_find(groups, count, start);
}

// Levenshtein's distance between the words' first letters.
static uint32_t edit_distance(const char *a, const char *b) {
    enum { MOST_LETTERS = 32 };
    const size_t length = strnlen(b, MOST_LETTERS);
    uint32_t row[MOST_LETTERS + 1];
    for (uint32_t column = 0; column <= MOST_LETTERS; column++) {
        row[column] = column;
    }
    for (size_t letter = 0; letter < MOST_LETTERS && a[letter]; letter++) {
        uint32_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            const uint32_t replaced = diagonal + (a[letter] != b[column - 1]);
            diagonal = row[column];
            row[column] = min_u32(replaced, min_u32(row[column], row[column - 1]) + 1);
        }
    }
    return row[length];
}

// An error has no room for all of a long table, so it then gives only the nearest name.
static bool refuse_unknown(const ParamGroup *groups, size_t count, const char *parent, const char *name,
                           Error *error) {
    Words known = {0};
    const char *nearest = "";
    uint32_t least = UINT32_MAX;
    for (size_t group = 0; group < count; group++) {
        for (const Param *param = groups[group].table; param && param->name; param++) {
            words_add(&known, param->name);
            const uint32_t distance = edit_distance(name, param->name);
            nearest = distance < least ? param->name : nearest;
            least = min_u32(distance, least);
        }
    }
    const char *dot = *parent ? "." : "";
    return known.length + 1 == sizeof known.text
               ? FAIL(error, ERROR_UNKNOWN,
                      "there is no parameter \"%s%s%.60s\"; the nearest is %s, and /v1/openapi.json lists "
                      "them all",
                      parent, dot, name, nearest)
               : FAIL(error, ERROR_UNKNOWN, "there is no parameter \"%s%s%.60s\"; %s takes %s", parent, dot,
                      name, *parent ? parent : "this route", known.length ? known.text : "none");
}

bool params_read_groups(const ParamReader *reader, const ParamGroup *groups, size_t count, json_t *object,
                        const char *path, Error *error) {
    if (object && !json_is_object(object)) {
        return FAIL(error, ERROR_INVALID, "%s must be an object, not %s", *path ? path : "the parameters",
                    json_kind(object));
    }
    for (void *entry = json_object_iter(object); entry; entry = json_object_iter_next(object, entry)) {
        const char *name = json_object_iter_key(entry);
        if (strchr(name, '.') || !params_find(groups, count, name)) {
            return refuse_unknown(groups, count, path, name, error);
        }
    }
    for (size_t group = 0; group < count; group++) {
        for (const Param *param = groups[group].table; param && param->name && groups[group].target;
             param++) {
            const bool taken =
                group > 0 && json_object_get(object, param->name) && params_find(groups, group, param->name);
            if (!read_member(reader, param, taken ? NULL : object, path,
                             (char *)groups[group].target + param->offset, error)) {
                return false;
            }
        }
    }
    return true;
}

bool params_read(const ParamReader *reader, const Param *table, json_t *object, const char *path,
                 void *target, Error *error) {
    return params_read_groups(reader, &(ParamGroup){table, target}, 1, object, path, error);
}
