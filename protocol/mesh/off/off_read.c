// Geomview's OFF, as text or binary, with its prefixes: [ST][C][N]OFF.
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

static bool read_text(Scanner *scanner, OffLayout layout, MeshBuilder *builder) {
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

// ---- Binary: 32-bit words. Geomview writes them big-endian, and gives each face a count of colour channels.
// Other programs write their own byte order, and OpenMesh leaves that count out.

typedef struct Words {
    const char *start, *at, *end;
    bool swapped, overrun;
} Words;

static uint32_t next_word(Words *words) {
    uint32_t word = 0;
    words->overrun |= words->end - words->at < 4;
    if (!words->overrun) {
        memcpy(&word, words->at, sizeof word);
        words->at += sizeof word;
    }
    return words->swapped ? __builtin_bswap32(word) : word;
}

static void next_floats(Words *words, double *values, size_t count) {
    for (size_t index = 0; index < count; index++) {
        values[index] = f32_of_bits(next_word(words));
    }
}

static void skip_words(Words *words, uint64_t count) {
    words->overrun |= count > (uint64_t)(words->end - words->at) / 4;
    words->at += words->overrun ? 0 : 4 * count;
}

static size_t vertex_words(OffLayout layout) {
    return 3 + 3 * layout.normals + 4 * layout.colors + 2 * layout.uvs;
}

// Whether the file ends where it should, but for a line end, when it is read in this way.
static bool fits(Words words, OffLayout layout, bool face_colors) {
    const uint64_t vertices = next_word(&words), faces = next_word(&words);
    skip_words(&words, 1 + vertices * vertex_words(layout));
    for (uint64_t face = 0; face < faces && !words.overrun; face++) {
        skip_words(&words, next_word(&words));
        const uint32_t channels = face_colors ? next_word(&words) : 0;
        skip_words(&words, channels <= 4 ? channels : UINT32_MAX);
    }
    return !words.overrun && words.end - words.at < 4;
}

static bool read_binary_rows(Words *words, OffLayout layout, bool face_colors, MeshBuilder *builder) {
    const uint32_t vertices = next_word(words), faces = next_word(words);
    skip_words(words, 1);
    bool ok = builder_expect_vertices(builder, vertices, true) && builder_expect_triangles(builder, faces);
    for (uint32_t vertex = 0; ok && vertex < vertices; vertex++) {
        double row[12];
        next_floats(words, row, vertex_words(layout));
        ok =
            builder_add_vertex(builder, dvec3(row[0], row[1], row[2])) &&
            (!layout.colors || builder_color_vertex(builder, color_from_rgb(row + (layout.normals ? 6 : 3))));
    }
    for (uint32_t face = 0; ok && face < faces; face++) {
        for (uint32_t left = next_word(words); ok && left > 0; left--) {
            const uint32_t vertex = next_word(words);
            ok = vertex < vertices ? builder_add_corner(builder, vertex)
                                   : builder_refuse_corner(builder, vertex, vertices, 0);
        }
        double rgba[4];
        const uint32_t channels = ok && face_colors ? next_word(words) : 0;
        next_floats(words, rgba, channels);
        ok = ok && (channels < 3 || builder_color_face(builder, color_from_rgb(rgba))) &&
             builder_end_face(builder);
    }
    return ok || FAIL_WITHIN(builder->error, "byte %td", words->at - words->start);
}

static bool read_binary(Scanner *scanner, OffLayout layout, MeshBuilder *builder) {
    scanner_skip_line(scanner);
    scanner->at += scanner->end - scanner->at > 1 && memcmp(scanner->at, "\r\n", 2) == 0;
    scanner->at += scanner->at < scanner->end;
    for (int way = 0; way < 4; way++) {
        Words words = {scanner->start, scanner->at, scanner->end, .swapped = way % 2 == 0};
        if (fits(words, layout, way < 2)) {
            return read_binary_rows(&words, layout, way < 2, builder);
        }
    }
    return FAIL(builder->error, ERROR_UNREADABLE,
                "the counts at byte %td do not fit a file of %td bytes in either byte order; it is truncated "
                "or damaged",
                scanner->at - scanner->start, scanner->end - scanner->start);
}

bool off_read(const MeshSource *source, MeshBuilder *builder) {
    Scanner scanner = scanner_open(source->file);
    scanner_find_word(&scanner);
    Bytes keyword = scanner_word(&scanner);
    OffLayout layout;
    take_keyword(&keyword, &layout);
    scanner.at = (const char *)keyword.data;
    Scanner ahead = scanner;
    scanner_find_word(&ahead);
    if (word_is(scanner_word(&ahead), "binary")) {
        return read_binary(&ahead, layout, builder);
    }
    return read_text(&scanner, layout, builder) || scanner_locate(&scanner, builder->error);
}
