#include "kernels/asset/posing.h"

#include "kernels/asset/list.h"

Skin skin_upload(Stream *stream, Arena *arena, const Asset *asset) {
    const Mesh *mesh = &asset->mesh;
    const Rig *rig = &asset->rig;
    const size_t vertices = mesh->vertex_count;
    Skin skin = {.influences_per_vertex = rig->influences_per_vertex,
                 .normals_by_corner = mesh->normals_by_corner};
    UPLOAD_NEW(stream, arena, skin.triangles, mesh->triangles, mesh->triangle_count);
    UPLOAD_NEW(stream, arena, skin.positions, rig->bind_positions, vertices);
    UPLOAD_NEW(stream, arena, skin.normals, rig->bind_normals, mesh_normal_count(mesh));
    UPLOAD_NEW(stream, arena, skin.tangents, rig->bind_tangents, mesh_normal_count(mesh));
    UPLOAD_NEW(stream, arena, skin.influences, rig->influences, vertices * rig->influences_per_vertex);
    UPLOAD_NEW(stream, arena, skin.delta_starts, rig->delta_starts, vertices + 1);
    UPLOAD_NEW(stream, arena, skin.deltas, rig->deltas, rig->delta_count);
    return skin;
}

// Gives `posed` all but its mesh's arrays and bounds.
static bool evaluate(const Asset *asset, Moment moment, Pool *pool, Pose *pose, Asset *posed, Error *error) {
    *posed = *asset;
    posed->rig = (Rig){0};
    posed->mesh.positions = posed->mesh.normals = NULL;
    posed->mesh.tangents = NULL;
    posed->lights = pool_copy(pool, asset->lights, asset->light_count, sizeof(PunctualLight), error);
    if (!posed->lights || !rig_evaluate(&asset->rig, moment.clip, moment.time, pool, pose, error)) {
        return false;
    }
    for (PunctualLight *light = posed->lights; light < posed->lights + posed->light_count; light++) {
        if (light->node != NO_NODE) {
            const Transform *node = &pose->nodes[light->node];
            const Vec3 direction = unit_or_zero(transform_direction(node, dvec3(0, 0, -1)));
            light->position = node->offset;
            light->direction = vec3_largest(direction) > 0 ? direction : light->direction;
            light->node = NO_NODE;
        }
    }
    return true;
}

static bool check_range(const Mesh *posed, Moment moment, Error *error) {
    return posed->bounds.max.x < POSE_OVERFLOW ||
           FAIL(error, ERROR_INVALID, "animation: at %g s it moves a vertex beyond the range of float32",
                moment.time);
}

bool asset_pose_on_device(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, const Skin *skin,
                          Moment moment, Asset *posed, DeviceMesh *mesh, Error *error) {
    Pose pose;
    if (!evaluate(asset, moment, pool, &pose, posed, error)) {
        return false;
    }
    const uint32_t normal_count = skin->normals.at ? (uint32_t)mesh_normal_count(&asset->mesh) : 0;
    const ScratchMark mark = stream_mark(stream);
    Skinning args = {.skin = *skin, .origin = asset->mesh.origin};
    UPLOAD_NEW(stream, stream_scratch(stream), args.joints, pose.joints, asset->rig.joint_count);
    if (skin->deltas.at) {
        UPLOAD_NEW(stream, stream_scratch(stream), args.weights, pose.weights, asset->rig.target_count);
    }
    ARENA_NEW(stream, arena, args.positions, asset->mesh.vertex_count);
    launch_skin_positions(stream, asset->mesh.vertex_count, &args);
    if (skin->tangents.at) {
        ARENA_NEW(stream, arena, args.tangents, normal_count);
    }
    if (skin->normals.at) {
        ARENA_NEW(stream, arena, args.normals, normal_count);
        launch_skin_normals(stream, normal_count, &args);
    }
    *mesh = (DeviceMesh){.host = &posed->mesh,
                         .asset = posed,
                         .positions = args.positions,
                         .triangles = skin->triangles,
                         .normals = args.normals,
                         .tangents = args.tangents};
    posed->mesh.bounds = device_mesh_bounds(stream, mesh);
    stream_release(stream, mark);
    pool_free(pool, pose.nodes);
    pool_free(pool, pose.joints);
    pool_free(pool, pose.weights);
    return stream_ok(stream, error) && check_range(&posed->mesh, moment, error);
}

bool asset_pose(Asset *asset, Moment moment, Pool *pool, Error *error) {
    const Asset rest = *asset;
    Mesh *mesh = &asset->mesh;
    Pose pose;
    if (!evaluate(&rest, moment, pool, &pose, asset, error)) {
        return false;
    }
    Skinning args = skinning_on_host(&rest, &pose);
    const size_t normal_count = args.skin.normals.at ? mesh_normal_count(mesh) : 0;
    args.positions.at = pool_alloc(pool, mesh->vertex_count, sizeof(Vec3), error);
    args.normals.at = pool_alloc(pool, normal_count, sizeof(Vec3), error);
    args.tangents.at = pool_alloc(pool, args.skin.tangents.at ? normal_count : 0, sizeof(Tangent), error);
    if (!args.positions.at || !args.normals.at || !args.tangents.at) {
        return false;
    }
    for (uint32_t vertex = 0; vertex < mesh->vertex_count && stop_check(error); vertex++) {
        skin_positions(&args, vertex);
    }
    for (uint32_t index = 0; index < normal_count && stop_check(error); index++) {
        skin_normals(&args, index);
    }
    mesh->positions = args.positions.at;
    mesh->normals = args.skin.normals.at ? args.normals.at : NULL;
    mesh->tangents = args.skin.tangents.at ? args.tangents.at : NULL;
    return stop_check(error) && mesh_finish(mesh, pool, error) && check_range(mesh, moment, error);
}
