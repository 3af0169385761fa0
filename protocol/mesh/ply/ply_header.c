#include "protocol/mesh/ply/ply_header.h"

#include <inttypes.h>

// By DType. Each may also go by NumPy's name.
static const char *const TYPE_NAMES[] = {
    [DTYPE_INT8] = "char",     [DTYPE_UINT8] = "uchar",   [DTYPE_INT16] = "short", [DTYPE_UINT16] = "ushort",
    [DTYPE_INT32] = "int",     [DTYPE_UINT32] = "uint",   [DTYPE_INT64] = "long",  [DTYPE_UINT64] = "ulong",
    [DTYPE_FLOAT32] = "float", [DTYPE_FLOAT64] = "double"};

static const char *const ROLE_NAMES[PLY_ROLE_COUNT][4] = {
    [PLY_X] = {"x"},
    [PLY_Y] = {"y"},
    [PLY_Z] = {"z"},
    [PLY_RED] = {"red", "r", "diffuse_red"},
    [PLY_GREEN] = {"green", "g", "diffuse_green"},
    [PLY_BLUE] = {"blue", "b", "diffuse_blue"},
    [PLY_ALPHA] = {"alpha", "diffuse_alpha"},
    [PLY_U] = {"u", "s", "texture_u", "texture_s"},
    [PLY_V] = {"v", "t", "texture_v", "texture_t"},
    [PLY_NX] = {"nx", "normal_x"},
    [PLY_NY] = {"ny", "normal_y"},
    [PLY_NZ] = {"nz", "normal_z"},
    [PLY_TEXTURE] = {"texnumber"},
    [PLY_CORNERS] = {"vertex_indices", "vertex_index"},
    [PLY_CORNER_UVS] = {"texcoord"},
};

static bool read_type(Scanner *scanner, DType *type, size_t *size, Error *error) {
    const Scanner before = *scanner;
    const Bytes word = scanner_word(scanner);
    for (*type = DTYPE_INT8; *type <= DTYPE_FLOAT64; ++*type) {
        if (word_is(word, TYPE_NAMES[*type]) || word_is(word, dtype_name(*type))) {
            *size = dtype_size(*type);
            return true;
        }
    }
    return scanner_expected(&before, "a type such as uchar, int, float or double", error);
}

static PlyRole find_role(const PlyElement *element, Bytes name, bool is_list) {
    if (element->kind == PLY_OTHER || (is_list && element->kind == PLY_VERTEX)) {
        return PLY_IGNORED;
    }
    for (PlyRole role = is_list ? PLY_CORNERS : PLY_X; role < (is_list ? PLY_ROLE_COUNT : PLY_IGNORED);
         role++) {
        for (size_t index = 0; index < COUNT_OF(ROLE_NAMES[0]) && ROLE_NAMES[role][index]; index++) {
            if (word_is(name, ROLE_NAMES[role][index]) && !element->has[role]) {
                return role;
            }
        }
    }
    return PLY_IGNORED;
}

static bool read_property(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error) {
    if (header->element_count == 0) {
        return FAIL(error, ERROR_UNREADABLE, "a property comes before any element");
    }
    PlyElement *element = &header->elements[header->element_count - 1];
    Scanner ahead = *scanner;
    PlyProperty property = {.is_list = word_is(scanner_word(&ahead), "list")};
    if (property.is_list) {
        *scanner = ahead;
    }
    if ((property.is_list && !read_type(scanner, &property.length_type, &property.length_size, error)) ||
        !read_type(scanner, &property.type, &property.size, error) ||
        !POOL_RESERVE(pool, element->properties, element->property_capacity, element->property_count + 1,
                      error)) {
        return false;
    }
    const Bytes name = property.name = scanner_word(scanner);
    header->has_splats |= word_is(name, "f_dc_0");
    property.role = find_role(element, name, property.is_list);
    element->has[property.role] = true;
    element->types[property.role] = property.type;
    element->properties[element->property_count++] = property;
    return true;
}

static bool read_element(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error) {
    PlyElement element = {.name = scanner_word(scanner)};
    int64_t count;
    if (!scanner_integer(scanner, &count, error) ||
        !POOL_RESERVE(pool, header->elements, header->element_capacity, header->element_count + 1, error)) {
        return false;
    }
    if (count < 0) {
        return FAIL(error, ERROR_UNREADABLE, "an element's count is %" PRId64 "; it cannot be negative",
                    count);
    }
    element.count = count;
    if (word_is(element.name, "vertex") && header->vertex_count == 0) {
        element.kind = PLY_VERTEX;
        header->vertex_count = count;
    } else if (word_is(element.name, "face")) {
        element.kind = PLY_FACE;
    } else if (word_is(element.name, "tristrips")) {
        element.kind = PLY_STRIPS;
    }
    header->elements[header->element_count++] = element;
    return true;
}

static bool read_format(Scanner *scanner, PlyHeader *header, Error *error) {
    static const char *const NAMES[] = {"ascii", "binary_little_endian", "binary_big_endian"};
    const Scanner before = *scanner;
    const Bytes word = scanner_word(scanner);
    for (header->encoding = PLY_TEXT; header->encoding < COUNT_OF(NAMES); header->encoding++) {
        if (word_is(word, NAMES[header->encoding])) {
            return true;
        }
    }
    return scanner_expected(&before, "ascii, binary_little_endian or binary_big_endian", error);
}

static bool read_comment(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error) {
    if (!word_is(scanner_word(scanner), "texturefile")) {
        return true;
    }
    if (!POOL_RESERVE(pool, header->texture_names, header->texture_capacity, header->texture_count + 1,
                      error)) {
        return false;
    }
    header->texture_names[header->texture_count++] = scanner_rest(scanner);
    return true;
}

// Lines that start with any other word are taken for comments, as some exporters mean them.
static bool read_lines(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error) {
    for (bool has_format = false, ok = true; ok;) {
        scanner_skip_line(scanner);
        if (!scanner_find_word(scanner)) {
            return scanner_expected(scanner, "\"end_header\"", error);
        }
        const Bytes word = scanner_word(scanner);
        if (word_is(word, "end_header")) {
            return has_format || FAIL(error, ERROR_UNREADABLE, "the header has no \"format\" line");
        }
        if (word_is(word, "format")) {
            ok = has_format = read_format(scanner, header, error);
        } else if (word_is(word, "element")) {
            ok = read_element(scanner, pool, header, error);
        } else if (word_is(word, "property")) {
            ok = read_property(scanner, pool, header, error);
        } else if (word_is(word, "comment")) {
            ok = read_comment(scanner, pool, header, error);
        }
    }
    return false;
}

// Takes the least that the element's rows can fill out of `room`.
static bool check_element(const PlyHeader *header, PlyElement *element, uint64_t *room, Error *error) {
    if (element->count == 0) {
        return true;
    }
    if (element->kind == PLY_VERTEX && !(element->has[PLY_X] && element->has[PLY_Y] && element->has[PLY_Z])) {
        return FAIL(error, ERROR_UNREADABLE, "the vertex element needs the properties x, y and z");
    }
    if (element->kind >= PLY_FACE && !element->has[PLY_CORNERS]) {
        return FAIL(error, ERROR_UNREADABLE, "the %.*s element needs a list named vertex_indices",
                    QUOTED(element->name));
    }
    uint64_t row = 0;
    for (size_t index = 0; index < element->property_count; index++) {
        const PlyProperty *property = &element->properties[index];
        row += header->encoding == PLY_TEXT ? 2 : property->is_list ? property->length_size : property->size;
    }
    if (row == 0) {
        element->count = 0;
    } else if (element->count > *room / row) {
        return FAIL(error, ERROR_UNREADABLE,
                    "the header counts %" PRIu64 " of \"%.*s\", which the remaining %" PRIu64
                    " bytes cannot hold; the file may be truncated",
                    element->count, QUOTED(element->name), *room);
    }
    *room -= element->count * row;
    return true;
}

static bool at_crlf(const Scanner *scanner) {
    return scanner->end - scanner->at >= 2 && memcmp(scanner->at, "\r\n", 2) == 0;
}

bool ply_header_read(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error) {
    *header = (PlyHeader){0};
    scanner_find_word(scanner);
    scanner_skip_line(scanner);
    // Where lines end in a bare CR, an LF after the last one is data.
    const bool bare_cr = scanner->at < scanner->end && *scanner->at == '\r' && !at_crlf(scanner);
    if (!read_lines(scanner, pool, header, error)) {
        return scanner_locate(scanner, error);
    }
    scanner_skip_line(scanner);
    if (header->encoding != PLY_TEXT && scanner->at < scanner->end) {
        scanner->at += at_crlf(scanner) && !bare_cr ? 2 : 1;
    }
    uint64_t room = scanner->end - scanner->at;
    for (size_t index = 0; index < header->element_count; index++) {
        if (!check_element(header, &header->elements[index], &room, error)) {
            return false;
        }
    }
    return true;
}
