// From faces to a mesh: those outside holes, in row order, with shared vertices and perhaps a base.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/tessellate/heightfield/faces.h"

typedef enum Underside {
    UNDERSIDE_NONE,
    UNDERSIDE_FAN,    // from the middle of the rectangle, which is then vertex 0
    UNDERSIDE_MIRROR, // of the top, since an outline with holes can have any shape
} Underside;

typedef struct Assembly {
    Grid grid;
    DeviceFaces faces;
    Underside underside;
    double floor; // the underside's height

    DeviceU64 totals; // one word: kept faces above triangles
    DeviceU64 keys;
    DeviceU32 order;                      // of the kept faces
    DeviceU32 vertex_runs, triangle_runs; // for each in that order: first counts, then offsets
    DeviceU32 edge_vertices; // the vertex at the start of each edge; the one under it is the next

    DeviceVec3 positions;
    DeviceDVec3 vertices; // may be NULL
    DeviceTriangles triangles;
} Assembly;

// Of a kept face's edge: whether the mesh ends there.
PORTABLE bool is_outline(const Assembly *assembly, uint32_t edge) {
    const uint32_t twin = edge_twin(assembly->faces, edge);
    return twin == NO_EDGE || !face_is_kept(&assembly->grid, &assembly->faces.at[twin / 4]);
}

PORTABLE uint32_t triangles_of_face(const Assembly *assembly, uint32_t face) {
    uint32_t count = assembly->underside == UNDERSIDE_MIRROR ? 2 : 1;
    for (uint32_t edge = 4 * face; assembly->underside != UNDERSIDE_NONE && edge < 4 * face + 3; edge++) {
        count += !is_outline(assembly, edge) ? 0 : assembly->underside == UNDERSIDE_FAN ? 3 : 2;
    }
    return count;
}

// The next edge anticlockwise that starts where this one does, or NO_EDGE at the outline.
PORTABLE uint32_t turn_edge(const Assembly *assembly, uint32_t edge) {
    const uint32_t arriving = next_edge(next_edge(edge));
    return is_outline(assembly, arriving) ? NO_EDGE : edge_twin(assembly->faces, arriving);
}

// How many vertices the edge makes at its start. One edge of each wheel of faces makes them, so cells that
// meet only at a corner get a vertex each and the mesh stays a manifold. Around an inner vertex it is the one
// whose end has the lowest hash, so that the others find out within a few turns.
PORTABLE uint32_t vertices_of_edge(const Assembly *assembly, uint32_t edge) {
    if (is_outline(assembly, edge)) {
        return assembly->underside == UNDERSIDE_NONE ? 1 : 2;
    }
    const uint64_t own = random_bits(0, edge_end(assembly->faces, edge));
    for (uint32_t other = turn_edge(assembly, edge); other != edge; other = turn_edge(assembly, other)) {
        if (other == NO_EDGE || random_bits(0, edge_end(assembly->faces, other)) < own) {
            return 0;
        }
    }
    return assembly->underside == UNDERSIDE_MIRROR ? 2 : 1;
}

PORTABLE void heightfield_total(const Assembly *assembly, uint32_t face) {
    if (face_is_kept(&assembly->grid, &assembly->faces.at[face])) {
        atomic_add_u64(assembly->totals.at, 1ULL << 32 | triangles_of_face(assembly, face));
    }
}

PORTABLE uint32_t packed_point_bits(const Grid *grid) {
    return grid->x_bits + bit_width_u32(grid->y.count - 1);
}

// No two faces share a directed edge. Those in holes go last.
PORTABLE void heightfield_key_faces(const Assembly *assembly, uint32_t index) {
    const Face *face = &assembly->faces.at[index];
    const uint64_t edge = (uint64_t)face->corners[0] << packed_point_bits(&assembly->grid) | face->corners[1];
    assembly->keys.at[index] = face_is_kept(&assembly->grid, face) ? edge : UINT64_MAX;
    assembly->order.at[index] = index;
}

PORTABLE void heightfield_count_runs(const Assembly *assembly, uint32_t index) {
    const uint32_t face = assembly->order.at[index];
    uint32_t vertices = 0;
    for (uint32_t edge = 4 * face; edge < 4 * face + 3; edge++) {
        vertices += vertices_of_edge(assembly, edge);
    }
    assembly->vertex_runs.at[index] = vertices;
    assembly->triangle_runs.at[index] = triangles_of_face(assembly, face);
}

PORTABLE void put_vertex(const Assembly *assembly, uint32_t vertex, DVec3 place) {
    assembly->positions.at[vertex] = dvec3_narrow(dvec3_sub(place, assembly->grid.origin));
    if (assembly->vertices.at) {
        assembly->vertices.at[vertex] = place;
    }
}

// Where two cells meet only at a corner, their walls would share an upright edge, which is no solid once a
// program welds the vertices. So the foot of each wall stands this many cells back.
#define PINCH_SETBACK 0x1p-8

// Under the sample, which is a corner of the face.
PORTABLE DVec3 foot_of(const Assembly *assembly, uint32_t face, GridPoint point) {
    const Grid *grid = &assembly->grid;
    DVec3 foot = dvec3(axis_coordinate(&grid->x, (uint32_t)point.x),
                       axis_coordinate(&grid->y, (uint32_t)point.y), assembly->floor);
    if (!grid->has_holes || point.x == 0 || point.y == 0 || (uint32_t)point.x + 1 == grid->x.count ||
        (uint32_t)point.y + 1 == grid->y.count) {
        return foot;
    }
    const bool north_east = grid_cell_is_whole(grid, point.x, point.y);
    if (north_east == grid_cell_is_whole(grid, point.x - 1, point.y - 1) &&
        north_east != grid_cell_is_whole(grid, point.x - 1, point.y) &&
        north_east != grid_cell_is_whole(grid, point.x, point.y - 1)) {
        const Corners at = face_corners(grid, &assembly->faces.at[face]);
        foot.x += grid->x.step * (at.a.x + at.b.x + at.c.x > 3 * point.x ? PINCH_SETBACK : -PINCH_SETBACK);
        foot.y += grid->y.step * (at.a.y + at.b.y + at.c.y > 3 * point.y ? PINCH_SETBACK : -PINCH_SETBACK);
    }
    return foot;
}

PORTABLE void heightfield_write_vertices(const Assembly *assembly, uint32_t index) {
    const Grid *grid = &assembly->grid;
    const bool has_hub = assembly->underside == UNDERSIDE_FAN;
    if (has_hub && index == 0) {
        put_vertex(
            assembly, 0,
            dvec3((grid->x.first + grid->x.last) / 2, (grid->y.first + grid->y.last) / 2, assembly->floor));
    }
    const uint32_t face = assembly->order.at[index];
    uint32_t vertex = assembly->vertex_runs.at[index] + has_hub;
    for (uint32_t edge = 4 * face; edge < 4 * face + 3; edge++) {
        const uint32_t count = vertices_of_edge(assembly, edge);
        if (count == 0) {
            continue;
        }
        const GridPoint point = grid_unpack(grid, edge_start(assembly->faces, edge));
        const double x = axis_coordinate(&grid->x, (uint32_t)point.x),
                     y = axis_coordinate(&grid->y, (uint32_t)point.y);
        put_vertex(assembly, vertex, dvec3(x, y, grid_height(grid, point)));
        if (count == 2) {
            put_vertex(assembly, vertex + 1, foot_of(assembly, face, point));
        }
        uint32_t spoke = edge;
        do {
            assembly->edge_vertices.at[spoke] = vertex;
            spoke = turn_edge(assembly, spoke);
        } while (spoke != edge && spoke != NO_EDGE);
        vertex += count;
    }
}

PORTABLE Triangle triangle_of(uint32_t a, uint32_t b, uint32_t c) {
    const Triangle triangle = {{a, b, c}};
    return triangle;
}

PORTABLE void heightfield_write_triangles(const Assembly *assembly, uint32_t index) {
    const uint32_t first = 4 * assembly->order.at[index], *tops = assembly->edge_vertices.at;
    Triangle *out = &assembly->triangles.at[assembly->triangle_runs.at[index]];
    *out++ = triangle_of(tops[first], tops[first + 1], tops[first + 2]);
    if (assembly->underside == UNDERSIDE_MIRROR) {
        *out++ = triangle_of(tops[first] + 1, tops[first + 2] + 1, tops[first + 1] + 1);
    }
    for (uint32_t edge = first; assembly->underside != UNDERSIDE_NONE && edge < first + 3; edge++) {
        if (is_outline(assembly, edge)) {
            const uint32_t from = tops[edge], to = tops[next_edge(edge)];
            *out++ = triangle_of(to, from, from + 1);
            *out++ = triangle_of(to, from + 1, to + 1);
            if (assembly->underside == UNDERSIDE_FAN) {
                *out++ = triangle_of(to + 1, from + 1, 0);
            }
        }
    }
}

// ---- Flattening a finished mesh for a picture.

typedef struct Flattening {
    DeviceVec3 positions;
    double origin, lowest, relief; // of heights
    double share, width;
} Flattening;

PORTABLE void heightfield_flatten_vertices(const Flattening *args, uint32_t vertex) {
    float *height = &args->positions.at[vertex].z;
    *height = (float)((args->origin + *height - args->lowest) / args->relief * args->share * args->width);
}
