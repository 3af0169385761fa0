// STL, binary and text. Stored normals are ignored, and vertices are not welded: triangle t has the vertices
// 3t, 3t + 1 and 3t + 2.
#include "protocol/mesh/readers.h"
#include "protocol/mesh/stl/stl.h"
#include "protocol/mesh/syntax/scanner.h"

// Exporters leave a line end or pad to a block.
enum { LONGEST_PADDING = 1024 };

static uint32_t declared_count(Bytes file) {
    uint32_t count;
    memcpy(&count, file.data + STL_TITLE_SIZE, sizeof count);
    return count;
}

bool stl_size_matches(Bytes file) {
    return file.size > STL_HEADER_SIZE &&
           file.size - STL_HEADER_SIZE == (uint64_t)declared_count(file) * sizeof(StlFacet);
}

static bool count_facets(Bytes file, MeshBuilder *builder, size_t *count) {
    const size_t declared = declared_count(file), room = file.size - STL_HEADER_SIZE;
    const size_t present = room / sizeof(StlFacet);
    if (declared > present && (present == 0 || room % sizeof(StlFacet) != 0)) {
        return FAIL(
            builder->error, ERROR_UNREADABLE,
            "the count at byte 80 is %zu triangles, but %zu bytes hold only %zu; the file is truncated, "
            "or is not STL",
            declared, file.size, present);
    }
    if (declared != present && room % sizeof(StlFacet) == 0) {
        builder_warn(builder, "the header counts %zu triangles, but the file holds %zu; %s", declared,
                     present, declared < present ? "all were read" : "it may be truncated");
        *count = present;
        return true;
    }
    *count = declared;
    return room - declared * sizeof(StlFacet) <= LONGEST_PADDING ||
           FAIL(builder->error, ERROR_UNREADABLE,
                "the count at byte 80 is %zu triangles, which does not fit a file of %zu bytes; it is "
                "damaged, or is not STL",
                declared, file.size);
}

static uint8_t five_bits(uint16_t word, int shift) {
    return (uint8_t)(((word >> shift & 31) * 255 + 15) / 31);
}

// A facet's spare word may be a colour. Materialise Magics, which writes "COLOR=" in the title, clears the
// top bit and puts red lowest. VisCAM and SolidView set it and put blue lowest.
static Color facet_color(uint16_t word, bool magics) {
    if (word == 0 || (word >> 15) == magics) {
        return (Color){0};
    }
    return (Color){five_bits(word, magics ? 0 : 10), five_bits(word, 5), five_bits(word, magics ? 10 : 0),
                   255};
}

// Returns whether any facet may have a colour.
static bool copy_facets(const StlFacet *facets, size_t count, MeshBuilder *builder) {
    Vec3 *vertices = builder->float_vertices + builder->vertex_count;
    uint32_t *corners = builder->corners + builder->corner_count;
    const uint32_t first = builder->vertex_count;
    uint16_t spares = 0;
    for (size_t facet = 0; facet < count; facet++) {
        memcpy(&vertices[3 * facet], facets[facet].corners, sizeof facets->corners);
        for (size_t corner = 3 * facet; corner < 3 * facet + 3; corner++) {
            corners[corner] = first + corner;
        }
        spares |= facets[facet].spare;
    }
    return spares != 0;
}

static bool read_colors(Bytes file, const StlFacet *facets, size_t count, MeshBuilder *builder) {
    const bool magics = memmem(file.data, STL_TITLE_SIZE, "COLOR=", 6) != NULL;
    size_t first = 0;
    while (first < count && facet_color(facets[first].spare, magics).a == 0) {
        first++;
    }
    Color *colors = first < count ? builder_colors(builder, &builder->face_colors, count) : NULL;
    for (size_t facet = first; colors && facet < count; facet++) {
        colors[facet] = facet_color(facets[facet].spare, magics);
    }
    return colors || first == count;
}

bool stl_read_binary(const MeshSource *source, MeshBuilder *builder) {
    size_t count;
    if (!count_facets(source->file, builder, &count) || !builder_expect_triangles(builder, count) ||
        !builder_expect_vertices(builder, 3 * count, true)) {
        return false;
    }
    builder->asset.mesh.up = UP_Z;
    builder->uses_all_vertices = true;
    const StlFacet *facets = (const StlFacet *)(source->file.data + STL_HEADER_SIZE);
    bool has_colors = false;
    for (size_t first = 0; first < count; first += BULK_ROWS) {
        const size_t batch = min_u64(BULK_ROWS, count - first);
        has_colors |= copy_facets(facets + first, batch, builder);
        builder_took_triangles(builder, batch);
        if (!builder_took_vertices(builder, 3 * batch)) {
            const size_t facet = builder->vertex_count / 3;
            return FAIL_WITHIN(builder->error, "triangle %zu at byte %zu", facet,
                               STL_HEADER_SIZE + facet * sizeof(StlFacet));
        }
    }
    return !has_colors || read_colors(source->file, facets, count, builder);
}

static bool read_vertex(Scanner *scanner, MeshBuilder *builder) {
    double xyz[3];
    for (int axis = 0; axis < 3; axis++) {
        scanner_find_word(scanner);
        if (!scanner_number(scanner, &xyz[axis], builder->error)) {
            return false;
        }
    }
    return builder_add_corner(builder, builder->vertex_count) &&
           builder_add_vertex(builder, dvec3(xyz[0], xyz[1], xyz[2]));
}

// After "end": some exporters write "endfacet" and "endloop" as two words.
static bool take_split_end(Scanner *scanner, const char *keyword) {
    Scanner ahead = *scanner;
    if (!word_is(scanner_word(&ahead), keyword)) {
        return false;
    }
    *scanner = ahead;
    return true;
}

// Up to "endfacet". Before the first vertex anything goes, since normals are written as "-1.#IND" and worse.
static bool read_facet(Scanner *scanner, MeshBuilder *builder) {
    size_t corners = 0;
    for (bool loop_ended = false; scanner_find_word(scanner);) {
        const Bytes word = scanner_word(scanner);
        if (word_is(word, "vertex") && !loop_ended) {
            corners++;
            if (!read_vertex(scanner, builder)) {
                return false;
            }
        } else if (word_is(word, "endfacet") || (word_is(word, "end") && take_split_end(scanner, "facet"))) {
            return corners >= 3 ? builder_end_face(builder)
                                : FAIL(builder->error, ERROR_UNREADABLE,
                                       "a facet has %zu vertices; it needs three", corners);
        } else if (word_is(word, "endloop") || (word_is(word, "end") && take_split_end(scanner, "loop"))) {
            loop_ended = true;
        } else if (corners > 0 && word.size > 0) {
            scanner->at = (const char *)word.data;
            return scanner_expected(scanner, loop_ended ? "\"endfacet\"" : "\"vertex\" or \"endloop\"",
                                    builder->error);
        }
    }
    return scanner_expected(scanner, "\"endfacet\"", builder->error);
}

// A name runs to the end of its line, unless the whole file is one line.
static Bytes read_name(Scanner *scanner) {
    scanner_has_word(scanner);
    Scanner name = *scanner;
    for (Scanner ahead = *scanner; scanner_has_word(&ahead); *scanner = ahead) {
        const bool is_facet = word_is(scanner_word(&ahead), "facet");
        Scanner beyond = ahead;
        if (is_facet && word_is(scanner_word(&beyond), "normal")) {
            name.end = scanner->at;
            return scanner_rest(&name);
        }
    }
    scanner_skip_line(scanner);
    return scanner_rest(&name);
}

bool stl_read_text(const MeshSource *source, MeshBuilder *builder) {
    Scanner scanner = scanner_open(source->file);
    builder->asset.mesh.up = UP_Z;
    bool ended = false;
    while (scanner_find_word(&scanner)) {
        const Bytes word = scanner_word(&scanner);
        bool ok = true;
        ended = word_is(word, "endsolid") || word_is(word, "end");
        if (word_is(word, "facet")) {
            ok = read_facet(&scanner, builder);
        } else if (word_is(word, "solid")) {
            ok = builder_begin_part(builder, read_name(&scanner));
        } else if (ended || word_is(word, "color")) {
            read_name(&scanner);
        } else {
            scanner.at = (const char *)word.data;
            ok = scanner_expected(&scanner, "\"facet\" or \"endsolid\"", builder->error);
        }
        if (!ok) {
            return scanner_locate(&scanner, builder->error);
        }
    }
    if (!ended) {
        builder_warn(builder, "the file ends without \"endsolid\"; it may be truncated");
    }
    return true;
}
