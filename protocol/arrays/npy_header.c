#include "protocol/arrays/npy_header.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, LONGEST_DICTIONARY = 4096, DATA_ALIGNMENT = 64 };

static bool bad_key(const char *key, Error *error) {
    return FAIL(error, ERROR_UNREADABLE, "the npy header has no readable '%s'", key);
}

// Where the value of `key` starts, or "".
static const char *value_of(const char *dictionary, const char *key) {
    const char *at = strstr(dictionary, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + strspn(at, ": ") : "";
}

static bool read_type(const char *text, NpyHeader *header, Error *error) {
    if (*text == '[') {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the array is structured; send each field as an array of its own");
    }
    if (*text != '\'' && *text != '"') {
        return bad_key("descr", error);
    }
    const char *name = ++text;
    header->big_endian = *text == '>';
    text += *text && strchr("<>|=", *text);
    header->kind = *text;
    header->width = *text && isdigit((uint8_t)text[1]) ? strtoull(text + 1, NULL, 10) : 0;
    switch (header->kind) {
    case 'O':
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the array holds Python objects; it must hold numbers, in rows of equal length");
    case 'c':
        return FAIL(error, ERROR_UNSUPPORTED, "the array is complex; it must hold real numbers");
    case 'S':
    case 'U':
        return true;
    default:
        break;
    }
    const size_t width = header->width;
    const bool wide = width == 2 || width == 4 || width == 8;
    const bool integer = header->kind == 'i' || header->kind == 'u';
    return (width == 1 && (integer || header->kind == 'b')) || (wide && (integer || header->kind == 'f')) ||
           FAIL(error, ERROR_UNSUPPORTED,
                "the array's dtype is '%.*s'; it must be bool, an integer, or a float of up to 64 bits",
                (int)strcspn(name, "'\""), name);
}

static bool read_shape(const char *text, NpyHeader *header, Error *error) {
    if (*text++ != '(') {
        return bad_key("shape", error);
    }
    for (text += strspn(text, " "); *text != ')'; text += strspn(text, "L, ")) { // Python 2 wrote 3L
        if (!isdigit((uint8_t)*text)) {
            return bad_key("shape", error);
        }
        if (header->rank == ARRAY_MAX_RANK) {
            return FAIL(error, ERROR_UNSUPPORTED, "the array has more than %d dimensions", ARRAY_MAX_RANK);
        }
        char *end;
        header->shape[header->rank++] = strtoull(text, &end, 10);
        text = end;
    }
    return true;
}

static bool read_dictionary(const char *dictionary, NpyHeader *header, Error *error) {
    const char *order = value_of(dictionary, "fortran_order");
    *header = (NpyHeader){.fortran_order = *order == 'T'};
    return read_type(value_of(dictionary, "descr"), header, error) &&
           read_shape(value_of(dictionary, "shape"), header, error) &&
           (*order == 'T' || *order == 'F' || bad_key("fortran_order", error));
}

static bool check_size(const NpyHeader *header, size_t size, Error *error) {
    // Doubles cannot overflow here, and are exact for any size that a file can have.
    double needed = (double)header->width * (header->kind == 'U' ? 4 : 1);
    for (uint32_t axis = 0; axis < header->rank; axis++) {
        needed *= (double)header->shape[axis];
    }
    return needed == (double)size ||
           FAIL(error, ERROR_UNREADABLE, "the npy header calls for %.0f bytes of data, but %zu follow it%s",
                needed, size, needed > (double)size ? "; is the file truncated?" : "");
}

bool npy_header_read(Bytes file, NpyHeader *header, Bytes *data, Error *error) {
    if (!bytes_start_with(file, NPY_MAGIC)) {
        return FAIL(error, ERROR_UNREADABLE, "it is not an npy file, as numpy.save writes");
    }
    const unsigned version = file.size > VERSION_AT ? file.data[VERSION_AT] : 1;
    if (version < 1 || version > 3) {
        return FAIL(error, ERROR_UNSUPPORTED, "the npy file is of version %u; 1 to 3 are read", version);
    }
    const size_t start = LENGTH_AT + (version == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    uint32_t length = 0;
    if (file.size >= start) {
        memcpy(&length, file.data + LENGTH_AT, start - LENGTH_AT);
    }
    if (file.size < start + length) {
        return FAIL(error, ERROR_UNREADABLE, "the npy file is truncated: it ends at byte %zu, in its header",
                    file.size);
    }
    // Only padding or a structured type makes it longer, and the start tells either.
    char dictionary[LONGEST_DICTIONARY] = {0};
    memcpy(dictionary, file.data + start, length < sizeof dictionary ? length : sizeof dictionary - 1);
    *data = bytes_of(file.data + start + length, file.size - start - length);
    return read_dictionary(dictionary, header, error) && check_size(header, data->size, error);
}

Bytes npy_header_write(const NpyHeader *header, char text[NPY_HEADER_SIZE]) {
    const size_t start = LENGTH_AT + sizeof(uint16_t);
    char *at = text + start;
    at += sprintf(at, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                  header->width == 1 && header->kind != 'U' ? '|' : '<', header->kind, header->width);
    for (uint32_t axis = 0; axis < header->rank; axis++) {
        at += sprintf(at, axis ? ", %zu" : "%zu", header->shape[axis]);
    }
    at = stpcpy(at, header->rank == 1 ? ",), }" : "), }");
    while ((at + 1 - text) % DATA_ALIGNMENT != 0) {
        *at++ = ' ';
    }
    *at++ = '\n';
    const uint16_t length = at - text - start;
    memcpy(text, NPY_MAGIC "\x01", LENGTH_AT); // version 1.0, with the string's terminator
    memcpy(text + LENGTH_AT, &length, sizeof length);
    return bytes_of(text, at - text);
}
