#include "tests/bench/support/model.h"

#include <limits.h>
#include <stdio.h>

#include "protocol/mesh/read.h"
#include "protocol/requests/body.h"

bool bench_read_mesh(Bench *bench, const char *path, Mesh *mesh) {
    Bytes file;
    Body body;
    Asset asset = {0};
    const bool ok = bench_read_file(bench, path, &file) &&
                    body_unwrap(file, NULL, &DEFAULT_LIMITS, &bench->pool, &body, &bench->error) &&
                    mesh_read(body.file, &DEFAULT_LIMITS, &bench->pool, &asset, &bench->error);
    *mesh = asset.mesh;
    mesh->triangle_materials = NULL; // the materials stay behind
    return ok;
}

static bool make_room(Bench *bench, uint32_t vertices, uint32_t triangles, Mesh *mesh) {
    *mesh = (Mesh){.vertex_count = vertices, .triangle_count = triangles, .up = UP_Y};
    mesh->positions = pool_alloc(&bench->pool, vertices, sizeof(Vec3), &bench->error);
    mesh->triangles = pool_alloc(&bench->pool, triangles, sizeof(Triangle), &bench->error);
    return mesh->positions && mesh->triangles;
}

// The two triangles from a vertex of one ring of `steps` to the next ring, which starts at `next_ring`.
static void join_rings(uint32_t vertex, uint32_t steps, uint32_t next_ring, Triangle *two) {
    const uint32_t step = vertex % steps, next_step = (step + 1) % steps;
    two[0] = (Triangle){{vertex, next_ring + step, next_ring + next_step}};
    two[1] = (Triangle){{vertex, next_ring + next_step, vertex - step + next_step}};
}

// A tube that winds three times round a ring while it goes round twice.
bool bench_coil(Bench *bench, uint32_t triangles, Mesh *mesh) {
    const uint32_t steps = (uint32_t)rint(sqrt(triangles / 18.0)), rings = 9 * steps;
    SinCos *tube = pool_alloc(&bench->pool, steps, sizeof *tube, &bench->error);
    if (!tube || !make_room(bench, rings * steps, 2 * rings * steps, mesh)) {
        return false;
    }
    for (uint32_t step = 0; step < steps; step++) {
        tube[step] = sincos_degrees(360.0 * step / steps);
    }
    for (uint32_t ring = 0, vertex = 0; ring < rings; ring++) {
        const double along = 360.0 * ring / rings, scales = 0.02 * sincos_degrees(150 * along).sin;
        const SinCos around = sincos_degrees(2 * along), winding = sincos_degrees(3 * along);
        for (uint32_t step = 0; step < steps; step++, vertex++) {
            const double thickness = 0.45 + scales * tube[16 * step % steps].sin;
            const double radius = 2 + winding.cos + thickness * tube[step].cos;
            mesh->positions[vertex] = dvec3_narrow(
                dvec3(radius * around.cos, radius * around.sin, winding.sin + thickness * tube[step].sin));
            join_rings(vertex, steps, (ring + 1) % rings * steps, &mesh->triangles[2 * (size_t)vertex]);
        }
    }
    return mesh_finish(mesh, &bench->pool, &bench->error);
}

static Vec3 random_corner(uint64_t seed, uint64_t pipe) {
    return vec3(random_unit(seed, 3 * pipe), random_unit(seed, 3 * pipe + 1),
                random_unit(seed, 3 * pipe + 2));
}

bool bench_pipes(Bench *bench, uint32_t pipes, Mesh *mesh) {
    const uint32_t sides = 32;
    if (!make_room(bench, 2 * pipes * sides, 2 * pipes * sides, mesh)) {
        return false;
    }
    for (uint32_t pipe = 0; pipe < pipes; pipe++) {
        const Vec3 start = random_corner(1, pipe);
        const Vec3 way = vec3_scale(vec3_unit(vec3_sub(random_corner(2, pipe), start)), 0.1F);
        const Vec3 across = vec3_unit(vec3_cross(way, start)), up = vec3_unit(vec3_cross(way, across));
        for (uint32_t side = 0; side < sides; side++) {
            const uint32_t vertex = 2 * pipe * sides + side;
            const SinCos around = sincos_degrees(360.0 * side / sides);
            mesh->positions[vertex] = vec3_add_scaled(
                vec3_add_scaled(start, across, 0.002F * (float)around.cos), up, 0.002F * (float)around.sin);
            mesh->positions[vertex + sides] = vec3_add(mesh->positions[vertex], way);
            join_rings(vertex, sides, vertex - side + sides, &mesh->triangles[vertex + side]);
        }
    }
    return mesh_finish(mesh, &bench->pool, &bench->error);
}

bool bench_copies(Bench *bench, const Mesh *model, Mesh *mesh) {
    enum { ACROSS = 4, COPIES = 12 };
    if (!make_room(bench, COPIES * model->vertex_count, COPIES * model->triangle_count, mesh)) {
        return false;
    }
    const Vec3 pitch = vec3_scale(vec3_sub(model->bounds.max, model->bounds.min), 1.1F);
    for (uint32_t copy = 0; copy < COPIES; copy++) {
        const uint32_t column = copy % ACROSS, row = copy / ACROSS, first = copy * model->vertex_count;
        const Vec3 shift = vec3(pitch.x * (float)column, pitch.y * (float)row, 0);
        for (uint32_t vertex = 0; vertex < model->vertex_count; vertex++) {
            mesh->positions[first + vertex] = vec3_add(model->positions[vertex], shift);
        }
        for (uint32_t triangle = 0; triangle < model->triangle_count; triangle++) {
            const uint32_t *corners = model->triangles[triangle].corners;
            mesh->triangles[copy * model->triangle_count + triangle] =
                (Triangle){{first + corners[0], first + corners[1], first + corners[2]}};
        }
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
    return bench_coil(bench, bench->quick ? 10000 : 871200, mesh);
}
