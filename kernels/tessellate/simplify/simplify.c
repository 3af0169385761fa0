#include "kernels/tessellate/simplify/simplify.h"

#include <stdlib.h>

enum {
    FEWEST_TRIANGLES = 4,
    MOST_ATTEMPTS = 10, // after which the mesh is left unreduced
    SHARP_COLOR_STEP = 64,
    TRIANGLES_PER_RARE_VERTEX = 10,
};

// The library's estimate is a mean, so the first attempt asks for this share of the tolerance, and each later
// one for less.
static const double FIRST_SHARE = 0.4, NEXT_SHARE = 0.75;

static void begin_reduction(Simplifier *self, double estimate, Licence licence) {
    const uint32_t count = self->surface.mesh.triangle_count,
                   budget = self->spec.max_triangles ? self->spec.max_triangles : count;
    memcpy(self->wedges.triangles, self->unreduced, count * sizeof(Triangle));
    self->wedges.triangle_count = count;
    self->reduction = (Reduction){&self->wedges,    self->locked,
                                  self->spec.piece, self->by_tolerance ? FEWEST_TRIANGLES : budget,
                                  estimate,         .licence = licence};
    self->reduction.target =
        self->by_tolerance && self->attempts == MOST_ATTEMPTS ? count : self->reduction.target;
    self->stage = SIMPLIFY_REDUCING;
}

// The library does not look at colours, and would smear the boundary of a painted patch.
static void lock_sharp_colors(Simplifier *self) {
    const WedgeMesh *mesh = &self->wedges;
    memset(self->locked, 0, mesh->vertex_count);
    for (uint32_t side = 0; mesh->given->vertex_colors && side < 3 * self->surface.mesh.triangle_count;
         side++) {
        const uint32_t *corners = self->unreduced[side / 3].corners;
        const Wedge *from = &mesh->wedges[corners[side % 3]], *to = &mesh->wedges[corners[(side + 1) % 3]];
        const Color a = from->color, b = to->color;
        if (max_i32(max_i32(abs(a.r - b.r), abs(a.g - b.g)), abs(a.b - b.b)) > SHARP_COLOR_STEP) {
            self->locked[from->vertex] = self->locked[to->vertex] = 1;
        }
    }
}

// Needles, flaps and thin tunnels can vanish at no cost by the library's estimate. The surface folds sharply
// around them, so the vertices on folds are kept, from the sharpest kind down, for as long as they are rare.
static void lock_vertices(Simplifier *self) {
    const WedgeMesh *mesh = &self->wedges;
    const size_t room = self->by_tolerance ? 0 : self->spec.max_triangles / TRIANGLES_PER_RARE_VERTEX;
    size_t counts[FOLD_COUNT] = {0};
    lock_sharp_colors(self);
    for (size_t wedge = 0; wedge < mesh->wedge_count; wedge++) {
        counts[mesh->wedges[wedge].fold]++;
    }
    uint32_t common = FOLD_KNIFE;
    for (size_t kept = 0; common > FOLD_NONE && kept + counts[common] <= room; common--) {
        kept += counts[common];
    }
    for (size_t wedge = 0; wedge < mesh->wedge_count; wedge++) {
        self->locked[mesh->wedges[wedge].vertex] |= mesh->wedges[wedge].fold > common;
    }
}

static void clear_pool(void *pool) {
    pool_clear(pool);
}

static bool extract(Simplifier *self, Stream *stream, Error *error) {
    const SimplifySpec *spec = &self->spec;
    WedgeMesh *wedges = &self->wedges;
    if (!surface_extract(stream, spec->mesh, spec->topology, spec->min_shell, self->pool, &self->surface,
                         error) ||
        !wedges_of_surface(&self->surface, spec->mesh, self->pool, wedges, error)) {
        return false;
    }
    if (wedges->triangle_count == 0 && self->surface.dropped_shells > 0) {
        return FAIL(error, ERROR_INVALID, "min_shell: none of the %u shells has %g of the area",
                    self->surface.dropped_shells, spec->min_shell);
    }
    self->unreduced =
        pool_copy(self->pool, wedges->triangles, wedges->triangle_count, sizeof(Triangle), error);
    self->locked = self->unreduced ? pool_alloc(self->pool, wedges->vertex_count, 1, error) : NULL;
    self->made_pool = (Pool){.heap = self->pool->heap, .passing = true};
    if (!self->locked || !pool_defer(self->pool, clear_pool, &self->made_pool, error)) {
        return false;
    }
    self->by_tolerance = spec->tolerance > 0;
    lock_vertices(self);
    self->smoother = (Smoother){&self->surface, wedges->positions,
                                .reach = self->by_tolerance ? spec->tolerance / 2 : INFINITY};
    self->stage = SIMPLIFY_SMOOTHING;
    return true;
}

static bool smooth(Simplifier *self, Error *error) {
    if (self->smoother.passes_done < self->spec.smooth) {
        return smoother_pass(&self->smoother, self->pool, error);
    }
    begin_reduction(self, self->by_tolerance ? FIRST_SHARE * self->spec.tolerance : INFINITY, KEEP_ALL);
    return true;
}

// A mesh whose edges had two faces at most keeps that.
static bool keep_manifold(Simplifier *self, Stream *stream, Error *error) {
    Pool *pool = &self->made_pool;
    const uint32_t sides = 3 * self->made.triangle_count;
    Topology topology;
    if (self->spec.topology->counts[COUNT_NONMANIFOLD_EDGES] > 0) {
        return true;
    }
    if (!topology_build(stream, stream_scratch(stream), pool, &(DeviceMesh){.host = &self->made}, &topology,
                        error)) {
        return false;
    }
    if (topology.counts[COUNT_NONMANIFOLD_EDGES] == 0) {
        return true;
    }
    uint32_t *edges = pool_alloc(pool, sides, 2 * sizeof *edges, error);
    if (!edges) {
        return false;
    }
    DOWNLOAD(stream, edges, topology.edges, sides);
    DOWNLOAD(stream, edges + sides, topology.twins, sides);
    WedgeMesh *wedges = &self->wedges, parted = *wedges;
    const bool ok = stream_ok(stream, error) &&
                    wedges_part_crowded_edges(&parted, edges, edges + sides, self->pool, error) &&
                    wedges_assemble(&parted, pool, &self->made, error);
    // Its arrays may have moved. What it added to them is let go, since there may be more collapses to make.
    wedges->positions = parted.positions;
    wedges->wedges = parted.wedges;
    wedges->vertex_capacity = parted.vertex_capacity;
    wedges->wedge_capacity = parted.wedge_capacity;
    if (ok) {
        pool_free(self->pool, parted.triangles);
    }
    return ok;
}

// The mesh has too many triangles for max_triangles.
static bool try_for_fewer(Simplifier *self, Error *error) {
    Reduction *reduction = &self->reduction;
    const uint32_t count = (uint32_t)self->wedges.triangle_count,
                   excess = self->made.triangle_count - self->spec.max_triangles;
    if (self->by_tolerance) {
        self->by_tolerance = false;
        lock_vertices(self);
        begin_reduction(self, INFINITY, KEEP_ALL);
    } else if (count <= reduction->target && count >= excess + FEWEST_TRIANGLES) {
        reduction->target = count - excess; // parting its edges took it over
        reduction->done = false;
        self->stage = SIMPLIFY_REDUCING;
    } else if (reduction->licence != CROSS_SEAMS) {
        const bool has_borders = self->spec.topology->counts[COUNT_BOUNDARY_EDGES] > 0;
        begin_reduction(self, INFINITY,
                        reduction->licence == KEEP_ALL && has_borders ? MOVE_BORDERS : CROSS_SEAMS);
    } else {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "max_triangles: %u is too few; the mesh's shells, holes and edges need about %u",
                    self->spec.max_triangles, self->made.triangle_count);
    }
    return true;
}

static void try_again(Simplifier *self) {
    self->attempts++;
    begin_reduction(self, NEXT_SHARE * self->reduction.error, KEEP_ALL);
}

static bool assemble(Simplifier *self, Stream *stream, Error *error) {
    const Mesh *surface = &self->surface.mesh;
    const bool reduced = self->wedges.triangle_count < surface->triangle_count;
    pool_clear(&self->made_pool);
    self->made_pool.beside = pool_burden(self->pool);
    if (!wedges_assemble(&self->wedges, &self->made_pool, &self->made, error) ||
        (reduced && !keep_manifold(self, stream, error))) {
        return false;
    }
    if (self->spec.max_triangles && self->made.triangle_count > self->spec.max_triangles) {
        return try_for_fewer(self, error);
    }
    if (reduced && self->made.triangle_count == 0) {
        try_again(self);
        return self->by_tolerance || FAIL(error, ERROR_WORK_LIMIT,
                                          "max_triangles: %u is too few; nothing would be left of the mesh",
                                          self->spec.max_triangles);
    }
    Deviation *deviation = &self->deviation;
    *deviation = (Deviation){.original = deviation->original,
                             .area = self->spec.topology->moments.area,
                             .tolerance = self->by_tolerance ? self->spec.tolerance : INFINITY};
    self->stage =
        surface->triangle_count > 0 && (reduced || self->spec.smooth) ? SIMPLIFY_MEASURING : SIMPLIFY_DONE;
    return self->stage == SIMPLIFY_DONE ||
           ((deviation->original.mesh.host ||
             measured_mesh_build(stream, self->arena, self->pool, surface, &deviation->original, error)) &&
            measured_mesh_build(stream, self->arena, self->pool, &self->made, &deviation->changed, error));
}

static bool measure(Simplifier *self, Stream *stream, Error *error) {
    Deviation *deviation = &self->deviation;
    if (!deviation_advance(deviation, stream, self->arena, self->spec.most_work, error)) {
        return false;
    }
    if (!deviation->done) {
        return true;
    }
    if (deviation->distance <= deviation->tolerance || self->attempts == MOST_ATTEMPTS) {
        self->stage = SIMPLIFY_DONE;
        return true;
    }
    const uint32_t count = self->surface.mesh.vertex_count;
    uint32_t *marks = pool_alloc(&self->made_pool, count, sizeof *marks, error);
    if (!marks) {
        return false;
    }
    DOWNLOAD(stream, marks, deviation->marks, count);
    for (uint32_t vertex = 0; vertex < count; vertex++) {
        self->locked[vertex] |= marks[vertex];
    }
    try_again(self);
    return stream_ok(stream, error);
}

bool simplifier_advance(Simplifier *self, Stream *stream, Error *error) {
    switch (self->stage) {
    case SIMPLIFY_EXTRACTING:
        return extract(self, stream, error);
    case SIMPLIFY_SMOOTHING:
        return smooth(self, error);
    case SIMPLIFY_REDUCING: {
        const bool ok = reduction_advance(&self->reduction, self->pool, error);
        self->stage = self->reduction.done ? SIMPLIFY_ASSEMBLING : SIMPLIFY_REDUCING;
        return ok;
    }
    case SIMPLIFY_ASSEMBLING:
        return assemble(self, stream, error);
    default:
        return measure(self, stream, error);
    }
}
