#include "protocol/mesh/source/kind.h"

#include "protocol/mesh/readers.h"
#include "protocol/mesh/stl/stl.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/volumes/volume.h"

// How far into text a format's mark is looked for.
enum { OPENING_SIZE = 16 << 10 };

static const struct {
    const char *start;
    MeshKind kind;
} SIGNATURES[] = {{"PK\x03\x04", KIND_ZIP},
                  {"PK\x05\x06", KIND_ZIP},
                  {"glTF", KIND_GLB},
                  {"Kaydara FBX Binary", KIND_FBX},
                  {"MS3D000000", KIND_MS3D}};

static const char AS_MESH[] = "send a mesh as " MESH_KIND_LIST,
                  AS_POINTS[] = "send a point cloud as PLY or XYZ", AS_STEP[] = "export it as STEP",
                  AS_GLTF[] = "export it as glTF", AS_ZIP[] = "pack it as a zip",
                  AS_TEXTURE[] = "put a texture in a zip with its model, as PNG or JPEG",
                  AS_VOLUME[] = "send it to /v1/arrays, and make a mesh of it with /v1/tessellate/isosurface";

// What people take for a mesh, by a mark at some byte.
static const struct {
    size_t at;
    const char *mark, *what, *advice;
} STRANGERS[] = {
    {0, "LASF", "a LAS or LAZ point cloud", AS_POINTS},
    {0, "ASTM-E57", "an E57 point cloud", AS_POINTS},
    {0, "# .PCD", "a PCD point cloud", AS_POINTS},
    {0, "BLENDER", "a Blender project", AS_GLTF},
    {0, "\x28\xB5\x2F\xFD", "compressed with Zstandard, as Blender's projects are", AS_GLTF},
    {0, "PXR-USDC", "a USD file", AS_GLTF},
    {0, "#usda", "a USD file", AS_GLTF},
    {0, "#VRML", "a VRML file", AS_GLTF},
    {0, "//Maya ASCII", "a Maya project", AS_GLTF},
    {0, "xof 03", "a DirectX model", AS_GLTF},
    {0, "\xFF\xFE\xFF\x0ES", "a SketchUp project", AS_GLTF},
    {0, "VOX ", "a MagicaVoxel model", AS_GLTF},
    {8, "LWO2", "a LightWave model", AS_GLTF},
    {0, "# vtk DataFile", "a VTK file", AS_MESH},
    {0, "3D Geometry File Format", "a Rhino 3DM file", AS_STEP},
    {0, "AC10", "a DWG drawing", AS_STEP},
    {0, "V5_CFV2", "a CATIA part", AS_STEP},
    {0, "**ABCDEFGHIJKLMNOPQRSTUVWXYZ", "a Parasolid file", AS_STEP},
    {0, "\xD0\xCF\x11\xE0", "a compound document, such as a SolidWorks, Inventor or 3ds Max project",
     "export it as STEP or glTF"},
    {0, "DRACO", "a bare Draco stream, outside a glTF file", AS_GLTF},
    {0, "Rar!", "a RAR archive", AS_ZIP},
    {0, "7z\xBC\xAF", "a 7z archive", AS_ZIP},
    {257, "ustar", "a tar archive", AS_ZIP},
    {0, "%PDF", "a PDF document", AS_MESH},
    {0, "\x89PNG", "a PNG picture", AS_TEXTURE},
    {0, "\xFF\xD8\xFF", "a JPEG picture", AS_TEXTURE},
    {0, "\xABKTX 20", "a KTX2 texture", AS_TEXTURE},
    {0, "DDS |", "a DDS texture", AS_TEXTURE},
    {0, "version https://git-lfs", "a Git LFS pointer, not the file that it stands for",
     "fetch the file with git lfs pull"},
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
        [KIND_MS3D] = "MS3D",
        [KIND_STEP] = "STEP",
        [KIND_XYZ] = "XYZ",
    };
    return NAMES[kind];
}

static bool refuse(const char *what, const char *advice, Error *error) {
    return FAIL(error, ERROR_UNSUPPORTED, "this is %s; %s", what, advice);
}

bool kind_check_not_volume(Bytes file, Error *error) {
    const char *name = volume_file_name(file);
    return !name || refuse(name, AS_VOLUME, error);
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
    return obj_knows_keyword(word) || has_vertex_line(file) ? KIND_OBJ
           : xyz_has_rows(file)                             ? KIND_XYZ
                                                            : KIND_COUNT;
}

static bool refuse_text(Bytes file, Bytes word, Error *error) {
    static const struct {
        const char *mark, *what;
    } XML_KINDS[] = {{"<amf", "an AMF file"},
                     {"<X3D", "an X3D file"},
                     {"<VTKFile", "a VTK file"},
                     {"<svg", "an SVG drawing"},
                     {"<robot", "a URDF description, which names its meshes"},
                     {"<html", "a web page"},
                     {"<", "XML, but not Collada"}};
    for (size_t row = 0; bytes_start_with(word, "<") && row < COUNT_OF(XML_KINDS); row++) {
        if (opening_has(file, XML_KINDS[row].mark)) {
            return refuse(XML_KINDS[row].what, AS_MESH, error);
        }
    }
    return refuse(word.size == 0 ? "an empty file" : "not a mesh file, or not the start of one", AS_MESH,
                  error);
}

// STEP and IFC may have comments, as in C, before their mark. Gives the file from that mark on, or no bytes.
static Bytes from_step_mark(Bytes file) {
    Scanner scanner = scanner_open(file);
    while (scanner_find_word(&scanner)) {
        const Bytes rest = bytes_of(scanner.at, (size_t)(scanner.end - scanner.at));
        const char *end = bytes_start_with(rest, "/*") ? memmem(rest.data + 2, rest.size - 2, "*/", 2) : NULL;
        if (!end) {
            return bytes_start_with(rest, "ISO-10303-21") ? rest : (Bytes){0};
        }
        scanner.at = end + 2;
    }
    return (Bytes){0};
}

// Some of these have lines of numbers, and would pass for a point cloud.
static bool check_familiar(Bytes file, Bytes word, Error *error) {
    const Bytes text = without_byte_order_mark(file);
    if (!kind_check_not_volume(file, error)) {
        return false;
    }
    for (size_t row = 0; row < COUNT_OF(STRANGERS); row++) {
        const size_t at = min_u64(STRANGERS[row].at, text.size);
        if (bytes_start_with(bytes_of(text.data + at, text.size - at), STRANGERS[row].mark)) {
            return refuse(STRANGERS[row].what, STRANGERS[row].advice, error);
        }
    }
    const Bytes step = from_step_mark(file);
    if (step.data && opening_has(step, "('IFC")) {
        return refuse("an IFC building model", "convert it to glTF, as IfcConvert does", error);
    }
    if (file.size >= 80 && file.data[72] == 'S' && (file.data[78] == ' ' || file.data[78] == '0') &&
        file.data[79] == '1') {
        return refuse("an IGES file", AS_STEP, error);
    }
    if (file.size >= 6 && bytes_start_with(file, "MM") &&
        memcmp(file.data + 2, &(uint32_t){file.size}, 4) == 0) {
        return refuse("a 3DS file", AS_GLTF, error);
    }
    if (word_is(word, "$meshformat")) {
        return refuse("a Gmsh mesh", AS_MESH, error);
    }
    return !((word_is(word, "0") || word_is(word, "999")) && opening_has(file, "SECTION")) ||
           refuse("a DXF drawing", AS_MESH, error);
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
    scanner_find_word(&scanner);
    const Bytes word = scanner_word(&scanner);
    if (!check_familiar(file, word, error)) {
        return false;
    }
    const bool is_binary_off = off_knows_keyword(word) && word_is(scanner_word(&scanner), "binary");
    *kind = word_is(word, "ply")        ? KIND_PLY
            : from_step_mark(file).data ? KIND_STEP
            : is_binary_off             ? KIND_OFF
            : may_be_binary_stl(file)   ? KIND_BINARY_STL
                                        : kind_of_text(file, word);
    return *kind != KIND_COUNT || refuse_text(file, word, error);
}
