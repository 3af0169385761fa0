// docs/meshes.md gives the layout, which must stay readable for ever. The reader checks every promise of
// Mesh, because the importer's child process, which is not trusted, answers in this form too.
#include "protocol/mesh/stored.h"

#include <libdeflate.h>

#include "kernels/arrays/array.h"
#include "protocol/mesh/builder.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are stored as they lie in memory");

enum { VERSION = 1, ALIGNMENT = 16 };
enum { HAS_VERTEX_COLORS = 1, HAS_TRIANGLE_COLORS = 2, HAS_UVS = 4, HAS_MATERIALS = 8, KNOWN_FLAGS = 15 };

static const char MAGIC[] = "facetmsh";

typedef struct StoredHeader {
    char magic[8];
    uint32_t version, flags;
    DVec3 origin;
    uint32_t vertices, triangles, polygons, parts, materials, textures, warnings;
    uint32_t up;
    uint64_t text_size;
} StoredHeader;

_Static_assert(sizeof(StoredHeader) == 80 && sizeof(Material) == 8 && sizeof(Color) == 4,
               "the stored form has these sizes");

// ---- Writing

typedef struct Writer {
    Output *output;
    size_t size;
    uint32_t checksum;
} Writer;

static void put(Writer *writer, const void *data, size_t size, bool lasts) {
    if (size > 0) {
        writer->checksum = libdeflate_crc32(writer->checksum, data, size);
        writer->size += size;
        (lasts ? output_lend : output_write)(writer->output, data, size);
    }
}

static void end_section(Writer *writer) {
    static const uint8_t ZEROS[ALIGNMENT];
    put(writer, ZEROS, -writer->size % ALIGNMENT, true);
}

static void put_section(Writer *writer, const void *items, size_t count, size_t size) {
    put(writer, items, items ? count * size : 0, true);
    end_section(writer);
}

// The unit, then the parts' names, then the warnings.
static const char *text_number(const Mesh *mesh, size_t index) {
    if (index == 0) {
        return mesh->unit ? mesh->unit : "";
    }
    return index <= mesh->part_count ? mesh->parts[index - 1].name
                                     : mesh->warnings[index - 1 - mesh->part_count];
}

bool stored_mesh_write(const Mesh *mesh, Output *output, Error *error) {
    StoredHeader header = {
        .version = VERSION,
        .flags = (mesh->vertex_colors ? HAS_VERTEX_COLORS : 0) |
                 (mesh->triangle_colors ? HAS_TRIANGLE_COLORS : 0) | (mesh->uvs ? HAS_UVS : 0) |
                 (mesh->triangle_materials ? HAS_MATERIALS : 0),
        .origin = mesh->origin,
        .vertices = mesh->vertex_count,
        .triangles = mesh->triangle_count,
        .polygons = mesh->polygon_count,
        .parts = mesh->part_count,
        .materials = mesh->material_count,
        .textures = mesh->texture_count,
        .warnings = mesh->warning_count,
        .up = mesh->up,
    };
    memcpy(header.magic, MAGIC, sizeof header.magic);
    const size_t texts = (size_t)1 + mesh->part_count + mesh->warning_count;
    for (size_t index = 0; index < texts; index++) {
        header.text_size += strlen(text_number(mesh, index)) + 1;
    }
    Writer writer = {.output = output};
    put(&writer, &header, sizeof header, false);
    put_section(&writer, mesh->positions, mesh->vertex_count, sizeof(Vec3));
    put_section(&writer, mesh->triangles, mesh->triangle_count, sizeof(Triangle));
    if (mesh->polygon_count > 0) {
        put_section(&writer, mesh->polygon_starts, mesh->polygon_count + 1, sizeof(uint32_t));
        put_section(&writer, mesh->polygon_vertices, mesh->polygon_starts[mesh->polygon_count],
                    sizeof(uint32_t));
    }
    put_section(&writer, mesh->vertex_colors, mesh->vertex_count, sizeof(Color));
    put_section(&writer, mesh->triangle_colors, mesh->triangle_count, sizeof(Color));
    put_section(&writer, mesh->uvs, mesh->triangle_count, 3 * sizeof(Vec2));
    put_section(&writer, mesh->triangle_materials, mesh->triangle_count, sizeof(uint32_t));
    put_section(&writer, mesh->materials, mesh->material_count, sizeof(Material));
    for (uint32_t part = 0; part < mesh->part_count; part++) {
        put(&writer, &mesh->parts[part].triangle_count, sizeof(uint32_t), false);
    }
    end_section(&writer);
    for (uint32_t index = 0; index < mesh->texture_count; index++) {
        const Texture *texture = &mesh->textures[index];
        put(&writer, (uint32_t[]){texture->width, texture->height}, 2 * sizeof(uint32_t), false);
        end_section(&writer);
        put_section(&writer, texture->texels, (size_t)texture->width * texture->height, sizeof(Color));
    }
    for (size_t index = 0; index < texts; index++) {
        put(&writer, text_number(mesh, index), strlen(text_number(mesh, index)) + 1, false);
    }
    end_section(&writer);
    output_write(output, &writer.checksum, sizeof writer.checksum);
    return output_ok(output, error);
}

// ---- Reading

static bool damaged(Error *error, const char *what) {
    return FAIL(error, ERROR_UNREADABLE, "the stored mesh is damaged: %s", what);
}

// Running short sticks, so that the sections can be taken straight down.
typedef struct Reader {
    Bytes rest; // a multiple of ALIGNMENT long
    bool ran_short;
} Reader;

static void *take_section(Reader *reader, uint64_t count, size_t size) {
    if (reader->ran_short || count > reader->rest.size / size) {
        reader->ran_short = true;
        return NULL;
    }
    void *items = (void *)reader->rest.data;
    const size_t padded = divide_up(count * size, ALIGNMENT) * ALIGNMENT;
    reader->rest = bytes_of(reader->rest.data + padded, reader->rest.size - padded);
    return items;
}

static void take_arrays(Reader *reader, const StoredHeader *header, Mesh *mesh) {
    const uint64_t triangles = header->triangles;
    mesh->positions = take_section(reader, header->vertices, sizeof(Vec3));
    mesh->triangles = take_section(reader, triangles, sizeof(Triangle));
    if (header->polygons > 0) {
        mesh->polygon_starts = take_section(reader, header->polygons + 1ULL, sizeof(uint32_t));
        mesh->polygon_vertices = take_section(reader, triangles + 2ULL * header->polygons, sizeof(uint32_t));
    }
    if (header->flags & HAS_VERTEX_COLORS) {
        mesh->vertex_colors = take_section(reader, header->vertices, sizeof(Color));
    }
    if (header->flags & HAS_TRIANGLE_COLORS) {
        mesh->triangle_colors = take_section(reader, triangles, sizeof(Color));
    }
    if (header->flags & HAS_UVS) {
        mesh->uvs = take_section(reader, triangles, 3 * sizeof(Vec2));
    }
    if (header->flags & HAS_MATERIALS) {
        mesh->triangle_materials = take_section(reader, triangles, sizeof(uint32_t));
    }
    mesh->materials = take_section(reader, header->materials, sizeof(Material));
}

static bool take_parts(Reader *reader, Pool *pool, Mesh *mesh, Error *error) {
    const uint32_t *sizes = take_section(reader, mesh->part_count, sizeof *sizes);
    if (!sizes) {
        return damaged(error, "it is too short for its counts");
    }
    mesh->parts = pool_alloc(pool, mesh->part_count, sizeof(Part), error);
    if (!mesh->parts) {
        return false;
    }
    uint64_t first = 0;
    for (uint32_t part = 0; part < mesh->part_count; first += sizes[part++]) {
        if (sizes[part] == 0) {
            return damaged(error, "a part is empty");
        }
        mesh->parts[part] = (Part){.first_triangle = first, .triangle_count = sizes[part]};
    }
    return first == mesh->triangle_count || damaged(error, "its parts do not cover its triangles");
}

static bool take_textures(Reader *reader, Pool *pool, Mesh *mesh, Error *error) {
    if (mesh->texture_count > reader->rest.size / ALIGNMENT) {
        return damaged(error, "it is too short for its textures");
    }
    mesh->textures = pool_alloc(pool, mesh->texture_count, sizeof(Texture), error);
    for (uint32_t index = 0; mesh->textures && index < mesh->texture_count; index++) {
        const uint32_t *sides = take_section(reader, 2, sizeof *sides);
        Color *texels = sides ? take_section(reader, (uint64_t)sides[0] * sides[1], sizeof(Color)) : NULL;
        if (!texels || sides[0] == 0 || sides[1] == 0) {
            return damaged(error, "a texture has a wrong size");
        }
        mesh->textures[index] = (Texture){sides[0], sides[1], texels};
    }
    return mesh->textures != NULL;
}

static bool take_texts(Reader *reader, uint64_t size, Pool *pool, Mesh *mesh, Error *error) {
    const char *text = take_section(reader, size, 1);
    size_t count = 0;
    for (size_t at = 0; text && at < size; at++) {
        count += text[at] == '\0';
    }
    if (!text || reader->rest.size > 0 || count != (size_t)1 + mesh->part_count + mesh->warning_count ||
        !text_is_utf8(bytes_of(text, size))) {
        return damaged(error, "its names are not sound");
    }
    mesh->warnings = pool_alloc(pool, mesh->warning_count, sizeof(char *), error);
    if (!mesh->warnings) {
        return false;
    }
    mesh->unit = *text ? text : NULL;
    for (size_t index = 0; index + 1 < count; index++) {
        text += strlen(text) + 1;
        *(index < mesh->part_count ? &mesh->parts[index].name : &mesh->warnings[index - mesh->part_count]) =
            text;
    }
    return true;
}

// Whether each value plus `shift` is under `limit`. It does not branch, so that it vectorises.
static bool all_below(const uint32_t *values, size_t count, uint32_t shift, uint64_t limit) {
    uint32_t highest = 0;
    for (size_t index = 0; index < count; index++) {
        highest = max_u32(highest, values[index] + shift);
    }
    return count == 0 || highest < limit;
}

static bool all_finite(const void *floats, size_t count) {
    Error ignored;
    return array_check_finite(&(Array){.dtype = DTYPE_FLOAT32, .rank = 1, .shape = {count}, .data = floats},
                              &ignored);
}

static bool polygons_are_sound(const Mesh *mesh) {
    const uint32_t *starts = mesh->polygon_starts;
    const uint64_t corners = mesh->triangle_count + 2ULL * mesh->polygon_count;
    for (uint32_t polygon = 0; polygon < mesh->polygon_count; polygon++) {
        if (starts[polygon + 1] < starts[polygon] + 3ULL) {
            return false;
        }
    }
    return starts[0] == 0 && starts[mesh->polygon_count] == corners &&
           all_below(mesh->polygon_vertices, corners, 0, mesh->vertex_count);
}

static bool check_arrays(const Mesh *mesh, Error *error) {
    const size_t triangles = mesh->triangle_count;
    if (!isfinite(mesh->origin.x) || !isfinite(mesh->origin.y) || !isfinite(mesh->origin.z) ||
        !all_finite(mesh->positions, (size_t)3 * mesh->vertex_count) ||
        (mesh->uvs && !all_finite(mesh->uvs, 6 * triangles))) {
        return damaged(error, "a coordinate is not finite");
    }
    if (!all_below((const uint32_t *)mesh->triangles, 3 * triangles, 0, mesh->vertex_count) ||
        (mesh->polygon_count > 0 && !polygons_are_sound(mesh))) {
        return damaged(error, "a face is out of range");
    }
    // Adding one turns NO_MATERIAL into 0.
    bool sound = !mesh->triangle_materials ||
                 all_below(mesh->triangle_materials, triangles, 1, mesh->material_count + 1ULL);
    for (uint32_t index = 0; index < mesh->material_count; index++) {
        const int64_t texture = mesh->materials[index].texture;
        sound &= texture >= -1 && texture < mesh->texture_count;
    }
    return sound || damaged(error, "a material or texture is out of range");
}

static bool read_header(Bytes file, StoredHeader *header, Error *error) {
    uint32_t checksum;
    if (file.size < sizeof *header + sizeof checksum || !bytes_start_with(file, MAGIC)) {
        return damaged(error, "it has no header");
    }
    memcpy(header, file.data, sizeof *header);
    if (header->version > VERSION) {
        return FAIL(error, ERROR_UNSUPPORTED, "the stored mesh is of version %u; this facetd reads up to %d",
                    header->version, VERSION);
    }
    const size_t checked = file.size - sizeof checksum;
    memcpy(&checksum, file.data + checked, sizeof checksum);
    if (checked % ALIGNMENT != 0 || checksum != libdeflate_crc32(0, file.data, checked)) {
        return damaged(error, "its checksum is wrong");
    }
    return (header->version > 0 && header->flags <= KNOWN_FLAGS && header->up <= UP_Z) ||
           damaged(error, "its header is not sound");
}

bool stored_mesh_read(Bytes file, Pool *pool, Mesh *mesh, Error *error) {
    StoredHeader header;
    if (!read_header(file, &header, error)) {
        return false;
    }
    *mesh = (Mesh){.origin = header.origin,
                   .vertex_count = header.vertices,
                   .triangle_count = header.triangles,
                   .polygon_count = header.polygons,
                   .part_count = header.parts,
                   .material_count = header.materials,
                   .texture_count = header.textures,
                   .warning_count = header.warnings,
                   .up = header.up};
    Reader reader = {.rest =
                         bytes_of(file.data + sizeof header, file.size - sizeof header - sizeof(uint32_t))};
    take_arrays(&reader, &header, mesh);
    return take_parts(&reader, pool, mesh, error) && take_textures(&reader, pool, mesh, error) &&
           take_texts(&reader, header.text_size, pool, mesh, error) && check_arrays(mesh, error) &&
           mesh_finish(mesh, pool, error);
}
