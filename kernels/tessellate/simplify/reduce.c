#include "kernels/tessellate/simplify/reduce.h"

#include <meshoptimizer.h>

enum {
    SLAB_KEYS = 4096,
    // What the library allocates.
    LIBRARY_BYTES_PER_TRIANGLE = 80,
    LIBRARY_BYTES_PER_VERTEX = 112,
};

// Some triangles with vertices of their own. The library finds seams by vertices that share a position.
typedef struct Piece {
    uint32_t *indices, *wedges;
    Vec3 *positions;
    uint32_t vertex_count;
} Piece;

static bool cut_piece(const Reduction *self, const Triangle *triangles, uint32_t count, Pool *pool,
                      Piece *piece, Error *error) {
    const WedgeMesh *mesh = self->mesh;
    const size_t most = min_u64(3ULL * count, mesh->wedge_count);
    uint32_t *numbers = pool_zeroed(pool, mesh->wedge_count, sizeof *numbers, error); // plus 1
    *piece = (Piece){pool_alloc(pool, count, sizeof(Triangle), error),
                     pool_alloc(pool, most, sizeof(uint32_t), error),
                     .positions = pool_alloc(pool, 2 * most, sizeof(Vec3), error)};
    if (!numbers || !piece->indices || !piece->wedges || !piece->positions) {
        return false;
    }
    for (uint32_t side = 0; side < 3 * count; side++) {
        const uint32_t wedge = triangles[side / 3].corners[side % 3], vertex = mesh->wedges[wedge].vertex;
        uint32_t *number = &numbers[self->licence == CROSS_SEAMS ? vertex : wedge];
        if (!*number) {
            piece->wedges[piece->vertex_count] = wedge;
            piece->positions[piece->vertex_count] = mesh->positions[vertex];
            *number = ++piece->vertex_count;
        }
        piece->indices[side] = *number - 1;
    }
    // The library never moves a vertex whose position also belongs to one that no triangle uses.
    for (uint32_t at = 0, used = piece->vertex_count; at < used && self->licence != CROSS_SEAMS; at++) {
        if (self->locked[mesh->wedges[piece->wedges[at]].vertex]) {
            piece->positions[piece->vertex_count++] = piece->positions[at];
        }
    }
    return pool_charge(pool,
                       (size_t)count * LIBRARY_BYTES_PER_TRIANGLE +
                           (size_t)piece->vertex_count * LIBRARY_BYTES_PER_VERTEX,
                       error);
}

static bool reduce_piece(Reduction *self, uint32_t count, uint32_t target, Pool *pool, Error *error) {
    const WedgeMesh *mesh = self->mesh;
    Piece piece;
    if (!cut_piece(self, mesh->triangles + self->read, count, pool, &piece, error)) {
        return false;
    }
    const float *positions = &piece.positions->x;
    const double extent = meshopt_simplifyScale(positions, piece.vertex_count, sizeof(Vec3));
    const bool locks_border = self->licence == KEEP_ALL || count < mesh->triangle_count;
    const size_t left =
        meshopt_simplify(piece.indices, piece.indices, 3 * (size_t)count, positions, piece.vertex_count,
                         sizeof(Vec3), 3 * (size_t)target, (float)min_f64(self->error / extent, 2),
                         locks_border ? meshopt_SimplifyLockBorder : 0, NULL);
    for (const uint32_t *at = piece.indices; at < piece.indices + left; at += 3) {
        const Triangle triangle = {{piece.wedges[at[0]], piece.wedges[at[1]], piece.wedges[at[2]]}};
        const uint32_t a = mesh->wedges[triangle.corners[0]].vertex,
                       b = mesh->wedges[triangle.corners[1]].vertex,
                       c = mesh->wedges[triangle.corners[2]].vertex;
        if (a != b && b != c && c != a) {
            mesh->triangles[self->written++] = triangle;
        }
    }
    self->read += count;
    return stop_check(error);
}

static bool sort_into_slabs(const Reduction *self, Pool *pool, Error *error) {
    static const Vec3 WAYS[] = {{0.8F, 0.5F, 0.3F}, {-0.5F, 0.8F, 0.3F}, {0.3F, -0.5F, 0.8F}};
    WedgeMesh *mesh = self->mesh;
    const DVec3 way = vec3_widen(WAYS[self->round % COUNT_OF(WAYS)]);
    double low = INFINITY, high = -INFINITY;
    for (size_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        const double height = plain_dot(way, vec3_widen(mesh->positions[vertex]));
        low = min_f64(low, height);
        high = max_f64(high, height);
    }
    uint32_t *keys = pool_alloc(pool, mesh->triangle_count, sizeof *keys, error);
    for (uint32_t triangle = 0; keys && triangle < mesh->triangle_count && goes_on(triangle, error);
         triangle++) {
        const Vec3 corner = mesh->positions[mesh->wedges[mesh->triangles[triangle].corners[0]].vertex];
        keys[triangle] = (uint32_t)clamp_f64(
            (plain_dot(way, vec3_widen(corner)) - low) / (high - low) * SLAB_KEYS, 0, SLAB_KEYS - 1);
    }
    return keys && stop_check(error) && wedges_sort(mesh, keys, SLAB_KEYS, pool, error);
}

static bool advance(Reduction *self, Pool *pool, Error *error) {
    const uint32_t total = (uint32_t)self->mesh->triangle_count;
    if (total == 0 || total <= self->target) {
        self->done = true;
        return true;
    }
    const uint32_t pieces = (uint32_t)divide_up(total, self->piece);
    if (self->read == 0) {
        // Slabs all lose the same share. So they lose no more than they must, and the rest goes where it is
        // least missed.
        self->round_goal =
            pieces == 1 ? self->target : max_u32(self->target, max_u32(total / 4, self->piece / 4 * 3));
        if (pieces != 1 && !sort_into_slabs(self, pool, error)) {
            return false;
        }
    }
    const uint32_t count = min_u32((uint32_t)divide_up(total, pieces), total - self->read);
    if (!reduce_piece(self, count, (uint32_t)((uint64_t)count * self->round_goal / total), pool, error)) {
        return false;
    }
    if (self->read == total) {
        const bool stalled = self->round++ > 0 && total - self->written <= (total - self->round_goal) / 8;
        self->done = pieces == 1 || self->written <= self->target || (stalled && self->written > self->piece);
        self->mesh->triangle_count = self->written;
        self->read = self->written = 0;
    }
    return true;
}

bool reduction_advance(Reduction *reduction, const Pool *pool, Error *error) {
    Pool passing = {.heap = pool->heap, .passing = true, .beside = pool_burden(pool)};
    const bool ok = advance(reduction, &passing, error);
    pool_clear(&passing);
    return ok;
}
