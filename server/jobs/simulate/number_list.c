#include "server/jobs/simulate/number_list.h"

static bool read_numbers(const ParamReader *reader, json_t *value, const char *path, void *target,
                         Error *error) {
    NumberList *list = target;
    const size_t count = json_is_array(value) ? json_array_size(value) : 1;
    if (count < 1 || count > COUNT_OF(list->values)) {
        return FAIL(error, ERROR_INVALID, "%s must have from 1 to %zu numbers, not %zu", path,
                    COUNT_OF(list->values), count);
    }
    static const Param NUMBER = {.type = PARAM_NUMBER, .size = sizeof(double), .range = {-1e15, 1e15}};
    for (list->count = 0; list->count < count; list->count++) {
        json_t *item = json_is_array(value) ? json_array_get(value, list->count) : value;
        if (json_is_array(item)) {
            return FAIL(error, ERROR_INVALID, "%s must be one flat list of numbers, not a list of lists",
                        path);
        }
        if (!param_read(reader, &NUMBER, item, path, &list->values[list->count], error)) {
            return false;
        }
    }
    return true;
}

const ParamCustom NUMBER_LIST_CUSTOM = {
    read_numbers, "{\"anyOf\":[{\"type\":\"number\"},{\"type\":\"array\",\"items\":{\"type\":\"number\"}}]}"};
