// Adds one copy of a mesh to the builder. What stands still is moved to its place here. What a skin, a morph
// target or a clip moves is added where it lies unposed, and bound.
#include "kernels/base/stop.h"
#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/gltf/scene.h"

typedef struct Adding {
    Gltf *gltf;
    MeshBuilder *builder;
    const Primitive *primitive;
    const MeshPlacing *placing;
    bool skinned, in_place; // `in_place`: its vertices are added as they are
    size_t first_added;     // the builder's vertex for the primitive's `first_vertex`
} Adding;

// Spelled out, because host code calls libm for each fma of transform_direction.
static inline DVec3 turned(const Transform *transform, DVec3 v) {
    const DVec3 *r = transform->rows;
    return dvec3(r[0].x * v.x + r[0].y * v.y + r[0].z * v.z, r[1].x * v.x + r[1].y * v.y + r[1].z * v.z,
                 r[2].x * v.x + r[2].y * v.y + r[2].z * v.z);
}

static bool copy_positions(const Adding *adding) {
    MeshBuilder *builder = adding->builder;
    const Accessor *positions = &adding->primitive->attributes.positions;
    const uint8_t *rows = positions->data + adding->primitive->first_vertex * positions->stride;
    for (size_t left = adding->primitive->vertex_count; left > 0;) {
        const size_t count = min_u64(left, BULK_ROWS);
        for (size_t row = 0; row < count; row++, rows += positions->stride) {
            memcpy(&builder->float_vertices[builder->vertex_count + row], rows, sizeof(Vec3));
        }
        if (!builder_took_vertices(builder, count)) {
            return false;
        }
        left -= count;
    }
    return true;
}

static bool add_positions(const Adding *adding) {
    const Primitive *primitive = adding->primitive;
    const Accessor positions = primitive->attributes.positions;
    const Transform *transform = &adding->placing->transform;
    if (adding->builder->float_vertices) {
        return copy_positions(adding);
    }
    bool ok = true;
    for (size_t row = 0; ok && row < primitive->vertex_count; row++) {
        const DVec3 position = accessor_vector(&positions, primitive->first_vertex + row);
        ok = builder_add_vertex(adding->builder,
                                adding->in_place ? position
                                                 : dvec3_add(turned(transform, position), transform->offset));
    }
    return ok;
}

static bool add_normals(const Adding *adding) {
    const Primitive *primitive = adding->primitive;
    const Accessor normals = primitive->attributes.normals, tangents = primitive->attributes.tangents;
    const Transform transform = adding->in_place ? transform_identity() : adding->placing->transform;
    const Transform for_normals = transform_for_normals(&transform);
    const float handedness = transform_determinant(&transform) < 0 ? -1 : 1;
    bool ok = true;
    for (size_t index = 0; ok && normals.data && index < primitive->vertex_count; index++) {
        const size_t row = primitive->first_vertex + index, vertex = adding->first_added + index;
        ok =
            builder_set_normal(adding->builder, vertex, turned(&for_normals, accessor_vector(&normals, row)));
        if (ok && tangents.data) {
            const bool flipped = tangents.components == 4 && accessor_value(&tangents, row, 3) < 0;
            ok = builder_set_tangent(
                adding->builder, vertex,
                (Tangent){unit_or_zero(turned(&transform, accessor_vector(&tangents, row))),
                          flipped ? -handedness : handedness});
        }
    }
    return ok;
}

static float share(double value) {
    return value > 0 ? (float)min_f64(value, 1) : 0;
}

// An alpha of 0 would mean that the vertex has no colour, so the least is 1.
static bool add_colors(const Adding *adding) {
    MeshBuilder *builder = adding->builder;
    const Primitive *primitive = adding->primitive;
    const Accessor given = primitive->attributes.colors;
    Color *colors =
        given.data ? builder_colors(builder, &builder->vertex_colors, builder->vertex_count) : NULL;
    for (size_t index = 0; colors && index < primitive->vertex_count; index++) {
        const size_t row = primitive->first_vertex + index;
        const DVec3 light = accessor_vector(&given, row);
        const float alpha = given.components == 4 ? share(accessor_value(&given, row, 3)) : 1;
        colors[adding->first_added + index] = color_of_linear(
            vec3(share(light.x), share(light.y), share(light.z)), max_u32(lrintf(255 * alpha), 1));
    }
    return colors || !given.data;
}

static bool bind_to_skin(const Adding *adding, size_t row, size_t vertex) {
    const Attributes *all = &adding->primitive->attributes;
    const MeshPlacing *placing = adding->placing;
    for (int set = 0; set < JOINT_SETS && all->joints[set].data; set++) {
        for (size_t place = 0; place < 4; place++) {
            const double joint = accessor_raw(&all->joints[set], row, place);
            const float weight = (float)accessor_value(&all->weights[set], row, place);
            if (!(weight > 0)) {
                continue;
            }
            if (!(joint >= 0 && joint < placing->skin_joint_count)) {
                return GLTF_FAIL(adding->gltf, "JOINTS_%d, row %zu: there is no joint %g; the skin has %u",
                                 set, row, joint, placing->skin_joint_count);
            }
            if (!rigging_bind(adding->builder, vertex, placing->first_skin_joint + (uint32_t)joint, weight)) {
                return false;
            }
        }
    }
    return true;
}

static bool bind_vertices(const Adding *adding) {
    const Primitive *primitive = adding->primitive;
    const int64_t joint = adding->placing->joint;
    bool ok = true;
    for (size_t index = 0; ok && (adding->skinned || joint >= 0) && index < primitive->vertex_count;
         index++) {
        ok = adding->skinned
                 ? bind_to_skin(adding, primitive->first_vertex + index, adding->first_added + index)
                 : rigging_bind(adding->builder, adding->first_added + index, joint, 1);
    }
    return ok;
}

static bool open_deltas(const Adding *adding, const json_t *target, const char *name, Accessor *deltas) {
    const json_t *reference = json_object_get(target, name);
    const size_t needed = adding->primitive->attributes.positions.count;
    return !reference || (accessor_open(adding->gltf, reference, 3, 4, deltas) &&
                          (deltas->count >= needed || GLTF_FAIL(adding->gltf, "%s has %zu rows; it needs %zu",
                                                                name, deltas->count, needed)));
}

// Only normal maps use tangents.
static bool has_normal_map(const Adding *adding) {
    const json_t *number = json_object_get(adding->primitive->json, "material");
    const double index = json_is_number(number) ? json_number_value(number) : -1;
    const json_t *material =
        index >= 0 && index < (double)gltf_list_size(adding->gltf, "materials")
            ? json_array_get(json_object_get(adding->gltf->root, "materials"), (size_t)index)
            : NULL;
    return json_object_get(material, "normalTexture") ||
           json_object_get(gltf_extension(material, "KHR_materials_clearcoat"), "clearcoatNormalTexture");
}

static bool add_target(const Adding *adding, const json_t *target, uint32_t number) {
    const Primitive *primitive = adding->primitive;
    if (gltf_list_size(adding->gltf, "animations") == 0 &&
        adding->builder->asset.rig.default_weights[number] == 0) {
        return gltf_work(adding->gltf, 1);
    }
    if (json_object_get(target, "COLOR_0") || json_object_get(target, "TEXCOORD_0")) {
        builder_warn(adding->builder, "what morph targets do to colours and UVs was left out");
    }
    if (json_object_get(target, "TANGENT") && has_normal_map(adding)) {
        builder_warn(adding->builder, "what morph targets do to the tangents of normal maps was left out");
    }
    Accessor positions = {0}, normals = {0};
    bool ok = open_deltas(adding, target, "POSITION", &positions) &&
              open_deltas(adding, target, "NORMAL", &normals) &&
              gltf_work(adding->gltf, primitive->vertex_count);
    for (size_t index = 0; ok && index < primitive->vertex_count; index++) {
        const size_t row = primitive->first_vertex + index;
        const MorphDelta delta = {number,
                                  positions.data ? dvec3_narrow(accessor_vector(&positions, row)) : (Vec3){0},
                                  normals.data ? dvec3_narrow(accessor_vector(&normals, row)) : (Vec3){0}};
        ok = rigging_morph(adding->builder, adding->first_added + index, delta);
    }
    return ok;
}

static bool add_vertices(const Adding *adding) {
    if (!add_positions(adding) || !add_normals(adding) || !add_colors(adding) || !bind_vertices(adding)) {
        return false;
    }
    const json_t *targets = json_object_get(adding->primitive->json, "targets");
    for (size_t index = 0; index < min_u64(json_array_size(targets), adding->placing->target_count);
         index++) {
        if (!add_target(adding, json_array_get(targets, index), adding->placing->first_target + index)) {
            return FAIL_WITHIN(adding->gltf->error, "targets[%zu]", index);
        }
    }
    return true;
}

// Writes the triangles as rows of the attributes.
static void write_corners(const Primitive *primitive, bool mirrors, uint32_t *corners) {
    const Accessor indices = primitive->indices;
    const uint32_t mode = primitive->mode;
    for (size_t triangle = 0, count = primitive->triangle_count; triangle < count; triangle++, corners += 3) {
        const size_t start = mode == GL_TRIANGLES ? 3 * triangle : triangle;
        const size_t swap = mode == GL_TRIANGLE_STRIP && triangle % 2;
        const size_t a = mode == GL_TRIANGLE_FAN ? 0 : start + swap, b = start + 1 - swap, c = start + 2;
        corners[0] = indices.data ? accessor_index(&indices, a) : a;
        corners[mirrors ? 2 : 1] = indices.data ? accessor_index(&indices, b) : b;
        corners[mirrors ? 1 : 2] = indices.data ? accessor_index(&indices, c) : c;
    }
}

static bool add_triangles(const Adding *adding) {
    MeshBuilder *builder = adding->builder;
    const Primitive *primitive = adding->primitive;
    const size_t count = 3 * primitive->triangle_count;
    uint32_t *corners = builder->corners + builder->corner_count;
    write_corners(primitive,
                  adding->skinned ? adding->placing->skin_mirrors
                                  : transform_determinant(&adding->placing->transform) < 0,
                  corners);
    bool ok = true;
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        const Accessor uvs = primitive->attributes.uvs[set];
        for (size_t corner = 0; ok && uvs.data && corner < count; corner++) {
            const Vec2 uv = {(float)accessor_value(&uvs, corners[corner], 0),
                             (float)(1 - accessor_value(&uvs, corners[corner], 1))};
            ok = builder_set_uv_of(builder, set, builder->corner_count + corner, uv);
        }
    }
    const uint32_t shift = adding->first_added - primitive->first_vertex;
    for (size_t corner = 0; shift != 0 && corner < count; corner++) {
        corners[corner] += shift;
    }
    for (size_t triangle = 0; ok && primitive->material != NO_MATERIAL && triangle < count / 3; triangle++) {
        ok = builder_set_material(builder, primitive->material);
        builder_took_triangles(builder, 1);
    }
    builder_took_triangles(builder, primitive->material == NO_MATERIAL ? count / 3 : 0);
    return ok;
}

bool gltf_add_mesh(GltfScene *scene, const GltfMesh *mesh, const MeshPlacing *placing) {
    Adding adding = {scene->gltf, scene->gltf->builder, .placing = placing};
    for (size_t index = 0; index < mesh->primitive_count; index++) {
        const Primitive *primitive = adding.primitive = &mesh->primitives[index];
        adding.skinned = placing->skin_joint_count > 0 && primitive->attributes.joints[0].data;
        adding.in_place = adding.skinned || placing->joint >= 0;
        adding.first_added = primitive->shares_vertices ? adding.first_added : adding.builder->vertex_count;
        if (!stop_check(scene->gltf->error) || (!primitive->shares_vertices && !add_vertices(&adding)) ||
            (primitive->triangle_count > 0 && !add_triangles(&adding))) {
            return FAIL_WITHIN(scene->gltf->error, "meshes[%zu].primitives[%u]", mesh->number,
                               primitive->number);
        }
    }
    return true;
}
