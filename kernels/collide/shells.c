#include "kernels/collide/shells.h"

#include "kernels/geometry/edge_hash.h"

typedef struct Shells {
    AnchorRange range;
    bool is_known, is_open;
} Shells;

static uint32_t find_root(uint32_t *parents, uint32_t vertex) {
    while (parents[vertex] != vertex) {
        vertex = parents[vertex] = parents[parents[vertex]];
    }
    return vertex;
}

// The hashes of the sides cancel if each edge, known by its ends' positions, has an even number of them.
static bool is_open(const Mesh *mesh, const uint32_t *corners, size_t corner_count) {
    uint64_t unmatched = 0;
    for (size_t at = 0; at < corner_count; at++) {
        const uint64_t from = position_hash(mesh->positions[corners[at]]),
                       to = position_hash(mesh->positions[corners[at - at % 3 + (at + 1) % 3]]);
        unmatched ^= edge_hash(from, to);
    }
    return unmatched != 0;
}

// `parents` has room for the mesh's vertices.
static Shells add_shells(const Mesh *mesh, Part part, uint32_t *parents, Anchors *anchors) {
    const uint32_t *corners = (const uint32_t *)mesh->triangles + 3 * (size_t)part.first_triangle;
    const size_t corner_count = 3 * (size_t)part.triangle_count;
    for (size_t at = 0; at < corner_count; at++) {
        parents[corners[at]] = corners[at];
    }
    for (size_t at = 0; at < corner_count; at++) {
        const uint32_t root = find_root(parents, corners[at - at % 3]);
        parents[find_root(parents, corners[at])] = root;
    }
    const uint32_t first = anchors->point_count;
    for (size_t at = 0; at < corner_count; at++) {
        if (parents[corners[at]] == corners[at]) {
            parents[corners[at]] = UINT32_MAX;
            anchors->points[anchors->point_count++] = mesh->positions[corners[at]];
        }
    }
    return (Shells){{first, anchors->point_count - first}, true, is_open(mesh, corners, corner_count)};
}

bool anchors_find(const Geometry *geometry, Pool *pool, Anchors *anchors, Error *error) {
    size_t triangle_count = 0, most_vertices = 0;
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        triangle_count += geometry->meshes[mesh]->triangle_count;
        most_vertices = max_u64(most_vertices, geometry->meshes[mesh]->vertex_count);
    }
    *anchors = (Anchors){.ranges = pool_alloc(pool, geometry->instance_count, sizeof(AnchorRange), error),
                         .points = pool_alloc(pool, triangle_count, sizeof(Vec3), error)};
    uint32_t *parents = pool_alloc(pool, most_vertices, sizeof *parents, error);
    Shells *of_mesh = pool_zeroed(pool, geometry->mesh_count, sizeof *of_mesh, error);
    if (!anchors->ranges || !anchors->points || !parents || !of_mesh) {
        return false;
    }
    for (uint32_t at = 0; at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        Shells *shells = &of_mesh[instance->mesh];
        if (geometry->by_parts || !shells->is_known) {
            const Part whole = {.triangle_count = mesh->triangle_count};
            *shells =
                add_shells(mesh, geometry->by_parts ? mesh->parts[instance->part] : whole, parents, anchors);
        }
        anchors->ranges[at] = shells->range;
        if (shells->is_open && anchors->open_count++ == 0) {
            anchors->first_open = at;
        }
        if (!stop_check(error)) {
            return false;
        }
    }
    pool_free(pool, parents);
    return true;
}
