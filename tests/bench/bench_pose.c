// A frame of an animation, and a point cloud's tree, with the skin or the points on the device.
#include <stdio.h>

#include "kernels/asset/posing.h"
#include "kernels/bvh/tree.h"
#include "tests/bench/support/model.h"

enum { JOINTS = 64, INFLUENCES = 4, TEXT_SIZE = 160 };

typedef struct Trial {
    Asset asset;
    Skin skin;
    DeviceMesh cloud;
    size_t tree_bytes;
} Trial;

// A chain of joints that one clip bends. Each vertex follows four that are neighbours.
static bool rig_mesh(Bench *bench, Asset *asset) {
    static float keys[] = {0, 1, 0, 0, 0, 1, 0.01F, 0.02F, 0, 1};
    static Clip clip = {0, JOINTS, 1};
    static RigNode nodes[JOINTS];
    static Joint joints[JOINTS];
    static Channel channels[JOINTS];
    for (uint32_t joint = 0; joint < JOINTS; joint++) {
        nodes[joint] = rig_node((int64_t)joint - 1);
        joints[joint] = (Joint){transform_identity(), joint};
        channels[joint] = (Channel){PATH_ROTATION, INTERPOLATE_LINEAR, joint, 4, 2, 0, 2};
    }
    const Mesh *mesh = &asset->mesh;
    Influence *influences =
        pool_alloc(&bench->pool, mesh->vertex_count, INFLUENCES * sizeof(Influence), &bench->error);
    for (size_t at = 0; influences && at < (size_t)mesh->vertex_count * INFLUENCES; at++) {
        const size_t first = at / INFLUENCES * (JOINTS - INFLUENCES) / mesh->vertex_count;
        influences[at] = (Influence){(uint32_t)(first + at % INFLUENCES), 1.0F / INFLUENCES};
    }
    asset->rig = (Rig){.node_count = JOINTS,
                       .joint_count = JOINTS,
                       .channel_count = JOINTS,
                       .clip_count = 1,
                       .nodes = nodes,
                       .joints = joints,
                       .channels = channels,
                       .clips = &clip,
                       .keys = keys,
                       .bind_positions = mesh->positions,
                       .bind_normals = mesh->positions, // any directions cost the same
                       .influences_per_vertex = INFLUENCES,
                       .influences = influences};
    return influences != NULL;
}

static bool make_frame(Bench *bench, void *context) {
    const Trial *trial = context;
    Arena arena = {0};
    Pool pool = {0};
    Asset posed;
    DeviceMesh mesh;
    Tree tree;
    const bool built = asset_pose_on_device(bench->stream, &arena, &pool, &trial->asset, &trial->skin,
                                            (Moment){0, 0.6}, &posed, &mesh, &bench->error) &&
                       tree_build(bench->stream, &arena, &pool, &mesh, TREE_WHOLE, &tree, &bench->error);
    const bool ok = stream_wait(bench->stream, &bench->error) && built;
    arena_clear(&arena);
    pool_clear(&pool);
    return ok;
}

static bool time_frame(Bench *bench) {
    Trial trial = {0};
    if (!bench_coil(bench, bench->quick ? 2000 : 100000, &trial.asset.mesh) ||
        !rig_mesh(bench, &trial.asset)) {
        return false;
    }
    trial.skin = skin_upload(bench->stream, stream_scratch(bench->stream), &trial.asset);
    char note[TEXT_SIZE];
    snprintf(note, sizeof note, "%u triangles with normals; %d joints, %d to a vertex",
             trial.asset.mesh.triangle_count, JOINTS, INFLUENCES);
    const double seconds = bench_time(bench, make_frame, &trial);
    if (seconds >= 0) {
        bench_report(bench, (BenchRow){"A frame of a skinned mesh: pose and tree", seconds * 1e3, "ms", 1.5,
                                       .note = note});
    }
    return seconds >= 0 && stream_finish(bench->stream, &bench->error);
}

static bool build_cloud(Bench *bench, void *context) {
    Trial *trial = context;
    Arena arena = {0};
    Tree tree;
    const bool built =
        tree_build(bench->stream, &arena, &bench->pool, &trial->cloud, TREE_WHOLE, &tree, &bench->error);
    const bool ok = stream_wait(bench->stream, &bench->error) && built;
    trial->tree_bytes = arena.bytes;
    arena_clear(&arena);
    return ok;
}

// Scattered over rolling ground, as a survey's are.
static bool time_cloud(Bench *bench) {
    Trial trial = {0};
    Mesh *mesh = &trial.asset.mesh;
    mesh->vertex_count = bench->quick ? 20000 : 10000000;
    mesh->positions = pool_alloc(&bench->pool, mesh->vertex_count, sizeof(Vec3), &bench->error);
    for (uint32_t point = 0; mesh->positions && point < mesh->vertex_count; point++) {
        const float x = random_unit(1, point), y = random_unit(2, point);
        mesh->positions[point] = vec3(x, y, sinf(9 * x) * cosf(7 * y) / 20);
    }
    if (!mesh->positions || !mesh_finish(mesh, &bench->pool, &bench->error)) {
        return false;
    }
    trial.cloud =
        device_mesh_upload(bench->stream, stream_scratch(bench->stream), &(DeviceMesh){.host = mesh});
    const double seconds = bench_time(bench, build_cloud, &trial);
    char note[TEXT_SIZE];
    snprintf(note, sizeof note, "%u points; %.1f bytes each stay on the device", mesh->vertex_count,
             (double)trial.tree_bytes / mesh->vertex_count);
    if (seconds >= 0) {
        bench_report(bench, (BenchRow){"Build, a point cloud", seconds * 1e3, "ms", .note = note});
    }
    return seconds >= 0 && stream_finish(bench->stream, &bench->error);
}

static bool run(Bench *bench) {
    return (!bench_wants(bench, "frame") || time_frame(bench)) &&
           (!bench_wants(bench, "cloud") || time_cloud(bench));
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
