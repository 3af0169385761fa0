// Format 2: a header, tagged sections, a checksum, and the source file. A reader skips the tags that it does
// not know, so something new to keep gets a section of its own and the version stays.
#include <libdeflate.h>

#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/stored/formats.h"

enum { VERSION = 2, TAG_SIZE = 8 };

typedef struct Header {
    char magic[8];
    uint32_t version, reader;
    uint64_t decoded_size, source_size;
} Header;

typedef struct SectionHeader {
    char tag[TAG_SIZE]; // padded with zeros
    uint64_t size;
} SectionHeader;

typedef struct Frame {
    DVec3 origin;
    uint32_t up, normals_by_corner;
} Frame;

typedef struct StoredPart {
    uint32_t triangle_count, plate;
} StoredPart;

typedef struct StoredImage {
    uint32_t width, height;
    uint64_t file_size;
} StoredImage;

_Static_assert(sizeof(Header) == STORED_OUTLINE_SIZE && sizeof(Frame) == 32 && sizeof(Tangent) == 16 &&
                   sizeof(Material) == 576 && sizeof(PunctualLight) == 72 && sizeof(RigNode) == 184 &&
                   sizeof(Joint) == 104 && sizeof(Influence) == 8 && sizeof(MorphDelta) == 28 &&
                   sizeof(Channel) == 28 && sizeof(Clip) == 12 && sizeof(Color) == 4,
               "stored files hold these as they are; give what is new a section of its own");

// The section "counts". The list only grows, and a count that a file lacks is 0.
static const size_t COUNTS[] = {
    offsetof(Asset, mesh.vertex_count),  offsetof(Asset, mesh.triangle_count),
    offsetof(Asset, mesh.polygon_count), offsetof(Asset, mesh.part_count),
    offsetof(Asset, material_count),     offsetof(Asset, image_count),
    offsetof(Asset, variant_count),      offsetof(Asset, material_copies),
    offsetof(Asset, light_count),        offsetof(Asset, plate_count),
    offsetof(Asset, warning_count),      offsetof(Asset, rig.node_count),
    offsetof(Asset, rig.joint_count),    offsetof(Asset, rig.target_count),
    offsetof(Asset, rig.channel_count),  offsetof(Asset, rig.clip_count),
    offsetof(Asset, rig.key_count),      offsetof(Asset, rig.influences_per_vertex),
    offsetof(Asset, rig.delta_count),
};

// An array that is stored as it lies in memory.
typedef struct PlainArray {
    const char *tag;
    size_t pointer; // its offset in Asset
    size_t item_size;
    uint64_t count;
    bool optional;
} PlainArray;

typedef struct PlainArrays {
    PlainArray rows[32]; // up to one with no tag
} PlainArrays;

#define PLAIN(tag, member, count, optional) \
    { tag, offsetof(Asset, member), sizeof(__typeof__(*asset->member)), count, optional }

static PlainArrays plain_arrays(const Asset *asset) {
    const Rig *rig = &asset->rig;
    const uint64_t vertices = asset->mesh.vertex_count, triangles = asset->mesh.triangle_count;
    const uint64_t polygons = asset->mesh.polygon_count, normals = mesh_normal_count(&asset->mesh);
    return (PlainArrays){{
        PLAIN("position", mesh.positions, vertices, false),
        PLAIN("triangle", mesh.triangles, triangles, false),
        PLAIN("polystrt", mesh.polygon_starts, polygons ? polygons + 1 : 0, false),
        PLAIN("polyvert", mesh.polygon_vertices, polygons ? triangles + 2 * polygons : 0, false),
        PLAIN("vertcol", mesh.vertex_colors, vertices, true),
        PLAIN("tricol", mesh.triangle_colors, triangles, true),
        PLAIN("uv0", mesh.uvs, 3 * triangles, true),
        PLAIN("uv1", mesh.more_uvs[0], 3 * triangles, true),
        PLAIN("uv2", mesh.more_uvs[1], 3 * triangles, true),
        PLAIN("uv3", mesh.more_uvs[2], 3 * triangles, true),
        PLAIN("trimat", mesh.triangle_materials, triangles, true),
        PLAIN("normal", mesh.normals, normals, true),
        PLAIN("tangent", mesh.tangents, normals, true),
        PLAIN("material", materials, asset->material_count, false),
        PLAIN("variant", variant_materials, (uint64_t)asset->variant_count * asset->material_count, false),
        PLAIN("light", lights, asset->light_count, false),
        PLAIN("node", rig.nodes, rig->node_count, false),
        PLAIN("joint", rig.joints, rig->joint_count, false),
        PLAIN("weight", rig.default_weights, rig->target_count, false),
        PLAIN("channel", rig.channels, rig->channel_count, false),
        PLAIN("clip", rig.clips, rig->clip_count, false),
        PLAIN("key", rig.keys, rig->key_count, false),
        PLAIN("bindpos", rig.bind_positions, vertices, true),
        PLAIN("bindnorm", rig.bind_normals, normals, true),
        PLAIN("bindtang", rig.bind_tangents, normals, true),
        PLAIN("influenc", rig.influences, vertices * rig->influences_per_vertex, false),
        PLAIN("deltstrt", rig.delta_starts, rig->delta_count ? vertices + 1 : 0, false),
        PLAIN("delta", rig.deltas, rig->delta_count, false),
    }};
}

// ---- Writing

// With no output, it only measures.
typedef struct Writer {
    Output *output;
    uint64_t size;
    uint32_t checksum;
} Writer;

static void put(Writer *writer, const void *data, size_t size, bool lasts) {
    writer->size += size;
    if (writer->output && size > 0) {
        writer->checksum = libdeflate_crc32(writer->checksum, data, size);
        (lasts ? output_lend : output_write)(writer->output, data, size);
    }
}

static void align(Writer *writer) {
    static const uint8_t ZEROS[STORED_ALIGNMENT];
    put(writer, ZEROS, -writer->size % STORED_ALIGNMENT, true);
}

// An empty section is left out.
static void begin_section(Writer *writer, const char *tag, uint64_t size) {
    SectionHeader header = {.size = size};
    memcpy(header.tag, tag, strlen(tag));
    align(writer);
    put(writer, &header, size ? sizeof header : 0, false);
}

// `names` is the first of `count` pointers, which lie `stride` bytes apart.
static void put_names(Writer *writer, const char *tag, const void *names, size_t count, size_t stride) {
    uint64_t size = 0;
    for (size_t index = 0; index < count; index++) {
        size += strlen(*(const char *const *)((const char *)names + index * stride)) + 1;
    }
    begin_section(writer, tag, size);
    for (size_t index = 0; index < count; index++) {
        const char *name = *(const char *const *)((const char *)names + index * stride);
        put(writer, name, strlen(name) + 1, false);
    }
}

static void put_images(Writer *writer, const Asset *asset) {
    uint64_t texels = 0, files = 0;
    begin_section(writer, "image", asset->image_count * sizeof(StoredImage));
    for (uint32_t index = 0; index < asset->image_count; index++) {
        const Image *image = &asset->images[index];
        put(writer, &(StoredImage){image->width, image->height, image->file.size}, sizeof(StoredImage),
            false);
        texels += (uint64_t)image->width * image->height;
        files += image->file.size;
    }
    begin_section(writer, "texel", texels * sizeof(Color));
    for (uint32_t index = 0; index < asset->image_count; index++) {
        const Image *image = &asset->images[index];
        put(writer, image->texels, (size_t)image->width * image->height * sizeof(Color), true);
    }
    begin_section(writer, "imgfile", files);
    for (uint32_t index = 0; index < asset->image_count; index++) {
        put(writer, asset->images[index].file.data, asset->images[index].file.size, true);
    }
}

static void put_sections(Writer *writer, const Asset *asset) {
    const Mesh *mesh = &asset->mesh;
    begin_section(writer, "counts", COUNT_OF(COUNTS) * sizeof(uint32_t));
    for (size_t index = 0; index < COUNT_OF(COUNTS); index++) {
        put(writer, (const char *)asset + COUNTS[index], sizeof(uint32_t), false);
    }
    begin_section(writer, "frame", sizeof(Frame));
    put(writer, &(Frame){mesh->origin, mesh->up, mesh->normals_by_corner}, sizeof(Frame), false);
    const PlainArrays arrays = plain_arrays(asset);
    for (const PlainArray *array = arrays.rows; array->tag; array++) {
        const void *items;
        memcpy((void *)&items, (const char *)asset + array->pointer, sizeof items);
        const size_t size = items ? array->count * array->item_size : 0;
        begin_section(writer, array->tag, size);
        put(writer, items, size, true);
    }
    begin_section(writer, "part", mesh->part_count * sizeof(StoredPart));
    for (uint32_t index = 0; index < mesh->part_count; index++) {
        const Part *part = &mesh->parts[index];
        put(writer, &(StoredPart){part->triangle_count, part->plate}, sizeof(StoredPart), false);
    }
    put_images(writer, asset);
    put_names(writer, "partname", mesh->parts, mesh->part_count, sizeof(Part));
    put_names(writer, "varname", (const void *)asset->variant_names, asset->variant_count, sizeof(char *));
    put_names(writer, "clipname", (const void *)asset->rig.clip_names, asset->rig.clip_count, sizeof(char *));
    put_names(writer, "warning", (const void *)asset->warnings, asset->warning_count, sizeof(char *));
    put_names(writer, "unit", (const void *)&asset->unit, asset->unit != NULL, 0);
    align(writer);
}

bool stored_mesh_write(const Asset *asset, Provenance provenance, Output *output, Error *error) {
    Header header = {.version = VERSION, .reader = provenance.reader, .source_size = provenance.source.size};
    Writer measure = {.size = sizeof header}, writer = {.output = output};
    put_sections(&measure, asset);
    memcpy(header.magic, STORED_MAGIC, sizeof header.magic);
    header.decoded_size = measure.size + sizeof writer.checksum;
    put(&writer, &header, sizeof header, false);
    put_sections(&writer, asset);
    output_write(output, &writer.checksum, sizeof writer.checksum);
    if (provenance.source.size > 0) {
        output_lend(output, provenance.source.data, provenance.source.size);
    }
    return output_ok(output, error);
}

// ---- Reading

typedef struct Reader {
    Bytes sections; // a multiple of STORED_ALIGNMENT long
    Pool *pool;
    Error *error;
} Reader;

// Takes the first section off `rest`. False at the end, and at one that runs past it.
static bool next_section(Bytes *rest, SectionHeader *header, Bytes *content) {
    if (rest->size == 0) {
        return false;
    }
    memcpy(header, rest->data, sizeof *header);
    if (header->size > rest->size - sizeof *header) {
        return false;
    }
    *content = bytes_of(rest->data + sizeof *header, header->size);
    const size_t size = sizeof *header + divide_up(header->size, STORED_ALIGNMENT) * STORED_ALIGNMENT;
    *rest = bytes_of(rest->data + size, rest->size - size);
    return true;
}

// With no data if there is none.
static Bytes find_section(const Reader *reader, const char *tag) {
    SectionHeader header;
    Bytes content;
    for (Bytes rest = reader->sections; next_section(&rest, &header, &content);) {
        if (strncmp(header.tag, tag, TAG_SIZE) == 0 && content.size > 0) {
            return content;
        }
    }
    return (Bytes){0};
}

static bool misfit(const Reader *reader, const char *tag) {
    return FAIL(reader->error, ERROR_UNREADABLE,
                "the stored mesh is damaged: its section \"%s\" does not fit its counts", tag);
}

static bool take_array(const Reader *reader, const PlainArray *array, void *items_at) {
    const Bytes section = find_section(reader, array->tag);
    memcpy(items_at, (const void *)&section.data, sizeof section.data);
    return (array->optional && !section.data) ||
           (section.size % array->item_size == 0 && section.size / array->item_size == array->count) ||
           misfit(reader, array->tag);
}

static const char **take_names(const Reader *reader, const char *tag, size_t count) {
    const Bytes section = find_section(reader, tag);
    size_t found = 0;
    for (size_t at = 0; at < section.size; at++) {
        found += section.data[at] == '\0';
    }
    if (found != count || (count > 0 && !text_is_utf8(section))) {
        misfit(reader, tag);
        return NULL;
    }
    const char **names = (const char **)pool_alloc(reader->pool, count, sizeof *names, reader->error);
    const char *name = (const char *)section.data;
    for (size_t index = 0; names && index < count; index++, name += strlen(name) + 1) {
        names[index] = name;
    }
    return names;
}

static bool take_parts(const Reader *reader, Mesh *mesh) {
    const StoredPart *stored;
    const char **names = take_names(reader, "partname", mesh->part_count);
    if (!names || !take_array(reader, &(PlainArray){"part", 0, sizeof *stored, mesh->part_count, false},
                              (void *)&stored)) {
        return false;
    }
    mesh->parts = pool_alloc(reader->pool, mesh->part_count, sizeof(Part), reader->error);
    for (uint32_t part = 0, first = 0; mesh->parts && part < mesh->part_count; part++) {
        mesh->parts[part] = (Part){names[part], first, stored[part].triangle_count, stored[part].plate};
        first += stored[part].triangle_count;
    }
    pool_free(reader->pool, (void *)names);
    return mesh->parts != NULL;
}

static bool take_images(const Reader *reader, Asset *asset) {
    const StoredImage *stored;
    if (!take_array(reader, &(PlainArray){"image", 0, sizeof *stored, asset->image_count, false},
                    (void *)&stored)) {
        return false;
    }
    Bytes texels = find_section(reader, "texel"), files = find_section(reader, "imgfile");
    asset->images = pool_alloc(reader->pool, asset->image_count, sizeof(Image), reader->error);
    for (uint32_t index = 0; asset->images && index < asset->image_count; index++) {
        const StoredImage image = stored[index];
        const uint64_t count = (uint64_t)image.width * image.height;
        if (count == 0 || count > texels.size / sizeof(Color) || image.file_size > files.size) {
            return misfit(reader, "image");
        }
        asset->images[index] =
            (Image){image.width, image.height, (Color *)texels.data, bytes_of(files.data, image.file_size)};
        texels = bytes_of(texels.data + count * sizeof(Color), texels.size - count * sizeof(Color));
        files =
            image.file_size ? bytes_of(files.data + image.file_size, files.size - image.file_size) : files;
    }
    return asset->images != NULL;
}

static bool take_counts(const Reader *reader, Asset *asset) {
    const Bytes counts = find_section(reader, "counts"), stored_frame = find_section(reader, "frame");
    const Frame *frame = (const Frame *)stored_frame.data;
    if (stored_frame.size < sizeof *frame || frame->up > UP_Z) {
        return misfit(reader, "frame");
    }
    *asset = (Asset){
        .mesh = {.origin = frame->origin, .up = frame->up, .normals_by_corner = frame->normals_by_corner}};
    for (size_t index = 0; index < min_u64(COUNT_OF(COUNTS), counts.size / sizeof(uint32_t)); index++) {
        memcpy((char *)asset + COUNTS[index], counts.data + index * sizeof(uint32_t), sizeof(uint32_t));
    }
    return true;
}

static bool take_texts(const Reader *reader, Asset *asset) {
    const bool has_unit = find_section(reader, "unit").data != NULL;
    const char **unit = take_names(reader, "unit", has_unit);
    asset->unit = unit && has_unit ? *unit : NULL;
    asset->variant_names = take_names(reader, "varname", asset->variant_count);
    asset->rig.clip_names = take_names(reader, "clipname", asset->rig.clip_count);
    asset->warnings = take_names(reader, "warning", asset->warning_count);
    return unit && asset->variant_names && asset->rig.clip_names && asset->warnings;
}

static bool read_sections(Bytes file, Pool *pool, Asset *asset, Error *error) {
    const Reader reader = {bytes_of(file.data + sizeof(Header), file.size - sizeof(Header)), pool, error};
    Bytes rest = reader.sections;
    while (next_section(&rest, &(SectionHeader){0}, &(Bytes){0})) {
    }
    if (rest.size > 0) {
        return stored_damaged(error, "a section runs past its end");
    }
    if (!take_counts(&reader, asset)) {
        return false;
    }
    const PlainArrays arrays = plain_arrays(asset);
    for (const PlainArray *array = arrays.rows; array->tag; array++) {
        if (!take_array(&reader, array, (char *)asset + array->pointer)) {
            return false;
        }
    }
    return take_parts(&reader, &asset->mesh) && take_images(&reader, asset) && take_texts(&reader, asset);
}

StoredOutline stored_mesh_outline(Bytes start, uint64_t file_size) {
    Header header = {0};
    if (start.size >= sizeof header) {
        memcpy(&header, start.data, sizeof header);
    }
    const bool sound =
        header.version == VERSION && header.decoded_size > sizeof header && header.decoded_size <= file_size;
    return sound ? (StoredOutline){header.reader, header.decoded_size} : (StoredOutline){0, file_size};
}

bool stored_mesh_read(Bytes file, Pool *pool, Asset *asset, Error *error) {
    Header header;
    uint32_t checksum;
    file.size = stored_mesh_outline(file, file.size).decoded_size;
    if (file.size < sizeof header + sizeof checksum || !bytes_start_with(file, STORED_MAGIC)) {
        return stored_damaged(error, "it has no header");
    }
    memcpy(&header, file.data, sizeof header);
    if (header.version > VERSION) {
        return FAIL(error, ERROR_UNSUPPORTED, "the stored mesh is of version %u; this facetd reads up to %d",
                    header.version, VERSION);
    }
    file.size -= sizeof checksum;
    memcpy(&checksum, file.data + file.size, sizeof checksum);
    if (header.version == 0 || file.size % STORED_ALIGNMENT != 0 ||
        checksum != libdeflate_crc32(0, file.data, file.size)) {
        return stored_damaged(error, "its checksum is wrong");
    }
    return (header.version == 1 ? stored_read_format_1 : read_sections)(file, pool, asset, error) &&
           stored_check(asset, error) && mesh_finish(&asset->mesh, pool, error);
}
