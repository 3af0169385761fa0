// The kernels of marching cubes. Each works on a strip, 32 samples of one row, held as a word with a bit for
// each. So empty space costs a few logical operations, and a vertex's number is a count of bits.
//
// A strip owns the edges that leave its samples and the cells that start at them. Its vertices are numbered
// together: those on edges to the next column, to the next row, to the next layer, and then cells' centres.
#pragma once

#include "kernels/tessellate/isosurface/cases.h"
#include "kernels/tessellate/isosurface/field.h"

enum { STRIP_LENGTH = 32 };

// Which of a strip's edges and cells the surface crosses.
typedef struct Crossings {
    ALIGNED(16) uint32_t to_column;
    uint32_t to_row, to_layer, cells;
} Crossings;

DEVICE_POINTER(DeviceCrossings, Crossings);

typedef struct Marching {
    uint32_t first_strip; // of this launch
    uint32_t strips_per_row;
    DeviceCaseTable table;

    // For each strip.
    DeviceU32 inside;
    DeviceCrossings crossings;
    DeviceU32 vertex_counts, triangle_counts, first_vertices;
    DeviceU64 first_triangles;

    DVec3 first_position; // of the first sample, from the mesh's origin
    DVec3 margins; // for each axis of the grid: the least fraction of an edge from a vertex to its ends
    DeviceVec3 positions;
    DeviceTriangles triangles;

    ScalarField field;
} Marching;

PORTABLE uint32_t lowest_bit(uint32_t bits) {
    return count_ones(~bits & (bits - 1));
}

PORTABLE GridPoint strip_start(const Marching *args, uint32_t strip) {
    const uint32_t line = strip / args->strips_per_row;
    const GridPoint start = {strip % args->strips_per_row * STRIP_LENGTH, line % args->field.size.row,
                             line / args->field.size.row};
    return start;
}

PORTABLE uint32_t strip_length(const Marching *args, GridPoint start) {
    return min_u32(STRIP_LENGTH, args->field.size.column - start.column);
}

// ---- Which samples are inside.

// For a formula, or a volume with a rim.
PORTABLE void classify_points(const Marching *args, uint32_t index) {
    const uint32_t strip = args->first_strip + index;
    GridPoint point = strip_start(args, strip);
    const uint32_t length = strip_length(args, point);
    uint32_t inside = 0;
    for (uint32_t bit = 0; bit < length; bit++, point.column++) {
        inside |= (uint32_t)(field_depth(&args->field, point) > 0) << bit;
    }
    args->inside.at[strip] = inside;
}

PORTABLE uint32_t classify_samples(const ScalarField *field, DType dtype, size_t first, uint32_t length) {
    uint32_t inside = 0;
    for (uint32_t bit = 0; bit < length; bit++) {
        inside |= (uint32_t)(field_depth_of(field, field_load(field, dtype, first + bit)) > 0) << bit;
    }
    return inside;
}

// The common types are spelled out, so that each gets a loop without a branch in it.
PORTABLE void classify_volume(const Marching *args, uint32_t index) {
    const ScalarField *field = &args->field;
    const uint32_t strip = args->first_strip + index;
    const GridPoint start = strip_start(args, strip);
    const size_t first = grid_index(field->size, start);
    const uint32_t length = strip_length(args, start);
    args->inside.at[strip] =
        field->dtype == DTYPE_FLOAT32 ? classify_samples(field, DTYPE_FLOAT32, first, length)
        : field->dtype == DTYPE_UINT8 ? classify_samples(field, DTYPE_UINT8, first, length)
                                      : classify_samples(field, field->dtype, first, length);
}

// ---- What each strip will make.

// The corners of a strip's cells: its own samples and the next strip's, and those a row and a layer on. Where
// the grid ends, the last row or layer stands in for the next, so that nothing is crossed.
typedef struct StripCorners {
    uint64_t own, next_row, next_layer, next_both;
} StripCorners;

PORTABLE uint64_t strip_and_next(const Marching *args, uint32_t strip, bool has_next) {
    return args->inside.at[strip] | (has_next ? (uint64_t)args->inside.at[strip + 1] << STRIP_LENGTH : 0);
}

PORTABLE StripCorners strip_corners(const Marching *args, uint32_t strip, GridPoint start) {
    const GridPoint size = args->field.size;
    const uint32_t row = start.row + 1 < size.row ? args->strips_per_row : 0;
    const uint32_t layer = start.layer + 1 < size.layer ? args->strips_per_row * size.row : 0;
    const bool has_next = size.column - start.column > STRIP_LENGTH;
    const StripCorners corners = {
        strip_and_next(args, strip, has_next), strip_and_next(args, strip + row, has_next),
        strip_and_next(args, strip + layer, has_next), strip_and_next(args, strip + row + layer, has_next)};
    return corners;
}

// The asymptotic decider (Nielson and Hamann, 1991): an ambiguous face joins its inside corners if the saddle
// of its bilinear blend is inside. Both of the face's cells multiply the same numbers.
PORTABLE bool face_joins(const ScalarField *field, GridPoint cell, uint32_t face) {
    double inside = 1, outside = 1;
    for (uint32_t turn = 0; turn < 4; turn++) {
        const double depth = field_depth(field, grid_corner(cell, cell_face_corner(face, turn)));
        inside *= depth > 0 ? depth : 1;
        outside *= depth > 0 ? 1 : depth;
    }
    return inside > outside;
}

PORTABLE const CellCase *cell_case(const Marching *args, const StripCorners *corners, GridPoint start,
                                   uint32_t bit) {
    const CaseTable *table = args->table.at;
    const uint32_t pattern =
        (uint32_t)((corners->own >> bit & 3) | (corners->next_row >> bit & 3) << 2 |
                   (corners->next_layer >> bit & 3) << 4 | (corners->next_both >> bit & 3) << 6);
    const GridPoint cell = {start.column + bit, start.row, start.layer};
    uint32_t number = table->first_case[pattern];
    for (uint32_t faces = table->ambiguous_faces[pattern], step = 1; faces; faces &= faces - 1, step *= 2) {
        number += face_joins(&args->field, cell, lowest_bit(faces)) ? step : 0;
    }
    return &table->cases[number];
}

PORTABLE uint32_t crossed_edge_count(Crossings crossings) {
    return count_ones(crossings.to_column) + count_ones(crossings.to_row) + count_ones(crossings.to_layer);
}

PORTABLE void count_strips(const Marching *args, uint32_t index) {
    const uint32_t strip = args->first_strip + index;
    const GridPoint start = strip_start(args, strip), size = args->field.size;
    const StripCorners corners = strip_corners(args, strip, start);
    const uint64_t any = corners.own | corners.next_row | corners.next_layer | corners.next_both;
    const uint64_t all = corners.own & corners.next_row & corners.next_layer & corners.next_both;
    const uint64_t with_next_column = (1ULL << min_u32(STRIP_LENGTH, size.column - start.column - 1)) - 1;
    const bool has_cells = start.row + 1 < size.row && start.layer + 1 < size.layer;
    const Crossings crossings = {
        (uint32_t)((corners.own ^ corners.own >> 1) & with_next_column),
        (uint32_t)(corners.own ^ corners.next_row),
        (uint32_t)(corners.own ^ corners.next_layer),
        has_cells ? (uint32_t)((any | any >> 1) & ~(all & all >> 1) & with_next_column) : 0,
    };
    uint32_t vertices = crossed_edge_count(crossings), triangles = 0;
    for (uint32_t cells = crossings.cells; cells; cells &= cells - 1) {
        const CellCase *cell = cell_case(args, &corners, start, lowest_bit(cells));
        vertices += cell->has_centre;
        triangles += cell->triangle_count;
    }
    args->crossings.at[strip] = crossings;
    args->vertex_counts.at[strip] = vertices;
    args->triangle_counts.at[strip] = triangles;
}

// ---- Vertices.

// A vertex keeps a margin from the samples. Otherwise all the edges of a sample that equals the level would
// put their vertices in one place, and a reader that welds them would no longer find a closed surface.
PORTABLE Vec3 edge_vertex(const Marching *args, GridPoint from, uint32_t axis) {
    double near = 0, far = 0;
    for (uint32_t end = 0; end < 2; end++) {
        near = far;
        far = field_depth(&args->field, grid_corner(from, end << axis));
    }
    // In this form an infinite depth at either end gives the other end. A NaN gives the middle.
    const double fraction = 1 / (1 + fabs(far / near));
    const double margin = dvec3_axis(args->margins, (int)axis);
    const double along = isnan(fraction) ? 0.5 : clamp_f64(fraction, margin, 1 - margin);
    const DVec3 place = dvec3(from.column + (axis == 0 ? along : 0), from.row + (axis == 1 ? along : 0),
                              from.layer + (axis == 2 ? along : 0));
    return dvec3_narrow(field_locate(&args->field, args->first_position, place));
}

PORTABLE uint32_t crossed_edges(Crossings crossings, uint32_t axis) {
    return axis == 0 ? crossings.to_column : axis == 1 ? crossings.to_row : crossings.to_layer;
}

PORTABLE void place_edge_vertices(const Marching *args, uint32_t index) {
    const uint32_t strip = args->first_strip + index;
    const Crossings crossings = args->crossings.at[strip];
    const uint32_t count = crossed_edge_count(crossings);
    if (count == 0) {
        return;
    }
    const GridPoint start = strip_start(args, strip);
    Vec3 *positions = args->positions.at + args->first_vertices.at[strip];
    uint32_t axis = 0, edges = crossings.to_column;
    for (uint32_t vertex = 0; vertex < count; vertex++, edges &= edges - 1) {
        while (!edges) {
            edges = crossed_edges(crossings, ++axis);
        }
        const GridPoint from = {start.column + lowest_bit(edges), start.row, start.layer};
        positions[vertex] = edge_vertex(args, from, axis);
    }
}

// ---- Triangles.

// The number of the vertex at a point, other than the centre, of the strip's cell `bit`.
PORTABLE uint32_t vertex_at_point(const Marching *args, uint32_t strip, uint32_t bit, uint32_t point) {
    const GridPoint within_strip = {bit, 0, 0};
    const GridPoint from = grid_corner(within_strip, point / 4);
    const uint32_t axis = point % 4;
    const uint32_t owner = strip + from.column / STRIP_LENGTH +
                           (from.row + from.layer * args->field.size.row) * args->strips_per_row;
    const Crossings crossings = args->crossings.at[owner];
    return args->first_vertices.at[owner] + (axis > 0 ? count_ones(crossings.to_column) : 0) +
           (axis > 1 ? count_ones(crossings.to_row) : 0) +
           count_ones(crossed_edges(crossings, axis) & ((1U << from.column % STRIP_LENGTH) - 1));
}

// The mean of the vertices around it.
PORTABLE Vec3 centre_vertex(const Marching *args, const CellCase *cell, uint32_t strip, uint32_t bit) {
    DVec3 sum = dvec3(0, 0, 0);
    double count = 0;
    for (uint32_t triangle = 0; triangle < cell->triangle_count; triangle++) {
        if (cell->points[triangle][0] == CELL_CENTRE) {
            const uint32_t vertex = vertex_at_point(args, strip, bit, cell->points[triangle][1]);
            sum = dvec3_add(sum, vec3_widen(args->positions.at[vertex]));
            count++;
        }
    }
    return dvec3_narrow(dvec3_scale(sum, 1 / count));
}

PORTABLE void connect_cells(const Marching *args, uint32_t index) {
    const uint32_t strip = args->first_strip + index;
    const Crossings crossings = args->crossings.at[strip];
    if (!crossings.cells) {
        return;
    }
    const GridPoint start = strip_start(args, strip);
    const StripCorners corners = strip_corners(args, strip, start);
    uint32_t centre = args->first_vertices.at[strip] + crossed_edge_count(crossings);
    Triangle *triangles = args->triangles.at + args->first_triangles.at[strip];
    for (uint32_t cells = crossings.cells; cells; cells &= cells - 1) {
        const uint32_t bit = lowest_bit(cells);
        const CellCase *cell = cell_case(args, &corners, start, bit);
        for (uint32_t at = 0; at < cell->triangle_count; at++) {
            const uint8_t *points = cell->points[at];
            const uint32_t a =
                points[0] == CELL_CENTRE ? centre : vertex_at_point(args, strip, bit, points[0]);
            const uint32_t b = vertex_at_point(args, strip, bit, points[1]);
            const uint32_t c = vertex_at_point(args, strip, bit, points[2]);
            const Triangle triangle = {{a, args->field.mirrored ? c : b, args->field.mirrored ? b : c}};
            *triangles++ = triangle;
        }
        if (cell->has_centre) {
            args->positions.at[centre++] = centre_vertex(args, cell, strip, bit);
        }
    }
}
