// Holds an asset that came from outside to the promises of its types.
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/stored/formats.h"

// Whether each value plus `shift` is under `limit`. It does not branch, so that it vectorises.
static bool all_below(const uint32_t *values, size_t count, uint32_t shift, uint64_t limit) {
    uint32_t highest = 0;
    for (size_t index = 0; index < count; index++) {
        highest = max_u32(highest, values[index] + shift);
    }
    return count == 0 || highest < limit;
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

static bool floats_are_finite(const void *items, size_t count, size_t size) {
    return !items || all_finite(items, count * size / sizeof(float));
}

static bool doubles_are_finite(const void *numbers, size_t size) {
    bool finite = true;
    for (size_t index = 0; index < size / sizeof(double); index++) {
        finite &= isfinite(((const double *)numbers)[index]) != 0;
    }
    return finite;
}

static bool coordinates_are_finite(const Mesh *mesh) {
    bool finite = doubles_are_finite(&mesh->origin, sizeof mesh->origin) &&
                  floats_are_finite(mesh->positions, mesh->vertex_count, sizeof(Vec3)) &&
                  floats_are_finite(mesh->normals, mesh_normal_count(mesh), sizeof(Vec3)) &&
                  floats_are_finite(mesh->tangents, mesh_normal_count(mesh), sizeof(Tangent));
    for (uint32_t set = 0; set < UV_SET_COUNT; set++) {
        finite &= floats_are_finite(mesh_uv_set(mesh, set), mesh->triangle_count, 3 * sizeof(Vec2));
    }
    return finite && (mesh->normals || !mesh->tangents);
}

static bool parts_are_sound(const Asset *asset) {
    uint64_t covered = 0;
    for (uint32_t index = 0; index < asset->mesh.part_count; index++) {
        const Part *part = &asset->mesh.parts[index];
        if (part->triangle_count == 0 || part->plate > asset->plate_count) {
            return false;
        }
        covered += part->triangle_count;
    }
    return covered == asset->mesh.triangle_count;
}

static bool material_is_sound(const Material *material, uint32_t image_count) {
    Material held = *material;
    material_hold_in_range(&held);
    bool sound = bytes_equal(bytes_of(&held, sizeof held), bytes_of(material, sizeof held)) &&
                 material->alpha_mode <= ALPHA_BLEND;
    for (const Texture *texture = material->textures; texture < material->textures + SLOT_COUNT; texture++) {
        sound &= texture->image >= NO_IMAGE && texture->image < (int64_t)image_count &&
                 texture->uv_set < UV_SET_COUNT && texture->wrap_u <= WRAP_MIRROR &&
                 texture->wrap_v <= WRAP_MIRROR && floats_are_finite(&texture->origin, 3, sizeof(Vec2));
    }
    return sound;
}

static bool materials_are_sound(const Asset *asset) {
    const Mesh *mesh = &asset->mesh;
    const uint64_t count = asset->material_count;
    // Adding one turns NO_MATERIAL into 0.
    bool sound = asset->material_copies <= count &&
                 (!mesh->triangle_materials ||
                  all_below(mesh->triangle_materials, mesh->triangle_count, 1, count + 1)) &&
                 all_below(asset->variant_materials, asset->variant_count * count, 0, count);
    for (uint32_t index = 0; index < count; index++) {
        sound &= material_is_sound(&asset->materials[index], asset->image_count);
    }
    for (uint32_t index = 0; index < asset->image_count; index++) {
        sound &= asset->images[index].width > 0 && asset->images[index].height > 0;
    }
    return sound;
}

static bool is_node_before(int64_t node, uint32_t end) {
    return node >= NO_NODE && node < end;
}

static bool lights_are_sound(const Asset *asset) {
    bool sound = true;
    for (uint32_t index = 0; index < asset->light_count; index++) {
        const PunctualLight *light = &asset->lights[index];
        sound &= doubles_are_finite(&light->position, sizeof light->position) &&
                 floats_are_finite(&light->direction, 1,
                                   offsetof(PunctualLight, kind) - offsetof(PunctualLight, direction)) &&
                 light->kind <= PUNCTUAL_SPOT && is_node_before(light->node, asset->rig.node_count);
    }
    return sound;
}

static bool nodes_are_sound(const Rig *rig) {
    bool sound = floats_are_finite(rig->default_weights, rig->target_count, sizeof(float));
    for (uint32_t index = 0; index < rig->node_count; index++) {
        const RigNode *node = &rig->nodes[index];
        const double *q = node->rotation;
        sound &= doubles_are_finite(node, offsetof(RigNode, parent)) && is_node_before(node->parent, index) &&
                 (q[0] != 0 || q[1] != 0 || q[2] != 0 || q[3] != 0);
    }
    for (uint32_t index = 0; index < rig->joint_count; index++) {
        sound &= doubles_are_finite(&rig->joints[index].inverse_bind, sizeof(Transform)) &&
                 is_node_before(rig->joints[index].node, rig->node_count);
    }
    return sound;
}

// Times that fall would give a strange pose, but no fault.
static bool channel_is_sound(const Rig *rig, const Channel *channel) {
    const bool has_target =
        channel->path == PATH_WEIGHTS
            ? (uint64_t)channel->target + channel->width <= rig->target_count
            : channel->target < rig->node_count && channel->width == (channel->path == PATH_ROTATION ? 4 : 3);
    return has_target && channel->path <= PATH_WEIGHTS && channel->interpolation <= INTERPOLATE_CUBIC &&
           channel->key_count > 0 && (uint64_t)channel->times + channel->key_count <= rig->key_count &&
           (uint64_t)channel->key_count * channel->width <= rig->key_count &&
           channel->values + channel_value_count(channel) <= rig->key_count;
}

static bool clips_are_sound(const Rig *rig) {
    bool sound = floats_are_finite(rig->keys, rig->key_count, sizeof(float));
    for (uint32_t index = 0; index < rig->channel_count; index++) {
        sound &= channel_is_sound(rig, &rig->channels[index]);
    }
    for (uint32_t index = 0; index < rig->clip_count; index++) {
        const Clip *clip = &rig->clips[index];
        sound &= (uint64_t)clip->first_channel + clip->channel_count <= rig->channel_count &&
                 clip->duration >= 0 && isfinite(clip->duration);
    }
    return sound;
}

static bool bindings_are_sound(const Rig *rig, const Mesh *mesh) {
    if (!rig->bind_positions || rig->influences_per_vertex == 0 || !rig->bind_normals != !mesh->normals ||
        !rig->bind_tangents != !mesh->tangents) {
        return false;
    }
    bool sound = floats_are_finite(rig->bind_positions, mesh->vertex_count, sizeof(Vec3)) &&
                 floats_are_finite(rig->bind_normals, mesh_normal_count(mesh), sizeof(Vec3)) &&
                 floats_are_finite(rig->bind_tangents, mesh_normal_count(mesh), sizeof(Tangent));
    for (size_t index = 0; index < (size_t)mesh->vertex_count * rig->influences_per_vertex; index++) {
        const Influence influence = rig->influences[index];
        sound &= influence.joint < rig->joint_count && influence.weight >= 0 && influence.weight <= 1;
    }
    for (uint32_t index = 0; index < rig->delta_count; index++) {
        sound &= rig->deltas[index].target < rig->target_count &&
                 floats_are_finite(&rig->deltas[index].position, 2, sizeof(Vec3));
    }
    return sound && (rig->delta_count == 0 ||
                     all_below(rig->delta_starts, mesh->vertex_count + 1ULL, 0, rig->delta_count + 1ULL));
}

bool stored_check(const Asset *asset, Error *error) {
    const Mesh *mesh = &asset->mesh;
    const Rig *rig = &asset->rig;
    if (!coordinates_are_finite(mesh)) {
        return stored_damaged(error, "a coordinate is not finite");
    }
    if (!all_below((const uint32_t *)mesh->triangles, 3 * (size_t)mesh->triangle_count, 0,
                   mesh->vertex_count) ||
        (mesh->polygon_count > 0 && !polygons_are_sound(mesh))) {
        return stored_damaged(error, "a face is out of range");
    }
    if (!parts_are_sound(asset)) {
        return stored_damaged(error, "its parts do not cover its triangles");
    }
    if (!materials_are_sound(asset) || !lights_are_sound(asset)) {
        return stored_damaged(error, "a material, texture or light is out of range");
    }
    return (nodes_are_sound(rig) && clips_are_sound(rig) &&
            (rig->clip_count == 0 || bindings_are_sound(rig, mesh))) ||
           stored_damaged(error, "its rig is not sound");
}
