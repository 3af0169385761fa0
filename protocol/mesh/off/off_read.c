// Geomview's OFF, as text, with its prefixes: [ST][C][N]OFF.
#include <inttypes.h>

#include "protocol/mesh/readers.h"
#include "protocol/mesh/syntax/scanner.h"

typedef struct OffLayout {
    bool uvs, colors, normals;
} OffLayout;

static bool take_prefix(Bytes *word, const char *prefix) {
    const size_t length = strlen(prefix);
    if (word->size < length || !word_is(bytes_of(word->data, length), prefix)) {
        return false;
    }
    *word = bytes_of(word->data + length, word->size - length);
    return true;
}

// Leaves what follows "OFF" in `word`: ModelNet's files run the first count on to it.
static bool take_keyword(Bytes *word, OffLayout *layout) {
    layout->uvs = take_prefix(word, "st");
    layout->colors = take_prefix(word, "c");
    layout->normals = take_prefix(word, "n");
    layout->colors |= take_prefix(word, "c");
    return take_prefix(word, "off") && (word->size == 0 || (unsigned)(word->data[0] - '0') < 10);
}

bool off_knows_keyword(Bytes word) {
    OffLayout layout;
    return take_keyword(&word, &layout);
}

// Three or four numbers: from 0 to 1 if any is written with a point and none is larger, else from 0 to 255.
static Color read_color(const double *numbers, int count, Bytes text) {
    const bool has_point = memchr(text.data, '.', text.size) || memchr(text.data, ',', text.size);
    const double largest = max_f64(max_f64(numbers[0], numbers[1]), numbers[2]);
    const double full = largest <= 1 && (has_point || count < 4 || numbers[3] <= 1) ? 1 : 255;
    return color_from_channels((double[]){numbers[0], numbers[1], numbers[2], count > 3 ? numbers[3] : full},
                               full);
}

static bool read_vertex(Scanner *scanner, OffLayout layout, MeshBuilder *builder) {
    double numbers[6];
    for (int index = 0; index < (layout.normals ? 6 : 3); index++) {
        if (!scanner_number(scanner, &numbers[index], builder->error)) {
            return false;
        }
    }
    if (!builder_add_vertex(builder, dvec3(numbers[0], numbers[1], numbers[2]))) {
        return false;
    }
    const char *first = scanner->at;
    int count = 0;
    if (layout.colors && !scanner_numbers(scanner, numbers, 6, &count, builder->error)) {
        return false;
    }
    count -= layout.uvs ? 2 : 0;
    return count < 3 ||
           builder_color_vertex(builder, read_color(numbers, count, bytes_of(first, scanner->at - first)));
}

static bool read_face(Scanner *scanner, MeshBuilder *builder) {
    int64_t corners, vertex;
    if (!scanner_integer(scanner, &corners, builder->error)) {
        return false;
    }
    for (int64_t corner = 0; corner < corners; corner++) {
        if (!scanner_integer(scanner, &vertex, builder->error)) {
            return false;
        }
        if ((uint64_t)vertex >= builder->vertex_count) {
            return builder_refuse_corner(builder, vertex, builder->vertex_count, 0);
        }
        if (!builder_add_corner(builder, vertex)) {
            return false;
        }
    }
    const char *first = scanner->at;
    double numbers[4];
    int count;
    return scanner_numbers(scanner, numbers, 4, &count, builder->error) &&
           (count < 3 ||
            builder_color_face(builder, read_color(numbers, count, bytes_of(first, scanner->at - first)))) &&
           builder_end_face(builder);
}

static bool read_counts(Scanner *scanner, int64_t counts[2], Error *error) {
    for (int index = 0; index < 2; index++) {
        scanner_find_word(scanner);
        if (word_is(scanner_word(&(Scanner){scanner->start, scanner->at, scanner->end}), "binary")) {
            return FAIL(error, ERROR_UNSUPPORTED, "binary OFF is not read; save it as text");
        }
        if (!scanner_integer(scanner, &counts[index], error)) {
            return false;
        }
    }
    // The shortest lines are "0 0 0" and "0".
    const int64_t room = scanner->end - scanner->at;
    if (counts[0] < 0 || counts[1] < 0 || counts[0] * 6 + counts[1] * 2 > room) {
        return FAIL(error, ERROR_UNREADABLE,
                    "the header counts %" PRId64 " vertices and %" PRId64
                    " faces, which the remaining %" PRId64 " bytes cannot hold; the file may be truncated",
                    counts[0], counts[1], room);
    }
    return true;
}

static bool read_all(Scanner *scanner, MeshBuilder *builder) {
    scanner_find_word(scanner);
    Bytes keyword = scanner_word(scanner);
    OffLayout layout;
    take_keyword(&keyword, &layout);
    scanner->at = (const char *)keyword.data;
    int64_t counts[2];
    if (!read_counts(scanner, counts, builder->error) ||
        !builder_expect_vertices(builder, counts[0], false) ||
        !builder_expect_triangles(builder, min_u64(counts[1], (scanner->end - scanner->at) / 8))) {
        return false;
    }
    for (int64_t row = 0; row < counts[0] + counts[1]; row++) {
        scanner_skip_line(scanner);
        scanner_find_word(scanner);
        if (!(row < counts[0] ? read_vertex(scanner, layout, builder) : read_face(scanner, builder))) {
            return false;
        }
    }
    scanner_skip_line(scanner);
    if (scanner_find_word(scanner)) {
        builder_warn(builder,
                     "the file goes on after the faces that its header counts; the rest was ignored");
    }
    return true;
}

bool off_read(const MeshSource *source, MeshBuilder *builder) {
    Scanner scanner = scanner_open(source->file);
    return read_all(&scanner, builder) || scanner_locate(&scanner, builder->error);
}
