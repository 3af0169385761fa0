// Building trees, and closest hits (t, triangle, u and v), with meshes, rays and hits on the device.
#include <stdio.h>

#include "kernels/base/clock.h"
#include "kernels/rays/intersect.h"
#include "kernels/rays/rows.h"
#include "tests/bench/support/model.h"
#include "tests/bench/support/subject.h"
#include "tests/peers/embree_peer.h"

enum { TEXT_SIZE = 160, MILLION = 1000000, PEER_RAYS = 1 << 21 };

// Embree's usual test lets about one ray in 10^5 through an edge.
static const double MOST_DISAGREEING = 1e-3;

typedef struct Trial {
    Subject subject;
    double build_target, primary_target, random_target;
    double share_of_peer; // a target in times Embree's speed
    bool is_growth;       // one row, and no peer
    bool is_model;        // also a shorter list, and the CPU back end
    uint32_t halvings;    // of the number of random rays, to keep the run short
    Embree *embree;

    DeviceMesh source;
    Geometry scene;
    Arena top;
    RayBatch batch;
    HitColumns hits;
} Trial;

static bool on_gpu(const Bench *bench) {
    return device_info(bench->device)->kind == DEVICE_CUDA;
}

static bool build(Bench *bench, void *context) {
    const Trial *trial = context;
    Arena arena = {0};
    Tree tree;
    const bool ok =
        tree_build(bench->stream, &arena, &bench->pool, &trial->source, TREE_WHOLE, &tree, &bench->error) &&
        stream_wait(bench->stream, &bench->error);
    arena_clear(&arena);
    return ok;
}

static double build_with_embree(Bench *bench, void *mesh) {
    Pool pool = {0};
    const Embree *embree = embree_build(mesh, 0, false, &pool, &bench->error);
    const double seconds = embree ? embree_build_seconds(embree) : -1;
    pool_clear(&pool);
    return seconds;
}

static bool time_build(Bench *bench, Trial *trial) {
    const Mesh *mesh = &trial->subject.mesh;
    trial->source =
        device_mesh_upload(bench->stream, stream_scratch(bench->stream), &(DeviceMesh){.host = mesh});
    char work[TEXT_SIZE], note[TEXT_SIZE];
    snprintf(work, sizeof work, "Build, %s", trial->subject.name);
    snprintf(note, sizeof note, "%u triangles; %.1f bytes each stay on the device", mesh->triangle_count,
             (double)trial->subject.arena.bytes / mesh->triangle_count);
    const double seconds = bench_time(bench, build, trial);
    const double peer = trial->embree ? bench_time_peer(bench, build_with_embree, &trial->subject.mesh) : 0;
    if (seconds < 0 || peer < 0) {
        return false;
    }
    bench_report(bench, (BenchRow){work, seconds * 1e3, "ms", trial->build_target,
                                   trial->embree ? "Embree" : NULL, peer * 1e3, note});
    return stream_finish(bench->stream, &bench->error);
}

static bool cast(Bench *bench, void *context) {
    const Trial *trial = context;
    intersect_closest(bench->stream, &trial->batch, &trial->hits);
    return true;
}

typedef struct Race {
    const Embree *embree;
    const float *rays;
    uint32_t count;
    float *t;
    uint32_t *triangles;
} Race;

static double cast_with_embree(Bench *bench, void *context) {
    (void)bench;
    const Race *race = context;
    const double start = clock_now();
    embree_cast(race->embree, race->rays, race->count, race->t, race->triangles);
    return clock_now() - start;
}

// Embree casts the first rays, and its hits must be ours.
static bool race_embree(Bench *bench, const Trial *trial, const float *rays, const float *our_t,
                        BenchRow *row) {
    const uint32_t count = trial->batch.source.kind == SOURCE_CAMERA
                               ? trial->batch.source.count
                               : min_u32(trial->batch.source.count, PEER_RAYS >> trial->halvings);
    float *t = pool_alloc(&bench->pool, count, sizeof *t, &bench->error);
    uint32_t *triangles = pool_alloc(&bench->pool, count, sizeof *triangles, &bench->error);
    if (!t || !triangles) {
        return false;
    }
    row->peer = "Embree";
    row->peer_value =
        count / bench_time_peer(bench, cast_with_embree, &(Race){trial->embree, rays, count, t, triangles}) /
        1e6;
    const float tolerance = 1e-4F * top_level_reach(&trial->batch.top_level);
    uint32_t disagreeing = 0;
    for (uint32_t ray = 0; ray < count; ray++) {
        disagreeing += t[ray] != our_t[ray] && !(fabsf(t[ray] - our_t[ray]) <= tolerance);
    }
    return disagreeing <= MOST_DISAGREEING * count ||
           FAIL(&bench->error, ERROR_INTERNAL, "%s: Embree disagrees on %u of %u rays", row->work,
                disagreeing, count);
}

// `rays` are those of the source, on the host.
static bool time_rays(Bench *bench, Trial *trial, RaySource source, const float *rays, const char *kind,
                      double target) {
    Stream *stream = bench->stream;
    trial->batch =
        (RayBatch){trial->subject.top_level, stream_work_meter(stream, UINT64_MAX), .source = source};
    SCRATCH_NEW(stream, trial->hits.t, source.count);
    SCRATCH_NEW(stream, trial->hits.triangle, source.count);
    SCRATCH_NEW(stream, trial->hits.uv, source.count);
    const double seconds = bench_time(bench, cast, trial);
    float *t = pool_alloc(&bench->pool, source.count, sizeof *t, &bench->error);
    if (seconds < 0 || !t) {
        return false;
    }
    DOWNLOAD(stream, t, trial->hits.t, source.count);
    uint32_t hits = 0;
    for (uint32_t ray = 0; ray < source.count; ray++) {
        hits += t[ray] < INFINITY;
    }
    char work[TEXT_SIZE], note[TEXT_SIZE];
    snprintf(work, sizeof work, "%s, %s", kind, trial->subject.name);
    snprintf(note, sizeof note, "%u of %u rays hit%s", hits, source.count,
             source.kind == SOURCE_CAMERA ? "; they are made as they are cast" : "");
    BenchRow row = {work, source.count / seconds / 1e6, "Mrays/s", .note = note};
    if (trial->embree && !race_embree(bench, trial, rays, t, &row)) {
        return false;
    }
    row.target = trial->share_of_peer > 0 ? trial->share_of_peer * row.peer_value : target;
    bench_report(bench, row);
    return stream_finish(stream, &bench->error);
}

static bool time_list(Bench *bench, Trial *trial, const float *rays, uint32_t count, const char *kind,
                      double target) {
    const Array array = {DTYPE_FLOAT32, 2, {count, RAY_COLUMNS}, .data = rays};
    const RaySource source = {.count = count,
                              .t_max = INFINITY,
                              .list = rows_of(bench->stream, &(DeviceArray){.host = array}, 0, count)};
    return time_rays(bench, trial, source, rays, kind, target);
}

static bool time_primary(Bench *bench, Trial *trial) {
    RaySource source = primary_rays(trial->subject.mesh.bounds);
    if (bench->quick) {
        source.first = source.count / 2;
        source.count /= 100;
    }
    ViewRay *rays = pool_alloc(&bench->pool, source.count, sizeof *rays, &bench->error);
    for (uint32_t index = 0; rays && index < source.count; index++) {
        const Ray ray = source_ray(&source, &trial->subject.top_level, index).ray;
        rays[index] = (ViewRay){ray.origin, ray.direction};
    }
    return rays && time_rays(bench, trial, source, (const float *)rays, "Primary", trial->primary_target);
}

static bool is_dragon(const Subject *subject) {
    return strcmp(subject->name, "dragon") == 0;
}

// The same rays on the host's cores, which Embree has too.
static bool time_on_cpu(Bench *bench, const Trial *trial, const float *rays) {
    Bench own = {.quick = bench->quick, .times = bench->times};
    Trial again = {.subject = {.mesh = trial->subject.mesh, .name = trial->subject.name},
                   .embree = trial->embree,
                   .share_of_peer = is_dragon(&trial->subject) ? 1 : 0};
    own.device = device_open_cpu(&(DeviceOptions){0}, &own.error);
    own.stream = own.device ? stream_open(own.device, &own.error) : NULL;
    const bool ok = own.stream && subject_top_level(&own, &again.subject) &&
                    time_list(&own, &again, rays, PEER_RAYS, "Random on the CPU", 0);
    bench->error = own.error;
    pool_clear(&own.pool);
    stream_close(own.stream);
    device_close(own.device);
    return ok;
}

static bool run_trial(Bench *bench, Trial *trial) {
    const Mesh *mesh = &trial->subject.mesh;
    const uint32_t count = bench->quick ? 1 << 15 : (on_gpu(bench) ? 1 << 24 : PEER_RAYS) >> trial->halvings;
    const float *rays = random_rays(bench, mesh->bounds, count);
    if (bench->peers && !trial->is_growth) {
        trial->embree = embree_build(mesh, 0, false, &bench->pool, &bench->error);
        if (!trial->embree) {
            return false;
        }
    }
    return rays && subject_top_level(bench, &trial->subject) && time_build(bench, trial) &&
           (trial->is_growth || time_primary(bench, trial)) &&
           time_list(bench, trial, rays, count, "Random", trial->random_target) &&
           (!trial->is_model || bench->quick ||
            time_list(bench, trial, rays, MILLION, "Random, a million", 0)) &&
           (!trial->is_model || !on_gpu(bench) || bench->quick || time_on_cpu(bench, trial, rays));
}

static bool run_model(Bench *bench, Trial *trial) {
    if (!bench_model(bench, &trial->subject.mesh, &trial->subject.name)) {
        return false;
    }
    if (is_dragon(&trial->subject)) {
        trial->build_target = 3;
        trial->primary_target = 10000;
        trial->random_target = 3000;
    }
    trial->is_model = true;
    return run_trial(bench, trial);
}

static bool run_big(Bench *bench, Trial *trial) {
    Subject one;
    if (!bench_model(bench, &one.mesh, &one.name) || !bench_copies(bench, &one.mesh, &trial->subject.mesh)) {
        return false;
    }
    if (is_dragon(&one)) {
        trial->build_target = 25;
        trial->random_target = 1300;
    }
    trial->subject.name = "big";
    return run_trial(bench, trial);
}

static bool run_apartment(Bench *bench, Trial *trial) {
    return !bench->data_dir || bench->quick ||
           (subject_read_apartment(bench, &trial->subject) && run_trial(bench, trial));
}

static bool run_pipes(Bench *bench, Trial *trial) {
    trial->subject.name = "thin triangles";
    trial->halvings = 3;
    trial->random_target = 400;
    return bench_pipes(bench, bench->quick ? 100 : 4096, &trial->subject.mesh) && run_trial(bench, trial);
}

static bool place(Bench *bench, void *context) {
    Trial *trial = context;
    arena_clear(&trial->top);
    return top_level_build(bench->stream, &trial->top, &bench->pool, &trial->scene, &trial->subject.tree,
                           &trial->subject.top_level, &bench->error);
}

// Copies of the model, turned every way, and so far apart that most rays pass a few before they hit one.
static bool run_scene(Bench *bench, Trial *trial) {
    const uint32_t count = bench->quick ? 100 : 100000, rays = bench->quick    ? 1 << 12
                                                               : on_gpu(bench) ? 1 << 22
                                                                               : 1 << 17;
    Subject *subject = &trial->subject;
    Instance *instances = pool_alloc(&bench->pool, count, sizeof *instances, &bench->error);
    if (!instances || !bench_model(bench, &subject->mesh, &subject->name) ||
        !subject_top_level(bench, subject)) {
        return false;
    }
    const float side =
        2 * cbrtf((float)count) * vec3_largest(vec3_sub(subject->mesh.bounds.max, subject->mesh.bounds.min));
    const Box bounds = {{0, 0, 0}, {side, side, side}};
    for (uint32_t index = 0; index < count; index++) {
        instances[index] =
            (Instance){.transform = transform_rotation(vec3_widen(random_direction(8, index)), index)};
        instances[index].transform.offset = vec3_widen(random_point_in(bounds, 9, index));
    }
    const Mesh *mesh = &subject->mesh;
    trial->scene =
        (Geometry){.mesh_count = 1, .instance_count = count, .meshes = &mesh, .instances = instances};
    const double seconds = bench_time(bench, place, trial);
    char name[TEXT_SIZE / 2], work[TEXT_SIZE], note[TEXT_SIZE];
    snprintf(name, sizeof name, "%u instances of %s", count, subject->name);
    snprintf(work, sizeof work, "Top tree, %s", name);
    snprintf(note, sizeof note, "upload included; %zu bytes each on the device", trial->top.bytes / count);
    const double target = is_dragon(subject) ? 700 : 0;
    subject->name = name;
    const float *rows = seconds >= 0 ? random_rays(bench, bounds, rays) : NULL;
    if (rows) {
        bench_report(bench, (BenchRow){work, seconds * 1e3, "ms", .note = note});
    }
    const bool ok = rows && time_list(bench, trial, rows, rays, "Random", target);
    arena_clear(&trial->top);
    return ok;
}

static bool run_growth(Bench *bench, Trial *trial) {
    const int largest = bench->quick ? 5 : on_gpu(bench) && device_memory_limit(bench->device) > 30e9 ? 8 : 7;
    bool ok = true;
    for (int power = 5; ok && power <= largest; power++) {
        char name[TEXT_SIZE];
        snprintf(name, sizeof name, "coil of 10^%d", power);
        *trial = (Trial){.subject.name = name, .is_growth = true, .halvings = 1};
        ok = bench_coil(bench, (uint32_t)pow(10, power), &trial->subject.mesh) && run_trial(bench, trial);
        pool_clear(&bench->pool);
    }
    return ok;
}

static bool run(Bench *bench) {
    static const struct {
        const char *name;
        bool (*run)(Bench *bench, Trial *trial);
    } WORKLOADS[] = {
        {"model", run_model}, {"big", run_big},     {"apartment", run_apartment},
        {"thin", run_pipes},  {"scene", run_scene}, {"growth", run_growth},
    };
    bool ok = true;
    for (size_t at = 0; ok && at < COUNT_OF(WORKLOADS); at++) {
        Trial trial = {0};
        ok = !bench_wants(bench, WORKLOADS[at].name) || WORKLOADS[at].run(bench, &trial);
        pool_clear(&bench->pool);
    }
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
