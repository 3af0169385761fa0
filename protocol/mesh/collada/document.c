#include <inttypes.h>
#include <stdio.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/collada/collada.h"
#include "protocol/text/json.h"

// Ids should be unique, but exporters give a node and its geometry the same one. So the key has the name too.
static const char *key_of(const char *name, const char *id, char key[COLLADA_NAME_SIZE]) {
    snprintf(key, COLLADA_NAME_SIZE, "%s %s", strstr(name, "_array") ? "array" : name, id);
    return key;
}

bool collada_open(Collada *collada) {
    Pool *pool = &collada->builder->scratch;
    if (!xml_tree_read(collada->source->file, pool, &collada->tree, collada->error)) {
        return false;
    }
    collada->notes = pool_zeroed(pool, collada->tree.node_count, sizeof(Note), collada->error);
    collada->ids = json_keep(pool, json_object(), collada->error);
    collada->nodes = json_keep(pool, json_object(), collada->error);
    bool ok = collada->notes && collada->ids && collada->nodes;
    for (const XmlNode *root = collada->tree.root, *node = root; ok && node;
         node = xml_following(node, root)) {
        const char *id = xml_attribute(node, "id");
        char key[COLLADA_NAME_SIZE];
        if (id && !json_object_get(collada->ids, key_of(node->element.name, id, key))) {
            ok = builder_index(collada->builder, collada->ids, key, collada->named_count) &&
                 pool_reserve(pool, &collada->named, &collada->named_capacity, collada->named_count + 1,
                              sizeof(XmlNode *), collada->error) &&
                 (collada->named[collada->named_count++] = node);
        }
    }
    return ok;
}

const XmlNode *collada_find(const Collada *collada, const char *name, const char *url) {
    char key[COLLADA_NAME_SIZE];
    const json_t *place = url ? json_object_get(collada->ids, key_of(name, url + (*url == '#'), key)) : NULL;
    return place ? collada->named[json_integer_value(place)] : NULL;
}

const XmlNode *collada_input(const XmlNode *parent, const char *semantic) {
    const XmlNode *input = xml_child(parent, "input");
    while (input && !xml_attribute_is(input, "semantic", semantic)) {
        input = xml_next(input);
    }
    return input;
}

// Microsoft's library prints a NaN as "-1.#IND". It does no harm in a normal, and is refused in a position.
static bool next_number(Scanner *scanner, double *value, Error *error) {
    if (scanner_number(scanner, value, error)) {
        return true;
    }
    const Bytes word = scanner_word(scanner);
    *value = NAN;
    return memchr(word.data, '#', word.size) != NULL;
}

Numbers *collada_numbers(Collada *collada, const XmlNode *element) {
    Note *note = &collada->notes[element->number];
    if (note->parsed) {
        return note->parsed;
    }
    Pool *pool = &collada->builder->scratch;
    Numbers numbers = {0};
    size_t capacity = 0;
    for (Scanner scanner = scanner_open(element->text); scanner_find_word(&scanner); numbers.count++) {
        if (!POOL_RESERVE(pool, numbers.values, capacity, numbers.count + 1, collada->error) ||
            !next_number(&scanner, &numbers.values[numbers.count], collada->error) ||
            !stop_check(collada->error)) {
            xml_blame(element, collada->error);
            return NULL;
        }
    }
    return note->parsed = pool_copy(pool, &numbers, 1, sizeof numbers, collada->error);
}

int collada_few_numbers(const XmlNode *element, double *values, int most) {
    Scanner scanner = scanner_open(element ? element->text : bytes_of_text(""));
    Error ignored;
    int count = 0;
    for (double value; count < most && scanner_find_word(&scanner) &&
                       scanner_number(&scanner, &value, &ignored) && isfinite(value);) {
        values[count++] = value;
    }
    return count;
}

bool collada_column(Collada *collada, const XmlNode *input, size_t width, Column *column) {
    *column = (Column){0};
    if (!input) {
        return true;
    }
    const char *url = xml_attribute(input, "source");
    const XmlNode *source = collada_find(collada, "source", url);
    const XmlNode *accessor = xml_child(xml_child(source, "technique_common"), "accessor");
    const XmlNode *array = xml_child(source, "float_array");
    array = array ? array : collada_find(collada, "array", xml_attribute(accessor, "source"));
    if (!array) {
        error_set(collada->error, ERROR_UNREADABLE, "there is no source of numbers called \"%.100s\"",
                  url ? url : "");
        return xml_blame(input, collada->error);
    }
    uint32_t stride = width, first = 0, count = INT32_MAX;
    if (!xml_optional_index(&input->element, "offset", &column->offset) ||
        (accessor && !(xml_optional_index(&accessor->element, "stride", &stride) &&
                       xml_optional_index(&accessor->element, "offset", &first) &&
                       xml_optional_index(&accessor->element, "count", &count)))) {
        return xml_blame(input, collada->error);
    }
    if (stride < width) {
        error_set(collada->error, ERROR_UNREADABLE, "the stride is %u; it must be at least %zu", stride,
                  width);
        return xml_blame(accessor, collada->error);
    }
    Numbers *numbers = column->array = collada_numbers(collada, array);
    if (numbers && first < numbers->count) {
        column->values = numbers->values + first;
        column->count = min_u64(count, (numbers->count - first + stride - width) / stride);
        column->stride = stride;
        column->width = (numbers->count - first) / stride >= column->count ? stride : width;
    }
    return numbers != NULL;
}

Scanner collada_words(const Collada *collada, const XmlNode *input) {
    const XmlNode *source = collada_find(collada, "source", xml_attribute(input, "source"));
    const XmlNode *array = source ? source->first : NULL;
    while (array && !strstr(array->element.name, "_array")) {
        array = array->next;
    }
    return scanner_open(array ? array->text : bytes_of_text(""));
}

bool collada_index(Collada *collada, const XmlNode *element, Scanner *scanner, int64_t least, uint64_t limit,
                   int64_t *index) {
    if (!scanner_find_word(scanner)) {
        error_set(collada->error, ERROR_UNREADABLE, "the list is shorter than the counts say");
    } else if (scanner_integer(scanner, index, collada->error)) {
        if (*index >= least && *index < (int64_t)limit) {
            return true;
        }
        error_set(collada->error, ERROR_INVALID, "the index %" PRId64 " is out of range; there are %" PRIu64,
                  *index, limit);
    }
    return xml_blame(element, collada->error);
}

Transform collada_matrix(const double *m) {
    return (Transform){{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}}, {m[3], m[7], m[11]}};
}

const char *collada_word(Bytes word, char text[COLLADA_NAME_SIZE]) {
    snprintf(text, COLLADA_NAME_SIZE, "%.*s", (int)min_u64(word.size, COLLADA_NAME_SIZE - 1),
             (const char *)word.data);
    return text;
}
