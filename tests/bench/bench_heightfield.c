// Height fields, from samples on the host to a mesh on the device. http_heightfield.py compares with Delatin.
#include <stdio.h>

#include "kernels/tessellate/heightfield/heightfield.h"
#include "protocol/parameters/formula.h"
#include "tests/bench/support/harness.h"

typedef struct Workload {
    const char *name;
    HeightfieldSpec spec;
    double target;
    HeightfieldMesh mesh;
    uint32_t rounds;
} Workload;

static double smooth_noise(uint64_t seed, double x, double y) {
    const uint64_t corner = (uint64_t)y << 32 | (uint64_t)x, above = corner + (1ULL << 32);
    const double u = x - floor(x), v = y - floor(y), s = u * u * (3 - 2 * u), t = v * v * (3 - 2 * v);
    return (1 - t) * ((1 - s) * random_unit(seed, corner) + s * random_unit(seed, corner + 1)) +
           t * ((1 - s) * random_unit(seed, above) + s * random_unit(seed, above + 1));
}

// Fractal mountains some 2,000 high, rough down to the single sample.
static float *make_terrain(Bench *bench, uint32_t side) {
    float *heights = pool_alloc(&bench->pool, (size_t)side * side, sizeof *heights, &bench->error);
    for (uint32_t sample = 0; heights && sample < side * side; sample++) {
        const uint32_t row = sample / side, column = sample % side;
        double height = 0;
        for (uint32_t wave = 1024; wave >= 2; wave /= 2) {
            height += 1.5 * wave * smooth_noise(wave, (double)column / wave, (double)row / wave);
        }
        heights[sample] = (float)height;
    }
    return heights;
}

static bool tessellate(Bench *bench, void *context) {
    Workload *workload = context;
    Arena arena = {0};
    Heightfield field = {.spec = workload->spec, .arena = &arena};
    bool ok = true;
    while (ok && field.stage != HEIGHTFIELD_REFINED) {
        ok = heightfield_advance(&field, bench->stream, &bench->error) &&
             stream_finish(bench->stream, &bench->error);
    }
    ok = ok && heightfield_assemble(&field, bench->stream, false, &workload->mesh, &bench->error) &&
         stream_wait(bench->stream, &bench->error);
    workload->rounds = field.rounds;
    arena_clear(&arena);
    return ok;
}

static bool time_workload(Bench *bench, Workload *workload) {
    const double seconds = bench_time(bench, tessellate, workload);
    const HeightfieldSpec *spec = &workload->spec;
    const HeightfieldMesh *mesh = &workload->mesh;
    if (seconds < 0) {
        return false;
    }
    if (spec->budget ? mesh->triangle_count > spec->budget : mesh->rounded_error > spec->tolerance) {
        return FAIL(&bench->error, ERROR_INTERNAL, "%s: %u triangles with an error of %g", workload->name,
                    mesh->triangle_count, mesh->rounded_error);
    }
    char note[128];
    snprintf(note, sizeof note, "%u^2 samples, %u triangles, error %.4g, %u rounds", spec->x.count,
             mesh->triangle_count, mesh->max_error, workload->rounds);
    bench_report(bench, (BenchRow){workload->name, seconds * 1e3, "ms", workload->target, .note = note});
    return true;
}

static HeightfieldSpec square_spec(uint32_t side, double size, double tolerance) {
    const GridAxis axis = {.count = side, .last = size, .step = size / (side - 1)};
    return (HeightfieldSpec){.x = axis,
                             .y = axis,
                             .encoding = HEIGHTS_PLAIN,
                             .nodata = NAN,
                             .z_scale = 1,
                             .tolerance = tolerance,
                             .limit = UINT32_MAX};
}

static bool run(Bench *bench) {
    const uint32_t side = bench->quick ? 257 : 4097;
    Workload workloads[] = {
        {"Height field", square_spec(side, side - 1, 6), .target = 50},
        {"Height field, coarse", square_spec(side, side - 1, 24), .target = 50},
        {"Height field, fine", square_spec(side, side - 1, 2), .target = 0},
        {"Height field, locked border", square_spec(side, side - 1, 6), .target = 0},
        {"Height field, budget", square_spec(side, side - 1, 0), .target = 0},
        {"Height field, classic formula", square_spec(side, 2048, 0.001), .target = 0},
    };
    Formula classic;
    workloads[3].spec.lock_border = true;
    workloads[4].spec.budget = side * side / 16;
    workloads[5].spec.formula = &classic;
    workloads[5].spec.relative = true;
    bool ok = formula_parse("(x+512)^2 + (y+512)^4 * (x+512)", (const char *const[]){"x", "y", NULL},
                            &classic, &bench->error);
    const float *terrain = NULL;
    for (size_t at = 0; ok && at < COUNT_OF(workloads); at++) {
        if (bench_wants(bench, workloads[at].name)) {
            terrain = terrain ? terrain : make_terrain(bench, side);
            workloads[at].spec.raster.host = (Array){DTYPE_FLOAT32, 2, {side, side}, .data = terrain};
            ok = terrain && time_workload(bench, &workloads[at]);
        }
    }
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
