#include "protocol/mesh/source/kind.h"

#include "protocol/mesh/readers.h"
#include "protocol/mesh/stl/stl.h"
#include "protocol/mesh/syntax/scanner.h"

// How far into text a format's mark is looked for.
enum { OPENING_SIZE = 16 << 10 };

static const struct {
    const char *start;
    MeshKind kind;
} SIGNATURES[] = {
    {"PK\x03\x04", KIND_ZIP}, {"PK\x05\x06", KIND_ZIP}, {"glTF", KIND_GLB}, {"Kaydara FBX Binary", KIND_FBX}};

static const struct {
    const char *start, *what;
} STRANGERS[] = {
    {"ISO-10303-21", "a STEP file, which describes exact surfaces and no triangles"},
    {"LASF", "a LAS point cloud, which has no faces"},
    {"ASTM-E57", "an E57 point cloud, which has no faces"},
    {"# .PCD", "a PCD point cloud, which has no faces"},
    {"BLENDER", "a Blender project"},
    {"PXR-USDC", "a USD file"},
    {"#usda", "a USD file"},
    {"#VRML", "a VRML file"},
    {"# vtk DataFile", "a VTK file"},
    {"3D Geometry File Format", "a Rhino 3DM file"},
    {"AC10", "a DWG drawing"},
    {"DRACO", "a bare Draco stream, outside a glTF file"},
    {"Rar!", "a RAR archive, not a zip"},
    {"7z\xBC\xAF", "a 7z archive, not a zip"},
    {"%PDF", "a PDF document"},
    {"\x89PNG", "a PNG picture"},
    {"\xFF\xD8\xFF", "a JPEG picture"},
    {"version https://git-lfs", "a Git LFS pointer, not the file that it stands for"},
};

const char *kind_name(MeshKind kind) {
    static const char *const NAMES[KIND_COUNT] = {
        [KIND_BINARY_STL] = "binary STL",
        [KIND_TEXT_STL] = "STL",
        [KIND_PLY] = "PLY",
        [KIND_OBJ] = "OBJ",
        [KIND_OFF] = "OFF",
        [KIND_3MF] = "3MF",
        [KIND_ZIP] = "zip",
        [KIND_GLTF] = "glTF",
        [KIND_GLB] = "GLB",
        [KIND_FBX] = "FBX",
        [KIND_COLLADA] = "Collada",
    };
    return NAMES[kind];
}

static bool refuse(const char *what, Error *error) {
    return FAIL(error, ERROR_UNSUPPORTED, "this is %s; send a mesh as " MESH_KIND_LIST, what);
}

static bool opening_has(Bytes file, const char *mark) {
    return memmem(file.data, min_u64(file.size, OPENING_SIZE), mark, strlen(mark)) != NULL;
}

// The top byte of any count of triangles that is taken is a control character, which text does not have,
// except where a converter has made a solid's name of a binary title.
static bool may_be_binary_stl(Bytes file) {
    return file.size >= STL_HEADER_SIZE && file.data[STL_HEADER_SIZE - 1] < '\t' &&
           !opening_has(file, "endfacet");
}

// OBJ has no signature, and some files open with a title or a rare statement.
static bool has_vertex_line(Bytes file) {
    Scanner scanner = scanner_open(bytes_of(file.data, min_u64(file.size, OPENING_SIZE)));
    for (; scanner_find_word(&scanner); scanner_skip_line(&scanner)) {
        double x;
        Error ignored;
        if (word_is(scanner_word(&scanner), "v") && scanner_number(&scanner, &x, &ignored)) {
            return true;
        }
    }
    return false;
}

// KIND_COUNT for none. `word` is the first that is no comment.
static MeshKind kind_of_text(Bytes file, Bytes word) {
    if (word_is(word, "solid") || word_is(word, "facet")) {
        return KIND_TEXT_STL;
    }
    if (bytes_start_with(word, "{")) {
        return KIND_GLTF;
    }
    if (bytes_start_with(word, "<")) {
        return opening_has(file, "<COLLADA") ? KIND_COLLADA : KIND_COUNT;
    }
    if ((bytes_start_with(word, ";") || bytes_start_with(word, "FBX")) &&
        opening_has(file, "FBXHeaderExtension")) {
        return KIND_FBX;
    }
    if (off_knows_keyword(word)) {
        return KIND_OFF;
    }
    return obj_knows_keyword(word) || has_vertex_line(file) ? KIND_OBJ : KIND_COUNT;
}

static const char *describe_text(Bytes file, Bytes word) {
    double number;
    if (word.size == 0) {
        return "an empty file";
    }
    if (bytes_start_with(word, "<")) {
        return opening_has(file, "<html") ? "a web page" : "XML, but not Collada";
    }
    if (file.size >= 80 && file.data[72] == 'S' && file.data[79] == '1') {
        return "an IGES file, which describes exact surfaces and no triangles";
    }
    if (opening_has(file, "SECTION") && word_is(word, "0")) {
        return "a DXF drawing";
    }
    if (number_parse((const char *)word.data, (const char *)word.data + word.size, &number)) {
        return "a list of numbers, such as an XYZ or PTS point cloud, which has no faces";
    }
    return "not a mesh file, or not the start of one";
}

bool kind_of_file(Bytes file, MeshKind *kind, Error *error) {
    // Its title is free text, which may start as any other format does.
    *kind = KIND_BINARY_STL;
    if (stl_size_matches(file)) {
        return true;
    }
    for (size_t row = 0; row < COUNT_OF(SIGNATURES); row++) {
        if (bytes_start_with(file, SIGNATURES[row].start)) {
            *kind = SIGNATURES[row].kind;
            return true;
        }
    }
    Scanner scanner = scanner_open(file);
    for (size_t row = 0; row < COUNT_OF(STRANGERS); row++) {
        if (bytes_start_with(bytes_of(scanner.at, scanner.end - scanner.at), STRANGERS[row].start)) {
            return refuse(STRANGERS[row].what, error);
        }
    }
    scanner_find_word(&scanner);
    const Bytes word = scanner_word(&scanner);
    *kind = word_is(word, "ply")      ? KIND_PLY
            : may_be_binary_stl(file) ? KIND_BINARY_STL
                                      : kind_of_text(file, word);
    return *kind != KIND_COUNT || refuse(describe_text(file, word), error);
}
