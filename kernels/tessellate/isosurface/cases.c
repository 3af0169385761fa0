// On each face of a cell the surface leaves segments, which depend on that face alone, so that the two cells
// that share it agree. The segments link up into loops, and each loop is filled with triangles. No new edge
// may lie in a face, where the neighbour might use it too: then every edge has two triangles, and no more.
#include "kernels/tessellate/isosurface/cases.h"

#include <pthread.h>

enum { POINTS = 32, NO_POINT = 0xFF, LONGEST_LOOP = 12 };

typedef struct Loop {
    uint32_t length;
    uint8_t points[LONGEST_LOOP];
    // For the polygon from one point round to a later one: its best filling's cost, and the third point of
    // the triangle on its closing edge.
    double cost[LONGEST_LOOP][LONGEST_LOOP];
    uint8_t apex[LONGEST_LOOP][LONGEST_LOOP];
} Loop;

static CaseTable table;

static bool is_inside(uint32_t pattern, uint32_t face, uint32_t turn) {
    return pattern >> cell_face_corner(face, turn) & 1;
}

static bool is_ambiguous(uint32_t pattern, uint32_t face) {
    bool alternates = true;
    for (uint32_t turn = 0; turn < 3; turn++) {
        alternates &= is_inside(pattern, face, turn) != is_inside(pattern, face, turn + 1);
    }
    return alternates;
}

// The point between this corner of the face and the next.
static uint8_t side_point(uint32_t face, uint32_t turn) {
    const uint32_t from = cell_face_corner(face, turn), to = cell_face_corner(face, turn + 1);
    return (uint8_t)(4 * (from & to) + (from ^ to) / 2);
}

// A segment starts where the walk round the face goes inside, and ends where the walk next comes out; or,
// to join two inside corners, where it last came out.
static void link_segments(uint32_t pattern, uint32_t face, bool joined, uint8_t next[POINTS]) {
    for (uint32_t turn = 0; turn < 4; turn++) {
        if (!is_inside(pattern, face, turn) && is_inside(pattern, face, turn + 1)) {
            uint32_t end = turn + (joined ? 3 : 1);
            while (is_inside(pattern, face, end + 1)) {
                end++;
            }
            next[side_point(face, turn)] = side_point(face, end);
        }
    }
}

static double coordinate(uint8_t point, uint32_t axis) {
    return point % 4 == axis ? 0.5 : point / 4 >> axis & 1;
}

// How far the middle of a diagonal strays from the surface, in the trilinear blend of corners of -1 and 1.
// Length settles ties. A diagonal that lies in a face costs infinity.
static double diagonal_cost(uint32_t pattern, uint8_t from, uint8_t to) {
    double middle[3], squared_length = 0, value = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        const double a = coordinate(from, axis), b = coordinate(to, axis);
        middle[axis] = (a + b) / 2;
        squared_length += (a - b) * (a - b);
        if (middle[axis] == 0 || middle[axis] == 1) {
            return INFINITY;
        }
    }
    for (uint32_t corner = 0; corner < 8; corner++) {
        double term = pattern >> corner & 1 ? -1 : 1;
        for (uint32_t axis = 0; axis < 3; axis++) {
            term *= corner >> axis & 1 ? middle[axis] : 1 - middle[axis];
        }
        value += term;
    }
    return fabs(value) + squared_length / 1024;
}

static void find_best_filling(Loop *loop, uint32_t pattern) {
    for (uint32_t span = 2; span < loop->length; span++) {
        for (uint32_t from = 0, to = span; to < loop->length; from++, to++) {
            double best = INFINITY;
            for (uint32_t apex = from + 1; apex < to; apex++) {
                const double cost = loop->cost[from][apex] + loop->cost[apex][to];
                if (cost < best) {
                    best = cost;
                    loop->apex[from][to] = (uint8_t)apex;
                }
            }
            const bool whole = span == loop->length - 1;
            loop->cost[from][to] =
                whole ? best : best + diagonal_cost(pattern, loop->points[from], loop->points[to]);
        }
    }
}

static void add_triangle(CellCase *cell, uint8_t a, uint8_t b, uint8_t c) {
    memcpy(cell->points[cell->triangle_count++], (uint8_t[]){a, b, c}, 3);
}

static void add_filling(CellCase *cell, const Loop *loop, uint32_t from, uint32_t to) {
    if (to - from >= 2) {
        const uint32_t apex = loop->apex[from][to];
        add_triangle(cell, loop->points[from], loop->points[apex], loop->points[to]);
        add_filling(cell, loop, from, apex);
        add_filling(cell, loop, apex, to);
    }
}

// Some loops of eight or more points cannot be filled by diagonals alone. A cell has room for only one.
static void fill_loop(CellCase *cell, Loop *loop, uint32_t pattern) {
    find_best_filling(loop, pattern);
    if (loop->cost[0][loop->length - 1] < INFINITY) {
        add_filling(cell, loop, 0, loop->length - 1);
        return;
    }
    cell->has_centre = true;
    for (uint32_t at = 0; at < loop->length; at++) {
        add_triangle(cell, CELL_CENTRE, loop->points[at], loop->points[(at + 1) % loop->length]);
    }
}

static CellCase derive_case(uint32_t pattern, uint32_t choices) {
    uint8_t next[POINTS];
    memset(next, NO_POINT, sizeof next);
    for (uint32_t face = 0; face < CELL_FACES; face++) {
        const bool ambiguous = is_ambiguous(pattern, face);
        link_segments(pattern, face, ambiguous && choices & 1, next);
        choices >>= ambiguous;
    }
    CellCase cell = {0};
    for (uint32_t start = 0; start < POINTS; start++) {
        if (next[start] == NO_POINT) {
            continue;
        }
        Loop loop = {0};
        for (uint8_t point = (uint8_t)start; next[point] != NO_POINT;) {
            loop.points[loop.length++] = point;
            const uint8_t after = next[point];
            next[point] = NO_POINT;
            point = after;
        }
        fill_loop(&cell, &loop, pattern);
    }
    return cell;
}

static void derive_table(void) {
    uint16_t count = 0;
    for (uint32_t pattern = 0; pattern < CELL_PATTERNS; pattern++) {
        for (uint32_t face = 0; face < CELL_FACES; face++) {
            table.ambiguous_faces[pattern] |= is_ambiguous(pattern, face) << face;
        }
        table.first_case[pattern] = count;
        for (uint32_t choices = 0; choices < 1U << count_ones(table.ambiguous_faces[pattern]); choices++) {
            table.cases[count++] = derive_case(pattern, choices);
        }
    }
}

const CaseTable *cell_cases(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, derive_table);
    return &table;
}
