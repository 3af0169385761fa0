// Binary glTF 2.0. Each part is a node, which the origin moves, and each run of one material in it is a
// primitive with vertices of its own. Axes and units stay as they are.
#include <jansson.h>
#include <png.h>
#include <stdlib.h>

#include "kernels/base/stop.h"
#include "kernels/maths/srgb.h"
#include "protocol/mesh/writers.h"

enum { GL_UNSIGNED_SHORT = 5123, GL_UNSIGNED_INT = 5125, GL_FLOAT = 5126 };
enum { GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER = 34963 };

// Only the attributes that the mesh has are written, each into a view of its own.
typedef struct GlbVertex {
    uint32_t source; // in the mesh
    Color color;
    Vec2 uv;
} GlbVertex;

typedef struct Glb {
    const Asset *asset;
    const Mesh *mesh;
    Pool *scratch;
    Error *error;
    json_t *document;
    bool json_failed;
    Output binary; // in the reply's pool, so that its pieces can be lent
    uint16_t linear[256];

    // The primitive in hand.
    GlbVertex *vertices;
    size_t vertex_count, vertex_capacity;
    // By the mesh's vertex: the last of `vertices` made from it, if that has it as its source.
    uint32_t *latest;
} Glb;

// Takes `item`, and returns its index in the document's list of that name.
static int append(Glb *glb, const char *name, json_t *item) {
    if (!json_object_get(glb->document, name)) {
        json_object_set_new(glb->document, name, json_array());
    }
    json_t *list = json_object_get(glb->document, name);
    glb->json_failed |= json_array_append_new(list, item) != 0;
    return (int)json_array_size(list) - 1;
}

static void set(Glb *glb, json_t *object, const char *key, json_t *value) {
    glb->json_failed |= json_object_set_new(object, key, value) != 0;
}

// A view of what has been written since `start`.
static int end_view(Glb *glb, size_t start, int target) {
    json_t *view = json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)start, "byteLength",
                             (json_int_t)(glb->binary.size - start));
    if (target) {
        set(glb, view, "target", json_integer(target));
    }
    output_write(&glb->binary, "\0\0\0", -glb->binary.size % 4);
    return append(glb, "bufferViews", view);
}

static json_t *new_accessor(int view, int component_type, size_t count, const char *type) {
    return json_pack("{si si sI ss}", "bufferView", view, "componentType", component_type, "count",
                     (json_int_t)count, "type", type);
}

static json_t *new_triple(DVec3 v) {
    return json_pack("[fff]", v.x, v.y, v.z);
}

static Color corner_color(const Mesh *mesh, uint32_t triangle, uint32_t vertex) {
    if (mesh->vertex_colors && mesh->vertex_colors[vertex].a > 0) {
        return mesh->vertex_colors[vertex];
    }
    const bool own = mesh->triangle_colors && mesh->triangle_colors[triangle].a > 0;
    return own ? mesh->triangle_colors[triangle] : (Color){255, 255, 255, 255};
}

// Writes the triangles' indices, and gathers their vertices.
static bool write_indices(Glb *glb, uint32_t first, uint32_t end) {
    const Mesh *mesh = glb->mesh;
    glb->vertex_count = 0;
    for (uint32_t triangle = first; triangle < end; triangle++) {
        if (!stop_check(glb->error) || !POOL_RESERVE(glb->scratch, glb->vertices, glb->vertex_capacity,
                                                     glb->vertex_count + 3, glb->error)) {
            return false;
        }
        uint32_t indices[3];
        for (int corner = 0; corner < 3; corner++) {
            const uint32_t source = mesh->triangles[triangle].corners[corner];
            const GlbVertex vertex = {source, corner_color(mesh, triangle, source),
                                      mesh->uvs ? mesh->uvs[3ULL * triangle + corner] : (Vec2){0}};
            uint32_t *latest = &glb->latest[source];
            if (*latest >= glb->vertex_count || !bytes_equal(bytes_of(&glb->vertices[*latest], sizeof vertex),
                                                             bytes_of(&vertex, sizeof vertex))) {
                *latest = glb->vertex_count;
                glb->vertices[glb->vertex_count++] = vertex;
            }
            indices[corner] = *latest;
        }
        output_write(&glb->binary, indices, sizeof indices);
    }
    return true;
}

static int write_positions(Glb *glb) {
    const size_t start = glb->binary.size;
    Box bounds = box_empty();
    for (size_t index = 0; index < glb->vertex_count; index++) {
        const Vec3 position = glb->mesh->positions[glb->vertices[index].source];
        bounds = box_with_point(bounds, position);
        output_write(&glb->binary, &position, sizeof position);
    }
    json_t *accessor =
        new_accessor(end_view(glb, start, GL_ARRAY_BUFFER), GL_FLOAT, glb->vertex_count, "VEC3");
    set(glb, accessor, "min", new_triple(vec3_widen(bounds.min)));
    set(glb, accessor, "max", new_triple(vec3_widen(bounds.max)));
    return append(glb, "accessors", accessor);
}

static int write_colors(Glb *glb) {
    const size_t start = glb->binary.size;
    for (size_t index = 0; index < glb->vertex_count; index++) {
        const Color color = glb->vertices[index].color;
        const uint16_t linear[4] = {glb->linear[color.r], glb->linear[color.g], glb->linear[color.b],
                                    color.a * 257};
        output_write(&glb->binary, linear, sizeof linear);
    }
    json_t *accessor =
        new_accessor(end_view(glb, start, GL_ARRAY_BUFFER), GL_UNSIGNED_SHORT, glb->vertex_count, "VEC4");
    set(glb, accessor, "normalized", json_true());
    return append(glb, "accessors", accessor);
}

static int write_uvs(Glb *glb) {
    const size_t start = glb->binary.size;
    for (size_t index = 0; index < glb->vertex_count; index++) {
        const Vec2 from_top = {glb->vertices[index].uv.x, 1 - glb->vertices[index].uv.y};
        output_write(&glb->binary, &from_top, sizeof from_top);
    }
    return append(glb, "accessors",
                  new_accessor(end_view(glb, start, GL_ARRAY_BUFFER), GL_FLOAT, glb->vertex_count, "VEC2"));
}

static bool add_primitive(Glb *glb, uint32_t first, uint32_t end, json_t *primitives) {
    const Mesh *mesh = glb->mesh;
    const size_t start = glb->binary.size;
    if (!write_indices(glb, first, end)) {
        return false;
    }
    const int view = end_view(glb, start, GL_ELEMENT_ARRAY_BUFFER);
    const int indices =
        append(glb, "accessors", new_accessor(view, GL_UNSIGNED_INT, 3ULL * (end - first), "SCALAR"));
    json_t *attributes = json_pack("{si}", "POSITION", write_positions(glb));
    if (mesh->vertex_colors || mesh->triangle_colors) {
        set(glb, attributes, "COLOR_0", json_integer(write_colors(glb)));
    }
    if (mesh->uvs) {
        set(glb, attributes, "TEXCOORD_0", json_integer(write_uvs(glb)));
    }
    json_t *primitive = json_pack("{so si}", "attributes", attributes, "indices", indices);
    if (mesh_triangle_material(mesh, first) != NO_MATERIAL) {
        set(glb, primitive, "material", json_integer(mesh_triangle_material(mesh, first)));
    }
    glb->json_failed |= json_array_append_new(primitives, primitive) != 0;
    return true;
}

static bool add_part(Glb *glb, const Part *part, json_t *roots) {
    const Mesh *mesh = glb->mesh;
    json_t *primitives = json_array();
    const int shape = append(glb, "meshes", json_pack("{so}", "primitives", primitives));
    json_t *node = json_pack("{ss si}", "name", part->name, "mesh", shape);
    if (mesh_has_origin(mesh)) {
        set(glb, node, "translation", new_triple(mesh->origin));
    }
    glb->json_failed |= json_array_append_new(roots, json_integer(append(glb, "nodes", node))) != 0;
    const uint32_t part_end = part->first_triangle + part->triangle_count;
    for (uint32_t first = part->first_triangle, end = first; first < part_end && !glb->json_failed;
         first = end) {
        while (end < part_end && mesh_triangle_material(mesh, end) == mesh_triangle_material(mesh, first)) {
            end++;
        }
        if (!add_primitive(glb, first, end, primitives)) {
            return false;
        }
    }
    return true;
}

static void add_material(Glb *glb, Material material) {
    const Color color = material_srgb(&material);
    const int32_t image = material.textures[SLOT_COLOR].image;
    json_t *surface = json_pack("{s[ffff] sf}", "baseColorFactor", glb->linear[color.r] / 65535.0,
                                glb->linear[color.g] / 65535.0, glb->linear[color.b] / 65535.0,
                                color.a / 255.0, "metallicFactor", 0.0);
    if (image != NO_IMAGE && glb->mesh->uvs) {
        set(glb, surface, "baseColorTexture", json_pack("{si}", "index", image));
    }
    append(glb, "materials",
           json_pack("{so ss}", "pbrMetallicRoughness", surface, "alphaMode",
                     color.a < 255 ? "BLEND" : "OPAQUE"));
}

static bool add_texture(Glb *glb, const Image *texture) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = texture->width,
                       .height = texture->height,
                       .format = PNG_FORMAT_RGBA,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *png = pool_alloc(glb->scratch, size, 1, glb->error);
    if (!png) {
        return false;
    }
    if (!png_image_write_to_memory(&image, png, &size, 0, texture->texels, 0, NULL)) {
        return FAIL(glb->error, ERROR_WORK_LIMIT, "a texture cannot be written as PNG: %s", image.message);
    }
    const size_t start = glb->binary.size;
    output_write(&glb->binary, png, size);
    pool_free(glb->scratch, png);
    const int source = append(
        glb, "images", json_pack("{si ss}", "bufferView", end_view(glb, start, 0), "mimeType", "image/png"));
    append(glb, "textures", json_pack("{si}", "source", source));
    return true;
}

static bool describe(Glb *glb) {
    const Mesh *mesh = glb->mesh;
    json_t *roots = json_array();
    append(glb, "scenes", json_pack("{so}", "nodes", roots));
    for (uint32_t part = 0; part < mesh->part_count && !glb->json_failed; part++) {
        if (!add_part(glb, &mesh->parts[part], roots)) {
            return false;
        }
    }
    for (uint32_t material = 0; material < glb->asset->material_count; material++) {
        add_material(glb, glb->asset->materials[material]);
    }
    for (uint32_t texture = 0; texture < glb->asset->image_count; texture++) {
        if (!add_texture(glb, &glb->asset->images[texture])) {
            return false;
        }
    }
    if (glb->binary.size > 0) {
        append(glb, "buffers", json_pack("{sI}", "byteLength", (json_int_t)glb->binary.size));
    } else { // glTF allows no empty list
        json_object_clear(json_array_get(json_object_get(glb->document, "scenes"), 0));
    }
    return output_ok(&glb->binary, glb->error);
}

static bool write_chunks(const Glb *glb, const char *json, Output *output) {
    const size_t length = strlen(json), padded = divide_up(length, 4) * 4, binary = glb->binary.size;
    const size_t total = 20 + padded + (binary ? 8 + binary : 0);
    if (total > UINT32_MAX) {
        return FAIL(glb->error, ERROR_WORK_LIMIT,
                    "this GLB would be %zu bytes, and the format stops at 4 GiB; ask for ply", total);
    }
    output_text(output, "glTF");
    output_write(output, (uint32_t[]){2, total, padded}, 3 * sizeof(uint32_t));
    output_text(output, "JSON");
    output_write(output, json, length);
    output_write(output, "   ", padded - length);
    if (binary) {
        output_write(output, &(uint32_t){binary}, sizeof(uint32_t));
        output_write(output, "BIN", 4);
    }
    for (size_t piece = 0; piece < glb->binary.piece_count; piece++) {
        output_lend(output, glb->binary.pieces[piece].data, glb->binary.pieces[piece].size);
    }
    return true;
}

bool glb_write(const Asset *asset, Pool *scratch, Output *output, Error *error) {
    const Mesh *mesh = &asset->mesh;
    Glb glb = {
        .asset = asset, .mesh = mesh, .scratch = scratch, .error = error, .binary = {.pool = output->pool}};
    glb.latest = pool_zeroed(scratch, mesh->vertex_count, sizeof *glb.latest, error);
    if (!glb.latest) {
        return false;
    }
    for (int level = 0; level < 256; level++) {
        glb.linear[level] = (uint16_t)lrintf(65535 * min_f32(linear_of_srgb(level), 1));
    }
    glb.document = json_pack("{s{ss ss} si}", "asset", "version", "2.0", "generator", "facetd", "scene", 0);
    bool ok = describe(&glb);
    char *json = ok && !glb.json_failed ? json_dumps(glb.document, JSON_COMPACT) : NULL;
    ok = ok && (json ? write_chunks(&glb, json, output) : FAIL(error, ERROR_BUSY, "out of host memory"));
    free(json);
    json_decref(glb.document);
    return ok;
}
