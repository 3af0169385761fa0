// These kernels find how far one mesh strays from another: first at its vertices, and then over its faces.
//
// A face is halved across its longest edge again and again, and the distance is measured at each new point. A
// cell is left alone once it is small, or once none of it can be further away than what has been found. The
// cells of a face are numbered as a heap, so the walk needs no stack.
#pragma once

#include "kernels/rays/proximity.h"

// Where the distance is close to the largest, cells get this many times smaller.
enum { MOST_HALVINGS = 10, FINER_NEAR_THE_TOP = 16 };

typedef struct Straying {
    DeviceVec3 positions;
    DeviceTriangles triangles;
    TopLevel other;
    DeviceVec3 other_positions;
    DeviceTriangles other_triangles;
    DeviceU32 nearest; // by vertex: a triangle of the other mesh. NULL if that is the original
    WorkMeter meter;
    uint32_t first;    // item
    uint32_t halvings; // each face is 2 to this power of items
    double least_area; // of a cell that is worth halving
    double known;      // a distance that need not be beaten
    DeviceU64 worst;   // its bits

    // The original's vertices are marked where the distance is over the tolerance.
    double tolerance;
    DeviceU32 marks;
} Straying;

// `own` is the vertices that the point lies between.
PORTABLE Nearness measure_point(const Straying *args, DVec3 point, Triangle own) {
    const Nearness found = top_level_nearest(&args->other, &args->meter, point, INFINITY);
    const double distance = sqrt(found.square);
    atomic_max_u64(args->worst.at, bits_of_f64(distance));
    if (distance > args->tolerance && found.instance != NO_HIT) {
        const Triangle blamed = args->nearest.at ? own : args->other_triangles.at[found.triangle];
        for (int corner = 0; corner < 3; corner++) {
            atomic_max_u32(&args->marks.at[blamed.corners[corner]], 1);
        }
    }
    return found;
}

PORTABLE void deviation_at_vertices(const Straying *args, uint32_t index) {
    const uint32_t vertex = args->first + index;
    const Triangle own = {{vertex, vertex, vertex}};
    const Nearness found = measure_point(args, vec3_widen(args->positions.at[vertex]), own);
    if (args->nearest.at) {
        args->nearest.at[vertex] = found.instance != NO_HIT ? found.triangle : 0;
    }
}

PORTABLE bool is_near_triangle(const Straying *args, uint32_t vertex, uint32_t triangle) {
    const DVec3 point = vec3_widen(args->positions.at[vertex]);
    const uint32_t *corners = args->other_triangles.at[triangle].corners;
    const DVec3 offset =
        triangle_closest_point(dvec3_sub(vec3_widen(args->other_positions.at[corners[0]]), point),
                               dvec3_sub(vec3_widen(args->other_positions.at[corners[1]]), point),
                               dvec3_sub(vec3_widen(args->other_positions.at[corners[2]]), point));
    return dvec3_dot(offset, offset) <= args->known * args->known;
}

// The distance to one triangle is convex. So if a face's corners are all near the same one, so is the face.
PORTABLE bool face_is_near(const Straying *args, Triangle own) {
    bool near = false;
    for (int lead = 0; lead < 3 && !near; lead++) {
        const uint32_t triangle = args->nearest.at[own.corners[lead]];
        near = true;
        for (int corner = 0; corner < 3 && near; corner++) {
            const uint32_t vertex = own.corners[corner];
            near = args->nearest.at[vertex] == triangle || is_near_triangle(args, vertex, triangle);
        }
    }
    return near;
}

// Its longest edge runs from a to b.
typedef struct Cell {
    DVec3 a, b, c;
} Cell;

PORTABLE Cell cell_between(DVec3 a, DVec3 b, DVec3 c) {
    const DVec3 ab = dvec3_sub(b, a), bc = dvec3_sub(c, b), ca = dvec3_sub(a, c);
    const double x = dvec3_dot(ab, ab), y = dvec3_dot(bc, bc), z = dvec3_dot(ca, ca);
    const Cell first = {a, b, c}, second = {b, c, a}, third = {c, a, b};
    return x >= y && x >= z ? first : y >= z ? second : third;
}

PORTABLE DVec3 cell_middle(Cell cell) {
    return dvec3_scale(dvec3_add(cell.a, cell.b), 0.5);
}

PORTABLE Cell cell_numbered(Cell cell, uint32_t number) {
    for (uint32_t bit = bit_width_u32(number / 2); bit-- > 0;) {
        cell = cell_between(number >> bit & 1 ? cell.b : cell.a, cell_middle(cell), cell.c);
    }
    return cell;
}

PORTABLE bool cell_is_worth_halving(const Straying *args, Cell cell, double distance, double known) {
    const double radius = max_f64(dvec3_length(dvec3_sub(cell.a, cell_middle(cell))),
                                  dvec3_length(dvec3_sub(cell.c, cell_middle(cell))));
    const double area = dvec3_length(dvec3_cross(dvec3_sub(cell.b, cell.a), dvec3_sub(cell.c, cell.a))) / 2;
    const bool near_the_top = distance > 0.9 * known && distance > 1e-4 * radius;
    return distance + radius > known &&
           max_f64(area, radius * radius / 16) * (near_the_top ? FINER_NEAR_THE_TOP : 1) > args->least_area;
}

PORTABLE void deviation_over_faces(const Straying *args, uint32_t index) {
    const uint32_t item = args->first + index, cells = 1U << args->halvings, top = cells + item % cells;
    const Triangle own = args->triangles.at[item >> args->halvings];
    if (args->nearest.at && face_is_near(args, own)) {
        return;
    }
    const Cell face = cell_between(vec3_widen(args->positions.at[own.corners[0]]),
                                   vec3_widen(args->positions.at[own.corners[1]]),
                                   vec3_widen(args->positions.at[own.corners[2]]));
    double known = args->known;
    // It starts with the larger cells of which its own is the first.
    for (uint32_t number = top / lowest_bit(top), steps = 0; work_step(&args->meter, &steps);) {
        const Cell cell = cell_numbered(face, number);
        const double distance = sqrt(measure_point(args, cell_middle(cell), own).square);
        known = max_f64(known, min_f64(distance, args->tolerance));
        if (number < top ||
            (number >> MOST_HALVINGS < top && cell_is_worth_halving(args, cell, distance, known))) {
            number *= 2;
            continue;
        }
        while (number != top && number % 2) {
            number /= 2;
        }
        if (number++ == top) {
            return;
        }
    }
}
