// Compressing pictures, from pixels on the device to a whole PNG on the host, beside libpng on one core.
#include <stdio.h>

#include "kernels/base/clock.h"
#include "kernels/deflate/deflate.h"
#include "protocol/images/image.h"
#include "protocol/images/png_writer.h"
#include "tests/bench/support/drawing.h"
#include "tests/bench/support/model.h"

typedef struct Subject {
    Arena arena;
    TopLevel top_level;
    Look look;
    Shot shot;

    PictureShape shape;
    DeviceColors pixels;
    Pool pool; // of the last file
    Output file;
} Subject;

// Seen from 1.1 diagonals of its box along +z, with y up.
static bool place_model(Bench *bench, const Mesh *mesh, Subject *subject) {
    const DBox bounds = mesh_world_bounds(mesh);
    const uint32_t scale = bench->quick ? 10 : 120;
    subject->shot = (Shot){camera_default_spec(), 16 * scale, 9 * scale, bounds, .up = UP_Y};
    CameraSpec *camera = &subject->shot.spec;
    camera->azimuth = camera->elevation = 0;
    camera->distance = 1.1 * dvec3_length(dvec3_sub(bounds.max, bounds.min));
    const Geometry geometry = {1, 1, &mesh, &(Instance){.transform = transform_identity()}, .up = UP_Y};
    Stream *stream = bench->stream;
    Tree tree;
    return tree_build(stream, &subject->arena, &bench->pool, &(DeviceMesh){.host = mesh}, TREE_WHOLE, &tree,
                      &bench->error) &&
           top_level_build(stream, &subject->arena, &bench->pool, &geometry, &tree, &subject->top_level,
                           &bench->error) &&
           corners_build(stream, &subject->arena, &(DeviceMesh){.host = mesh}, &subject->look.corners,
                         &bench->error);
}

static void draw(Stream *stream, const Style *style, Subject *subject) {
    const Shot *shot = &subject->shot;
    const RenderScene scene = {subject->top_level, .looks.lone = subject->look};
    subject->shape =
        (PictureShape){shot->width, shot->height, style->display.background.a ? PIXEL_RGB : PIXEL_RGBA};
    subject->pixels = bench_draw(stream, &subject->arena, &scene, *style, shot, &(Reach){0});
}

static void take_stream(void *png, Bytes bytes, bool last) {
    png_writer_data(png, bytes, last);
}

static PngWriter start_file(Subject *subject) {
    pool_clear(&subject->pool);
    subject->file = (Output){.pool = &subject->pool};
    PngWriter png = {.output = &subject->file, .shape = subject->shape};
    png_writer_start(&png);
    png_writer_start_frame(&png);
    return png;
}

static bool compress(Bench *bench, void *context) {
    Subject *subject = context;
    PngWriter png = start_file(subject);
    Deflater deflater = {.shape = subject->shape, take_stream, &png, &subject->arena, &subject->pool};
    const bool ok =
        deflate_rows(&deflater, bench->stream, subject->pixels.at, subject->shape.height, &bench->error);
    png_writer_finish(&png);
    return ok && output_ok(&subject->file, &bench->error);
}

static bool check_file(Subject *subject, const Color *pixels, Error *error) {
    const size_t size = pixel_size_in_file(subject->shape.type);
    Bytes file;
    Array image;
    if (!output_join(&subject->file, &file, error) ||
        !image_read(file, &DEFAULT_LIMITS, &subject->pool, &image, error)) {
        return false;
    }
    for (size_t at = 0; at < (size_t)subject->shape.width * subject->shape.height; at++) {
        if (memcmp((const uint8_t *)image.data + at * size, &pixels[at], size) != 0) {
            return FAIL(error, ERROR_INTERNAL, "pixel %zu of the PNG is wrong", at);
        }
    }
    return true;
}

typedef struct Race {
    Subject *subject;
    Color *pixels;
} Race;

static double run_libpng(Bench *bench, void *context) {
    const Race *race = context;
    const double start = clock_now();
    PngWriter png = start_file(race->subject);
    return png_writer_compress(&png, race->pixels, &bench->error) ? clock_now() - start : -1;
}

static bool measure(Bench *bench, Subject *subject, BenchRow time) {
    const size_t count = (size_t)subject->shape.width * subject->shape.height;
    Color *pixels = pool_alloc(&bench->pool, count, sizeof *pixels, &bench->error);
    time.value = bench_time(bench, compress, subject) * 1e3;
    if (!pixels || time.value < 0) {
        return false;
    }
    DOWNLOAD(bench->stream, pixels, subject->pixels, count);
    char name[64];
    snprintf(name, sizeof name, "%s, size", time.work);
    BenchRow size = {name, (double)subject->file.size / 1e3, "kB", .note = time.note};
    if (!check_file(subject, pixels, &bench->error)) {
        return false;
    }
    if (bench->peers) {
        time.peer = size.peer = "libpng";
        time.peer_value = bench_time_peer(bench, run_libpng, &(Race){subject, pixels}) * 1e3;
        if (time.peer_value < 0) {
            return false;
        }
        size.peer_value = (double)subject->file.size / 1e3;
        size.target = time.target ? 1.25 * size.peer_value : 0;
    }
    bench_report(bench, time);
    bench_report(bench, size);
    return true;
}

static bool run(Bench *bench) {
    static const struct {
        const char *name;
        double target;
        Style style;
    } WORKLOADS[] = {
        {"PNG, flat", 0.5, {SHADING_FLAT, .samples = 1, .display.background = {255, 255, 255, 255}}},
        {"PNG, studio", 0.5, {SHADING_STUDIO, .samples = 16, .display.background = {255, 255, 255, 255}}},
        {"PNG, transparent", 0, {SHADING_STUDIO, .samples = 16}},
    };
    Heap *heap = heap_create(1 << 30, &bench->error); // keeps freed blocks, as the daemon's does
    Subject subject = {.pool.heap = heap};
    Mesh mesh;
    const char *model;
    bool ok = heap && bench_model(bench, &mesh, &model) && place_model(bench, &mesh, &subject);
    for (size_t at = 0; ok && at < COUNT_OF(WORKLOADS); at++) {
        if (bench_wants(bench, WORKLOADS[at].name)) {
            char note[256];
            snprintf(note, sizeof note, "%s, %u x %u", model, subject.shot.width, subject.shot.height);
            draw(bench->stream, &WORKLOADS[at].style, &subject);
            ok = measure(bench, &subject,
                         (BenchRow){WORKLOADS[at].name, 0, "ms", WORKLOADS[at].target, .note = note});
        }
    }
    pool_clear(&subject.pool);
    heap_destroy(heap);
    arena_clear(&subject.arena);
    return ok;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
