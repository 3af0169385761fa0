#include "kernels/simulate/smoke.h"

#include "kernels/simulate/list.h"

static const double MARGIN = 0.08, PUFF_COST = 4;

Smoke smoke_allocate(Stream *stream, Arena *arena, DBox bounds, double radius) {
    const DVec3 extent = dvec3_sub(bounds.max, bounds.min);
    const double longest = dvec3_largest(extent) > 0 ? dvec3_largest(extent) : 1, margin = MARGIN * longest;
    const double wanted = isnan(radius) ? (longest + 2 * margin) / USUAL_SMOKE_SIDE : radius / 2;
    SmokeGrid grid = {.spacing = max_f64(wanted, (longest + 2 * margin) / MOST_SMOKE_SIDE)};
    const double before = margin + 2 * grid.spacing;
    grid.origin = dvec3_sub(bounds.min, dvec3(before, before, before));
    for (int axis = 0; axis < 3; axis++) {
        grid.sizes[axis] = (uint32_t)ceil((dvec3_axis(extent, axis) + 2 * before) / grid.spacing) + 1;
    }
    Smoke smoke = {.puffing = {.grid = grid}};
    smoke.volume = device_array_new(stream, arena,
                                    ARRAY_LAYOUT(DTYPE_FLOAT32, grid.sizes[0], grid.sizes[1], grid.sizes[2]));
    smoke.volume.host.has_affine = true;
    smoke.volume.host.affine =
        (Transform){{{grid.spacing, 0, 0}, {0, grid.spacing, 0}, {0, 0, grid.spacing}}, grid.origin};
    smoke.puffing.extinctions.at = smoke.volume.values;
    ARENA_NEW(stream, arena, smoke.puffing.sums, array_count(&smoke.volume.host));
    return smoke;
}

void smoke_fill(const Smoke *smoke, Stream *stream, Pace *pace, ParticleSet set, uint32_t count,
                double cross_section) {
    Puffing args = smoke->puffing;
    const size_t samples = array_count(&smoke->volume.host);
    const double spacing = args.grid.spacing;
    args.set = set;
    args.scale = cross_section / (PUFF_UNIT * spacing * spacing * spacing);
    pace_fill(pace, stream, args.sums.at, 0, samples * sizeof *args.sums.at);
    for (Span span; pace_next(pace, count, PUFF_COST, &span);) {
        args.first = (uint32_t)span.first;
        launch_smoke_add(stream, span.count * PUFF_SIDE, &args);
    }
    for (Span span; pace_next(pace, samples, SMOKE_BYTES_PER_SAMPLE * COST_OF_A_BYTE, &span);) {
        args.first = (uint32_t)span.first;
        launch_smoke_settle(stream, span.count, &args);
    }
}
