// Opens a mesh's primitives: their attributes and indices are found and checked, and nothing is added yet.
#include <stdio.h>

#include "protocol/mesh/gltf/compression.h"
#include "protocol/mesh/gltf/scene.h"

static const json_t *draco_of(const json_t *primitive) {
    return gltf_extension(primitive, "KHR_draco_mesh_compression");
}

// One that is absent is left with no data. Any but POSITION must have a row for each position.
static bool open_attribute(Gltf *gltf, Primitive *primitive, const char *name, uint32_t least, uint32_t most,
                           Accessor *accessor) {
    const json_t *draco = draco_of(primitive->json);
    const json_t *reference = json_object_get(json_object_get(primitive->json, "attributes"), name);
    const json_t *id = json_object_get(json_object_get(draco, "attributes"), name);
    if (!reference) {
        return true;
    }
    if (!(id ? draco_attribute(gltf, draco_stream(gltf, draco), id, reference, accessor)
             : accessor_open(gltf, reference, least, most, accessor))) {
        return FAIL_WITHIN(gltf->error, "%s", name);
    }
    const size_t needed = primitive->attributes.positions.count;
    return (accessor->components >= least && accessor->components <= most && accessor->count >= needed) ||
           GLTF_FAIL(gltf, "%s has %zu rows of %u numbers; it needs %zu of %u", name, accessor->count,
                     accessor->components, needed, least);
}

static bool open_set(Gltf *gltf, Primitive *primitive, const char *stem, int set, uint32_t components,
                     Accessor *accessor) {
    char name[32];
    snprintf(name, sizeof name, "%s_%d", stem, set);
    return open_attribute(gltf, primitive, name, components, 4, accessor);
}

static bool open_attributes(Gltf *gltf, Primitive *primitive) {
    Attributes *all = &primitive->attributes;
    bool ok = open_attribute(gltf, primitive, "POSITION", 3, 4, &all->positions) &&
              open_attribute(gltf, primitive, "NORMAL", 3, 4, &all->normals) &&
              (!all->normals.data || open_attribute(gltf, primitive, "TANGENT", 3, 4, &all->tangents)) &&
              open_attribute(gltf, primitive, "COLOR_0", 3, 4, &all->colors);
    // Colours in integers can only be meant as shares of the largest.
    all->colors.normalized = all->colors.dtype != DTYPE_FLOAT32;
    for (int set = 0; ok && set < UV_SET_COUNT; set++) {
        ok = open_set(gltf, primitive, "TEXCOORD", set, 2, &all->uvs[set]);
    }
    for (int set = 0; ok && set < JOINT_SETS; set++) {
        ok = open_set(gltf, primitive, "JOINTS", set, 4, &all->joints[set]) &&
             open_set(gltf, primitive, "WEIGHTS", set, 4, &all->weights[set]) &&
             (!all->joints[set].data == !all->weights[set].data ||
              GLTF_FAIL(gltf, "it has only one of JOINTS_%d and WEIGHTS_%d", set, set));
    }
    const json_t *attributes = json_object_get(primitive->json, "attributes");
    if (json_object_get(attributes, "JOINTS_4")) {
        builder_warn(gltf->builder, "joints after a vertex's first %d were left out", 4 * JOINT_SETS);
    }
    if (json_object_get(attributes, "TEXCOORD_4")) {
        builder_warn(gltf->builder, "UV sets after the first %d were left out", UV_SET_COUNT);
    }
    return ok;
}

static bool open_indices(Gltf *gltf, Primitive *primitive) {
    const json_t *draco = draco_of(primitive->json), *reference = json_object_get(primitive->json, "indices");
    Accessor *indices = &primitive->indices;
    indices->count = primitive->attributes.positions.count;
    if (primitive->mode == GL_POINTS) {
        return true;
    }
    if (draco) {
        *indices = draco_stream(gltf, draco)->indices;
        primitive->mode = GL_TRIANGLES;
    } else if (reference &&
               !(accessor_open(gltf, reference, 1, 1, indices) && accessor_check_indices(gltf, indices))) {
        return FAIL_WITHIN(gltf->error, "indices");
    }
    const size_t count = indices->count;
    primitive->triangle_count = primitive->mode == GL_TRIANGLES ? count / 3 : count - min_u64(count, 2);
    if (primitive->mode == GL_TRIANGLES && count % 3 != 0) {
        builder_warn(gltf->builder, "corners at the end of a primitive that make no triangle were left out");
    }
    return true;
}

// Some writers keep all their meshes' vertices in one accessor. A primitive that uses under half of its rows
// adds only the run that it uses, or none if the primitive before it has added them.
static bool choose_vertices(Gltf *gltf, const Primitive *before, Primitive *primitive) {
    const Accessor indices = primitive->indices;
    const size_t count = primitive->vertex_count = primitive->attributes.positions.count;
    if (!indices.data) {
        return true;
    }
    uint32_t low = UINT32_MAX, high = 0;
    for (size_t row = 0; row < indices.count; row++) {
        const uint32_t index = accessor_index(&indices, row);
        low = min_u32(low, index);
        high = max_u32(high, index);
    }
    if (high >= count) {
        return builder_refuse_corner(gltf->builder, high, count, 0);
    }
    primitive->shares_vertices =
        before && !draco_of(before->json) && !draco_of(primitive->json) && low >= before->first_vertex &&
        high < before->first_vertex + before->vertex_count &&
        json_equal(json_object_get(before->json, "attributes"),
                   json_object_get(primitive->json, "attributes")) &&
        !json_object_get(before->json, "targets") && !json_object_get(primitive->json, "targets");
    if (primitive->shares_vertices) {
        primitive->first_vertex = before->first_vertex;
        primitive->vertex_count = before->vertex_count;
    } else if (high - low < count / 2) {
        primitive->first_vertex = low;
        primitive->vertex_count = (size_t)high - low + 1;
    }
    return true;
}

static bool add_primitive(GltfScene *scene, GltfMesh *mesh, const json_t *json, size_t number) {
    Gltf *gltf = scene->gltf;
    uint64_t mode = GL_TRIANGLES;
    if (!gltf_whole(gltf, json, "mode", &mode)) {
        return false;
    }
    if (mode > GL_TRIANGLE_FAN) {
        return GLTF_FAIL(gltf, "mode is %" PRIu64 "; it must be from 0 to 6", mode);
    }
    if (mode < GL_TRIANGLES && !(mode == GL_POINTS && scene->is_point_cloud)) {
        builder_warn(gltf->builder, mode == GL_POINTS
                                        ? "points were left out, because the file has triangles too"
                                        : "lines were left out");
        return true;
    }
    Primitive primitive = {json, number, .mode = mode};
    if (!open_attributes(gltf, &primitive) || !open_indices(gltf, &primitive)) {
        return false;
    }
    if (!primitive.attributes.positions.data) {
        builder_warn(gltf->builder, "a primitive that has no POSITION was left out");
        return true;
    }
    if ((mode == GL_POINTS ? primitive.indices.count : primitive.triangle_count) == 0) {
        return true;
    }
    mesh->triangle_count += primitive.triangle_count;
    const Primitive *before = mesh->primitive_count ? &mesh->primitives[mesh->primitive_count - 1] : NULL;
    if (!builder_check_triangles(gltf->builder, mesh->triangle_count) ||
        !choose_vertices(gltf, before, &primitive) || !gltf_use_material(scene, json, &primitive.material)) {
        return false;
    }
    mesh->vertex_count += primitive.shares_vertices ? 0 : primitive.vertex_count;
    mesh->target_count = max_u64(mesh->target_count, json_array_size(json_object_get(json, "targets")));
    mesh->primitives[mesh->primitive_count++] = primitive;
    return true;
}

const GltfMesh *gltf_open_mesh(GltfScene *scene, const json_t *reference) {
    Gltf *gltf = scene->gltf;
    size_t index;
    const json_t *json = gltf_item(gltf, "meshes", reference, &index);
    GltfMesh *mesh = json ? &scene->meshes[index] : NULL;
    if (!mesh || mesh->json) {
        return mesh;
    }
    const json_t *primitives = json_object_get(json, "primitives");
    mesh->json = json;
    mesh->number = index;
    mesh->primitives = pool_alloc(gltf->pool, json_array_size(primitives), sizeof(Primitive), gltf->error);
    for (size_t number = 0; mesh->primitives && number < json_array_size(primitives); number++) {
        if (!add_primitive(scene, mesh, json_array_get(primitives, number), number)) {
            error_wrap(gltf->error, "meshes[%zu].primitives[%zu]", index, number);
            return NULL;
        }
    }
    return mesh->primitives ? mesh : NULL;
}
