#include "protocol/arrays/json_array.h"

#include <math.h>

#include "protocol/text/json.h"
#include "protocol/text/number.h"

typedef struct Flattening {
    const Array *array;
    double *next; // NULL while only the shape is checked
    bool any_reals;
    size_t row;
} Flattening;

static bool read_value(Flattening *flat, const json_t *item, Error *error) {
    double value = json_is_null(item) ? NAN : json_is_true(item) ? 1 : json_number_value(item);
    if (json_is_string(item)) {
        const char *text = json_string_value(item), *end = text + json_string_length(item);
        if (number_parse(text, end, &value) != end || isfinite(value)) {
            return FAIL(error, ERROR_INVALID, "row %zu has \"%.40s\" where a number belongs", flat->row,
                        text);
        }
    } else if (json_is_array(item) || json_is_object(item)) {
        return FAIL(error, ERROR_INVALID, "row %zu has %s where a number belongs", flat->row,
                    json_kind(item));
    }
    flat->any_reals |= !(json_is_integer(item) || json_is_boolean(item)) || fabs(value) > 0x1p53;
    if (flat->next) {
        *flat->next++ = value;
    }
    return true;
}

static bool flatten(Flattening *flat, const json_t *list, uint32_t axis, Error *error) {
    if (axis == flat->array->rank) {
        return read_value(flat, list, error);
    }
    if (!json_is_array(list) || json_array_size(list) != flat->array->shape[axis]) {
        return FAIL(error, ERROR_INVALID, "row %zu must have a list of %zu, as row 0 does", flat->row,
                    flat->array->shape[axis]);
    }
    for (size_t index = 0; index < flat->array->shape[axis]; index++) {
        flat->row = axis == 0 ? index : flat->row;
        if (!flatten(flat, json_array_get(list, index), axis + 1, error)) {
            return false;
        }
    }
    return true;
}

bool array_from_json(const json_t *lists, Pool *pool, Array *array, Error *error) {
    if (!json_is_array(lists) && !json_is_number(lists)) {
        return FAIL(error, ERROR_INVALID, "it must be a list of numbers or the id of an array, not %s",
                    json_kind(lists));
    }
    *array = (Array){.dtype = DTYPE_FLOAT64};
    for (const json_t *list = lists; json_is_array(list); list = json_array_get(list, 0)) {
        if (array->rank == ARRAY_MAX_RANK) {
            return FAIL(error, ERROR_INVALID, "its lists nest more than %d deep", ARRAY_MAX_RANK);
        }
        array->shape[array->rank++] = json_array_size(list);
    }
    // The first rows alone could claim any size, so all are checked before the memory is taken.
    Flattening flat = {.array = array};
    if (!flatten(&flat, lists, 0, error)) {
        return false;
    }
    array->data = flat.next = pool_alloc(pool, array_count(array), sizeof(double), error);
    return array->data && flatten(&flat, lists, 0, error) &&
           (flat.any_reals || array_count(array) == 0 || array_convert(array, DTYPE_INT64, pool, error));
}

enum { PRINTER_ROOM = 8192 };

typedef struct Printer {
    const Array *array;
    Output *output;
    size_t index;
    char *text, *at; // in a buffer of PRINTER_ROOM
} Printer;

static void make_room(Printer *printer) {
    if (printer->at + 2 * NUMBER_TEXT_SIZE > printer->text + PRINTER_ROOM) {
        output_write(printer->output, printer->text, (size_t)(printer->at - printer->text));
        printer->at = printer->text;
    }
}

static char *print_value(const Array *array, size_t index, char *at) {
    const double value = array_get(array, index);
    if (!isfinite(value)) {
        return stpcpy(at, "null");
    }
    switch (array->dtype) {
    case DTYPE_BOOL:
        return stpcpy(at, value != 0 ? "true" : "false");
    case DTYPE_FLOAT32:
        return number_write_f32(at, (float)value);
    case DTYPE_FLOAT64:
    case DTYPE_UINT64:
        return number_write_f64(at, value);
    case DTYPE_INT64:
        return number_write_i64(at, ((const int64_t *)array->data)[index]);
    default:
        return number_write_i64(at, (int64_t)value);
    }
}

static void print_axis(Printer *printer, uint32_t axis) {
    make_room(printer);
    if (axis == printer->array->rank) {
        printer->at = print_value(printer->array, printer->index++, printer->at);
        return;
    }
    *printer->at++ = '[';
    for (size_t index = 0; index < printer->array->shape[axis] && !printer->output->error.code; index++) {
        if (index > 0) {
            *printer->at++ = ',';
        }
        print_axis(printer, axis + 1);
    }
    *printer->at++ = ']';
}

void array_write_json(const Array *array, Output *output) {
    char text[PRINTER_ROOM];
    Printer printer = {.array = array, .output = output, .text = text, .at = text};
    print_axis(&printer, 0);
    output_write(output, printer.text, (size_t)(printer.at - printer.text));
}
