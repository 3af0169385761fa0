// Drawing, from a mesh's tree to pixels on the device. http_render.py times whole requests.
#include <stdio.h>

#include "kernels/render/reach.h"
#include "kernels/render/renderer.h"
#include "tests/bench/support/model.h"

typedef struct Studio {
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
} Studio;

static bool smooth(Bench *bench, void *context) {
    Studio *studio = context;
    Arena arena = {0};
    DeviceU32 corners;
    const bool ok = corners_build(bench->stream, &arena, &studio->mesh, &corners, &bench->error);
    const bool waited = stream_wait(bench->stream, &bench->error);
    arena_clear(&arena);
    return ok && waited;
}

static bool fit(Bench *bench, void *context) {
    Studio *studio = context;
    ReachProbe probe;
    return !camera_probe(&studio->shot, &probe) ||
           top_level_measure_reach(bench->stream, &bench->pool, &studio->top_level, &studio->geometry, &probe,
                                   &studio->reach, &bench->error);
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
    Studio *studio = context;
    Stream *stream = bench->stream;
    const Shot *shot = &studio->shot;
    const Camera camera = camera_resolve(shot, &studio->reach, 0);
    const Band band = {.top_level = studio->top_level,
                       .meter = stream_work_meter(stream, UINT64_MAX),
                       .view = camera_view(&camera, studio->top_level.origin),
                       .width = (int32_t)shot->width,
                       .height = (int32_t)shot->height,
                       .bottom = (int32_t)shot->height};
    Renderer renderer;
    renderer_open(&renderer, stream, stream_scratch(stream), &studio->style, &studio->look, 1, shot->width,
                  shot->height);
    const DeviceColors drawn = renderer_draw(&renderer, stream, &band, &camera);
    return studio->covered > 0 || count_covered(bench, drawn, band_pixel_count(&band), &studio->covered);
}

static bool set_up(Bench *bench, Studio *studio) {
    Stream *stream = bench->stream;
    const Mesh *mesh = studio->meshes = &studio->mesh;
    studio->instance.transform = transform_identity();
    studio->geometry = (Geometry){1, 1, &studio->meshes, &studio->instance, .up = mesh->up};
    const uint32_t scale = bench->quick ? 10 : 120;
    studio->shot =
        (Shot){camera_default_spec(), 16 * scale, 9 * scale, mesh_world_bounds(mesh), .up = mesh->up};
    Tree tree;
    return tree_build(stream, &studio->arena, &bench->pool, mesh, TREE_WHOLE, &tree, &bench->error) &&
           top_level_build(stream, &studio->arena, &bench->pool, &studio->geometry, &tree, &studio->top_level,
                           &bench->error) &&
           corners_build(stream, &studio->arena, mesh, &studio->look.corners, &bench->error) &&
           paint_build(stream, &studio->arena, &bench->pool, mesh, &studio->look.paint, &bench->error) &&
           fit(bench, studio);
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
    Studio studio = {0};
    const char *model;
    bool ok = bench_model(bench, &studio.mesh, &model) && set_up(bench, &studio);
    for (size_t at = 0; ok && at < COUNT_OF(WORKLOADS); at++) {
        if (!bench_wants(bench, WORKLOADS[at].name)) {
            continue;
        }
        studio.style = WORKLOADS[at].style;
        studio.covered = 0;
        const double seconds = bench_time(bench, WORKLOADS[at].work, &studio);
        char note[256];
        snprintf(note, sizeof note,
                 studio.covered ? "%s, %u triangles, covering %u of %u x %u pixels" : "%s, %u triangles",
                 model, studio.mesh.triangle_count, studio.covered, studio.shot.width, studio.shot.height);
        ok = seconds >= 0;
        if (ok) {
            bench_report(bench, (BenchRow){WORKLOADS[at].name, seconds * 1e3, "ms", .note = note});
        }
    }
    arena_clear(&studio.arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
