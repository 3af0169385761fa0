// Drawing, from a mesh's tree to pixels on the device. http_render.py times whole requests.
#include <stdio.h>

#include "kernels/render/reach.h"
#include "tests/bench/support/drawing.h"
#include "tests/bench/support/model.h"

typedef struct Sitter {
    Mesh mesh;
    const Mesh *meshes;
    Instance instance;
    Geometry geometry;
    Arena arena;
    TopLevel top_level;
    Look look;
    Shot shot;
    Reach reach;
    Style style;
    uint32_t covered; // pixels; counted only while it is 0
} Sitter;

static bool smooth(Bench *bench, void *context) {
    Sitter *sitter = context;
    Arena arena = {0};
    DeviceU32 corners;
    const bool ok =
        corners_build(bench->stream, &arena, &(DeviceMesh){.host = &sitter->mesh}, &corners, &bench->error);
    const bool waited = stream_wait(bench->stream, &bench->error);
    arena_clear(&arena);
    return ok && waited;
}

static bool fit(Bench *bench, void *context) {
    Sitter *sitter = context;
    ReachProbe probe;
    return !camera_probe(&sitter->shot, &probe) ||
           top_level_measure_reach(bench->stream, &bench->pool, &sitter->top_level, &sitter->geometry, &probe,
                                   &sitter->reach, &bench->error);
}

static bool count_covered(Bench *bench, DeviceColors drawn, uint32_t count, uint32_t *covered) {
    Color *pixels = pool_alloc(&bench->pool, count, sizeof *pixels, &bench->error);
    if (!pixels) {
        return false;
    }
    DOWNLOAD(bench->stream, pixels, drawn, count);
    for (uint32_t pixel = 0; pixel < count; pixel++) {
        *covered += pixels[pixel].a > 0;
    }
    return *covered > 0 || FAIL(&bench->error, ERROR_INTERNAL, "the picture is empty");
}

static bool draw(Bench *bench, void *context) {
    Sitter *sitter = context;
    Stream *stream = bench->stream;
    const Shot *shot = &sitter->shot;
    const RenderScene scene = {sitter->top_level, .looks.lone = sitter->look};
    const DeviceColors drawn =
        bench_draw(stream, stream_scratch(stream), &scene, sitter->style, shot, &sitter->reach);
    return sitter->covered > 0 || count_covered(bench, drawn, shot->width * shot->height, &sitter->covered);
}

static bool set_up(Bench *bench, Sitter *sitter) {
    Stream *stream = bench->stream;
    const Mesh *mesh = sitter->meshes = &sitter->mesh;
    sitter->instance.transform = transform_identity();
    sitter->geometry = (Geometry){1, 1, &sitter->meshes, &sitter->instance, .up = mesh->up};
    const uint32_t scale = bench->quick ? 10 : 120;
    sitter->shot =
        (Shot){camera_default_spec(), 16 * scale, 9 * scale, mesh_world_bounds(mesh), .up = mesh->up};
    Tree tree;
    return tree_build(stream, &sitter->arena, &bench->pool, &(DeviceMesh){.host = mesh}, TREE_WHOLE, &tree,
                      &bench->error) &&
           top_level_build(stream, &sitter->arena, &bench->pool, &sitter->geometry, &tree, &sitter->top_level,
                           &bench->error) &&
           corners_build(stream, &sitter->arena, &(DeviceMesh){.host = mesh}, &sitter->look.corners,
                         &bench->error) &&
           paint_build(stream, &sitter->arena, &(DeviceMesh){.host = mesh}, &sitter->look.paint,
                       &bench->error) &&
           fit(bench, sitter);
}

static bool run(Bench *bench) {
    static const struct {
        const char *name;
        bool (*work)(Bench *, void *);
        Style style;
    } WORKLOADS[] = {
        {"Render, fitting the camera", .work = fit},
        {"Render, smooth normals", .work = smooth},
        {"Render, flat, 1 sample", draw, {SHADING_FLAT, .samples = 1}},
        {"Render, flat", draw, {SHADING_FLAT, .samples = 16}},
        {"Render, studio", draw, {SHADING_STUDIO, .samples = 16}},
        {"Render, studio with outlines", draw, {SHADING_STUDIO, EDGES_OUTLINE, .samples = 16}},
    };
    Sitter sitter = {0};
    const char *model;
    bool ok = bench_model(bench, &sitter.mesh, &model) && set_up(bench, &sitter);
    for (size_t at = 0; ok && at < COUNT_OF(WORKLOADS); at++) {
        if (!bench_wants(bench, WORKLOADS[at].name)) {
            continue;
        }
        sitter.style = WORKLOADS[at].style;
        sitter.covered = 0;
        const double seconds = bench_time(bench, WORKLOADS[at].work, &sitter);
        char note[256];
        snprintf(note, sizeof note,
                 sitter.covered ? "%s, %u triangles, covering %u of %u x %u pixels" : "%s, %u triangles",
                 model, sitter.mesh.triangle_count, sitter.covered, sitter.shot.width, sitter.shot.height);
        ok = seconds >= 0;
        if (ok) {
            bench_report(bench, (BenchRow){WORKLOADS[at].name, seconds * 1e3, "ms", .note = note});
        }
    }
    arena_clear(&sitter.arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
