#include "kernels/solids/topology.h"

#include "kernels/solids/list.h"
#include "kernels/topology/weld.h"

enum { BYTES_PER_TRIANGLE = 200, BYTES_PER_VERTEX = 24 };

size_t topology_estimate(const Mesh *mesh) {
    return (size_t)mesh->triangle_count * BYTES_PER_TRIANGLE + (size_t)mesh->vertex_count * BYTES_PER_VERTEX;
}

static void pair_crowded_sides(Stream *stream, Joining joining) {
    const uint32_t sides = 3 * joining.triangle_count;
    Joining unsorted = joining;
    SCRATCH_NEW(stream, unsorted.keys, sides);
    SCRATCH_NEW(stream, unsorted.sides, sides);
    SCRATCH_NEW(stream, joining.keys, sides);
    SCRATCH_NEW(stream, joining.sides, sides);
    launch_topology_key_sides(stream, sides, &unsorted);
    stream_sort_u32(stream, unsorted.keys, unsorted.sides, joining.keys, joining.sides, sides,
                    bit_width_u32(2 * sides));
    launch_topology_pair_sides(stream, sides, &joining);
}

// In the order of the runs, so that the sums round alike everywhere.
static bool add_up(Stream *stream, DeviceMoments moments, uint32_t count, Pool *pool, Moments *sum,
                   Error *error) {
    Moments *runs = pool_alloc(pool, count, sizeof *runs, error);
    if (!runs) {
        return false;
    }
    DOWNLOAD(stream, runs, moments, count);
    for (const Moments *run = runs; run < runs + count; run++) {
        sum->area += run->area;
        sum->volume += run->volume;
        for (int row = 0; row < 3; row++) {
            sum->first[row] += run->first[row];
            for (int column = 0; column < 3; column++) {
                sum->second[row][column] += run->second[row][column];
            }
        }
    }
    pool_free(pool, runs);
    return stream_ok(stream, error);
}

bool topology_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, Topology *topology,
                    Error *error) {
    const uint32_t count = mesh->host->triangle_count, sides = 3 * count;
    *topology = (Topology){.triangle_count = count};
    if (count == 0) {
        return true;
    }
    if (count > UINT32_MAX / 6) {
        return FAIL(error, ERROR_WORK_LIMIT, "the mesh has %u triangles; this job takes up to %u", count,
                    UINT32_MAX / 6);
    }
    ARENA_NEW(stream, arena, topology->welded, count);
    ARENA_NEW(stream, arena, topology->degenerate, count);
    ARENA_NEW(stream, arena, topology->shells, count);
    ARENA_NEW(stream, arena, topology->edges, sides);
    ARENA_NEW(stream, arena, topology->flaws, sides);
    ARENA_NEW(stream, arena, topology->twins, sides);

    const ScratchMark mark = stream_mark(stream);
    const DeviceMesh uploaded = device_mesh_upload(stream, stream_scratch(stream), mesh);
    const DBox bounds = box_widen(mesh->host->bounds);
    const double size = max_f64(dvec3_largest(dvec3_sub(bounds.max, bounds.min)), 0x1p-200);
    const uint32_t runs = (uint32_t)divide_up(count, MOMENTS_RUN);
    topology->centre = dbox_centre(bounds);
    Joining joining = {.positions = uploaded.positions,
                       .given = uploaded.triangles,
                       .triangle_count = count,
                       .welded = topology->welded,
                       .degenerate = topology->degenerate,
                       .shells = topology->shells,
                       .per_volume = 0x1p54 / (size * size * size),
                       .edges = topology->edges,
                       .flaws = topology->flaws,
                       .twins = topology->twins,
                       .centre = topology->centre};
    SCRATCH_NEW(stream, joining.first_vertices, mesh->host->vertex_count);
    SCRATCH_NEW(stream, joining.volumes, count);
    SCRATCH_NEW(stream, joining.last_sides, sides);
    SCRATCH_NEW(stream, joining.uses, sides);
    SCRATCH_NEW(stream, joining.moments, runs);
    SCRATCH_NEW(stream, joining.counts, TOPOLOGY_COUNTS);
    DEVICE_FILL(stream, joining.uses, 0, sides);
    DEVICE_FILL(stream, joining.counts, 0, TOPOLOGY_COUNTS);

    weld_vertices(stream, joining.positions, mesh->host->vertex_count, joining.first_vertices);
    launch_topology_weld(stream, count, &joining);
    weld_sides(stream, joining.welded, count, joining.edges, joining.last_sides);
    launch_topology_join(stream, sides, &joining);
    launch_topology_judge_edges(stream, sides, &joining);
    launch_topology_integrate(stream, runs, &joining);
    launch_topology_count_shells(stream, count, &joining);
    DOWNLOAD(stream, topology->counts, joining.counts, TOPOLOGY_COUNTS);
    if (topology->counts[COUNT_NONMANIFOLD_EDGES] > 0) {
        pair_crowded_sides(stream, joining);
    }
    const bool ok = add_up(stream, joining.moments, runs, pool, &topology->moments, error);
    stream_release(stream, mark);
    return ok;
}

DeviceU32 topology_flawed_edges(Stream *stream, const Topology *topology, uint32_t *count) {
    const uint32_t sides = 3 * topology->triangle_count;
    FlawListing listing = {.welded = topology->welded};
    SCRATCH_NEW(stream, listing.offsets, sides + 1);
    stream_scan_u32(stream, topology->flaws, listing.offsets, sides);
    *count = stream_read_u32(stream, listing.offsets, sides);
    SCRATCH_NEW(stream, listing.ends, 2 * (size_t)*count);
    launch_topology_list_flaws(stream, sides, &listing);
    return listing.ends;
}

bool topology_is_inside_out(const Topology *topology) {
    const uint32_t *counts = topology->counts;
    return counts[COUNT_BOUNDARY_EDGES] == 0 && counts[COUNT_MISWOUND_EDGES] == 0 &&
           topology->moments.volume < 0;
}

const char *topology_doubt(const Topology *topology) {
    const uint32_t *counts = topology->counts;
    const uint32_t cavities = topology_is_inside_out(topology)
                                  ? counts[COUNT_SHELLS] - counts[COUNT_INWARD_SHELLS]
                                  : counts[COUNT_INWARD_SHELLS];
    return counts[COUNT_MISWOUND_EDGES]
               ? "the faces are not wound alike, so inside and outside may be mixed up"
           : counts[COUNT_NONMANIFOLD_EDGES]
               ? "some edges have more than two faces, and whatever is doubled counts twice"
           : cavities && !counts[COUNT_BOUNDARY_EDGES]
               ? "some shells face the other way from the rest, and are taken as cavities"
               : NULL;
}
