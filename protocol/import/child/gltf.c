#include "protocol/import/child/gltf.h"

#include <inttypes.h>

enum { GLB_HEADER_SIZE = 20, GL_FLOAT = 5126 };

// Required extensions that Assimp reads, or that change nothing which is kept.
static const char *const HARMLESS_PREFIXES[] = {"KHR_draco_mesh_compression", "KHR_materials_",
                                                "KHR_texture_", "EXT_texture_", "KHR_lights_"};

static const json_t *item_at(const json_t *gltf, const char *list, const json_t *index) {
    return json_is_integer(index) ? json_array_get(json_object_get(gltf, list), json_integer_value(index))
                                  : NULL;
}

static bool find_json_chunk(Bytes file, Bytes *text, Error *error) {
    struct {
        uint32_t magic, version, size, json_size;
    } header;
    if (file.size < GLB_HEADER_SIZE) {
        return FAIL(error, ERROR_UNREADABLE, "the file is truncated within its header");
    }
    memcpy(&header, file.data, sizeof header);
    if (header.version != 2) {
        return FAIL(error, ERROR_UNSUPPORTED, "this is version %" PRIu32 "; save it as glTF 2.0",
                    header.version);
    }
    if (header.size > file.size || header.json_size > file.size - GLB_HEADER_SIZE) {
        return FAIL(error, ERROR_UNREADABLE,
                    "the header counts more bytes than the file's %zu; it is truncated", file.size);
    }
    *text = bytes_of(file.data + GLB_HEADER_SIZE, header.json_size);
    return true;
}

static bool check_version(const json_t *gltf, Error *error) {
    const char *version = json_string_value(json_object_get(json_object_get(gltf, "asset"), "version"));
    return (version && *version == '2') ||
           FAIL(error, ERROR_UNSUPPORTED, "asset.version is %.20s; save it as glTF 2.0",
                version ? version : "missing");
}

static bool check_extensions(const json_t *gltf, Error *error) {
    const json_t *required = json_object_get(gltf, "extensionsRequired");
    for (size_t index = 0; index < json_array_size(required); index++) {
        const char *name = json_string_value(json_array_get(required, index));
        bool harmless = !name;
        for (size_t row = 0; !harmless && row < COUNT_OF(HARMLESS_PREFIXES); row++) {
            harmless = bytes_start_with(bytes_of_text(name), HARMLESS_PREFIXES[row]);
        }
        if (!harmless) {
            return FAIL(error, ERROR_UNSUPPORTED,
                        "the file needs the extension %.60s, which is not read; save it plain or with Draco",
                        name);
        }
    }
    return true;
}

static bool check_buffers(const Model *model) {
    const MeshSource *source = model->source;
    const json_t *buffers = json_object_get(model->gltf, "buffers");
    for (size_t index = 0; index < json_array_size(buffers); index++) {
        const char *uri = json_string_value(json_object_get(json_array_get(buffers, index), "uri"));
        if (uri && strncmp(uri, "data:", 5) != 0 &&
            archive_find(source->archive, source->name, bytes_of_text(uri)) == NO_MEMBER) {
            return FAIL(model->builder->error, ERROR_UNREADABLE, "the buffer \"%.200s\" is missing%s", uri,
                        source_advice(source));
        }
    }
    return true;
}

// Assimp takes an accessor's bytes for floats, whatever their type.
static bool has_integers(const json_t *gltf, const char *attribute) {
    const json_t *meshes = json_object_get(gltf, "meshes");
    for (size_t mesh = 0; mesh < json_array_size(meshes); mesh++) {
        const json_t *primitives = json_object_get(json_array_get(meshes, mesh), "primitives");
        for (size_t index = 0; index < json_array_size(primitives); index++) {
            const json_t *attributes = json_object_get(json_array_get(primitives, index), "attributes");
            const json_t *accessor = item_at(gltf, "accessors", json_object_get(attributes, attribute));
            if (accessor && json_number_value(json_object_get(accessor, "componentType")) != GL_FLOAT) {
                return true;
            }
        }
    }
    return false;
}

bool gltf_open(Model *model) {
    Error *error = model->builder->error;
    Bytes text = without_byte_order_mark(model->source->file);
    if (model->source->kind == KIND_GLB && !find_json_chunk(text, &text, error)) {
        return false;
    }
    json_error_t fault = {0};
    // Some writers pad the chunk with NULs.
    model->gltf = json_loadb((const char *)text.data, text.size, JSON_DISABLE_EOF_CHECK, &fault);
    if (!model->gltf) {
        return FAIL(error, *fault.text ? ERROR_UNREADABLE : ERROR_MEMORY_LIMIT,
                    "JSON, line %d, column %d: %s", fault.line, fault.column, fault.text);
    }
    if (!check_version(model->gltf, error) || !check_extensions(model->gltf, error) ||
        !check_buffers(model)) {
        return false;
    }
    model->ignores_textures = has_integers(model->gltf, "TEXCOORD_0");
    if (model->ignores_textures) {
        builder_warn(model->builder, "textures were left out, because their coordinates are integers");
    }
    return !has_integers(model->gltf, "POSITION") ||
           FAIL(error, ERROR_UNSUPPORTED, "positions are quantized; save the file plain or with Draco");
}

const json_t *gltf_root(const json_t *gltf) {
    const json_t *scene =
        json_array_get(json_object_get(gltf, "scenes"), json_integer_value(json_object_get(gltf, "scene")));
    json_t *roots = json_object_get(scene, "nodes");
    return json_array_size(roots) == 1 ? item_at(gltf, "nodes", json_array_get(roots, 0))
                                       : json_pack("{sO*}", "children", roots);
}

const json_t *gltf_child(const json_t *gltf, const json_t *node, size_t index) {
    return item_at(gltf, "nodes", json_array_get(json_object_get(node, "children"), index));
}

// Leaves `values` alone unless the node has a list of that length.
static bool read_numbers(const json_t *node, const char *name, double *values, size_t count) {
    const json_t *list = json_object_get(node, name);
    for (size_t index = 0; json_array_size(list) == count && index < count; index++) {
        values[index] = json_number_value(json_array_get(list, index));
    }
    return json_array_size(list) == count;
}

Transform gltf_transform(const json_t *node) {
    double m[16] = {0}; // by columns
    if (read_numbers(node, "matrix", m, COUNT_OF(m))) {
        return (Transform){{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}},
                           {m[12], m[13], m[14]}};
    }
    double scale[3] = {1, 1, 1}, turn[4] = {0, 0, 0, 1}, shift[3] = {0};
    read_numbers(node, "scale", scale, COUNT_OF(scale));
    read_numbers(node, "rotation", turn, COUNT_OF(turn));
    read_numbers(node, "translation", shift, COUNT_OF(shift));
    const DVec3 axis = dvec3(turn[0], turn[1], turn[2]);
    const Transform scaling = {{{scale[0], 0, 0}, {0, scale[1], 0}, {0, 0, scale[2]}}, {0, 0, 0}};
    Transform motion = dvec3_largest(axis) > 0 ? transform_quaternion(axis, turn[3]) : transform_identity();
    motion.offset = dvec3(shift[0], shift[1], shift[2]);
    return transform_then(&scaling, &motion);
}

Transform gltf_uv_transform(const json_t *gltf, const json_t *node, size_t primitive) {
    static const char *const PATH[] = {"pbrMetallicRoughness", "baseColorTexture", "extensions",
                                       "KHR_texture_transform"};
    const json_t *primitives =
        json_object_get(item_at(gltf, "meshes", json_object_get(node, "mesh")), "primitives");
    const json_t *given =
        item_at(gltf, "materials", json_object_get(json_array_get(primitives, primitive), "material"));
    for (size_t step = 0; step < COUNT_OF(PATH); step++) {
        given = json_object_get(given, PATH[step]);
    }
    double scale[2] = {1, 1}, shift[2] = {0};
    read_numbers(given, "scale", scale, COUNT_OF(scale));
    read_numbers(given, "offset", shift, COUNT_OF(shift));
    const Transform flip = {{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}, {0, 1, 0}};
    const Transform scaling = {{{scale[0], 0, 0}, {0, scale[1], 0}, {0, 0, 1}}, {0, 0, 0}};
    Transform motion = transform_rotation(dvec3(0, 0, -1),
                                          json_number_value(json_object_get(given, "rotation")) * 180 / M_PI);
    motion.offset = dvec3(shift[0], shift[1], 0);
    const Transform before = transform_then(&flip, &scaling), after = transform_then(&motion, &flip);
    return transform_then(&before, &after);
}

const char *gltf_name(const json_t *gltf, const json_t *node) {
    const char *name = json_string_value(json_object_get(node, "name"));
    if (!name || !*name) {
        name = json_string_value(
            json_object_get(item_at(gltf, "meshes", json_object_get(node, "mesh")), "name"));
    }
    return name ? name : "";
}
