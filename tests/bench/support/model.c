#include "tests/bench/support/model.h"

#include <limits.h>
#include <stdio.h>

#include "protocol/body.h"
#include "protocol/mesh/read.h"

bool bench_read_mesh(Bench *bench, const char *path, Mesh *mesh) {
    Bytes file;
    Body body;
    return bench_read_file(bench, path, &file) &&
           body_unwrap(file, NULL, &DEFAULT_LIMITS, &bench->pool, &body, &bench->error) &&
           mesh_read(body.file, &DEFAULT_LIMITS, &bench->pool, mesh, &bench->error);
}

// A tube that winds three times round a ring while it goes round twice.
static Vec3 coil_point(double along, double around) {
    const SinCos ring = sincos_degrees(720 * along), winding = sincos_degrees(1080 * along);
    const SinCos tube = sincos_degrees(360 * around);
    const double scales = sincos_degrees(360 * 150 * along).sin * sincos_degrees(360 * 16 * around).sin;
    const double thickness = 0.45 + 0.02 * scales, radius = 2 + winding.cos + thickness * tube.cos;
    return dvec3_narrow(dvec3(radius * ring.cos, radius * ring.sin, winding.sin + thickness * tube.sin));
}

static bool make_coil(Bench *bench, uint32_t steps, Mesh *mesh) {
    const uint32_t rings = 9 * steps;
    *mesh = (Mesh){.vertex_count = rings * steps, .triangle_count = 2 * rings * steps, .up = UP_Y};
    mesh->positions = pool_alloc(&bench->pool, mesh->vertex_count, sizeof(Vec3), &bench->error);
    mesh->triangles = pool_alloc(&bench->pool, mesh->triangle_count, sizeof(Triangle), &bench->error);
    if (!mesh->positions || !mesh->triangles) {
        return false;
    }
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        const uint32_t ring = vertex / steps, step = vertex % steps;
        const uint32_t beside = ring * steps + (step + 1) % steps;
        const uint32_t ahead = (vertex + steps) % mesh->vertex_count,
                       across = (beside + steps) % mesh->vertex_count;
        mesh->positions[vertex] = coil_point((double)ring / rings, (double)step / steps);
        mesh->triangles[2 * (size_t)vertex] = (Triangle){{vertex, ahead, across}};
        mesh->triangles[2 * (size_t)vertex + 1] = (Triangle){{vertex, across, beside}};
    }
    return mesh_finish(mesh, &bench->pool, &bench->error);
}

bool bench_model(Bench *bench, Mesh *mesh, const char **name) {
    if (bench->mesh_path) {
        *name = basename(bench->mesh_path);
        return bench_read_mesh(bench, bench->mesh_path, mesh);
    }
    if (bench->data_dir && !bench->quick) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/bench/dragon.ply.gz", bench->data_dir);
        *name = "dragon";
        return bench_read_mesh(bench, path, mesh);
    }
    *name = "coil";
    return make_coil(bench, bench->quick ? 24 : 220, mesh);
}
