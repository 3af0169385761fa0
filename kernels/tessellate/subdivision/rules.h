// Where a level's points go: Catmull and Clark (1978), Loop (1987), and the semi-sharp creases of DeRose,
// Kass and Truong (1998). Where the papers leave a choice it is OpenSubdiv's, with its edge-only boundaries
// and uniform creasing. Sums are in float64, so that neither a high valence nor a large coordinate harms
// them.
#pragma once

#include "kernels/tessellate/subdivision/split.h"

PORTABLE DVec3 dvec3_blend(DVec3 a, double a_weight, DVec3 b, double b_weight) {
    return dvec3_add_scaled(dvec3_scale(a, a_weight), b, b_weight);
}

// ---- Colours are linear, like UVs. Vertices that have none are left out of a mean.

typedef struct ColorSum {
    uint32_t r, g, b, a, count;
} ColorSum;

PORTABLE void add_corner_color(ColorSum *sum, const Level *level, uint32_t side) {
    const Color color = level->colors.at[level->sides.at[side].vertex];
    if (color.a) {
        const ColorSum more = {sum->r + color.r, sum->g + color.g, sum->b + color.b, sum->a + color.a,
                               sum->count + 1};
        *sum = more;
    }
}

// Of `count` corners of a face, from `side` on.
PORTABLE Color mean_color(const Level *level, uint32_t side, uint32_t count) {
    ColorSum sum = {0, 0, 0, 0, 0};
    for (uint32_t done = 0; done < count; done++, side = side_next(level, side)) {
        add_corner_color(&sum, level, side);
    }
    const uint32_t divisor = max_u32(sum.count, 1), half = divisor / 2;
    const Color mean = {(uint8_t)((sum.r + half) / divisor), (uint8_t)((sum.g + half) / divisor),
                        (uint8_t)((sum.b + half) / divisor), (uint8_t)((sum.a + half) / divisor)};
    return mean;
}

// ---- New points. Those of faces come first, since Catmull-Clark's others are made from them.

PORTABLE void place_face_points(const Refining *args, uint32_t index) {
    const Level *coarse = &args->coarse;
    const uint32_t face = args->first + index, start = face_start(coarse, face);
    const uint32_t count = face_start(coarse, face + 1) - start, point = face_point(coarse, face);
    DVec3 sum = dvec3(0, 0, 0);
    for (uint32_t side = start; side < start + count; side++) {
        sum = dvec3_add(sum, corner_position(coarse, side));
    }
    args->fine.positions.at[point] = dvec3_narrow(dvec3_scale(sum, count == 4 ? 0.25 : 1.0 / count));
    if (coarse->colors.at) {
        args->fine.colors.at[point] = mean_color(coarse, start, count);
    }
}

// What a side's face adds to its edge's point: the face's own point, or with Loop its third vertex.
PORTABLE DVec3 wing_position(const Refining *args, uint32_t side) {
    const Level *coarse = &args->coarse;
    return args->scheme == SCHEME_LOOP
               ? corner_position(coarse, side_previous(coarse, side))
               : vertex_position(&args->fine, face_point(coarse, side_face(coarse, side)));
}

PORTABLE void place_edge_points(const Refining *args, uint32_t index) {
    const Level *coarse = &args->coarse;
    const Edge edge = coarse->edges.at[args->first + index];
    const uint32_t point = edge_point(coarse, args->first + index);
    const DVec3 ends =
        dvec3_add(corner_position(coarse, edge.side), corner_position(coarse, side_next(coarse, edge.side)));
    DVec3 position = dvec3_scale(ends, 0.5);
    if (edge.sharpness < 1 && args->scheme != SCHEME_BILINEAR) {
        const DVec3 wings =
            dvec3_add(wing_position(args, edge.side), wing_position(args, coarse->sides.at[edge.side].along));
        const double pull = (args->scheme == SCHEME_LOOP ? 0.125 : 0.25) * (1 - (double)edge.sharpness);
        position = dvec3_blend(ends, 0.5 - pull, wings, pull);
    }
    args->fine.positions.at[point] = dvec3_narrow(position);
    if (coarse->colors.at) {
        args->fine.colors.at[point] = mean_color(coarse, edge.side, 2);
    }
}

// ---- Old points.

// Some of a vertex's neighbours.
typedef struct Neighbours {
    DVec3 sum;
    uint32_t count;
} Neighbours;

typedef struct Surroundings {
    DVec3 centre;
    Neighbours all, sharp, still_sharp; // across any edge, a sharp one, and one that the next level has sharp
    double wearing_off;                 // the summed sharpness of the edges that it does not
    DVec3 faces;                        // the sum of what the faces add
} Surroundings;

PORTABLE void add_neighbour(Neighbours *neighbours, DVec3 position) {
    neighbours->sum = dvec3_add(neighbours->sum, position);
    neighbours->count++;
}

// Each edge at a vertex is met once, at the side that speaks for it, which either leaves the vertex or ends
// there.
PORTABLE void add_spokes(Surroundings *found, const Level *level, uint32_t corner) {
    for (uint32_t turn = 0; turn < 2; turn++) {
        const uint32_t spoke = turn ? side_previous(level, corner) : corner;
        const Edge edge = level->edges.at[level->sides.at[spoke].edge];
        if (edge.side != spoke) {
            continue;
        }
        const DVec3 neighbour = corner_position(level, turn ? spoke : side_next(level, corner));
        add_neighbour(&found->all, neighbour);
        if (edge.sharpness > 0) {
            add_neighbour(&found->sharp, neighbour);
            if (edge.sharpness > 1) {
                add_neighbour(&found->still_sharp, neighbour);
            } else {
                found->wearing_off += edge.sharpness;
            }
        }
    }
}

PORTABLE Surroundings surroundings_start(const Level *level, uint32_t vertex) {
    const Neighbours none = {{0, 0, 0}, 0};
    const Surroundings empty = {vertex_position(level, vertex), none, none, none, 0, {0, 0, 0}};
    return empty;
}

PORTABLE bool vertex_is_fixed(const Level *level, Scheme scheme, uint32_t vertex) {
    return scheme == SCHEME_BILINEAR || (vertex < level->cage_vertex_count && level->pinned.at[vertex]);
}

// The share of a smooth vertex's new position that Loop gives to its neighbours together.
PORTABLE double loop_pull(uint32_t valence) {
    if (valence == 6) {
        return 0.375;
    }
    const double root = 0.375 + sincos_degrees(360.0 / valence).cos / 4;
    return 0.625 - root * root;
}

// Smooth with fewer than two sharp edges, a curve with two, and a corner with more.
PORTABLE DVec3 moved_vertex(Scheme scheme, const Surroundings *around, Neighbours sharp) {
    if (sharp.count >= 2) {
        return sharp.count == 2 ? dvec3_blend(around->centre, 0.75, sharp.sum, 0.125) : around->centre;
    }
    const double share = 1.0 / around->all.count;
    if (scheme == SCHEME_LOOP) {
        const double pull = loop_pull(around->all.count);
        return dvec3_blend(around->centre, 1 - pull, around->all.sum, pull * share);
    }
    return dvec3_blend(around->centre, 1 - 2 * share, dvec3_add(around->all.sum, around->faces),
                       share * share);
}

PORTABLE void move_vertices(const Refining *args, uint32_t index) {
    const Level *coarse = &args->coarse;
    const uint32_t vertex = args->first + index;
    if (coarse->colors.at) {
        args->fine.colors.at[vertex] = coarse->colors.at[vertex];
    }
    if (vertex_is_fixed(coarse, args->scheme, vertex)) {
        args->fine.positions.at[vertex] = coarse->positions.at[vertex];
        return;
    }
    Surroundings around = surroundings_start(coarse, vertex);
    const uint32_t first = coarse->vertex_sides.at[vertex];
    for (uint32_t side = first; side != NO_SIDE; side = side_around(coarse, side, first)) {
        add_spokes(&around, coarse, side);
        if (args->scheme == SCHEME_CATMULL_CLARK) {
            around.faces = dvec3_add(around.faces, wing_position(args, side));
        }
    }
    DVec3 position = moved_vertex(args->scheme, &around, around.sharp);
    // Where edges wear off within this level, their mean sharpness blends the rules before and after.
    const uint32_t wearing = around.sharp.count - around.still_sharp.count;
    if (wearing > 0) {
        const double weight = around.wearing_off / wearing;
        position = dvec3_blend(position, weight, moved_vertex(args->scheme, &around, around.still_sharp),
                               1 - weight);
    }
    args->fine.positions.at[vertex] = dvec3_narrow(position);
}

// ---- Limit positions.

typedef struct Settling {
    uint32_t first;
    Scheme scheme;
    Level level; // not the cage
    DeviceVec3 limits;
} Settling;

PORTABLE DVec3 limit_position(Scheme scheme, const Surroundings *around) {
    const double valence = around->all.count;
    if (around->sharp.count == 2) {
        return dvec3_blend(around->centre, 2.0 / 3, around->sharp.sum, 1.0 / 6);
    }
    if (around->sharp.count > 2 || (scheme == SCHEME_CATMULL_CLARK && valence == 2)) {
        return around->centre;
    }
    if (scheme == SCHEME_LOOP) {
        const double pull = loop_pull(around->all.count), total = pull + 0.375;
        return dvec3_blend(around->centre, 0.375 / total, around->all.sum, pull / (total * valence));
    }
    return dvec3_blend(around->centre, valence / (valence + 5),
                       dvec3_add_scaled(around->faces, around->all.sum, 4), 1 / (valence * (valence + 5)));
}

PORTABLE void settle_vertices(const Settling *args, uint32_t index) {
    const Level *level = &args->level;
    const uint32_t vertex = args->first + index, first = level->vertex_sides.at[vertex];
    if (vertex_is_fixed(level, args->scheme, vertex)) {
        args->limits.at[vertex] = level->positions.at[vertex];
        return;
    }
    Surroundings around = surroundings_start(level, vertex);
    for (uint32_t side = first; side != NO_SIDE; side = side_around(level, side, first)) {
        add_spokes(&around, level, side);
        if (args->scheme == SCHEME_CATMULL_CLARK) {
            around.faces = dvec3_add(around.faces, corner_position(level, side ^ 2)); // the quad's far corner
        }
    }
    args->limits.at[vertex] = dvec3_narrow(limit_position(args->scheme, &around));
}
