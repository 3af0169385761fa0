#include "kernels/solids/closed/shells.h"

#include "kernels/solids/closed/list.h"
#include "kernels/solids/topology.h"

// The grid that seals cracks, as a share of the mesh's size.
#define SEALING_GRID 0x1p-19

// What one topology keeps while a second is made.
enum { KEPT_BYTES_PER_TRIANGLE = 56 };

size_t closed_shells_estimate(const Mesh *mesh) {
    return topology_estimate(mesh) + (size_t)mesh->triangle_count * KEPT_BYTES_PER_TRIANGLE +
           mesh->vertex_count * (sizeof(Vec3) + sizeof(uint32_t));
}

// A mesh that is made from sines often has a seam or a pole where 0 came out as 1e-16. So one that has a
// boundary is welded again, with the boundary's vertices on a fine grid.
static bool build_sealed_topology(Stream *stream, Pool *pool, const DeviceMesh *mesh, double size,
                                  Topology *topology, Error *error) {
    if (!topology_build(stream, stream_scratch(stream), pool, mesh, topology, error)) {
        return false;
    }
    if (topology->counts[COUNT_BOUNDARY_EDGES] == 0) {
        return true;
    }
    Sealing sealing = {.positions = mesh->positions,
                       .welded = topology->welded,
                       .twins = topology->twins,
                       .grid = ldexp(SEALING_GRID, ilogb(size))};
    SCRATCH_NEW(stream, sealing.snapped, mesh->host->vertex_count);
    SCRATCH_NEW(stream, sealing.moved, mesh->host->vertex_count);
    DEVICE_COPY(stream, sealing.snapped, mesh->positions, mesh->host->vertex_count);
    DEVICE_FILL(stream, sealing.moved, 0, mesh->host->vertex_count);
    launch_shells_seal(stream, 3 * topology->triangle_count, &sealing);
    const DeviceMesh sealed = {.host = mesh->host, .positions = sealing.snapped, .triangles = sealing.welded};
    return topology_build(stream, stream_scratch(stream), pool, &sealed, topology, error);
}

static bool upload_part_starts(Stream *stream, Pool *pool, const Mesh *mesh, Closing *closing, Error *error) {
    uint32_t *starts = pool_alloc(pool, mesh->part_count, sizeof *starts, error);
    for (uint32_t part = 0; starts && part < mesh->part_count; part++) {
        starts[part] = mesh->parts[part].first_triangle;
    }
    closing->part_count = mesh->part_count;
    UPLOAD_NEW(stream, stream_scratch(stream), closing->part_starts, starts, mesh->part_count);
    return starts != NULL;
}

bool closed_shells_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, bool by_parts,
                         ClosedShells *shells, Error *error) {
    const uint32_t count = mesh->host->triangle_count;
    *shells = (ClosedShells){.triangle_count = count};
    if (count == 0) {
        return true;
    }
    const DeviceMesh uploaded = device_mesh_upload(stream, stream_scratch(stream), mesh);
    const Box bounds = mesh->host->bounds;
    const double size =
        max_f64(dvec3_largest(dvec3_sub(vec3_widen(bounds.max), vec3_widen(bounds.min))), 0x1p-200);
    Topology topology;
    if (!build_sealed_topology(stream, pool, &uploaded, size, &topology, error)) {
        return false;
    }
    Closing closing = {.positions = uploaded.positions,
                       .welded = topology.welded,
                       .twins = topology.twins,
                       .triangle_count = count,
                       .per_volume = 0x1p54 / (size * size * size)};
    if (by_parts && !upload_part_starts(stream, pool, mesh->host, &closing, error)) {
        return false;
    }
    SCRATCH_NEW(stream, closing.parents, 2 * (size_t)count);
    SCRATCH_NEW(stream, closing.tallies, count);
    SCRATCH_NEW(stream, closing.totals, 2);
    DEVICE_FILL(stream, closing.tallies, 0, count);
    DEVICE_FILL(stream, closing.totals, 0, 2);
    launch_shells_start(stream, 2 * count, &closing);
    launch_shells_join(stream, 3 * count, &closing);
    launch_shells_tally(stream, (uint32_t)divide_up(count, TALLY_RUN), &closing);
    launch_shells_total(stream, count, &closing);
    if (stream_read_u64(stream, closing.totals, 0) > 0) {
        ARENA_NEW(stream, arena, closing.marks, count);
        launch_shells_mark(stream, count, &closing);
    }
    shells->marks = closing.marks;
    return stream_ok(stream, error);
}
