// A view of bytes that something else owns.
#pragma once

#include <string.h>

#include "kernels/base/portable.h"

typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(const void *data, size_t size) {
    const Bytes bytes = {(const uint8_t *)data, size};
    return bytes;
}

static inline Bytes bytes_of_text(const char *text) {
    return bytes_of(text, strlen(text));
}

static inline bool bytes_equal(Bytes a, Bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bytes_start_with(Bytes bytes, const char *prefix) {
    const size_t length = strlen(prefix);
    return bytes.size >= length && memcmp(bytes.data, prefix, length) == 0;
}

static inline Bytes without_byte_order_mark(Bytes text) {
    return bytes_start_with(text, "\xEF\xBB\xBF") ? bytes_of(text.data + 3, text.size - 3) : text;
}
