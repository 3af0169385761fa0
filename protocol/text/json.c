#include "protocol/text/json.h"

#include <stdlib.h>
#include <time.h>

// What jansson's values weigh for each byte of dense text, such as lists of short numbers.
enum { HEAP_PER_TEXT_BYTE = 32 };

static void drop(void *value) {
    json_decref(value);
}

json_t *json_keep(Pool *pool, json_t *value, Error *error) {
    if (!value) {
        error_set(error, ERROR_BUSY, "out of host memory");
    }
    return value && pool_defer(pool, drop, value, error) ? value : NULL;
}

json_t *json_read(Bytes text, Pool *pool, Error *error) {
    if (bytes_start_with(text, "\xEF\xBB\xBF")) {
        text = bytes_of(text.data + 3, text.size - 3);
    }
    if (!pool_charge(pool, text.size * HEAP_PER_TEXT_BYTE, error)) {
        return NULL;
    }
    json_error_t fault;
    json_t *value =
        json_loadb((const char *)text.data, text.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault);
    if (!value) {
        error_set(error, ERROR_UNREADABLE, "JSON, line %d, column %d: %s", fault.line, fault.column,
                  fault.text);
        return NULL;
    }
    return json_keep(pool, value, error);
}

char *json_text(const json_t *value, Pool *pool, Error *error) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    char *kept = pool_text(pool, text, strlen(text), error);
    free(text);
    return kept;
}

static int write_piece(const char *text, size_t size, void *output) {
    output_write(output, text, size);
    return 0;
}

static void write_new(json_t *value, size_t layout, Output *output) {
    if (json_dump_callback(value, write_piece, output, layout | JSON_ENCODE_ANY) != 0 &&
        !output->error.code) {
        error_set(&output->error, ERROR_BUSY, "out of host memory");
    }
    json_decref(value);
}

void json_write_new(json_t *value, Output *output) {
    write_new(value, JSON_COMPACT, output);
}

void json_write_indented_new(json_t *value, Output *output) {
    write_new(value, JSON_INDENT(1) | JSON_REAL_PRECISION(15), output);
}

json_t *json_string_lossy(const char *text) {
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (ascii) {
        for (char *at = ascii; *at; at++) {
            *at = (unsigned char)*at < 0x80 ? *at : '?';
        }
        string = json_string(ascii);
        free(ascii);
    }
    return string;
}

json_t *json_time(double seconds) {
    const time_t whole = (time_t)seconds;
    struct tm date;
    char text[32];
    if (seconds == 0 || !gmtime_r(&whole, &date) || !strftime(text, sizeof text, "%FT%T", &date)) {
        return json_null();
    }
    return json_sprintf("%s.%03dZ", text, (int)((seconds - (double)whole) * 1000));
}

const char *json_kind(const json_t *value) {
    static const char *const KINDS[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    return value ? KINDS[json_typeof(value)] : "nothing";
}
