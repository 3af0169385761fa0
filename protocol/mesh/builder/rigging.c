#include "protocol/mesh/builder/rigging.h"

// Every vertex has room for as many joints as the one that has most.
enum { MOST_INFLUENCES = 16 };

typedef struct Binding {
    uint32_t vertex;
    Influence influence;
} Binding;

typedef struct Morphing {
    uint32_t vertex;
    MorphDelta delta;
} Morphing;

// ---- Describing

static bool check_count(MeshBuilder *builder, uint64_t count, const char *what) {
    return count <= INT32_MAX ||
           FAIL(builder->error, ERROR_TOO_LARGE, "there are more than %d %s", INT32_MAX, what);
}

bool rigging_add_node(MeshBuilder *builder, const RigNode *node) {
    Rig *rig = &builder->asset.rig;
    return BUILDER_APPEND(builder, rig->nodes, rig->node_count, builder->rigging.node_capacity, *node);
}

bool rigging_add_joint(MeshBuilder *builder, int64_t node, const Transform *inverse_bind) {
    Rig *rig = &builder->asset.rig;
    return BUILDER_APPEND(builder, rig->joints, rig->joint_count, builder->rigging.joint_capacity,
                          ((Joint){*inverse_bind, node}));
}

bool rigging_add_target(MeshBuilder *builder, float default_weight) {
    Rig *rig = &builder->asset.rig;
    return BUILDER_APPEND(builder, rig->default_weights, rig->target_count, builder->rigging.target_capacity,
                          isfinite(default_weight) ? default_weight : 0);
}

bool rigging_bind(MeshBuilder *builder, size_t vertex, uint32_t joint, float weight) {
    Rigging *rigging = &builder->rigging;
    return !(weight > 0 && isfinite(weight)) ||
           BUILDER_APPEND(builder, rigging->bindings, rigging->binding_count, rigging->binding_capacity,
                          ((Binding){vertex, {joint, weight}}));
}

bool rigging_morph(MeshBuilder *builder, size_t vertex, MorphDelta delta) {
    Rigging *rigging = &builder->rigging;
    if (!all_finite((const float *)&delta.position, 3) || !all_finite((const float *)&delta.normal, 3)) {
        return FAIL(builder->error, ERROR_INVALID, "a morph target has a number that is not finite");
    }
    return (vec3_largest(delta.position) == 0 && vec3_largest(delta.normal) == 0) ||
           (check_count(builder, rigging->morphing_count + 1, "moves in morph targets") &&
            BUILDER_APPEND(builder, rigging->morphings, rigging->morphing_count, rigging->morphing_capacity,
                           ((Morphing){vertex, delta})));
}

bool rigging_begin_clip(MeshBuilder *builder, Bytes name) {
    Rig *rig = &builder->asset.rig;
    uint32_t name_count = rig->clip_count;
    const char *text = builder_name(builder, name);
    return text &&
           BUILDER_APPEND(builder, rig->clip_names, name_count, builder->rigging.clip_name_capacity, text) &&
           BUILDER_APPEND(builder, rig->clips, rig->clip_count, builder->rigging.clip_capacity,
                          ((Clip){.first_channel = rig->channel_count}));
}

float *rigging_add_keys(MeshBuilder *builder, uint64_t count, uint32_t *first) {
    Rig *rig = &builder->asset.rig;
    if (!check_count(builder, rig->key_count + min_u64(count, UINT32_MAX), "numbers in clips") ||
        !POOL_RESERVE(builder->pool, rig->keys, builder->rigging.key_capacity, rig->key_count + count + 1,
                      builder->error)) {
        return NULL;
    }
    *first = rig->key_count;
    rig->key_count += count;
    return rig->keys + *first;
}

bool rigging_add_channel(MeshBuilder *builder, Channel channel) {
    Rig *rig = &builder->asset.rig;
    const float *times = rig->keys + channel.times;
    if (!all_finite(times, channel.key_count) ||
        !all_finite(rig->keys + channel.values, channel_value_count(&channel))) {
        return FAIL(builder->error, ERROR_INVALID, "a key is not finite");
    }
    for (uint32_t key = 1; key < channel.key_count; key++) {
        if (times[key] < times[key - 1]) {
            return FAIL(builder->error, ERROR_INVALID, "key %u comes at %g s, before the one ahead of it",
                        key, times[key]);
        }
    }
    Clip *clip = &rig->clips[rig->clip_count - 1];
    clip->duration = max_f32(clip->duration, times[channel.key_count - 1]);
    clip->channel_count++;
    return BUILDER_APPEND(builder, rig->channels, rig->channel_count, builder->rigging.channel_capacity,
                          channel);
}

// ---- Sorting by vertex

static Influence *influences_of(const Rig *rig, size_t vertex) {
    return rig->influences + vertex * rig->influences_per_vertex;
}

// A vertex that has too many joints keeps the heaviest.
static bool sort_bindings(MeshBuilder *builder) {
    Rig *rig = &builder->asset.rig;
    const Binding *bindings = builder->rigging.bindings;
    uint8_t *counts = pool_zeroed(&builder->scratch, builder->vertex_count, 1, builder->error);
    uint32_t most = 1;
    for (size_t index = 0; counts && index < builder->rigging.binding_count; index++) {
        uint8_t *count = &counts[bindings[index].vertex];
        *count += *count <= MOST_INFLUENCES;
        most = max_u32(most, *count);
    }
    if (most > MOST_INFLUENCES) {
        builder_warn(builder, "vertices that have more than %d joints keep the heaviest", MOST_INFLUENCES);
    }
    most = rig->influences_per_vertex = min_u32(most, MOST_INFLUENCES);
    rig->influences =
        counts ? pool_zeroed(builder->pool, builder->vertex_count, most * sizeof(Influence), builder->error)
               : NULL;
    for (size_t index = 0; rig->influences && index < builder->rigging.binding_count; index++) {
        Influence *own = influences_of(rig, bindings[index].vertex), *lightest = own;
        for (uint32_t place = 1; place < most; place++) {
            lightest = own[place].weight < lightest->weight ? &own[place] : lightest;
        }
        if (bindings[index].influence.weight > lightest->weight) {
            *lightest = bindings[index].influence;
        }
    }
    pool_free(builder->pool, builder->rigging.bindings);
    return rig->influences != NULL;
}

static bool sort_morphings(MeshBuilder *builder) {
    Rig *rig = &builder->asset.rig;
    const Morphing *morphings = builder->rigging.morphings;
    rig->delta_count = builder->rigging.morphing_count;
    if (rig->delta_count == 0) {
        return true;
    }
    uint32_t *starts = pool_zeroed(builder->pool, builder->vertex_count + 1, sizeof *starts, builder->error);
    rig->deltas = pool_alloc(builder->pool, rig->delta_count, sizeof(MorphDelta), builder->error);
    if (!starts || !rig->deltas) {
        return false;
    }
    for (uint32_t index = 0; index < rig->delta_count; index++) {
        starts[morphings[index].vertex]++;
    }
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        starts[vertex + 1] += starts[vertex];
    }
    for (uint32_t index = rig->delta_count; index-- > 0;) {
        rig->deltas[--starts[morphings[index].vertex]] = morphings[index].delta;
    }
    rig->delta_starts = starts;
    pool_free(builder->pool, builder->rigging.morphings);
    return true;
}

// Vertices that are bound to nothing get a joint that stands still. It carries their distance from zero, so
// that their float32 bind positions lose no detail.
static bool take_bind_positions(MeshBuilder *builder) {
    Rig *rig = &builder->asset.rig;
    DBox unbound = dbox_empty();
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        if (influences_of(rig, vertex)->weight == 0) {
            unbound = dbox_with_point(unbound, builder->vertices[vertex]);
        }
    }
    Transform still = transform_identity();
    still.offset = mesh_choose_origin(unbound);
    rig->bind_positions = pool_alloc(builder->pool, builder->vertex_count, sizeof(Vec3), builder->error);
    if (!rig->bind_positions || !rigging_add_joint(builder, NO_NODE, &still)) {
        return false;
    }
    for (size_t vertex = 0; vertex < builder->vertex_count; vertex++) {
        Influence *own = influences_of(rig, vertex);
        if (own->weight == 0) {
            *own = (Influence){rig->joint_count - 1, 1};
            builder->vertices[vertex] = dvec3_sub(builder->vertices[vertex], still.offset);
        }
        double sum = 0;
        for (uint32_t place = 0; place < rig->influences_per_vertex; place++) {
            sum += own[place].weight;
        }
        for (uint32_t place = 0; place < rig->influences_per_vertex; place++) {
            own[place].weight = (float)(own[place].weight / sum);
        }
        rig->bind_positions[vertex] = dvec3_narrow(builder->vertices[vertex]);
    }
    return true;
}

// ---- The default pose

static bool moves_anything(const MeshBuilder *builder) {
    return builder->rigging.binding_count > 0 || builder->rigging.morphing_count > 0 ||
           builder->asset.rig.clip_count > 0;
}

bool rigging_pose_vertices(MeshBuilder *builder) {
    const Rig *rig = &builder->asset.rig;
    Pose *pose = &builder->rigging.pose;
    if (!moves_anything(builder)) {
        return true;
    }
    if (!builder_widen_vertices(builder) || !sort_bindings(builder) || !sort_morphings(builder) ||
        !take_bind_positions(builder) ||
        !rig_evaluate(rig, NO_CLIP, 0, &builder->scratch, pose, builder->error)) {
        return false;
    }
    // They are added again, so that each is checked.
    const Skinning skinning = skinning_on_host(&builder->asset, pose);
    const size_t count = builder->vertex_count;
    builder->vertex_count = 0;
    for (size_t vertex = 0; vertex < count; vertex++) {

        if (!builder_add_vertex(builder, skinned_point(&skinning, vertex, builder->vertices[vertex]))) {
            return FAIL_WITHIN(builder->error, "in the default pose");
        }
    }
    return true;
}

static void pose_normals(MeshBuilder *builder) {
    const Mesh *mesh = &builder->asset.mesh;
    Skinning skinning = skinning_on_host(&builder->asset, &builder->rigging.pose);
    skinning.normals.at = skinning.skin.normals.at = mesh->normals;
    skinning.tangents.at = skinning.skin.tangents.at = mesh->tangents;
    for (uint32_t index = 0; index < mesh_normal_count(mesh); index++) {
        skin_normals(&skinning, index);
    }
}

static void drop_rig(MeshBuilder *builder) {
    Rig *rig = &builder->asset.rig;
    void *const arrays[] = {rig->nodes,      rig->joints,       rig->default_weights, rig->keys,
                            rig->influences, rig->delta_starts, rig->bind_positions,  rig->deltas};
    for (size_t index = 0; index < COUNT_OF(arrays); index++) {
        pool_free(builder->pool, arrays[index]);
    }
    *rig = (Rig){0};
    for (uint32_t light = 0; light < builder->asset.light_count; light++) {
        builder->asset.lights[light].node = NO_NODE;
    }
}

bool rigging_finish(MeshBuilder *builder) {
    Rig *rig = &builder->asset.rig;
    const Mesh *mesh = &builder->asset.mesh;
    const size_t count = mesh_normal_count(mesh);
    if (rig->clip_count > 0 && mesh->normals) {
        rig->bind_normals = pool_copy(builder->pool, mesh->normals, count, sizeof(Vec3), builder->error);
        rig->bind_tangents =
            mesh->tangents ? pool_copy(builder->pool, mesh->tangents, count, sizeof(Tangent), builder->error)
                           : NULL;
        if (!rig->bind_normals || (mesh->tangents && !rig->bind_tangents)) {
            return false;
        }
    }
    if (moves_anything(builder) && mesh->normals) {
        pose_normals(builder);
    }
    if (rig->clip_count == 0) {
        drop_rig(builder);
    }
    return true;
}
