// From a staged scene to its contacts on the device.
#include <stdio.h>

#include "kernels/collide/collide.h"
#include "tests/bench/support/box_sets.h"
#include "tests/bench/support/model.h"

// Lengths are in the model's longest side.
typedef struct Heap {
    const char *name;
    uint32_t copies;
    float spread; // the side of the cube that they are strewn over, each turned at random; 0 to coincide
    double clearance;
} Heap;

typedef struct Trial {
    Geometry geometry;
    TopLevel top_level;
    double clearance;
    ContactSearch search;
    Arena arena; // the search's
    Contacts found;
} Trial;

static bool find_contacts(Bench *bench, void *context) {
    Trial *trial = context;
    Stream *stream = bench->stream;
    ContactSearch *search = &trial->search;
    arena_release(stream, &trial->arena, (ScratchMark){0});
    const ContactQuery query = {.clearance = trial->clearance, .wants_points = true};
    if (!contact_search_prepare(search, &trial->geometry, query, &bench->pool, &bench->error)) {
        return false;
    }
    contact_search_start(search, stream, &trial->arena, &trial->top_level, NULL, &DEFAULT_LIMITS);
    bool ok = true;
    while (ok && !search->is_done) {
        ok = contact_search_advance(search, stream, &bench->error);
    }
    trial->found = search->contacts;
    return ok;
}

static WorldTriangle placed_triangle(const Trial *trial, int32_t instance, int32_t triangle) {
    const Mesh *mesh = trial->geometry.meshes[0];
    const uint32_t *corners = mesh->triangles[triangle].corners;
    return place_triangle(
        &trial->search.colliders[instance],
        (Corners){mesh->positions[corners[0]], mesh->positions[corners[1]], mesh->positions[corners[2]]});
}

static bool check_witnesses(Bench *bench, const Trial *trial) {
    const uint32_t count = trial->found.count;
    Pair *instances = pool_alloc(&bench->pool, count, 2 * sizeof *instances, &bench->error);
    if (!instances) {
        return false;
    }
    Pair *triangles = instances + count;
    DOWNLOAD(bench->stream, instances, trial->found.instances, count);
    DOWNLOAD(bench->stream, triangles, trial->found.triangles, count);
    for (uint32_t row = 0; row < count; row++) {
        const WorldTriangle both[2] = {placed_triangle(trial, instances[row].first, triangles[row].first),
                                       placed_triangle(trial, instances[row].second, triangles[row].second)};
        if (!triangles_collide(both, trial->clearance)) {
            return FAIL(&bench->error, ERROR_INTERNAL, "the triangles of contact %u do not collide", row);
        }
    }
    return true;
}

static Transform strewn(const Mesh *mesh, uint32_t copy, float spread) {
    const DVec3 axis = vec3_widen(vec3_sub(point_in_cube(~copy, 2), vec3(1, 1, 1)));
    Transform transform = transform_rotation(axis, spread > 0 ? 360 * random_unit(4, copy) : 0);
    const DVec3 centre = transform_direction(&transform, dbox_centre(mesh_world_bounds(mesh)));
    transform.offset = dvec3_sub(vec3_widen(point_in_cube(copy, spread)), centre);
    return transform;
}

static bool run_heap(Bench *bench, Heap heap, const Mesh *mesh, const char *model, const Tree *tree) {
    const uint32_t copies = heap.copies;
    const float side = vec3_largest(vec3_sub(mesh->bounds.max, mesh->bounds.min));
    Instance *instances = pool_zeroed(&bench->pool, copies, sizeof *instances, &bench->error);
    if (!instances) {
        return false;
    }
    for (uint32_t copy = 0; copy < copies; copy++) {
        instances[copy].transform = strewn(mesh, copy, heap.spread * side);
    }
    Trial trial = {
        .geometry = {.mesh_count = 1, .instance_count = copies, .meshes = &mesh, .instances = instances},
        .clearance = heap.clearance * side};
    Arena arena = {0};
    const bool right = top_level_build(bench->stream, &arena, &bench->pool, &trial.geometry, tree,
                                       &trial.top_level, &bench->error) &&
                       find_contacts(bench, &trial) && check_witnesses(bench, &trial);
    const double seconds = right ? bench_time(bench, find_contacts, &trial) : -1;
    if (seconds >= 0) {
        char note[256];
        snprintf(note, sizeof note, "%u x %s, %u triangles each; %u of %u near pairs collide", copies, model,
                 mesh->triangle_count, trial.found.count, trial.search.pair_count);
        bench_report(bench, (BenchRow){heap.name, seconds * 1e3, "ms", .note = note});
    }
    const bool finished = stream_finish(bench->stream, &bench->error);
    arena_clear(&trial.arena);
    arena_clear(&arena);
    return finished && seconds >= 0;
}

static bool run(Bench *bench) {
    static const Heap HEAPS[] = {
        {"Collide, two that cross", 2, 0.3F, 0},
        {"Collide, two that coincide", 2, 0, 0},
        {"Collide, a heap", 50, 3.5F, 0},
        {"Collide, a heap, clearance 1%", 50, 3.5F, 0.01},
    };
    Mesh mesh;
    const char *model;
    Arena arena = {0};
    Tree tree;
    bool ok = bench_model(bench, &mesh, &model) &&
              tree_build(bench->stream, &arena, &bench->pool, &(DeviceMesh){.host = &mesh}, TREE_WHOLE, &tree,
                         &bench->error);
    for (size_t at = 0; ok && at < COUNT_OF(HEAPS); at++) {
        ok = !bench_wants(bench, HEAPS[at].name) || run_heap(bench, HEAPS[at], &mesh, model, &tree);
    }
    arena_clear(&arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
