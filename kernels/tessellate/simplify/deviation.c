#include "kernels/tessellate/simplify/deviation.h"

#include "kernels/tessellate/simplify/list.h"

enum { ORIGINAL_VERTICES, CHANGED_VERTICES, CHANGED_FACES, ORIGINAL_FACES, PASSES };

// The surface is divided into about this many cells, or into one for each original triangle.
enum { FEWEST_CELLS = 1 << 13, CELLS_PER_ITEM = 8, RAYS_PER_POINT = 4 };

bool measured_mesh_build(Stream *stream, Arena *arena, Pool *pool, const Mesh *mesh, MeasuredMesh *measured,
                         Error *error) {
    Mesh at_zero = *mesh;
    at_zero.origin = dvec3(0, 0, 0);
    const Geometry geometry = {.mesh_count = 1,
                               .instance_count = 1,
                               .meshes = (const Mesh *[]){&at_zero},
                               .instances = &(Instance){.transform = transform_identity()}};
    measured->mesh = device_mesh_upload(stream, arena, &(DeviceMesh){.host = mesh});
    Tree tree;
    return tree_build(stream, arena, pool, &measured->mesh, TREE_WHOLE, &tree, error) &&
           top_level_build(stream, arena, pool, &geometry, &tree, &measured->top_level, error);
}

bool deviation_advance(Deviation *deviation, Stream *stream, Arena *arena, uint64_t most_work, Error *error) {
    const Mesh *original = deviation->original.mesh.host;
    if (deviation->pass == 0 && deviation->items_done == 0) {
        ARENA_NEW(stream, arena, deviation->worst, 1);
        ARENA_NEW(stream, arena, deviation->marks, original->vertex_count);
        ARENA_NEW(stream, arena, deviation->nearest, original->vertex_count);
        DEVICE_FILL(stream, deviation->worst, 0, 1);
        DEVICE_FILL(stream, deviation->marks, 0, original->vertex_count);
    }
    const bool forwards = deviation->pass == ORIGINAL_VERTICES || deviation->pass == ORIGINAL_FACES,
               faces = deviation->pass >= CHANGED_FACES;
    const DeviceMesh *own = forwards ? &deviation->original.mesh : &deviation->changed.mesh;
    const MeasuredMesh *other = forwards ? &deviation->changed : &deviation->original;
    const uint32_t cells = max_u32(original->triangle_count, FEWEST_CELLS);
    const uint32_t halvings = bit_width_u32(cells / CELLS_PER_ITEM / own->host->triangle_count);
    const uint32_t total = faces ? own->host->triangle_count << halvings : own->host->vertex_count;
    const uint32_t points_per_item = faces ? (uint32_t)divide_up(2ULL * cells, total) : 1;
    const uint32_t count =
        min_u32(stream_slice(stream) / RAYS_PER_POINT / points_per_item + 1, total - deviation->items_done);
    const Straying straying = {
        .positions = own->positions,
        .triangles = own->triangles,
        .other = other->top_level,
        .other_positions = other->mesh.positions,
        .other_triangles = other->mesh.triangles,
        .nearest = {forwards ? deviation->nearest.at : NULL},
        .meter = stream_work_meter(stream, most_work + 2ULL * WORK_QUANTUM * count * points_per_item),
        .first = deviation->items_done,
        .halvings = halvings,
        .least_area = deviation->area / cells,
        .known = min_f64(deviation->distance, deviation->tolerance),
        .worst = deviation->worst,
        .tolerance = deviation->tolerance,
        .marks = deviation->marks,
    };
    (faces ? launch_deviation_over_faces : launch_deviation_at_vertices)(stream, count, &straying);
    deviation->items_done += count;
    // Only between passes, so that no result depends on the size of a slice.
    if (deviation->items_done == total) {
        deviation->distance = f64_of_bits(stream_read_u64(stream, deviation->worst, 0));
        deviation->items_done = 0;
        deviation->done = ++deviation->pass == PASSES;
    }
    return stream_check_work(stream, error);
}
