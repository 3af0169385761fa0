// Nearest points and visibility, from points on the host to answers on the host.
#include <stdio.h>

#include "kernels/base/clock.h"
#include "kernels/rays/nearest.h"
#include "kernels/rays/rows.h"
#include "kernels/rays/visibility.h"
#include "kernels/winding/winding.h"
#include "tests/bench/support/model.h"
#include "tests/bench/support/subject.h"
#include "tests/peers/embree_peer.h"

enum { TEXT_SIZE = 160, MILLION = 1000000, PEER_POINTS = 100000, CHECKED_WINDINGS = 8 };

typedef struct Trial {
    Subject subject;
    DeviceArray points;
    Vec3 *normals;
    float *answers;
    bool is_signed;
    Winding winding;
    Visibility visibility;
} Trial;

static uint32_t point_count(const Bench *bench) {
    return bench->quick ? 5000 : device_info(bench->device)->kind == DEVICE_CUDA ? MILLION : PEER_POINTS;
}

// On random triangles, in no order; or else uniform in the bounds.
static bool make_points(Bench *bench, Trial *trial, uint32_t count, bool on_surface) {
    const Mesh *mesh = &trial->subject.mesh;
    Vec3 *points = pool_alloc(&bench->pool, count, sizeof *points, &bench->error);
    trial->normals = pool_alloc(&bench->pool, count, sizeof(Vec3), &bench->error);
    trial->answers = pool_alloc(&bench->pool, count, sizeof(float), &bench->error);
    trial->points = device_array_of((Array){DTYPE_FLOAT32, 2, {count, 3}, .data = points});
    if (!points || !trial->normals || !trial->answers) {
        return false;
    }
    for (uint32_t point = 0; point < count; point++) {
        const uint32_t *corners = mesh->triangles[random_bits(3, point) % mesh->triangle_count].corners;
        const Vec3 a = mesh->positions[corners[0]], ab = vec3_sub(mesh->positions[corners[1]], a),
                   ac = vec3_sub(mesh->positions[corners[2]], a);
        const float along = sqrtf(random_unit(4, point)), share = random_unit(5, point);
        points[point] = on_surface
                            ? vec3_add_scaled(vec3_add_scaled(a, ab, along * share), ac, along * (1 - share))
                            : random_point_in(mesh->bounds, 6, point);
        trial->normals[point] = vec3_unit(vec3_cross(ab, ac));
    }
    return true;
}

static bool find_nearest(Bench *bench, void *context) {
    const Trial *trial = context;
    Stream *stream = bench->stream;
    const uint32_t count = (uint32_t)trial->points.shape[0];
    Seeking seeking = {.top_level = trial->subject.top_level,
                       .meter = stream_work_meter(stream, UINT64_MAX),
                       .points = rows_of(stream, &trial->points, 0, count)};
    SCRATCH_NEW(stream, seeking.distance, count);
    nearest_find(stream, seeking, count, trial->is_signed);
    DOWNLOAD(stream, trial->answers, seeking.distance, count);
    return true;
}

typedef struct Race {
    const Embree *embree;
    const Vec3 *points;
    uint32_t count;
    float *distances;
} Race;

static double run_embree(Bench *bench, void *context) {
    (void)bench;
    const Race *race = context;
    const double start = clock_now();
    embree_nearest(race->embree, race->points, race->count, race->distances);
    return clock_now() - start;
}

static bool race_embree(Bench *bench, const Trial *trial, const Embree *embree, BenchRow *row) {
    const uint32_t count = min_u32((uint32_t)trial->points.shape[0], PEER_POINTS);
    float *distances = pool_alloc(&bench->pool, count, sizeof *distances, &bench->error);
    if (!distances) {
        return false;
    }
    row->peer = "Embree";
    row->peer_value =
        count /
        bench_time_peer(bench, run_embree, &(Race){embree, trial->points.host.data, count, distances}) / 1e6;
    for (uint32_t point = 0; point < count; point++) {
        if (!(fabsf(distances[point] - trial->answers[point]) <=
              1e-4F * top_level_reach(&trial->subject.top_level))) {
            return FAIL(&bench->error, ERROR_INTERNAL, "%s: point %u is %g away, but %g for Embree",
                        row->work, point, trial->answers[point], distances[point]);
        }
    }
    return true;
}

static bool time_nearest(Bench *bench, Trial *trial, const Embree *embree, const char *kind, double target) {
    char work[TEXT_SIZE];
    snprintf(work, sizeof work, "%s, %s", kind, trial->subject.name);
    const double seconds = bench_time(bench, find_nearest, trial);
    BenchRow row = {work, (double)trial->points.shape[0] / seconds / 1e6, "Mpoints/s", target,
                    .note = "distances; copies included"};
    if (seconds < 0 || (embree && !race_embree(bench, trial, embree, &row))) {
        return false;
    }
    bench_report(bench, row);
    return stream_finish(bench->stream, &bench->error);
}

static bool run_nearest(Bench *bench, Trial *trial) {
    const Embree *embree =
        bench->peers ? embree_build(&trial->subject.mesh, 0, false, &bench->pool, &bench->error) : NULL;
    const bool has_target = strcmp(trial->subject.name, "dragon") == 0;
    if ((bench->peers && !embree) || !make_points(bench, trial, point_count(bench), true) ||
        !time_nearest(bench, trial, embree, "Nearest, on the surface", 0) ||
        !make_points(bench, trial, point_count(bench), false) ||
        !time_nearest(bench, trial, embree, "Nearest, in the bounds", has_target ? 200 : 0)) {
        return false;
    }
    trial->is_signed = true;
    return time_nearest(bench, trial, NULL, "Signed distance, in the bounds", 0);
}

static bool wind(Bench *bench, void *context) {
    const Trial *trial = context;
    Stream *stream = bench->stream;
    const uint32_t count = (uint32_t)trial->points.shape[0];
    Winding winding = trial->winding;
    winding.meter = stream_work_meter(stream, UINT64_MAX);
    winding.points = rows_of(stream, &trial->points, 0, count);
    SCRATCH_NEW(stream, winding.winding, count);
    winding_find(stream, winding, count);
    DOWNLOAD(stream, trial->answers, winding.winding, count);
    return true;
}

// The first few answers, against the sum over every triangle.
static bool check_winding(Bench *bench, const Trial *trial) {
    const Mesh *mesh = &trial->subject.mesh;
    for (uint32_t row = 0; row < CHECKED_WINDINGS; row++) {
        const Vec3 point =
            dvec3_narrow(dvec3_sub(vec3_widen(((const Vec3 *)trial->points.host.data)[row]), mesh->origin));
        double sum = 0;
        for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
            const uint32_t *corners = mesh->triangles[triangle].corners;
            sum += triangle_solid_angle(vec3_sub(mesh->positions[corners[0]], point),
                                        vec3_sub(mesh->positions[corners[1]], point),
                                        vec3_sub(mesh->positions[corners[2]], point)) /
                   (4 * PI_F32);
        }
        if (!(fabs(sum - trial->answers[row]) < 0.05)) {
            return FAIL(&bench->error, ERROR_INTERNAL, "point %u winds %g times, not %g", row, sum,
                        trial->answers[row]);
        }
    }
    return true;
}

static bool run_winding(Bench *bench, Trial *trial) {
    Subject *subject = &trial->subject;
    const Geometry geometry = {.mesh_count = 1,
                               .instance_count = 1,
                               .meshes = (const Mesh *[]){&subject->mesh},
                               .instances = &(Instance){.transform = transform_identity()}};
    const uint32_t count = point_count(bench);
    ClusterTree tree;
    if (!make_points(bench, trial, count, false) ||
        !cluster_tree_build(bench->stream, &subject->arena, &bench->pool,
                            &(DeviceMesh){.host = &subject->mesh}, &tree, &bench->error) ||
        !winding_start(&trial->winding, bench->stream, &subject->arena, &bench->pool, &geometry,
                       &subject->top_level, &tree, &bench->error)) {
        return false;
    }
    const double seconds = bench_time(bench, wind, trial);
    if (seconds < 0 || !check_winding(bench, trial)) {
        return false;
    }
    char work[TEXT_SIZE];
    snprintf(work, sizeof work, "Winding numbers, in the bounds, %s", subject->name);
    bench_report(bench,
                 (BenchRow){work, count / seconds / 1e6, "Mpoints/s",
                            strcmp(subject->name, "dragon") == 0 ? 100 : 0, .note = "copies included"});
    return stream_finish(bench->stream, &bench->error);
}

static bool look(Bench *bench, void *context) {
    Trial *trial = context;
    Visibility *visibility = &trial->visibility;
    Arena arena = {0};
    visibility_start(visibility, bench->stream, &arena, &trial->subject.top_level);
    bool ok = true;
    while (ok && visibility->points_done < trial->points.shape[0]) {
        ok = visibility_advance(visibility, bench->stream, stream_work_meter(bench->stream, UINT64_MAX),
                                &bench->error);
        DOWNLOAD(bench->stream, trial->answers + visibility->points_done - visibility->visible_count,
                 visibility->visible, visibility->visible_count);
        ok = ok && stream_check_work(bench->stream, &bench->error) &&
             stream_finish(bench->stream, &bench->error);
    }
    arena_clear(&arena);
    return ok;
}

static bool time_visibility(Bench *bench, Trial *trial, const char *kind) {
    const Visibility *visibility = &trial->visibility;
    const size_t points = trial->points.shape[0];
    const double seconds = bench_time(bench, look, trial);
    double seen = 0;
    for (size_t point = 0; point < points; point++) {
        seen += trial->answers[point];
    }
    char work[TEXT_SIZE], note[TEXT_SIZE];
    snprintf(work, sizeof work, "Visibility, %s, %s", kind, trial->subject.name);
    snprintf(note, sizeof note, "%zu points on the surface against %u directions; %.1f%% seen", points,
             visibility->aim_count, 100 * seen / (double)points / visibility->aim_count);
    if (seconds >= 0) {
        bench_report(bench,
                     (BenchRow){work, seconds * 1e3, "ms", points == MILLION ? 1000 : 0, .note = note});
    }
    return seconds >= 0;
}

static bool run_visibility(Bench *bench, Trial *trial) {
    const uint32_t points = point_count(bench), count = points == MILLION ? 1000 : 10;
    DVec3 *directions = pool_alloc(&bench->pool, count, sizeof *directions, &bench->error);
    if (!directions || !make_points(bench, trial, points, true)) {
        return false;
    }
    for (uint32_t aim = 0; aim < count; aim++) {
        directions[aim] = vec3_widen(random_direction(7, aim));
    }
    trial->visibility =
        (Visibility){.points = trial->points,
                     .aims = device_array_of((Array){DTYPE_FLOAT64, 2, {count, 3}, .data = directions}),
                     .aim_count = count,
                     .offset = NAN};
    if (!time_visibility(bench, trial, "no normals")) {
        return false;
    }
    trial->visibility.normals =
        device_array_of((Array){DTYPE_FLOAT32, 2, {points, 3}, .data = trial->normals});
    return time_visibility(bench, trial, "with normals");
}

static bool run_subject(Bench *bench, Trial *trial) {
    return subject_top_level(bench, &trial->subject) &&
           (!bench_wants(bench, "nearest") || run_nearest(bench, trial)) &&
           (!bench_wants(bench, "winding") || run_winding(bench, trial)) &&
           (!bench_wants(bench, "visibility") || run_visibility(bench, trial));
}

static bool run(Bench *bench) {
    Trial model = {0}, apartment = {0};
    const bool ok = bench_model(bench, &model.subject.mesh, &model.subject.name) &&
                    run_subject(bench, &model) &&
                    (!bench->data_dir || bench->quick ||
                     (subject_read_apartment(bench, &apartment.subject) && run_subject(bench, &apartment)));
    pool_clear(&bench->pool);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
