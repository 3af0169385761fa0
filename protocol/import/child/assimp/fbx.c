#include <stdio.h>
#include <stdlib.h>

#include "protocol/import/child/assimp/scene.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/text/json.h"

enum { VERSION_AT = 23, HEADER_SIZE = 27, OLDEST_VERSION = 7000, FIRST_WIDE_VERSION = 7500, NAME_SIZE = 256 };

// Assimp names a shape by what follows the last "::" or "." in its name, or by all of it.
static const char *shape_key(Bytes name, char key[NAME_SIZE]) {
    snprintf(key, NAME_SIZE, "%.*s", (int)min_u64(name.size, NAME_SIZE - 1), (const char *)name.data);
    const char *last = key;
    for (const char *mark; (mark = strpbrk(last, ":."));) {
        last = mark + 1;
    }
    return last;
}

// Assimp gives every blend shape the weight 1, so they are read here.
static void note_weight(Import *import, Bytes name, double percent) {
    char key[NAME_SIZE];
    if (percent != 0) {
        json_object_set_new_nocheck(import->weights, shape_key(name, key), json_real(percent / 100));
    }
}

float fbx_shape_weight(const Import *import, const char *name) {
    char key[NAME_SIZE];
    return (float)json_number_value(json_object_get(import->weights, shape_key(bytes_of_text(name), key)));
}

// ---- Binary. A record is its end, its count of properties, their size, its name, the properties, and then
// its children. Damage only ends the walk: Assimp will say where it is.

static uint64_t little_endian(const uint8_t *at, size_t size) {
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

// With its type's letter. It may be more than is `left`.
static uint64_t property_size(const uint8_t *at, size_t left) {
    switch (*at) {
    case 'B':
    case 'C':
    case 'Z':
        return 2;
    case 'Y':
        return 3;
    case 'I':
    case 'F':
        return 5;
    case 'D':
    case 'L':
        return 9;
    case 'S':
    case 'R':
        return 5 + (left >= 5 ? little_endian(at + 1, 4) : 0);
    default:
        return 13 + (left >= 13 ? little_endian(at + 9, 4) : 0);
    }
}

// Assimp knows only one of the three types that are a byte long.
static void walk_binary(Import *import, uint8_t *data, size_t size, size_t word) {
    Bytes deformer = bytes_of_text("");
    for (size_t at = HEADER_SIZE; at + 3 * word + 1 <= size;) {
        const uint64_t length = little_endian(data + at + 2 * word, word);
        const Bytes name = bytes_of(data + at + 3 * word + 1, data[at + 3 * word]);
        at += 3 * word + 1 + name.size;
        if (at > size || length > size - at) {
            return;
        }
        const size_t end = at + length;
        for (size_t index = 0, step; at < end; at += step, index++) {
            step = property_size(data + at, end - at);
            if (step > end - at) {
                return;
            }
            if (data[at] == 'Z' || data[at] == 'B') {
                data[at] = 'C';
            } else if (data[at] == 'S' && index == 1 && word_is(name, "deformer")) {
                deformer = bytes_of(data + at + 5, step - 5);
            } else if (data[at] == 'D' && word_is(name, "deformpercent")) {
                note_weight(import, deformer, f64_of_bits(little_endian(data + at + 1, 8)));
            }
        }
    }
}

// ---- Text

static int64_t walk_text(Import *import, Bytes file) {
    int64_t version = OLDEST_VERSION;
    Bytes deformer = bytes_of_text("");
    Error ignored;
    for (Scanner scanner = scanner_open(file); scanner_find_word(&scanner); scanner_skip_line(&scanner)) {
        const Bytes key = scanner_word(&scanner);
        double percent;
        if (word_is(key, "fbxversion:")) {
            scanner_integer(&scanner, &version, &ignored);
        } else if (word_is(key, "deformpercent:") && scanner_number(&scanner, &percent, &ignored)) {
            note_weight(import, deformer, percent);
        } else if (word_is(key, "deformer:")) {
            const Bytes rest = scanner_rest(&scanner);
            const uint8_t *open = memchr(rest.data, '"', rest.size);
            const uint8_t *close = open ? memchr(open + 1, '"', rest.data + rest.size - open - 1) : NULL;
            deformer = close ? bytes_of(open + 1, close - open - 1) : deformer;
        }
    }
    return version;
}

bool fbx_prepare(Import *import, Bytes *file) {
    MeshBuilder *builder = import->builder;
    const bool is_binary = bytes_start_with(*file, "Kaydara") && file->size >= HEADER_SIZE;
    const int64_t version =
        is_binary ? (int64_t)little_endian(file->data + VERSION_AT, 4) : walk_text(import, *file);
    if (version < OLDEST_VERSION) {
        return FAIL(builder->error, ERROR_UNSUPPORTED,
                    "this is FBX %d, from before 2011, which is not read; export it again as FBX 7 or glTF",
                    (int)(version / 1000));
    }
    uint8_t *copy =
        is_binary ? pool_copy(&builder->scratch, file->data, file->size, 1, builder->error) : NULL;
    if (copy) {
        walk_binary(import, copy, file->size, version >= FIRST_WIDE_VERSION ? 8 : 4);
        file->data = copy;
    }
    return copy || !is_binary;
}
