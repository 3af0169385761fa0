// PLY, as text or binary in either byte order, with its elements in any order.
#include <inttypes.h>
#include <stdio.h>

#include "protocol/mesh/builder/gaps.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/ply/ply_bulk.h"
#include "protocol/mesh/readers.h"
#include "protocol/text/words.h"

typedef struct Ply {
    PlyHeader header;
    Scanner scanner; // also the place in a binary body
    MeshBuilder *builder;
    double values[PLY_IGNORED + 1]; // of the row, by role
    Vec2 *vertex_uvs;
    bool has_extra_values;
} Ply;

// The rows are compiled once for each encoding.
#define FOR_ENCODING static inline __attribute__((always_inline))

static bool truncated(Ply *ply) {
    return FAIL(ply->builder->error, ERROR_UNREADABLE, "the file ends here; it is truncated");
}

FOR_ENCODING double decode(const char *at, DType type, bool swap) {
#define DECODE(dtype, Type, Bits, swapped)  \
    case dtype: {                           \
        Bits bits;                          \
        Type value;                         \
        memcpy(&bits, at, sizeof bits);     \
        bits = swap ? (swapped) : bits;     \
        memcpy(&value, &bits, sizeof bits); \
        return (double)value;               \
    }
    switch (type) {
        DECODE(DTYPE_INT16, int16_t, uint16_t, __builtin_bswap16(bits))
        DECODE(DTYPE_UINT16, uint16_t, uint16_t, __builtin_bswap16(bits))
        DECODE(DTYPE_INT32, int32_t, uint32_t, __builtin_bswap32(bits))
        DECODE(DTYPE_UINT32, uint32_t, uint32_t, __builtin_bswap32(bits))
        DECODE(DTYPE_INT64, int64_t, uint64_t, __builtin_bswap64(bits))
        DECODE(DTYPE_UINT64, uint64_t, uint64_t, __builtin_bswap64(bits))
        DECODE(DTYPE_FLOAT32, float, uint32_t, __builtin_bswap32(bits))
        DECODE(DTYPE_FLOAT64, double, uint64_t, __builtin_bswap64(bits))
    case DTYPE_INT8:
        return (int8_t)*at;
    default:
        return (uint8_t)*at;
    }
}

FOR_ENCODING bool read_number(Ply *ply, PlyEncoding encoding, DType type, size_t size, double *value) {
    if (encoding == PLY_TEXT) {
        return scanner_number(&ply->scanner, value, ply->builder->error);
    }
    if ((size_t)(ply->scanner.end - ply->scanner.at) < size) {
        return truncated(ply);
    }
    *value = decode(ply->scanner.at, type, encoding == PLY_BIG_ENDIAN);
    ply->scanner.at += size;
    return true;
}

FOR_ENCODING bool read_integer(Ply *ply, PlyEncoding encoding, DType type, size_t size, int64_t *value) {
    if (encoding == PLY_TEXT) {
        return scanner_integer(&ply->scanner, value, ply->builder->error);
    }
    double number = 0;
    if (!read_number(ply, encoding, type, size, &number)) {
        return false;
    }
    *value = fabs(number) < 0x1p53 ? (int64_t)number : 0;
    return (double)*value == number ||
           FAIL(ply->builder->error, ERROR_UNREADABLE, "expected a count or an index, found %g", number);
}

static inline bool add_corner(Ply *ply, int64_t vertex) {
    return (uint64_t)vertex < ply->header.vertex_count
               ? builder_add_corner(ply->builder, vertex)
               : builder_refuse_corner(ply->builder, vertex, ply->header.vertex_count, 0);
}

// Strips are parted by -1. Every other triangle of one is wound backwards.
static bool read_strips(Ply *ply, const PlyProperty *property, int64_t length) {
    int64_t window[3] = {0}, run = 0;
    for (int64_t index = 0; index < length; index++) {
        window[0] = window[1];
        window[1] = window[2];
        if (!read_integer(ply, ply->header.encoding, property->type, property->size, &window[2])) {
            return false;
        }
        run = window[2] == -1 ? 0 : run + 1;
        if (run >= 3 && !(add_corner(ply, window[1 - run % 2]) && add_corner(ply, window[run % 2]) &&
                          add_corner(ply, window[2]) && builder_end_face(ply->builder))) {
            return false;
        }
    }
    return true;
}

FOR_ENCODING bool read_corners(Ply *ply, PlyEncoding encoding, const PlyProperty *property, int64_t length) {
    for (int64_t index = 0, vertex; index < length; index++) {
        if (!read_integer(ply, encoding, property->type, property->size, &vertex) ||
            !add_corner(ply, vertex)) {
            return false;
        }
    }
    return true;
}

FOR_ENCODING bool read_list(Ply *ply, PlyEncoding encoding, PlyKind kind, const PlyProperty *property) {
    int64_t length;
    if (!read_integer(ply, encoding, property->length_type, property->length_size, &length)) {
        return false;
    }
    if (length < 0) {
        return FAIL(ply->builder->error, ERROR_UNREADABLE, "a list has the length %" PRId64, length);
    }
    if (property->role == PLY_CORNERS) {
        return kind == PLY_STRIPS ? read_strips(ply, property, length)
                                  : read_corners(ply, encoding, property, length);
    }
    double uv[2] = {0};
    for (int64_t index = 0; index < length; index++) {
        if (!read_number(ply, encoding, property->type, property->size, &uv[index % 2]) ||
            (property->role == PLY_CORNER_UVS && kind == PLY_FACE && index % 2 == 1 &&
             !builder_set_uv(ply->builder, ply->builder->face_start + index / 2,
                             (Vec2){(float)uv[0], (float)uv[1]}))) {
            return false;
        }
    }
    return true;
}

static double full_scale(DType type) {
    return type >= DTYPE_FLOAT32 ? 1 : type == DTYPE_UINT16 ? 65535 : 255;
}

static Color row_color(const Ply *ply, const PlyElement *element) {
    const double *rgba = &ply->values[PLY_RED];
    double full = full_scale(element->types[PLY_RED]);
    if (full == 1 && max_f64(max_f64(rgba[0], rgba[1]), rgba[2]) >= 2) {
        full = 255; // bytes that a script declared as floats
    }
    const double alpha = element->has[PLY_ALPHA] ? rgba[3] / full_scale(element->types[PLY_ALPHA]) : 1;
    return color_from_channels((double[]){rgba[0], rgba[1], rgba[2], alpha * full}, full);
}

static inline bool end_vertex(Ply *ply, const PlyElement *element) {
    const double *values = ply->values;
    if (ply->vertex_uvs) {
        ply->vertex_uvs[ply->builder->vertex_count] = (Vec2){(float)values[PLY_U], (float)values[PLY_V]};
    }
    return builder_add_vertex(ply->builder, dvec3(values[PLY_X], values[PLY_Y], values[PLY_Z])) &&
           (!element->has[PLY_NX] ||
            builder_set_normal(ply->builder, ply->builder->vertex_count - 1,
                               dvec3(values[PLY_NX], values[PLY_NY], values[PLY_NZ]))) &&
           (!element->has[PLY_RED] || builder_color_vertex(ply->builder, row_color(ply, element)));
}

static inline bool end_face(Ply *ply, const PlyElement *element) {
    const double texture = ply->values[PLY_TEXTURE];
    const bool textured =
        texture >= 0 && texture < ply->builder->asset.material_count &&
        ply->builder->asset.materials[(size_t)texture].textures[SLOT_COLOR].image != NO_IMAGE;
    return (!textured || builder_set_material(ply->builder, (uint32_t)texture)) &&
           (!element->has[PLY_RED] || builder_color_face(ply->builder, row_color(ply, element))) &&
           builder_end_face(ply->builder);
}

// Scripts put a colour after a face without declaring it. Anywhere else, extra values mean that a count is
// wrong.
static bool skip_extra_values(Ply *ply, const PlyElement *element) {
    if (element->kind != PLY_FACE) {
        return scanner_expected(&ply->scanner, "no more values than the header lists", ply->builder->error);
    }
    ply->has_extra_values = true;
    scanner_skip_line(&ply->scanner);
    return true;
}

FOR_ENCODING bool read_row(Ply *ply, PlyEncoding encoding, const PlyElement *element) {
    if (encoding == PLY_TEXT) {
        scanner_find_word(&ply->scanner);
    }
    for (size_t index = 0; index < element->property_count; index++) {
        const PlyProperty *property = &element->properties[index];
        if (encoding == PLY_TEXT && property->role == PLY_IGNORED && !property->is_list) {
            if (scanner_word(&ply->scanner).size == 0) {
                return scanner_expected(&ply->scanner, "a number", ply->builder->error);
            }
        } else if (!(property->is_list ? read_list(ply, encoding, element->kind, property)
                                       : read_number(ply, encoding, property->type, property->size,
                                                     &ply->values[property->role]))) {
            return false;
        }
    }
    if (encoding == PLY_TEXT && scanner_has_word(&ply->scanner) && !skip_extra_values(ply, element)) {
        return false;
    }
    return element->kind == PLY_VERTEX ? end_vertex(ply, element)
                                       : element->kind != PLY_FACE || end_face(ply, element);
}

FOR_ENCODING bool read_rows(Ply *ply, PlyEncoding encoding, const PlyElement *element, uint64_t first) {
    for (uint64_t row = first; row < element->count; row++) {
        if (stop_check(ply->builder->error) && read_row(ply, encoding, element)) {
            continue;
        }
        Error *error = ply->builder->error;
        error_wrap(error, "%.*s %" PRIu64 " of %" PRIu64, QUOTED(element->name), row, element->count);
        return encoding == PLY_TEXT ? scanner_locate(&ply->scanner, error)
                                    : FAIL_WITHIN(error, "byte %td", ply->scanner.at - ply->scanner.start);
    }
    return true;
}

static bool make_room(Ply *ply, const PlyElement *element) {
    MeshBuilder *builder = ply->builder;
    if (element->kind == PLY_FACE) {
        // The header's check allowed for empty lists. A triangle takes at least four bytes.
        return builder_expect_triangles(builder,
                                        min_u64(element->count, (ply->scanner.end - ply->scanner.at) / 4));
    }
    if (element->kind != PLY_VERTEX) {
        return true;
    }
    // Text that calls itself float may have more digits than that, and they are kept.
    const bool float32 = ply->header.encoding != PLY_TEXT && element->types[PLY_X] == DTYPE_FLOAT32 &&
                         element->types[PLY_Y] == DTYPE_FLOAT32 && element->types[PLY_Z] == DTYPE_FLOAT32;
    if (!builder_expect_vertices(builder, element->count, float32)) {
        return false;
    }
    const bool has_uvs = element->has[PLY_U] && element->has[PLY_V];
    ply->vertex_uvs =
        has_uvs ? pool_alloc(&builder->scratch, element->count, sizeof(Vec2), builder->error) : NULL;
    return !has_uvs || ply->vertex_uvs;
}

static bool read_element(Ply *ply, const PlyElement *element) {
    memset(ply->values, 0, sizeof ply->values);
    uint64_t taken = 0;
    switch (ply->header.encoding) {
    case PLY_TEXT:
        return read_rows(ply, PLY_TEXT, element, 0);
    case PLY_LITTLE_ENDIAN:
        return ply_take_bulk(&ply->header, element, &ply->scanner, ply->builder, &taken) &&
               read_rows(ply, PLY_LITTLE_ENDIAN, element, taken);
    default:
        return read_rows(ply, PLY_BIG_ENDIAN, element, 0);
    }
}

static bool copy_vertex_uvs(Ply *ply) {
    MeshBuilder *builder = ply->builder;
    if (!ply->vertex_uvs || builder->corner_uvs.count > 0) {
        return true;
    }
    for (size_t corner = 0; corner < builder->corner_count; corner++) {
        if (!builder_set_uv(builder, corner, ply->vertex_uvs[builder->corners[corner]])) {
            return false;
        }
    }
    return true;
}

// Each texture is the material of the same number. If none can be had there are no materials.
static bool load_textures(const PlyHeader *header, const MeshSource *source, MeshBuilder *builder) {
    for (size_t index = 0; index < header->texture_count; index++) {
        Material material = material_of_color(WHITE);
        if (!texture_load(builder, source, source->name, header->texture_names[index],
                          &material.textures[SLOT_COLOR].image) ||
            !builder_add_material(builder, material)) {
            return false;
        }
    }
    if (builder->asset.image_count == 0) {
        builder->asset.material_count = 0;
    }
    return true;
}

static bool is_read(const PlyElement *element, PlyRole role) {
    if (role >= PLY_RED && role <= PLY_ALPHA) {
        return element->has[PLY_RED] && element->kind != PLY_STRIPS;
    }
    if (element->kind != PLY_VERTEX) {
        return role == PLY_CORNERS ||
               (element->kind == PLY_FACE && (role == PLY_CORNER_UVS || role == PLY_TEXTURE));
    }
    return role <= PLY_Z ||
           ((role == PLY_U || role == PLY_V) && element->has[PLY_U] && element->has[PLY_V]) ||
           (role >= PLY_NX && role <= PLY_NZ && element->has[PLY_NX]);
}

static void name_unread_properties(const PlyElement *element, MeshBuilder *builder) {
    Words names = {0};
    for (size_t index = 0; index < element->property_count; index++) {
        if (!is_read(element, element->properties[index].role)) {
            char name[64];
            snprintf(name, sizeof name, "%.*s", QUOTED(element->properties[index].name));
            words_add(&names, name);
        }
    }
    if (names.length > 0) {
        builder_warn(builder, "these %.*s properties were left out: %s", QUOTED(element->name), names.text);
    }
}

static void name_what_is_left_out(const PlyHeader *header, MeshBuilder *builder) {
    for (size_t index = 0; index < header->element_count; index++) {
        const PlyElement *element = &header->elements[index];
        if (element->kind == PLY_OTHER && element->count > 0 && !word_is(element->name, "camera")) {
            builder_warn(builder, "the element \"%.*s\" was left out", QUOTED(element->name));
        }
        if (element->kind != PLY_OTHER && element->count > 0 && !header->has_splats) {
            name_unread_properties(element, builder);
        }
    }
    if (header->has_splats) {
        builder_warn(
            builder,
            "these are Gaussian splats; their shapes and colours were left out, and their centres kept");
    }
}

bool ply_read(const MeshSource *source, MeshBuilder *builder) {
    Ply ply = {.scanner = scanner_open(source->file), .builder = builder};
    builder->allows_points = builder->allows_gaps = true;
    if (!ply_header_read(&ply.scanner, &builder->scratch, &ply.header, builder->error) ||
        !load_textures(&ply.header, source, builder)) {
        return false;
    }
    for (size_t index = 0; index < ply.header.element_count; index++) {
        const PlyElement *element = &ply.header.elements[index];
        if (element->count > 0 && !(make_room(&ply, element) && read_element(&ply, element))) {
            return false;
        }
    }
    if (scanner_find_word(&ply.scanner)) {
        builder_warn(builder, "the file goes on after all that its header counts; the rest was ignored");
    }
    if (ply.has_extra_values) {
        builder_warn(builder, "faces have more values than the header lists; those were ignored");
    }
    name_what_is_left_out(&ply.header, builder);
    builder_close_gaps(builder);
    if (builder->face_count == 0) { // scanners and surveys have z up
        builder->asset.mesh.up = UP_Z;
    }
    return copy_vertex_uvs(&ply);
}
