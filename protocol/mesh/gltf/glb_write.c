// Binary glTF 2.0. Each part is a node, which the origin moves, and each run of one material in it is a
// primitive with vertices of its own. Axes and units stay as they are, and the mesh is written in one pose.
// A point cloud is one primitive of points.
#include <stdio.h>
#include <stdlib.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/gltf/accessor.h"
#include "protocol/mesh/gltf/glb.h"

enum { GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER = 34963 };

// A primitive's vertex is one of the mesh's corners, and stands for the others that carry the same.
typedef struct Gathering {
    Glb *glb;
    const Mesh *mesh;
    uint32_t *corners;
    size_t count, capacity;
    uint32_t *latest; // by the mesh's vertex: the last of `corners` that was made from it, if it still is
    uint16_t linear[256];
} Gathering;

// Each point of a cloud counts as a corner.
static uint32_t corner_vertex(const Mesh *mesh, size_t corner) {
    return mesh_is_point_cloud(mesh) ? corner : mesh->triangles[corner / 3].corners[corner % 3];
}

static size_t corner_normal_index(const Mesh *mesh, size_t corner) {
    return mesh->normals_by_corner ? corner : corner_vertex(mesh, corner);
}

static Color corner_color(const Mesh *mesh, size_t corner) {
    if (mesh->vertex_colors && mesh->vertex_colors[corner_vertex(mesh, corner)].a > 0) {
        return mesh->vertex_colors[corner_vertex(mesh, corner)];
    }
    const bool own = mesh->triangle_colors && mesh->triangle_colors[corner / 3].a > 0;
    return own ? mesh->triangle_colors[corner / 3] : WHITE;
}

static bool same_item(const void *items, size_t size, size_t a, size_t b) {
    return !items || memcmp((const char *)items + a * size, (const char *)items + b * size, size) == 0;
}

static bool corners_match(const Mesh *mesh, size_t a, size_t b) {
    bool same = corner_vertex(mesh, a) == corner_vertex(mesh, b) &&
                same_item(mesh->triangle_colors, sizeof(Color), a / 3, b / 3) &&
                (!mesh->normals_by_corner || (same_item(mesh->normals, sizeof(Vec3), a, b) &&
                                              same_item(mesh->tangents, sizeof(Tangent), a, b)));
    for (uint32_t set = 0; same && set < UV_SET_COUNT; set++) {
        same = same_item(mesh_uv_set(mesh, set), sizeof(Vec2), a, b);
    }
    return same;
}

// Writes the triangles' indices, and gathers their vertices.
static bool write_indices(Gathering *gathering, uint32_t first, uint32_t end) {
    Glb *glb = gathering->glb;
    gathering->count = 0;
    for (uint32_t triangle = first; triangle < end; triangle++) {
        if (!stop_check(glb->error) || !POOL_RESERVE(glb->scratch, gathering->corners, gathering->capacity,
                                                     gathering->count + 3, glb->error)) {
            return false;
        }
        uint32_t indices[3];
        for (uint32_t side = 0, corner = 3 * triangle; side < 3; side++, corner++) {
            uint32_t *latest = &gathering->latest[corner_vertex(gathering->mesh, corner)];
            if (*latest >= gathering->count ||
                !corners_match(gathering->mesh, gathering->corners[*latest], corner)) {
                *latest = gathering->count;
                gathering->corners[gathering->count++] = corner;
            }
            indices[side] = *latest;
        }
        output_write(&glb->binary, indices, sizeof indices);
    }
    return true;
}

static json_t *new_accessor(int view, int component_type, size_t count, const char *type) {
    return json_pack("{si si sI ss}", "bufferView", view, "componentType", component_type, "count",
                     (json_int_t)count, "type", type);
}

// Makes an attribute of what has been written since `start`, and returns its accessor.
static json_t *end_attribute(const Gathering *gathering, json_t *attributes, const char *name, size_t start,
                             int component_type, const char *type) {
    Glb *glb = gathering->glb;
    json_t *accessor =
        new_accessor(glb_end_view(glb, start, GL_ARRAY_BUFFER), component_type, gathering->count, type);
    glb_set(glb, attributes, name, json_integer(glb_append(glb, "accessors", accessor)));
    return glb->json_failed ? NULL : accessor;
}

static void write_positions(const Gathering *gathering, json_t *attributes) {
    Glb *glb = gathering->glb;
    const size_t start = glb->binary.size;
    Box bounds = box_empty();
    for (size_t index = 0; index < gathering->count; index++) {
        const Vec3 position =
            gathering->mesh->positions[corner_vertex(gathering->mesh, gathering->corners[index])];
        bounds = box_with_point(bounds, position);
        output_write(&glb->binary, &position, sizeof position);
    }
    json_t *accessor = end_attribute(gathering, attributes, "POSITION", start, GL_FLOAT, "VEC3");
    glb_set(glb, accessor, "min", glb_triple(vec3_widen(bounds.min)));
    glb_set(glb, accessor, "max", glb_triple(vec3_widen(bounds.max)));
}

// Normals or tangents; each item starts with its direction. glTF has them for all of a primitive or for none.
static bool write_directions(const Gathering *gathering, json_t *attributes, const char *name,
                             const void *items, size_t size) {
    Output *binary = &gathering->glb->binary;
    const size_t start = binary->size;
    for (size_t index = 0; items && index < gathering->count; index++) {
        const char *item =
            (const char *)items + corner_normal_index(gathering->mesh, gathering->corners[index]) * size;
        if (vec3_largest(*(const Vec3 *)item) == 0) {
            return false;
        }
    }
    for (size_t index = 0; items && index < gathering->count; index++) {
        output_write(binary,
                     (const char *)items +
                         corner_normal_index(gathering->mesh, gathering->corners[index]) * size,
                     size);
    }
    return items && end_attribute(gathering, attributes, name, start, GL_FLOAT,
                                  size == sizeof(Vec3) ? "VEC3" : "VEC4");
}

static void write_colors(const Gathering *gathering, json_t *attributes) {
    Glb *glb = gathering->glb;
    const size_t start = glb->binary.size;
    for (size_t index = 0; index < gathering->count; index++) {
        const Color color = corner_color(gathering->mesh, gathering->corners[index]);
        const uint16_t *linear = gathering->linear;
        const uint16_t row[4] = {linear[color.r], linear[color.g], linear[color.b], color.a * 257};
        output_write(&glb->binary, row, sizeof row);
    }
    glb_set(glb, end_attribute(gathering, attributes, "COLOR_0", start, GL_UNSIGNED_SHORT, "VEC4"),
            "normalized", json_true());
}

static void write_uvs(const Gathering *gathering, json_t *attributes, uint32_t set) {
    Output *binary = &gathering->glb->binary;
    const size_t start = binary->size;
    for (size_t index = 0; index < gathering->count; index++) {
        const Vec2 uv = mesh_uv_set(gathering->mesh, set)[gathering->corners[index]];
        output_write(binary, &(Vec2){uv.x, 1 - uv.y}, sizeof uv);
    }
    char name[32];
    snprintf(name, sizeof name, "TEXCOORD_%u", set);
    end_attribute(gathering, attributes, name, start, GL_FLOAT, "VEC2");
}

// Returns the attributes of the gathered vertices, all but their UVs.
static json_t *write_vertices(const Gathering *gathering) {
    const Mesh *mesh = gathering->mesh;
    json_t *attributes = json_object();
    write_positions(gathering, attributes);
    if (write_directions(gathering, attributes, "NORMAL", mesh->normals, sizeof(Vec3))) {
        write_directions(gathering, attributes, "TANGENT", mesh->tangents, sizeof(Tangent));
    }
    if (mesh->vertex_colors || mesh->triangle_colors) {
        write_colors(gathering, attributes);
    }
    return attributes;
}

static bool add_primitive(Gathering *gathering, uint32_t first, uint32_t end, json_t *primitives) {
    Glb *glb = gathering->glb;
    const Mesh *mesh = gathering->mesh;
    const size_t start = glb->binary.size;
    if (!write_indices(gathering, first, end)) {
        return false;
    }
    const int view = glb_end_view(glb, start, GL_ELEMENT_ARRAY_BUFFER);
    const int indices =
        glb_append(glb, "accessors", new_accessor(view, GL_UNSIGNED_INT, 3ULL * (end - first), "SCALAR"));
    json_t *attributes = write_vertices(gathering);
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        if (mesh_uv_set(mesh, set)) {
            write_uvs(gathering, attributes, set);
        }
    }
    json_t *primitive = json_pack("{so si}", "attributes", attributes, "indices", indices);
    if (mesh_triangle_material(mesh, first) != NO_MATERIAL) {
        glb_dress_primitive(glb, primitive, mesh_triangle_material(mesh, first));
    }
    glb->json_failed |= json_array_append_new(primitives, primitive) != 0;
    return true;
}

// Returns its mesh's list of primitives, which is still empty.
static json_t *add_node(Glb *glb, const char *name, json_t *roots) {
    const Mesh *mesh = &glb->asset->mesh;
    json_t *primitives = json_array();
    const int shape = glb_append(glb, "meshes", json_pack("{so}", "primitives", primitives));
    json_t *node = json_pack("{ss si}", "name", name, "mesh", shape);
    if (mesh_has_origin(mesh)) {
        glb_set(glb, node, "translation", glb_triple(mesh->origin));
    }
    glb->json_failed |= json_array_append_new(roots, json_integer(glb_append(glb, "nodes", node))) != 0;
    return glb->json_failed ? NULL : primitives;
}

static bool add_cloud(Gathering *gathering, json_t *roots) {
    Glb *glb = gathering->glb;
    gathering->corners = gathering->latest;
    for (gathering->count = 0; gathering->count < gathering->mesh->vertex_count; gathering->count++) {
        gathering->corners[gathering->count] = gathering->count;
    }
    json_t *primitive = json_pack("{so si}", "attributes", write_vertices(gathering), "mode", GL_POINTS);
    glb->json_failed |= json_array_append_new(add_node(glb, "", roots), primitive) != 0;
    return stop_check(glb->error);
}

static bool add_part(Gathering *gathering, const Part *part, json_t *roots) {
    Glb *glb = gathering->glb;
    const Mesh *mesh = gathering->mesh;
    json_t *primitives = add_node(glb, part->name, roots);
    const uint32_t part_end = part->first_triangle + part->triangle_count;
    for (uint32_t first = part->first_triangle, end = first; first < part_end && !glb->json_failed;
         first = end) {
        while (end < part_end && mesh_triangle_material(mesh, end) == mesh_triangle_material(mesh, first)) {
            end++;
        }
        if (!add_primitive(gathering, first, end, primitives)) {
            return false;
        }
    }
    return true;
}

static bool describe(Glb *glb) {
    const Mesh *mesh = &glb->asset->mesh;
    Gathering gathering = {
        glb, mesh, .latest = pool_zeroed(glb->scratch, mesh->vertex_count, sizeof(uint32_t), glb->error)};
    for (int level = 0; level < 256; level++) {
        gathering.linear[level] = (uint16_t)lrintf(65535 * min_f32(linear_of_srgb(level), 1));
    }
    json_t *roots = json_array();
    glb_append(glb, "scenes", json_pack("{so}", "nodes", roots));
    bool ok = gathering.latest && (!mesh_is_point_cloud(mesh) || add_cloud(&gathering, roots));
    for (uint32_t part = 0; ok && part < mesh->part_count && !glb->json_failed; part++) {
        ok = add_part(&gathering, &mesh->parts[part], roots);
    }
    if (!ok || (!glb->json_failed && !glb_add_materials(glb, roots))) {
        return false;
    }
    if (glb->binary.size > 0) {
        glb_append(glb, "buffers", json_pack("{sI}", "byteLength", (json_int_t)glb->binary.size));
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
    Glb glb = {asset, scratch, error, .binary = {.pool = output->pool}};
    glb.document = json_pack("{s{ss ss} si}", "asset", "version", "2.0", "generator", "facetd", "scene", 0);
    bool ok = describe(&glb);
    char *json = ok && !glb.json_failed ? json_dumps(glb.document, JSON_COMPACT) : NULL;
    ok = ok && (json ? write_chunks(&glb, json, output) : FAIL(error, ERROR_BUSY, "out of host memory"));
    free(json);
    json_decref(glb.document);
    return ok;
}
