// Isosurfaces, from a volume on the device or a formula to a mesh on the device. http_surfaces.py compares
// with scikit-image.
#include <stdio.h>

#include "kernels/tessellate/isosurface/isosurface.h"
#include "protocol/parameters/formula.h"
#include "tests/bench/support/harness.h"

enum { PERIODS = 4 };

// Of the gyroid's nodal approximation, in one period of side 1.
static const double AREA_OF_PERIOD = 3.092;

typedef struct Workload {
    Isosurface start, surface;
    Arena arena; // of the last run
} Workload;

static bool make_gyroid(Bench *bench, size_t side, Array *volume) {
    SinCos *waves = pool_alloc(&bench->pool, side, sizeof *waves, &bench->error);
    float *samples =
        waves ? pool_alloc(&bench->pool, side * side * side, sizeof *samples, &bench->error) : NULL;
    for (size_t at = 0; samples && at < side; at++) {
        waves[at] = sincos_degrees(360.0 * PERIODS * (double)at / (double)(side - 1));
    }
    for (size_t at = 0; samples && at < side * side * side; at++) {
        const SinCos x = waves[at / side / side], y = waves[at / side % side], z = waves[at % side];
        samples[at] = (float)(x.sin * y.cos + y.sin * z.cos + z.sin * x.cos);
    }
    *volume = (Array){DTYPE_FLOAT32, 3, {side, side, side}, .data = samples};
    return samples != NULL;
}

static bool march(Bench *bench, void *context) {
    Workload *workload = context;
    arena_clear(&workload->arena);
    workload->surface = workload->start;
    while (!isosurface_count(&workload->surface, bench->stream, &workload->arena)) {
    }
    while (!isosurface_build(&workload->surface, bench->stream, &workload->arena)) {
    }
    return stream_ok(bench->stream, &bench->error);
}

static bool check_area(Bench *bench, const Isosurface *surface) {
    Pool pool = {0};
    Mesh mesh = {.vertex_count = surface->vertex_count, .triangle_count = (uint32_t)surface->triangle_count};
    mesh.positions = pool_alloc(&pool, mesh.vertex_count, sizeof(Vec3), &bench->error);
    mesh.triangles = pool_alloc(&pool, mesh.triangle_count, sizeof(Triangle), &bench->error);
    bool ok = mesh.positions && mesh.triangles;
    if (ok) {
        DOWNLOAD(bench->stream, mesh.positions, surface->marching.positions, mesh.vertex_count);
        DOWNLOAD(bench->stream, mesh.triangles, surface->marching.triangles, mesh.triangle_count);
        const double area = mesh_measure(&mesh).area / (PERIODS * PERIODS * PERIODS);
        ok = fabs(area / AREA_OF_PERIOD - 1) < 0.01 ||
             FAIL(&bench->error, ERROR_INTERNAL, "a period of the gyroid has an area of %g", area);
    }
    pool_clear(&pool);
    return ok;
}

static bool time_workload(Bench *bench, const char *name, const IsosurfaceSpec *spec, double target) {
    if (!bench_wants(bench, name)) {
        return true;
    }
    Workload workload = {0};
    bool ok = isosurface_prepare(&workload.start, spec, &bench->error);
    const double seconds = ok ? bench_time(bench, march, &workload) : -1;
    ok = seconds >= 0 && check_area(bench, &workload.surface);
    if (ok) {
        char note[128];
        snprintf(note, sizeof note, "%u^3 samples, %.0f triangles", workload.surface.marching.field.size.row,
                 (double)workload.surface.triangle_count);
        bench_report(bench, (BenchRow){name, seconds * 1e3, "ms", target, .note = note});
    }
    arena_clear(&workload.arena);
    return ok;
}

static bool run(Bench *bench) {
    const uint32_t side = bench->quick ? 64 : 256;
    const double step = (double)PERIODS / (side - 1);
    DeviceArray volume = {0};
    Arena resident = {0};
    Formula formula;
    const IsosurfaceSpec of_volume = {.volume = &volume, .spacing = {step, step, step}};
    const IsosurfaceSpec of_formula = {
        .formula = &formula, .resolution = {side, side, side}, .spacing = {step, step, step}};
    if (!make_gyroid(bench, side, &volume.host)) {
        return false;
    }
    volume.values = device_array_whole(bench->stream, &resident, &volume);
    const bool ok =
        time_workload(bench, "Isosurface, gyroid", &of_volume, 1.5) &&
        formula_parse("sin(2*pi*x) * cos(2*pi*y) + sin(2*pi*y) * cos(2*pi*z) + sin(2*pi*z) * cos(2*pi*x)",
                      (const char *const[]){"x", "y", "z", NULL}, &formula, &bench->error) &&
        time_workload(bench, "Isosurface, formula", &of_formula, 0);
    arena_clear(&resident);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
