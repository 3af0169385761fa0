#include "kernels/tessellate/simplify/surface.h"

// The topology's arrays. The surface takes over the first two, and packs them where they lie.
typedef struct Downloaded {
    Triangle *welded;
    uint32_t *shells, *flaws, *edges;
    uint32_t count;
} Downloaded;

// Replaces each triangle's root by its shell's number, or by NO_SHELL.
static bool choose_shells(const Downloaded *from, const Vec3 *positions, double least_area, Pool *pool,
                          Surface *surface, Error *error) {
    double *areas = pool_zeroed(pool, least_area > 0 ? from->count : 0, sizeof *areas, error);
    if (!areas) {
        return false;
    }
    for (uint32_t triangle = 0; least_area > 0 && triangle < from->count; triangle++) {
        if (from->shells[triangle] != NO_SHELL) {
            const DVec3 normal = surface_normal(positions, from->welded[triangle]);
            areas[from->shells[triangle]] += sqrt(plain_dot(normal, normal)) / 2;
        }
    }
    for (uint32_t triangle = 0; triangle < from->count; triangle++) {
        uint32_t *shell = &from->shells[triangle];
        if (*shell == triangle) {
            const bool dropped = least_area > 0 && areas[triangle] < least_area;
            surface->dropped_shells += dropped;
            *shell = dropped ? NO_SHELL : surface->shell_count++;
        } else if (*shell != NO_SHELL) {
            *shell = from->shells[*shell];
        }
    }
    pool_free(pool, areas);
    return stop_check(error);
}

// `numbers` starts as zeros, and gets each given vertex's new number plus 1.
static void keep_triangle(const Downloaded *from, const Vec3 *positions, uint32_t triangle, uint32_t *numbers,
                          Surface *surface) {
    Mesh *mesh = &surface->mesh;
    const uint32_t shell = from->shells[triangle], *edges = &from->edges[3 * (size_t)triangle];
    Triangle kept;
    for (int corner = 0; corner < 3; corner++) {
        const uint32_t given = from->welded[triangle].corners[corner];
        if (!numbers[given]) {
            mesh->positions[mesh->vertex_count] = positions[given];
            surface->vertex_shells[mesh->vertex_count] = shell;
            numbers[given] = ++mesh->vertex_count;
        }
        const uint32_t vertex = kept.corners[corner] = numbers[given] - 1;
        if (surface->vertex_shells[vertex] != shell || from->flaws[edges[corner]] ||
            from->flaws[edges[(corner + 2) % 3]]) {
            surface->vertex_shells[vertex] = PINNED;
        }
    }
    surface->sources[mesh->triangle_count] = triangle;
    surface->triangle_shells[mesh->triangle_count] = shell;
    mesh->triangles[mesh->triangle_count++] = kept;
}

bool surface_extract(Stream *stream, const Mesh *given, const Topology *topology, double min_shell,
                     Pool *pool, Surface *surface, Error *error) {
    const uint32_t count = given->triangle_count;
    const Downloaded from = {pool_alloc(pool, count, sizeof(Triangle), error),
                             pool_alloc(pool, count, sizeof(uint32_t), error),
                             pool_alloc(pool, count, 3 * sizeof(uint32_t), error),
                             pool_alloc(pool, count, 3 * sizeof(uint32_t), error), count};
    uint32_t *numbers = pool_zeroed(pool, given->vertex_count, sizeof *numbers, error);
    *surface = (Surface){.mesh = {.positions = pool_alloc(pool, given->vertex_count, sizeof(Vec3), error),
                                  .triangles = from.welded},
                         .sources = pool_alloc(pool, count, sizeof(uint32_t), error),
                         .triangle_shells = from.shells,
                         .vertex_shells = pool_alloc(pool, given->vertex_count, sizeof(uint32_t), error)};
    if (!from.welded || !from.shells || !from.flaws || !from.edges || !numbers || !surface->mesh.positions ||
        !surface->sources || !surface->vertex_shells) {
        return false;
    }
    DOWNLOAD(stream, from.welded, topology->welded, count);
    DOWNLOAD(stream, from.shells, topology->shells, count);
    DOWNLOAD(stream, from.flaws, topology->flaws, 3 * count);
    DOWNLOAD(stream, from.edges, topology->edges, 3 * count);
    // The margin is for rounding, so that a share of 1 keeps a lone shell.
    if (!stream_ok(stream, error) ||
        !choose_shells(&from, given->positions, min_shell * topology->moments.area * (1 - 1e-9), pool,
                       surface, error)) {
        return false;
    }
    for (uint32_t triangle = 0; triangle < count; triangle++) {
        if (!goes_on(triangle, error)) {
            return false;
        }
        if (from.shells[triangle] != NO_SHELL) {
            keep_triangle(&from, given->positions, triangle, numbers, surface);
        }
    }
    pool_free(pool, numbers);
    pool_free(pool, from.edges);
    pool_free(pool, from.flaws);
    return mesh_finish(&surface->mesh, pool, error);
}
