// Format 1, which is only read: a header of counts, and then the arrays in a fixed order.
#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/stored/formats.h"

enum { HAS_VERTEX_COLORS = 1, HAS_TRIANGLE_COLORS = 2, HAS_UVS = 4, HAS_MATERIALS = 8, KNOWN_FLAGS = 15 };

typedef struct StoredHeader {
    char magic[8];
    uint32_t version, flags;
    DVec3 origin;
    uint32_t vertices, triangles, polygons, parts, materials, textures, warnings;
    uint32_t up;
    uint64_t text_size;
} StoredHeader;

_Static_assert(sizeof(StoredHeader) == 80, "the stored form has this size");

// Running short sticks, so that the sections can be taken straight down.
typedef struct Reader {
    Bytes rest; // a multiple of STORED_ALIGNMENT long
    bool ran_short;
} Reader;

static void *take_section(Reader *reader, uint64_t count, size_t size) {
    if (reader->ran_short || count > reader->rest.size / size) {
        reader->ran_short = true;
        return NULL;
    }
    void *items = (void *)reader->rest.data;
    const size_t padded = divide_up(count * size, STORED_ALIGNMENT) * STORED_ALIGNMENT;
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
}

static bool take_materials(Reader *reader, Pool *pool, Asset *asset, Error *error) {
    const struct {
        Color color;
        int32_t image;
    } *stored = take_section(reader, asset->material_count, sizeof *stored);
    if (!stored) {
        return stored_damaged(error, "it is too short for its counts");
    }
    asset->materials = pool_alloc(pool, asset->material_count, sizeof(Material), error);
    for (uint32_t index = 0; asset->materials && index < asset->material_count; index++) {
        asset->materials[index] = material_of_color(stored[index].color);
        asset->materials[index].textures[SLOT_COLOR].image = stored[index].image;
    }
    return asset->materials != NULL;
}

static bool take_parts(Reader *reader, Pool *pool, Mesh *mesh, Error *error) {
    const uint32_t *sizes = take_section(reader, mesh->part_count, sizeof *sizes);
    if (!sizes) {
        return stored_damaged(error, "it is too short for its counts");
    }
    mesh->parts = pool_alloc(pool, mesh->part_count, sizeof(Part), error);
    if (!mesh->parts) {
        return false;
    }
    uint64_t first = 0;
    for (uint32_t part = 0; part < mesh->part_count; first += sizes[part++]) {
        mesh->parts[part] = (Part){.first_triangle = first, .triangle_count = sizes[part]};
    }
    return true;
}

static bool take_images(Reader *reader, Pool *pool, Asset *asset, Error *error) {
    if (asset->image_count > reader->rest.size / STORED_ALIGNMENT) {
        return stored_damaged(error, "it is too short for its textures");
    }
    asset->images = pool_alloc(pool, asset->image_count, sizeof(Image), error);
    for (uint32_t index = 0; asset->images && index < asset->image_count; index++) {
        const uint32_t *sides = take_section(reader, 2, sizeof *sides);
        Color *texels = sides ? take_section(reader, (uint64_t)sides[0] * sides[1], sizeof(Color)) : NULL;
        if (!texels) {
            return stored_damaged(error, "a texture has a wrong size");
        }
        asset->images[index] = (Image){sides[0], sides[1], .texels = texels};
    }
    return asset->images != NULL;
}

static bool take_texts(Reader *reader, uint64_t size, Pool *pool, Asset *asset, Error *error) {
    const char *text = take_section(reader, size, 1);
    size_t count = 0;
    for (size_t at = 0; text && at < size; at++) {
        count += text[at] == '\0';
    }
    if (!text || reader->rest.size > 0 ||
        count != (size_t)1 + asset->mesh.part_count + asset->warning_count ||
        !text_is_utf8(bytes_of(text, size))) {
        return stored_damaged(error, "its names are not sound");
    }
    asset->warnings = pool_alloc(pool, asset->warning_count, sizeof(char *), error);
    if (!asset->warnings) {
        return false;
    }
    asset->unit = *text ? text : NULL;
    for (size_t index = 0; index + 1 < count; index++) {
        text += strlen(text) + 1;
        *(index < asset->mesh.part_count ? &asset->mesh.parts[index].name
                                         : &asset->warnings[index - asset->mesh.part_count]) = text;
    }
    return true;
}

bool stored_read_format_1(Bytes file, Pool *pool, Asset *asset, Error *error) {
    StoredHeader header;
    if (file.size < sizeof header) {
        return stored_damaged(error, "it has no header");
    }
    memcpy(&header, file.data, sizeof header);
    if (header.flags > KNOWN_FLAGS || header.up > UP_Z) {
        return stored_damaged(error, "its header is not sound");
    }
    *asset = (Asset){.mesh = {.origin = header.origin,
                              .vertex_count = header.vertices,
                              .triangle_count = header.triangles,
                              .polygon_count = header.polygons,
                              .part_count = header.parts,
                              .up = header.up},
                     .material_count = header.materials,
                     .image_count = header.textures,
                     .warning_count = header.warnings};
    Reader reader = {.rest = bytes_of(file.data + sizeof header, file.size - sizeof header)};
    take_arrays(&reader, &header, &asset->mesh);
    return take_materials(&reader, pool, asset, error) && take_parts(&reader, pool, &asset->mesh, error) &&
           take_images(&reader, pool, asset, error) &&
           take_texts(&reader, header.text_size, pool, asset, error);
}
