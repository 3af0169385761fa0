#include "kernels/tessellate/isosurface/isosurface.h"

#include <float.h>
#include <inttypes.h>

#include "kernels/tessellate/isosurface/list.h"

enum { MAX_STRIPS = 1 << 28 }; // 2048^3 samples

// Of the largest coordinate: 8 to 16 steps of a float32 there.
static const double MARGIN = 0x1p-20;

DType isosurface_dtype(DType dtype) {
    switch (dtype) {
    case DTYPE_BOOL:
        return DTYPE_UINT8;
    case DTYPE_INT8:
        return DTYPE_INT16;
    case DTYPE_UINT8:
    case DTYPE_INT16:
    case DTYPE_UINT16:
    case DTYPE_FLOAT32:
        return dtype;
    default:
        return DTYPE_FLOAT64;
    }
}

static ScalarField field_of(const IsosurfaceSpec *spec) {
    ScalarField field = {
        .origin = spec->origin,
        .spacing = spec->spacing,
        .level = spec->level,
        .sign = spec->inside_above ? -1 : 1,
    };
    if (spec->volume) {
        const size_t *shape = spec->volume->shape;
        field.size = (GridPoint){(uint32_t)shape[2], (uint32_t)shape[1], (uint32_t)shape[0]};
        field.mirrored = !spec->zyx;
        field.dtype = spec->volume->dtype;
    } else {
        field.size = (GridPoint){spec->resolution[0], spec->resolution[1], spec->resolution[2]};
        field.formula = *spec->formula;
    }
    return field;
}

static bool divide_into_strips(Isosurface *surface, Error *error) {
    const GridPoint size = surface->marching.field.size;
    if (size.column < 2 || size.row < 2 || size.layer < 2) {
        return FAIL(error, ERROR_INVALID, "there must be at least 2 samples along each axis");
    }
    surface->marching.strips_per_row = (uint32_t)divide_up(size.column, STRIP_LENGTH);
    const double strips = (double)surface->marching.strips_per_row * size.row * size.layer;
    if (strips > MAX_STRIPS) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "the grid has %.0f samples, with each row rounded up to a multiple of %d; the limit is "
                    "%" PRIu64 " (2048^3)",
                    strips * STRIP_LENGTH, STRIP_LENGTH, (uint64_t)MAX_STRIPS * STRIP_LENGTH);
    }
    surface->strip_count = (uint32_t)strips;
    return true;
}

static double margin_along(double first, double last, double spacing) {
    return min_f64(MARGIN * max_f64(fabs(first), fabs(last)) / spacing, 0.25);
}

static bool place_grid(Isosurface *surface, Error *error) {
    Marching *marching = &surface->marching;
    const ScalarField *field = &marching->field;
    const DVec3 last_place = dvec3(field->size.column - 1, field->size.row - 1, field->size.layer - 1);
    const DVec3 far_corner = field_locate(field, field->origin, last_place);
    const double size = dvec3_largest(field_locate(field, dvec3(0, 0, 0), last_place));
    const double finest = min_f64(min_f64(field->spacing.x, field->spacing.y), field->spacing.z);
    if (!(finest >= 1e-30 && size <= 1e30 && dvec3_largest(far_corner) <= DBL_MAX)) {
        return FAIL(error, ERROR_INVALID,
                    "the grid is %g across, with samples %g apart; both must be from 1e-30 to 1e30", size,
                    finest);
    }
    surface->origin = mesh_choose_origin((DBox){field->origin, far_corner});
    const DVec3 first = marching->first_position = dvec3_sub(field->origin, surface->origin);
    const DVec3 last = field_locate(field, first, last_place);
    const DVec3 margins = dvec3(margin_along(first.x, last.x, field->spacing.x),
                                margin_along(first.y, last.y, field->spacing.y),
                                margin_along(first.z, last.z, field->spacing.z));
    marching->margins = field->mirrored ? dvec3(margins.z, margins.y, margins.x) : margins;
    return true;
}

// Sets the grid's spacing, and its origin too if its axes are the world's.
static void take_affine(Isosurface *surface, const Transform *affine) {
    ScalarField *field = &surface->marching.field;
    const Transform columns = transform_with_axes(affine->rows);
    const DVec3 *axes = columns.rows, diagonal = dvec3(axes[0].x, axes[1].y, axes[2].z);
    surface->is_oblique = axes[0].y != 0 || axes[0].z != 0 || axes[1].x != 0 || axes[1].z != 0 ||
                          axes[2].x != 0 || axes[2].y != 0 || diagonal.x < 0 || diagonal.y < 0 ||
                          diagonal.z < 0;
    field->origin = surface->is_oblique ? dvec3(0, 0, 0) : affine->offset;
    field->spacing = surface->is_oblique
                         ? dvec3(dvec3_length(axes[0]), dvec3_length(axes[1]), dvec3_length(axes[2]))
                         : diagonal;
    surface->to_positions =
        transform_with_axes((DVec3[]){dvec3_unit(axes[0]), dvec3_unit(axes[1]), dvec3_unit(axes[2])});
}

static void add_rim(ScalarField *field) {
    field->has_rim = true;
    field->size = (GridPoint){field->size.column + 2, field->size.row + 2, field->size.layer + 2};
    field->origin = dvec3_sub(field->origin, field->spacing);
}

static void place_oblique(Isosurface *surface, const Transform *affine) {
    const size_t *shape = surface->volume->shape;
    const DBox indices = {{0, 0, 0}, {(double)shape[0] - 1, (double)shape[1] - 1, (double)shape[2] - 1}};
    const DVec3 own_origin = transform_direction(&surface->to_positions, surface->origin);
    surface->origin = mesh_choose_origin(transform_box(affine, indices));
    surface->to_positions.offset = dvec3_add(dvec3_sub(affine->offset, surface->origin), own_origin);
}

bool isosurface_prepare(Isosurface *surface, const IsosurfaceSpec *spec, Error *error) {
    *surface = (Isosurface){
        .marching = {.field = field_of(spec)},
        .volume = spec->volume,
    };
    if (spec->affine) {
        take_affine(surface, spec->affine);
    }
    if (spec->close) {
        add_rim(&surface->marching.field);
    }
    if (!divide_into_strips(surface, error) || !place_grid(surface, error)) {
        return false;
    }
    if (spec->affine && surface->is_oblique) {
        place_oblique(surface, spec->affine);
    }
    return true;
}

size_t isosurface_estimate(const Isosurface *surface) {
    const GridPoint size = surface->marching.field.size;
    const size_t per_strip = sizeof(Crossings) + 4 * sizeof(uint32_t) + sizeof(uint64_t);
    // As much surface as the walls of the grid have, twice over.
    const size_t cells = 4 * ((size_t)size.column * size.row + (size_t)size.row * size.layer +
                              (size_t)size.layer * size.column);
    return surface->strip_count * per_strip +
           min_u64(cells, (size_t)size.column * size.row * size.layer / 4) *
               (sizeof(Vec3) + 2 * sizeof(Triangle)) +
           sizeof(CaseTable);
}

// Records that this many more of the stage's items are done, and moves on after the last.
static bool advance(Isosurface *surface, size_t count, size_t total) {
    surface->done += count;
    if (surface->done < total) {
        return false;
    }
    surface->done = 0;
    surface->stage++;
    return true;
}

// Runs a slice of the stage, if it is the current one. A strip costs about `rays` rays.
static bool run_stage(Isosurface *surface, Stream *stream, IsosurfaceStage stage, const Kernel *kernel,
                      uint64_t rays) {
    if (surface->stage > stage) {
        return true;
    }
    const uint64_t count =
        min_u64(surface->strip_count - surface->done, divide_up(stream_slice(stream), rays));
    surface->marching.first_strip = (uint32_t)surface->done;
    stream_run(stream, kernel, (uint32_t)count, &surface->marching);
    return advance(surface, count, surface->strip_count);
}

// About how many rays it costs to find this many values of the field.
static uint64_t cost_of_values(const Isosurface *surface, uint64_t count) {
    return 1 + count * (1 + surface->marching.field.formula.step_count) / 64;
}

static void allocate_strips(Marching *marching, uint32_t count, Stream *stream, Arena *arena) {
    ARENA_NEW(stream, arena, marching->table, 1);
    ARENA_NEW(stream, arena, marching->inside, count);
    ARENA_NEW(stream, arena, marching->crossings, count);
    ARENA_NEW(stream, arena, marching->vertex_counts, count);
    ARENA_NEW(stream, arena, marching->triangle_counts, count);
    ARENA_NEW(stream, arena, marching->first_vertices, count + 1);
    ARENA_NEW(stream, arena, marching->first_triangles, count + 1);
    UPLOAD(stream, marching->table, cell_cases(), 1);
}

bool isosurface_count(Isosurface *surface, Stream *stream, Arena *arena) {
    Marching *marching = &surface->marching;
    const uint32_t strips = surface->strip_count;
    if (!marching->table.at) {
        allocate_strips(marching, strips, stream, arena);
        marching->field.samples.at =
            surface->volume ? device_array_whole(stream, arena, surface->volume) : NULL;
    }
    const Kernel *classify =
        surface->volume && !marching->field.has_rim ? &kernel_classify_volume : &kernel_classify_points;
    if (!run_stage(surface, stream, ISOSURFACE_CLASSIFYING, classify,
                   cost_of_values(surface, STRIP_LENGTH)) ||
        !run_stage(surface, stream, ISOSURFACE_COUNTING, &kernel_count_strips, cost_of_values(surface, 4))) {
        return false;
    }
    if (surface->stage == ISOSURFACE_SUMMING) {
        stream_scan_u32(stream, marching->vertex_counts, marching->first_vertices, strips);
        stream_scan_u64(stream, marching->triangle_counts, marching->first_triangles, strips);
        surface->vertex_count = stream_read_u32(stream, marching->first_vertices, strips);
        surface->triangle_count = stream_read_u64(stream, marching->first_triangles, strips);
        surface->stage++;
    }
    return true;
}

bool isosurface_build(Isosurface *surface, Stream *stream, Arena *arena) {
    Marching *marching = &surface->marching;
    if (!marching->positions.at) {
        ARENA_NEW(stream, arena, marching->positions, surface->vertex_count);
        ARENA_NEW(stream, arena, marching->triangles, surface->triangle_count);
    }
    const uint64_t triangles = divide_up(surface->triangle_count, surface->strip_count);
    const uint64_t rays = cost_of_values(surface, triangles) + triangles / 8;
    if (!run_stage(surface, stream, ISOSURFACE_PLACING, &kernel_place_edge_vertices, rays) ||
        !run_stage(surface, stream, ISOSURFACE_CONNECTING, &kernel_connect_cells, rays)) {
        return false;
    }
    if (surface->is_oblique) {
        const Reorienting reorienting = {surface->to_positions, marching->positions, marching->triangles};
        const bool mirrors = transform_determinant(&surface->to_positions) < 0;
        launch_reorient_vertices(stream, surface->vertex_count, &reorienting);
        launch_reverse_triangles(stream, mirrors ? (uint32_t)surface->triangle_count : 0, &reorienting);
    }
    return true;
}

double isosurface_progress(const Isosurface *surface) {
    // Nearly all of a formula's work is in classifying.
    static const double BEFORE[] = {0, 0.7, 0.8, 0.8, 0.9, 1, 1};
    const double *before = &BEFORE[surface->stage];
    return before[0] + (before[1] - before[0]) * (double)surface->done / surface->strip_count;
}
