// Drawing a volume, from its bricks to pixels on the device. Each row is that of the slowest of several
// sides.
#include <stdio.h>

#include "kernels/render/renderer.h"
#include "tests/bench/support/harness.h"

typedef struct Scan {
    DeviceArray array;
    Arena arena;
    VolumeSamples samples;
    VolumeSpec spec;
    uint32_t pixel_samples;
    Shot shot;
    Camera camera;
    Volume volume;
    bool counts;    // the next picture's alpha
    double covered; // the share of that picture
    double alpha;   // its mean over that share
} Scan;

// A gyroid's smooth walls, four to a side, fill the whole cube. A little grain keeps neighbours unlike.
static bool make_array(Bench *bench, uint32_t side, DeviceArray *array) {
    uint8_t *values = pool_alloc(&bench->pool, (size_t)side * side, side, &bench->error);
    SinCos32 *turns = values ? pool_alloc(&bench->pool, side, sizeof *turns, &bench->error) : NULL;
    if (!turns) {
        return false;
    }
    for (uint32_t index = 0; index < side; index++) {
        turns[index] = sincos_turns(4.0F * (float)index / (float)side);
    }
    uint32_t index = 0;
    for (const SinCos32 *x = turns; x < turns + side; x++) {
        for (const SinCos32 *y = turns; y < turns + side; y++) {
            for (const SinCos32 *z = turns; z < turns + side; z++, index++) {
                const float gyroid = x->sin * y->cos + y->sin * z->cos + z->sin * x->cos;
                values[index] = (uint8_t)(126 + 82 * gyroid + (float)(index * 0x9E3779B9U >> 30));
            }
        }
    }
    *array = device_array_of((Array){DTYPE_UINT8, 3, {side, side, side}, .data = values});
    return true;
}

static bool build(Bench *bench, const DeviceArray *array, Arena *arena, VolumeSamples *samples) {
    bool ok = true;
    while (ok && !samples->complete) {
        ok = samples_build(samples, bench->stream, arena, &bench->pool, array, &bench->error);
    }
    return ok;
}

static bool build_again(Bench *bench, void *context) {
    return build(bench, &((Scan *)context)->array, stream_scratch(bench->stream),
                 &(VolumeSamples){.complete = false});
}

static bool count_alpha(Bench *bench, Scan *scan, const Film *film) {
    const size_t count = (size_t)film->rows * film->width;
    Color *pixels = pool_alloc(&bench->pool, count, sizeof *pixels, &bench->error);
    if (!pixels) {
        return false;
    }
    DOWNLOAD(bench->stream, pixels, (DeviceColors){film->passes[PASS_COLOR]}, count);
    for (size_t pixel = 0; pixel < count; pixel++) {
        scan->covered += pixels[pixel].a > 0;
        scan->alpha += pixels[pixel].a / 255.0;
    }
    pool_free(&bench->pool, pixels);
    return true;
}

static bool draw(Bench *bench, void *context) {
    Scan *scan = context;
    Stream *stream = bench->stream;
    const RenderSpec spec = {
        {SHADING_STUDIO, .samples = scan->pixel_samples, .display = {1, .tone = TONE_NONE}},
        scan->shot.width,
        scan->shot.height,
        PASS_BIT(PASS_COLOR),
        .volume_cost = volume_ray_cost(&scan->spec, &scan->array.host),
        .has_only_volume = true};
    Renderer renderer;
    renderer_open(&renderer, stream, stream_scratch(stream), &spec, stream_slice(stream));
    renderer_start(&renderer, &(RenderScene){.volume = &scan->volume}, &scan->camera);
    bool ok = true;
    for (Film film = {0}; ok && film.top + film.rows < spec.height;) {
        const ScratchMark mark = stream_mark(stream);
        film = renderer_step(&renderer, stream, stream_work_meter(stream, UINT64_MAX / 8));
        ok = !scan->counts || film.rows == 0 || count_alpha(bench, scan, &film);
        stream_release(stream, mark);
    }
    scan->counts = false;
    return ok;
}

// Along each axis, and from two corners.
static bool time_sides(Bench *bench, Scan *scan, const char *name, double target) {
    static const double SIDES[][2] = {{0, 0}, {90, 0}, {0, 90}, {35, 24}, {225, -35}};
    const size_t side_count = COUNT_OF(SIDES);
    double slowest = 0, fastest = INFINITY;
    scan->covered = scan->alpha = 0;
    for (size_t side = 0; side < side_count; side++) {
        scan->shot.spec.azimuth = SIDES[side][0];
        scan->shot.spec.elevation = SIDES[side][1];
        scan->camera = camera_resolve(&scan->shot, &(Reach){{0}}, 0);
        scan->counts = true;
        const double seconds = bench_time(bench, draw, scan);
        if (seconds < 0) {
            return false;
        }
        slowest = max_f64(seconds, slowest);
        fastest = min_f64(seconds, fastest);
    }
    char note[256];
    snprintf(note, sizeof note,
             "%zu^3 uint8 at %u x %u, covering %.0f%% with a mean alpha of %.2f; the fastest side: %.0f",
             scan->array.shape[0], scan->shot.width, scan->shot.height,
             100 * scan->covered / scan->shot.width / scan->shot.height / (double)side_count,
             scan->alpha / scan->covered, 1 / fastest);
    bench_report(bench, (BenchRow){name, 1 / slowest, "frames/s", target, .note = note});
    return scan->covered > 0 || FAIL(&bench->error, ERROR_INTERNAL, "the picture is empty");
}

static bool time_drawing(Bench *bench, Scan *scan) {
    const double side = (double)scan->array.shape[0];
    // No ray through the first ends early or skips anything.
    const TransferRow translucent[] = {
        {0, 0.1, 0.2, 0.8, 0.5 / side}, {128, 0.8, 0.8, 0.8, 1.5 / side}, {255, 0.9, 0.3, 0.1, 4 / side}};
    const TransferRow opaque[] = {{170, 0.8, 0.5, 0.3, 0}, {185, 0.9, 0.9, 0.8, 4}};
    const struct {
        const char *name;
        double target;
        uint32_t pixel_samples;
        VolumeSpec spec;
    } workloads[] = {
        {"Volume, translucent", 300, 1, {.rows = translucent, .row_count = 3}},
        {"Volume, opaque", 1000, 1, {.rows = opaque, .row_count = 2}},
        {"Volume, translucent and unlit", 0, 1, {.light = VOLUME_UNLIT, .rows = translucent, .row_count = 3}},
        {"Volume, opaque with smooth edges", 0, 16, {.rows = opaque, .row_count = 2}},
        {"Volume, translucent with its shadows",
         0,
         1,
         {.light = VOLUME_SOFT, .rows = translucent, .row_count = 3}},
        {"Volume, maximum projection", 0, 1, {.mode = VOLUME_MAX}},
    };
    bool ok = true;
    for (size_t at = 0; ok && at < COUNT_OF(workloads); at++) {
        scan->spec = workloads[at].spec;
        scan->spec.to_world = transform_identity();
        scan->spec.step = 0.5;
        scan->pixel_samples = workloads[at].pixel_samples;
        ok = !bench_wants(bench, workloads[at].name) ||
             (volume_open(&scan->volume, bench->stream, &scan->arena, &bench->pool, &scan->samples,
                          &scan->spec, &bench->error) &&
              time_sides(bench, scan, workloads[at].name, workloads[at].target));
    }
    return ok;
}

static bool run(Bench *bench) {
    const uint32_t side = bench->quick ? 32 : 512, scale = bench->quick ? 3 : 120;
    Scan scan = {.shot = {camera_default_spec(),
                          16 * scale,
                          9 * scale,
                          {{0, 0, 0}, {side - 1, side - 1, side - 1}},
                          .up = UP_Z}};
    scan.shot.spec.distance = 2.1 * side; // a face nearly fills the picture's height
    bool ok = make_array(bench, side, &scan.array);
    scan.array.values = ok ? device_array_whole(bench->stream, &scan.arena, &scan.array) : NULL;
    ok = ok && build(bench, &scan.array, &scan.arena, &scan.samples);
    if (ok && bench_wants(bench, "Volume, making its bricks")) {
        const double seconds = bench_time(bench, build_again, &scan);
        ok = seconds >= 0;
        if (ok) {
            bench_report(bench, (BenchRow){"Volume, making its bricks", seconds * 1e3, .unit = "ms"});
        }
    }
    ok = ok && time_drawing(bench, &scan);
    const bool waited = stream_wait(bench->stream, &bench->error);
    arena_clear(&scan.arena);
    return ok && waited;
}

int main(int argc, char **argv) {
    return bench_main(argc, argv, run);
}
