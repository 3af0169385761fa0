#include "kernels/simulate/glow.h"

#include "kernels/simulate/list.h"

static const double SMALLEST_CORE = 0.6, LARGEST_CORE = 64, REACH_IN_CORES = 7;

// More stars are smaller and fainter, so that a cluster is as bright whatever their number.
static void size_stars(const Glow *glow, Glowing *args) {
    const Camera *camera = &glow->camera;
    const double count = glow->cloud->host->vertex_count, side = min_u32(glow->width, glow->height);
    const double wanted = isnan(glow->radius)    ? 0.016 * side / sqrt(sqrt(count))
                          : camera->orthographic ? glow->radius * camera->fy
                                                 : glow->radius * camera->fy / camera->focus;
    const double core = clamp_f64(wanted, SMALLEST_CORE, LARGEST_CORE);
    args->core = (float)core;
    args->reach = (int32_t)ceil(REACH_IN_CORES * core);
    args->peak = (float)min_f64(0.015 * side * side / (count * core * core), 12);
}

void glow_draw(const Glow *glow, Stream *stream, Pace *pace) {
    const Mesh *cloud = glow->cloud->host;
    Glowing args = {.positions = glow->cloud->positions,
                    .colors = glow->cloud->point_colors,
                    .first_blue = glow->first_blue,
                    .projector = camera_projector(&glow->camera, cloud->origin),
                    .width = (int32_t)glow->width,
                    .height = (int32_t)glow->height,
                    .light = glow->light,
                    .display = glow->display,
                    .pixels = glow->pixels};
    size_stars(glow, &args);
    const uint64_t pixels = (uint64_t)glow->width * glow->height;
    const uint32_t side = 2 * (uint32_t)args.reach + 1;
    pace_fill(pace, stream, glow->light.at, 0, pixels * GLOW_BYTES_PER_PIXEL);
    for (Span span; pace_next(pace, cloud->vertex_count, side * side / 8.0, &span);) {
        args.first = (uint32_t)span.first;
        launch_glow_add(stream, span.count * side, &args);
    }
    for (Span span; pace_next(pace, pixels, 0.125, &span);) {
        args.first = (uint32_t)span.first;
        launch_glow_develop(stream, span.count, &args);
    }
}
