// Subdivision, from a cage on the host to positions and triangles on the device, beside OpenSubdiv on one
// core.
#include <stdio.h>

#include "protocol/parameters/formula.h"
#include "tests/bench/support/harness.h"
#include "tests/peers/opensubdiv_peer.h"

typedef struct Workload {
    const char *name;
    SubdivisionSpec spec;
    double target;
    Subdivision subdivision;
} Workload;

// Of side x side quads, or of twice as many triangles.
static bool make_torus(Bench *bench, uint32_t side, bool triangles, CageSpec *cage) {
    static const uint32_t STEPS[2][6][2] = {{{0, 0}, {1, 0}, {1, 1}, {0, 1}},
                                            {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}}};
    const uint32_t count = side * side, size = triangles ? 6 : 4;
    Vec3 *positions = pool_alloc(&bench->pool, count, sizeof *positions, &bench->error);
    uint32_t *starts = pool_zeroed(&bench->pool, count + 1, sizeof *starts, &bench->error);
    uint32_t *corners = pool_alloc(&bench->pool, count, size * sizeof *corners, &bench->error);
    if (!positions || !starts || !corners) {
        return false;
    }
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t ring = at / side, spoke = at % side;
        const SinCos round = sincos_degrees(360.0 * ring / side), tube = sincos_degrees(360.0 * spoke / side);
        positions[at] = dvec3_narrow(dvec3((3 + tube.cos) * round.cos, (3 + tube.cos) * round.sin, tube.sin));
        starts[at + 1] = 4 * (at + 1);
        for (uint32_t corner = 0; corner < size; corner++) {
            const uint32_t *step = STEPS[triangles][corner];
            corners[size * at + corner] = (ring + step[0]) % side * side + (spoke + step[1]) % side;
        }
    }
    *cage = (CageSpec){.vertex_count = count,
                       .face_count = triangles ? 2 * count : count,
                       .positions = positions,
                       .face_starts = triangles ? NULL : starts,
                       .corners = corners,
                       .weld = true};
    return true;
}

static bool subdivide(Bench *bench, Workload *workload, Arena *arena) {
    if (!subdivision_begin(&workload->subdivision, &workload->spec, bench->stream, arena, &bench->error)) {
        return false;
    }
    while (!subdivision_advance(&workload->subdivision, bench->stream)) {
    }
    return subdivision_end(&workload->subdivision, bench->stream, &bench->error) &&
           stream_wait(bench->stream, &bench->error);
}

static bool subdivide_and_drop(Bench *bench, void *workload) {
    Arena arena = {0};
    const bool ok = subdivide(bench, workload, &arena);
    arena_clear(&arena);
    return ok;
}

static double run_opensubdiv(Bench *bench, void *spec) {
    Pool pool = {0};
    PeerSurface theirs;
    const double seconds = opensubdiv_refine(spec, &pool, &theirs, &bench->error) ? theirs.seconds : -1;
    pool_clear(&pool);
    return seconds;
}

static bool check_against_peer(Bench *bench, Workload *workload) {
    const Subdivision *ours = &workload->subdivision;
    Pool pool = {0};
    Arena arena = {0};
    PeerSurface theirs = {0};
    Vec3 *positions = pool_alloc(&pool, ours->vertex_count, sizeof *positions, &bench->error);
    Triangle *triangles = pool_alloc(&pool, ours->triangle_count, sizeof *triangles, &bench->error);
    bool ok = positions && triangles && subdivide(bench, workload, &arena) &&
              opensubdiv_refine(&workload->spec, &pool, &theirs, &bench->error);
    if (ok) {
        DOWNLOAD(bench->stream, positions, ours->positions, ours->vertex_count);
        DOWNLOAD(bench->stream, triangles, ours->triangles, ours->triangle_count);
        const double distance = opensubdiv_distance(&theirs, &workload->spec, positions, ours->vertex_count,
                                                    triangles, ours->triangle_count);
        ok = distance < 1e-5 ||
             FAIL(&bench->error, ERROR_INTERNAL, "%s: %g from OpenSubdiv", workload->name, distance);
    }
    arena_clear(&arena);
    pool_clear(&pool);
    return ok;
}

static bool time_workload(Bench *bench, Workload *workload, uint32_t side) {
    SubdivisionSpec *spec = &workload->spec;
    if (!make_torus(bench, side, spec->scheme == SCHEME_LOOP, &spec->cage)) {
        return false;
    }
    const bool with_peer = bench->peers && !spec->displacement.formula;
    const double seconds = bench_time(bench, subdivide_and_drop, workload);
    const double peer_seconds = with_peer ? bench_time_peer(bench, run_opensubdiv, spec) : 0;
    if (seconds < 0 || peer_seconds < 0 || (with_peer && !check_against_peer(bench, workload))) {
        return false;
    }
    char note[128];
    snprintf(note, sizeof note, "%u faces to %u triangles, topology included", spec->cage.face_count,
             workload->subdivision.triangle_count);
    bench_report(bench, (BenchRow){workload->name, seconds * 1e3, "ms", workload->target,
                                   with_peer ? "OpenSubdiv, one core" : NULL, peer_seconds * 1e3, note});
    return true;
}

static bool run(Bench *bench) {
    Formula ripples;
    const struct {
        const char *name;
        uint32_t side;
        SubdivisionSpec spec;
        double target;
    } rows[] = {
        {"Subdivision, torus", 128, {.levels = 4}, 3},
        {"Subdivision, torus, Loop", 128, {.scheme = SCHEME_LOOP, .levels = 4}, 0},
        {"Subdivision, torus, limit and displacement",
         128,
         {.levels = 4, .limit = true, .displacement = {&ripples, .scale = 1}},
         0},
        {"Subdivision, large cage", 1024, {.levels = 1}, 0},
    };
    bool ok = formula_parse("sin(20 * x) * sin(20 * y) / 50", (const char *const[]){"x", "y", "z", NULL},
                            &ripples, &bench->error);
    for (size_t at = 0; ok && at < COUNT_OF(rows); at++) {
        Workload workload = {.name = rows[at].name, .spec = rows[at].spec, .target = rows[at].target};
        ok = !bench_wants(bench, workload.name) ||
             time_workload(bench, &workload, bench->quick ? rows[at].side / 16 : rows[at].side);
    }
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
