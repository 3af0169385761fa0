// Places each node's mesh: once or at each of its instances, with its skin and its morph weights. All that
// the scene multiplies to is counted, and held to the limits, before any of it is added.
#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/gltf/scene.h"

typedef struct GltfSkin {
    uint32_t first_joint, joint_count; // in the rig; none until it is read
    bool mirrors;
} GltfSkin;

// EXT_mesh_gpu_instancing. A node without it has one instance, and no accessors.
typedef struct Instances {
    size_t count;
    Accessor translations, rotations, scales;
} Instances;

typedef struct Tally {
    uint64_t triangles, vertices, instances;
    bool float32; // every position is a float32 that stays where it is
} Tally;

static const json_t *mesh_reference(const SceneNode *node) {
    return node->visible ? json_object_get(node->json, "mesh") : NULL;
}

static bool open_instances(Gltf *gltf, const json_t *node, Instances *instances) {
    static const char *const NAMES[] = {"TRANSLATION", "ROTATION", "SCALE"};
    const json_t *attributes = json_object_get(gltf_extension(node, "EXT_mesh_gpu_instancing"), "attributes");
    *instances = (Instances){.count = SIZE_MAX};
    Accessor *const accessors[] = {&instances->translations, &instances->rotations, &instances->scales};
    for (size_t row = 0; row < COUNT_OF(NAMES); row++) {
        const json_t *reference = json_object_get(attributes, NAMES[row]);
        const uint32_t width = accessors[row] == &instances->rotations ? 4 : 3;
        if (reference && !accessor_open(gltf, reference, width, width, accessors[row])) {
            return FAIL_WITHIN(gltf->error, "its instances' %s", NAMES[row]);
        }
        if (reference && instances->count != SIZE_MAX && instances->count != accessors[row]->count) {
            return GLTF_FAIL(gltf, "its instances' attributes differ in length");
        }
        instances->count = reference ? accessors[row]->count : instances->count;
    }
    instances->count = instances->count == SIZE_MAX ? 1 : instances->count;
    if (json_object_get(attributes, "_COLOR_0")) {
        builder_warn(gltf->builder, "the instances' own colours (_COLOR_0) were left out");
    }
    return true;
}

static Transform instance_transform(const Instances *instances, size_t index) {
    RigNode own = rig_node(NO_NODE);
    own.translation =
        instances->translations.data ? accessor_vector(&instances->translations, index) : own.translation;
    own.scale = instances->scales.data ? accessor_vector(&instances->scales, index) : own.scale;
    if (instances->rotations.data && dvec3_largest(accessor_vector(&instances->rotations, index)) > 0) {
        for (size_t part = 0; part < 4; part++) {
            own.rotation[part] = accessor_value(&instances->rotations, index, part);
        }
    }
    return rig_node_transform(&own);
}

static bool is_identity(const Transform *transform) {
    const Transform identity = transform_identity();
    bool same = dvec3_largest(transform->offset) == 0;
    for (int row = 0; row < 3; row++) {
        same &= dvec3_largest(dvec3_sub(transform->rows[row], identity.rows[row])) == 0;
    }
    return same;
}

static bool count_node(GltfScene *scene, size_t place, Tally *tally) {
    Gltf *gltf = scene->gltf;
    const SceneNode *node = &scene->nodes[place];
    const GltfMesh *mesh = gltf_open_mesh(scene, mesh_reference(node));
    const uint64_t most = min_u64(gltf->builder->limits->max_instances, UINT32_MAX);
    Instances instances;
    if (!mesh || !open_instances(gltf, node->json, &instances)) {
        return false;
    }
    tally->instances += instances.count;
    if (tally->instances > most) {
        return FAIL(gltf->error, ERROR_TOO_LARGE,
                    "meshes are placed more than %" PRIu64 " times (max-instances)", most);
    }
    tally->triangles += instances.count * mesh->triangle_count;
    tally->vertices += instances.count * min_u64(mesh->vertex_count, UINT32_MAX);
    tally->float32 &=
        is_identity(&scene->worlds[place]) && !gltf_extension(node->json, "EXT_mesh_gpu_instancing");
    for (size_t index = 0; index < mesh->primitive_count; index++) {
        tally->float32 &= mesh->primitives[index].attributes.positions.dtype == DTYPE_FLOAT32;
    }
    return builder_check_triangles(gltf->builder, tally->triangles) &&
           gltf_work(gltf, mesh->primitive_count + mesh->target_count);
}

static bool read_skin(GltfScene *scene, const json_t *json, GltfSkin *skin) {
    Gltf *gltf = scene->gltf;
    const json_t *joints = json_object_get(json, "joints"),
                 *reference = json_object_get(json, "inverseBindMatrices");
    Accessor matrices = {0};
    if (reference && !accessor_open(gltf, reference, 16, 16, &matrices)) {
        return FAIL_WITHIN(gltf->error, "inverseBindMatrices");
    }
    *skin = (GltfSkin){gltf->builder->asset.rig.joint_count, json_array_size(joints), false};
    if (reference && matrices.count < skin->joint_count) {
        return GLTF_FAIL(gltf, "it has %u joints and only %zu inverseBindMatrices", skin->joint_count,
                         matrices.count);
    }
    for (size_t joint = 0, node; joint < skin->joint_count; joint++) {
        if (!gltf_item(gltf, "nodes", json_array_get(joints, joint), &node)) {
            return FAIL_WITHIN(gltf->error, "joints[%zu]", joint);
        }
        if (scene->places[node] == NO_NODE) {
            return GLTF_FAIL(gltf, "joints[%zu]: nodes[%zu] is recursive: it hangs from no root", joint,
                             node);
        }
        double columns[16];
        for (size_t index = 0; reference && index < COUNT_OF(columns); index++) {
            columns[index] = accessor_value(&matrices, joint, index);
        }
        const Transform inverse_bind = reference ? transform_of_columns(columns) : transform_identity();
        if (joint == 0) {
            skin->mirrors = transform_determinant(&inverse_bind) *
                                transform_determinant(&scene->worlds[scene->places[node]]) <
                            0;
        }
        if (!rigging_add_joint(gltf->builder, scene->places[node], &inverse_bind)) {
            return FAIL_WITHIN(gltf->error, "joints[%zu]", joint);
        }
    }
    return true;
}

static bool take_skin(GltfScene *scene, const json_t *reference, GltfSkin *skins, MeshPlacing *placing) {
    size_t index;
    const json_t *json = gltf_item(scene->gltf, "skins", reference, &index);
    if (!json) {
        return false;
    }
    GltfSkin *skin = &skins[index];
    if (skin->joint_count == 0 && !read_skin(scene, json, skin)) {
        return FAIL_WITHIN(scene->gltf->error, "skins[%zu]", index);
    }
    placing->first_skin_joint = skin->first_joint;
    placing->skin_joint_count = skin->joint_count;
    placing->skin_mirrors = skin->mirrors;
    return true;
}

// The node's weights come before its mesh's. Targets that can never show are not added.
static bool add_targets(GltfScene *scene, const GltfMesh *mesh, SceneNode *node) {
    MeshBuilder *builder = scene->gltf->builder;
    const json_t *own = json_object_get(node->json, "weights");
    const json_t *weights = own ? own : json_object_get(mesh->json, "weights");
    bool shows = node->moves;
    for (size_t index = 0; index < mesh->target_count; index++) {
        shows |= json_number_value(json_array_get(weights, index)) != 0;
    }
    node->first_target = builder->asset.rig.target_count;
    node->target_count = shows ? mesh->target_count : 0;
    bool ok = true;
    for (size_t index = 0; ok && index < node->target_count; index++) {
        ok = rigging_add_target(builder, (float)json_number_value(json_array_get(weights, index)));
    }
    return ok;
}

static bool place_node(GltfScene *scene, size_t place, GltfSkin *skins) {
    Gltf *gltf = scene->gltf;
    SceneNode *node = &scene->nodes[place];
    const GltfMesh *mesh = gltf_open_mesh(scene, mesh_reference(node));
    const json_t *skin = json_object_get(node->json, "skin");
    const Bytes name = gltf_text(node->json, "name");
    Instances instances;
    MeshPlacing placing = {.joint = -1};
    bool ok = open_instances(gltf, node->json, &instances) && add_targets(scene, mesh, node) &&
              (!skin || take_skin(scene, skin, skins, &placing)) &&
              builder_begin_part(gltf->builder, name.size ? name : gltf_text(mesh->json, "name"));
    placing.first_target = node->first_target;
    placing.target_count = node->target_count;
    if (skin && instances.count > 1) {
        builder_warn(gltf->builder,
                     "a skinned mesh cannot be instanced, so all its instances but one were left out");
        instances.count = 1;
    }
    for (size_t index = 0; ok && mesh->primitive_count > 0 && index < instances.count; index++) {
        const Transform own = instance_transform(&instances, index);
        placing.transform = transform_then(&own, &scene->worlds[place]);
        if (node->moves || node->target_count > 0) {
            placing.joint = gltf->builder->asset.rig.joint_count;
            ok = rigging_add_joint(gltf->builder, (int64_t)place, &own);
        }
        ok = ok && gltf_add_mesh(scene, mesh, &placing);
    }
    return ok;
}

static bool has_triangles(const Gltf *gltf) {
    const json_t *meshes = json_object_get(gltf->root, "meshes");
    for (size_t mesh = 0; mesh < json_array_size(meshes); mesh++) {
        const json_t *primitives = json_object_get(json_array_get(meshes, mesh), "primitives");
        for (size_t index = 0; index < json_array_size(primitives); index++) {
            const json_t *mode = json_object_get(json_array_get(primitives, index), "mode");
            if (!json_is_number(mode) || json_number_value(mode) >= GL_TRIANGLES) {
                return true;
            }
        }
    }
    return false;
}

bool gltf_place_meshes(GltfScene *scene) {
    Gltf *gltf = scene->gltf;
    GltfSkin *skins = gltf_table(gltf, "skins", sizeof(GltfSkin));
    scene->meshes = gltf_table(gltf, "meshes", sizeof(GltfMesh));
    scene->is_point_cloud = gltf->builder->allows_points = !has_triangles(gltf);
    if (!skins || !scene->meshes) {
        return false;
    }
    Tally tally = {.float32 = true};
    for (size_t place = 0; place < scene->node_count; place++) {
        if (mesh_reference(&scene->nodes[place]) && !count_node(scene, place, &tally)) {
            return FAIL_WITHIN(gltf->error, "nodes[%u]", scene->nodes[place].number);
        }
    }
    if (tally.vertices == 0) {
        return FAIL(gltf->error, ERROR_INVALID, "its scene has no triangles, and lines are not read");
    }
    if (!builder_expect_triangles(gltf->builder, tally.triangles) ||
        !builder_expect_vertices(gltf->builder, tally.vertices, tally.float32)) {
        return false;
    }
    for (size_t place = 0; place < scene->node_count; place++) {
        if (mesh_reference(&scene->nodes[place]) && !place_node(scene, place, skins)) {
            return FAIL_WITHIN(gltf->error, "nodes[%u]", scene->nodes[place].number);
        }
    }
    return true;
}
