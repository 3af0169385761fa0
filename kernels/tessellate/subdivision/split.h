// How a level's faces, edges and vertices become the next level's.
//
// Each side makes the face at its corner: [its vertex, its edge's point, (its face's point,) the point of the
// edge before]. With Loop, a triangle's three such faces are followed by one in its middle. The vertices are
// the old ones, then the edges' points, then the faces'. The edges are the two halves of each old one, the
// half at its lower vertex first, and then one within the face for each old side.
#pragma once

#include "kernels/tessellate/subdivision/level.h"

typedef struct Refining {
    uint32_t first; // the item that a launch starts at
    Scheme scheme;
    Level coarse, fine;

    // Of the last level.
    DeviceTriangles triangles;
    DeviceVec2 triangle_uvs;
} Refining;

PORTABLE uint32_t edge_point(const Level *coarse, uint32_t edge) {
    return coarse->vertex_count + edge;
}

PORTABLE uint32_t face_point(const Level *coarse, uint32_t face) {
    return coarse->vertex_count + coarse->edge_count + face;
}

PORTABLE float worn_sharpness(float sharpness) {
    return sharpness >= INFINITELY_SHARP ? sharpness : max_f32(sharpness - 1, 0);
}

// The fine sides that a coarse side makes.
typedef struct Offspring {
    uint32_t outward; // from its vertex to its edge's point
    uint32_t across;  // on from there
    uint32_t inner;   // from its face's point; with Loop, from its edge's point along the middle face
    uint32_t inward;  // from the point of the edge before, back to its vertex
} Offspring;

PORTABLE Offspring offspring_of(const Refining *args, uint32_t side) {
    const bool loop = args->scheme == SCHEME_LOOP;
    const uint32_t first = loop ? 3 * (side + side / 3) : 4 * side;
    const Offspring made = {first, first + 1, loop ? side / 3 * 12 + 9 + side % 3 : first + 2,
                            first + (loop ? 2 : 3)};
    return made;
}

// The half at `vertex` of the edge of `side`, whose other end is `other`.
PORTABLE uint32_t half_edge(Side side, uint32_t vertex, uint32_t other) {
    return 2 * side.edge + (vertex > other);
}

// The fine side that lies on the half at `vertex` of this coarse side.
PORTABLE uint32_t half_side(const Refining *args, uint32_t side, uint32_t vertex) {
    return args->coarse.sides.at[side].vertex == vertex
               ? offspring_of(args, side).outward
               : offspring_of(args, side_next(&args->coarse, side)).inward;
}

// Around an edge's point, each side of the edge brings its `across`, with Loop its `inner`, and then the
// `inward` of the side after it. Fine edge 2 E + s is the one that side s's `across` lies on.
PORTABLE void link_offspring(const Refining *args, uint32_t at) {
    const Level *coarse = &args->coarse;
    const bool loop = args->scheme == SCHEME_LOOP;
    const uint32_t next = side_next(coarse, at), previous = side_previous(coarse, at);
    const Side side = coarse->sides.at[at], before = coarse->sides.at[previous];
    const uint32_t vertex = side.vertex, middle = edge_point(coarse, side.edge),
                   within = 2 * coarse->edge_count;
    const Offspring own = offspring_of(args, at), ahead = offspring_of(args, next),
                    behind = offspring_of(args, previous);
    const Side outward = {vertex, half_edge(side, vertex, coarse->sides.at[next].vertex),
                          half_side(args, side.along, vertex), offspring_of(args, side.around).outward};
    const Side across = {middle, within + at, loop ? behind.inner : ahead.inner,
                         loop ? own.inner : ahead.inward};
    const Side inner_of_quad = {face_point(coarse, side_face(coarse, at)), within + previous, behind.across,
                                ahead.inner};
    const Side inner_of_triangle = {middle, within + next, ahead.across, ahead.inward};
    const Side inward = {edge_point(coarse, before.edge), half_edge(before, vertex, before.vertex),
                         half_side(args, before.along, vertex), offspring_of(args, before.along).across};
    Side *sides = args->fine.sides.at;
    sides[own.outward] = outward;
    sides[own.across] = across;
    sides[own.inner] = loop ? inner_of_triangle : inner_of_quad;
    sides[own.inward] = inward;
}

// A side that speaks for its edge, vertex or face also writes what they become.
PORTABLE void split_sides(const Refining *args, uint32_t index) {
    const Level *coarse = &args->coarse, *fine = &args->fine;
    const uint32_t at = args->first + index, next = side_next(coarse, at), face = side_face(coarse, at);
    const Side side = coarse->sides.at[at];
    const Edge edge = coarse->edges.at[side.edge];
    const uint32_t far = coarse->sides.at[next].vertex;
    const bool speaks_for_vertex = coarse->vertex_sides.at[side.vertex] == at;
    const Offspring own = offspring_of(args, at);
    link_offspring(args, at);

    const Edge within = {own.across, 0};
    fine->edges.at[2 * coarse->edge_count + at] = within;
    if (edge.side == at) {
        const Edge near_half = {own.outward, worn_sharpness(edge.sharpness)};
        const Edge far_half = {offspring_of(args, next).inward, near_half.sharpness};
        fine->edges.at[half_edge(side, side.vertex, far)] = near_half;
        fine->edges.at[half_edge(side, far, side.vertex)] = far_half;
        fine->vertex_sides.at[edge_point(coarse, side.edge)] = own.across;
    }
    if (speaks_for_vertex) {
        fine->vertex_sides.at[side.vertex] = own.outward;
    }
    if (args->scheme != SCHEME_LOOP && at == face_start(coarse, face)) {
        fine->vertex_sides.at[face_point(coarse, face)] = own.inner;
    }
}

// ---- UVs are linear across each face of the cage, so seams and islands keep their outlines.

PORTABLE Vec2 uv_between(Vec2 a, Vec2 b) {
    const Vec2 middle = {a.x / 2 + b.x / 2, a.y / 2 + b.y / 2};
    return middle;
}

PORTABLE void split_uvs(const Refining *args, uint32_t index) {
    const uint32_t face = args->first + index;
    const uint32_t start = face_start(&args->coarse, face), end = face_start(&args->coarse, face + 1);
    const Vec2 *uvs = args->coarse.uvs.at;
    DVec3 sum = dvec3(0, 0, 0);
    for (uint32_t side = start; side < end; side++) {
        sum = dvec3_add(sum, dvec3(uvs[side].x, uvs[side].y, 0));
    }
    const Vec2 centre = {(float)(sum.x / (end - start)), (float)(sum.y / (end - start))};
    Vec2 *fine = args->fine.uvs.at, before = uv_between(uvs[end - 1], uvs[start]);
    for (uint32_t side = start; side < end; side++) {
        const Offspring own = offspring_of(args, side);
        const Vec2 middle = uv_between(uvs[side], uvs[side + 1 < end ? side + 1 : start]);
        fine[own.outward] = uvs[side];
        fine[own.across] = middle;
        fine[own.inner] = args->scheme == SCHEME_LOOP ? middle : centre;
        fine[own.inward] = before;
        before = middle;
    }
}

// ---- The last level's triangles come straight from the one before, since it seldom needs sides of its own.

// A quad [a, b, c, d] is the triangles [a, b, c] and [a, c, d].
PORTABLE void write_fine_triangles(const Refining *args, uint32_t index) {
    const Level *coarse = &args->coarse;
    const uint32_t at = args->first + index;
    const Side side = coarse->sides.at[at];
    const uint32_t middle = edge_point(coarse, side.edge);
    const uint32_t before = edge_point(coarse, coarse->sides.at[side_previous(coarse, at)].edge);
    Triangle *triangles = args->triangles.at;
    if (args->scheme == SCHEME_LOOP) {
        const Offspring own = offspring_of(args, at);
        const Triangle corner = {{side.vertex, middle, before}};
        triangles[own.outward / 3] = corner;
        triangles[own.inner / 3].corners[own.inner % 3] = middle;
    } else {
        const uint32_t centre = face_point(coarse, side_face(coarse, at));
        const Triangle first = {{side.vertex, middle, centre}}, second = {{side.vertex, centre, before}};
        triangles[2 * (size_t)at] = first;
        triangles[2 * (size_t)at + 1] = second;
    }
}

// For each corner of the triangles of quads.
PORTABLE void spread_quad_uvs(const Refining *args, uint32_t index) {
    const uint32_t at = args->first + index, place = at % 6;
    args->triangle_uvs.at[at] = args->fine.uvs.at[at / 6 * 4 + (place < 3    ? place
                                                                : place == 3 ? 0
                                                                             : place - 2)];
}

typedef struct QuadListing {
    DeviceTriangles triangles;
    DeviceU32 corners; // four for each quad
} QuadListing;

PORTABLE void list_quad_corners(const QuadListing *args, uint32_t index) {
    const uint32_t place = index % 4;
    args->corners.at[index] = args->triangles.at[index / 4 * 2 + place / 3].corners[min_u32(place, 2)];
}

// The reverse of spread_quad_uvs, for a mesh that subdivision made.
typedef struct QuadUvListing {
    DeviceVec2 triangle_uvs, quad_uvs;
} QuadUvListing;

PORTABLE void list_quad_uvs(const QuadUvListing *args, uint32_t corner) {
    const uint32_t place = corner % 4;
    args->quad_uvs.at[corner] = args->triangle_uvs.at[(size_t)corner / 4 * 6 + (place < 3 ? place : 5)];
}
