#include "kernels/tessellate/simplify/reduce.h"

#include <meshoptimizer.h>

#include "kernels/base/threads.h"

enum {
    SLABS_IN_PIECE = 4,
    KEYS_PER_SLAB = 32,
    // What the library allocates.
    LIBRARY_BYTES_PER_TRIANGLE = 80,
    LIBRARY_BYTES_PER_VERTEX = 112,
};

// One call of the library: some triangles with vertices of their own. It finds seams by vertices that share a
// position.
typedef struct Slab {
    uint32_t *indices, *wedges;
    Vec3 *positions;
    uint32_t vertex_count, count, target;
    double error;
    bool locks_border;
} Slab;

// A round with one slab is the last.
typedef struct RoundPlan {
    uint32_t slabs;
    uint32_t goal; // how many triangles it leaves
} RoundPlan;

// Takes the next `count` triangles.
static bool cut_slab(Reduction *self, RoundPlan plan, uint32_t count, Pool *pool, Slab *slab, Error *error) {
    const WedgeMesh *mesh = self->mesh;
    const Triangle *triangles = mesh->triangles + self->read;
    const size_t most = min_u64(3ULL * count, mesh->wedge_count);
    uint32_t *numbers = pool_zeroed(pool, mesh->wedge_count, sizeof *numbers, error); // plus 1
    *slab = (Slab){pool_alloc(pool, count, sizeof(Triangle), error),
                   pool_alloc(pool, most, sizeof(uint32_t), error),
                   pool_alloc(pool, 2 * most, sizeof(Vec3), error),
                   .count = count,
                   .target = (uint32_t)((uint64_t)count * plan.goal / mesh->triangle_count),
                   .error = self->error,
                   .locks_border = self->licence == KEEP_ALL || count < mesh->triangle_count};
    if (!numbers || !slab->indices || !slab->wedges || !slab->positions) {
        return false;
    }
    for (uint32_t side = 0; side < 3 * count; side++) {
        const uint32_t wedge = triangles[side / 3].corners[side % 3], vertex = mesh->wedges[wedge].vertex;
        uint32_t *number = &numbers[self->licence == CROSS_SEAMS ? vertex : wedge];
        if (!*number) {
            slab->wedges[slab->vertex_count] = wedge;
            slab->positions[slab->vertex_count] = mesh->positions[vertex];
            *number = ++slab->vertex_count;
        }
        slab->indices[side] = *number - 1;
    }
    pool_free(pool, numbers);
    // The library never moves a vertex whose position also belongs to one that no triangle uses.
    for (uint32_t at = 0, used = slab->vertex_count; at < used && self->licence != CROSS_SEAMS; at++) {
        if (self->locked[mesh->wedges[slab->wedges[at]].vertex]) {
            slab->positions[slab->vertex_count++] = slab->positions[at];
        }
    }
    self->read += count;
    return pool_charge(pool,
                       (size_t)count * LIBRARY_BYTES_PER_TRIANGLE +
                           (size_t)slab->vertex_count * LIBRARY_BYTES_PER_VERTEX,
                       error);
}

static void *collapse_slab(void *untyped) {
    Slab *slab = untyped;
    const float *positions = &slab->positions->x;
    const double extent = meshopt_simplifyScale(positions, slab->vertex_count, sizeof(Vec3));
    const size_t left =
        meshopt_simplify(slab->indices, slab->indices, 3 * (size_t)slab->count, positions, slab->vertex_count,
                         sizeof(Vec3), 3 * (size_t)slab->target, (float)min_f64(slab->error / extent, 2),
                         slab->locks_border ? meshopt_SimplifyLockBorder : 0, NULL);
    slab->count = (uint32_t)(left / 3);
    return NULL;
}

static void put_back(Reduction *self, const Slab *slab) {
    const WedgeMesh *mesh = self->mesh;
    for (const uint32_t *at = slab->indices; at < slab->indices + 3 * (size_t)slab->count; at += 3) {
        const Triangle triangle = {{slab->wedges[at[0]], slab->wedges[at[1]], slab->wedges[at[2]]}};
        const uint32_t a = mesh->wedges[triangle.corners[0]].vertex,
                       b = mesh->wedges[triangle.corners[1]].vertex,
                       c = mesh->wedges[triangle.corners[2]].vertex;
        if (a != b && b != c && c != a) {
            mesh->triangles[self->written++] = triangle;
        }
    }
}

static bool reduce_piece(Reduction *self, RoundPlan plan, Pool *pool, Error *error) {
    const uint32_t total = (uint32_t)self->mesh->triangle_count,
                   each = (uint32_t)divide_up(total, plan.slabs);
    Slab slabs[SLABS_IN_PIECE];
    size_t count = 0;
    for (; count < SLABS_IN_PIECE && self->read < total; count++) {
        if (!cut_slab(self, plan, min_u32(each, total - self->read), pool, &slabs[count], error)) {
            return false;
        }
    }
    run_at_once(collapse_slab, slabs, count, sizeof *slabs);
    for (size_t index = 0; index < count; index++) {
        put_back(self, &slabs[index]);
    }
    return stop_check(error);
}

// Within a key, triangles keep their order, and so stay near their neighbours in memory.
static bool sort_into_slabs(const Reduction *self, uint32_t key_count, Pool *pool, Error *error) {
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
            (plain_dot(way, vec3_widen(corner)) - low) / (high - low) * key_count, 0, key_count - 1);
    }
    return keys && stop_check(error) && wedges_sort(mesh, keys, key_count, pool, error);
}

static RoundPlan plan_round(const Reduction *self) {
    const uint32_t total = (uint32_t)self->mesh->triangle_count;
    const uint32_t slabs = SLABS_IN_PIECE * (uint32_t)divide_up(total, self->piece);
    // Slabs all lose the same share. So they lose no more than they must, and the rest goes where it is least
    // missed.
    if (total > self->piece) {
        return (RoundPlan){slabs, max_u32(self->target, max_u32(total / 4, self->piece / 4 * 3))};
    }
    // A first round in slabs saves time if each can lose most of its triangles and still keep all the target.
    if (self->round == 0 && isinf(self->error) && total > self->piece / 4 &&
        self->target <= total / 4 / SLABS_IN_PIECE) {
        return (RoundPlan){slabs, max_u32(SLABS_IN_PIECE * self->target, total / 8)};
    }
    return (RoundPlan){1, self->target};
}

static bool advance(Reduction *self, Pool *pool, Error *error) {
    const uint32_t total = (uint32_t)self->mesh->triangle_count;
    if (total == 0 || total <= self->target) {
        self->done = true;
        return true;
    }
    const RoundPlan plan = plan_round(self);
    if ((self->read == 0 && plan.slabs > 1 &&
         !sort_into_slabs(self, KEYS_PER_SLAB * plan.slabs, pool, error)) ||
        !reduce_piece(self, plan, pool, error)) {
        return false;
    }
    if (self->read == total) {
        const bool stalled = self->round++ > 0 && total - self->written <= (total - plan.goal) / 8;
        self->done =
            plan.slabs == 1 || self->written <= self->target || (stalled && self->written > self->piece);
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
