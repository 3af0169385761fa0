#include "tests/unit/support/shapes.h"

Vec3 random_vec3(uint64_t seed, uint64_t counter) {
    return vec3(2 * random_unit(seed, 3 * counter) - 1, 2 * random_unit(seed, 3 * counter + 1) - 1,
                2 * random_unit(seed, 3 * counter + 2) - 1);
}

Mesh *shape_soup(Fixture *fixture, const Vec3 *corners, uint32_t triangle_count) {
    Mesh *mesh = fixture_alloc(fixture, 1, sizeof *mesh);
    mesh->vertex_count = 3 * triangle_count;
    mesh->triangle_count = triangle_count;
    mesh->positions = fixture_alloc(fixture, mesh->vertex_count, sizeof(Vec3));
    mesh->triangles = fixture_alloc(fixture, triangle_count, sizeof(Triangle));
    for (uint32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        mesh->positions[vertex] = corners[vertex];
        mesh->triangles[vertex / 3].corners[vertex % 3] = vertex;
    }
    ASSERT_OK(fixture, mesh_finish(mesh, &fixture->pool, &fixture->error));
    return mesh;
}

Mesh *shape_confetti(Fixture *fixture, uint32_t triangle_count, float largest, uint64_t seed) {
    Vec3 *corners = fixture_alloc(fixture, triangle_count, 3 * sizeof *corners);
    for (uint32_t corner = 0; corner < 3 * triangle_count; corner++) {
        const float share = random_unit(seed + 1, corner / 3);
        corners[corner] = vec3_add_scaled(random_vec3(seed + 2, corner / 3), random_vec3(seed + 3, corner),
                                          largest * share * share * share);
    }
    return shape_soup(fixture, corners, triangle_count);
}

static Vec3 ball_point(uint32_t rings, uint32_t ring, uint32_t step, float radius, float roughness) {
    step = ring % rings == 0 ? 0 : step % (2 * rings);
    const SinCos down = sincos_degrees(180.0 * ring / rings), around = sincos_degrees(180.0 * step / rings);
    const double length = radius * (1 + roughness * (2 * random_unit(ring, step) - 1));
    return dvec3_narrow(dvec3_scale(dvec3(down.sin * around.cos, down.sin * around.sin, down.cos), length));
}

// The triangles at the poles have no area, as in many real files.
Mesh *shape_ball(Fixture *fixture, uint32_t rings, float radius, float roughness) {
    static const uint32_t DOWN[] = {0, 1, 1, 0, 1, 0}, AROUND[] = {0, 0, 1, 0, 1, 1};
    const uint32_t quads = 2 * rings * rings;
    Vec3 *corners = fixture_alloc(fixture, quads, 6 * sizeof *corners);
    for (uint32_t corner = 0; corner < 6 * quads; corner++) {
        const uint32_t quad = corner / 6;
        corners[corner] = ball_point(rings, quad % rings + DOWN[corner % 6],
                                     quad / rings + AROUND[corner % 6], radius, roughness);
    }
    return shape_soup(fixture, corners, 2 * quads);
}

Instance *shape_scatter(Fixture *fixture, uint32_t count, double spread) {
    Instance *instances = fixture_alloc(fixture, count, sizeof *instances);
    for (uint32_t index = 0; index < count; index++) {
        const Vec3 size = vec3_add_scaled(vec3(0.4F, 0.4F, 0.4F), random_vec3(21, index), 0.2F);
        const Transform scale = {
            .rows = {{index % 2 ? -size.x : size.x, 0, 0}, {0, size.y, 0}, {0, 0, size.z}}};
        Transform turn = transform_rotation(vec3_widen(random_vec3(22, index)), 360 * random_unit(23, index));
        turn.offset = dvec3_scale(vec3_widen(random_vec3(24, index)), spread);
        instances[index] =
            (Instance){.transform = transform_then(&scale, &turn), .label = (int32_t)index + 100};
    }
    return instances;
}

static void clear_arena(void *arena) {
    arena_clear(arena);
}

Arena *shape_arena(Fixture *fixture) {
    Arena *arena = fixture_alloc(fixture, 1, sizeof *arena);
    ASSERT_OK(fixture, pool_defer(&fixture->pool, clear_arena, arena, &fixture->error));
    return arena;
}

TopLevel shape_top_level(Fixture *fixture, const Mesh *mesh, TreeKind kind, const Instance *instances,
                         uint32_t count) {
    const Instance unmoved = {.transform = transform_identity()};
    const Geometry geometry = {
        .mesh_count = 1,
        .instance_count = count,
        .meshes = &mesh,
        .instances = instances ? instances : &unmoved,
        .by_parts = kind == TREE_BY_PARTS,
    };
    Arena *arena = shape_arena(fixture);
    Tree tree;
    TopLevel top_level;
    ASSERT_OK(fixture, tree_build(fixture->stream, arena, &fixture->pool, &(DeviceMesh){.host = mesh}, kind,
                                  &tree, &fixture->error));
    ASSERT_OK(fixture, top_level_build(fixture->stream, arena, &fixture->pool, &geometry, &tree, &top_level,
                                       &fixture->error));
    return top_level;
}

void shape_corners(const Mesh *mesh, const Instance *instance, uint32_t triangle, DVec3 corners[3]) {
    for (int corner = 0; corner < 3; corner++) {
        corners[corner] = transform_point(
            &instance->transform, mesh_world_position(mesh, mesh->triangles[triangle].corners[corner]));
    }
}
