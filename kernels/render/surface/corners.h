// Smooth normals that keep creases. Faces that meet at a side at less than the crease angle are linked, and a
// corner's normal is the mean over the linked faces around its vertex. Weighting each by its angle and its
// area keeps a large flat face flat beside the narrow faces of a fillet.
#pragma once

#include "kernels/device/memory.h"

// A corner is one word: its normal, folded onto an octahedron with 15 bits an axis (Cigolle et al. 2014, "A
// survey of efficient representations for independent unit vectors"), and a flag about the side that it
// starts.
#define CORNER_STARTS_DIAGONAL 0x80000000U
enum { CORNER_AXIS_BITS = 15, CORNER_AXIS_HALF = (1 << (CORNER_AXIS_BITS - 1)) - 1 };

// Just under 40 degrees: a prism of ten sides is round, and a chamfer or an icosahedron is not.
#define CREASE_COSINE 0.775F
// Faces that are linked but turned further than this, as at the tip of a cone, are left out of a mean.
#define FAN_COSINE 0.3F
// How many faces a mean takes in on each side of the corner, which keeps a huge valence linear.
enum { FAN_STEPS = 24 };

#define NO_SIDE UINT32_MAX

PORTABLE uint32_t corner_of_normal(Vec3 normal) {
    const float sum = max_f32(fabsf(normal.x) + fabsf(normal.y) + fabsf(normal.z), 1e-30F);
    const float x = normal.x / sum, y = normal.y / sum;
    const float u = normal.z >= 0 ? x : copysignf(1 - fabsf(y), x);
    const float v = normal.z >= 0 ? y : copysignf(1 - fabsf(x), y);
    return (uint32_t)rintf((clamp_f32(u, -1, 1) + 1) * (float)CORNER_AXIS_HALF) |
           (uint32_t)rintf((clamp_f32(v, -1, 1) + 1) * (float)CORNER_AXIS_HALF) << CORNER_AXIS_BITS;
}

// Not of length 1.
PORTABLE Vec3 corner_normal(uint32_t corner) {
    const uint32_t mask = (1U << CORNER_AXIS_BITS) - 1;
    const float u = (float)((int32_t)(corner & mask) - CORNER_AXIS_HALF);
    const float v = (float)((int32_t)(corner >> CORNER_AXIS_BITS & mask) - CORNER_AXIS_HALF);
    const float z = (float)CORNER_AXIS_HALF - fabsf(u) - fabsf(v), fold = max_f32(-z, 0);
    return vec3(u - copysignf(fold, u), v - copysignf(fold, v), z);
}

// Corners and sides are numbered alike: side 3 t + c starts at corner c of triangle t.
typedef struct Smoothing {
    DeviceVec3 positions;
    DeviceTriangles triangles;
    float scale; // brings the mesh to about unit size, so that areas stay within float32
    uint32_t polygon_count;
    DeviceU32 polygon_starts;

    DeviceU32 first_vertices;
    DeviceTriangles welded;
    DeviceVec3 face_normals;
    DeviceF32 weights;
    DeviceU32 links, last_sides; // `links` starts as the first of each side's like
    DeviceU32 corners;
} Smoothing;

// The angle between unit vectors, to a hundredth of a radian.
PORTABLE float rough_angle(Vec3 a, Vec3 b) {
    const float cosine = vec3_dot(a, b), size = min_f32(fabsf(cosine), 1);
    const float acute = sqrtf(1 - size) * fmaf(-0.1666F, size, (float)(PI / 2));
    return cosine < 0 ? (float)PI - acute : acute;
}

PORTABLE void measure_faces(const Smoothing *args, uint32_t triangle) {
    const Triangle face = args->triangles.at[triangle];
    Vec3 sides[3];
    for (int corner = 0; corner < 3; corner++) {
        const uint32_t from = face.corners[corner], to = face.corners[(corner + 1) % 3];
        args->welded.at[triangle].corners[corner] = args->first_vertices.at[from];
        sides[corner] = vec3_scale(vec3_sub(args->positions.at[to], args->positions.at[from]), args->scale);
    }
    const Vec3 cross = vec3_cross(sides[0], sides[1]), normal = vec3_unit(cross);
    args->face_normals.at[triangle] = normal;
    for (int corner = 0; corner < 3; corner++) {
        const float angle =
            (float)PI - rough_angle(vec3_unit(sides[corner]), vec3_unit(sides[(corner + 2) % 3]));
        args->weights.at[3 * triangle + corner] = angle * vec3_dot(cross, normal);
    }
}

PORTABLE uint32_t side_start(const Smoothing *args, uint32_t side) {
    return args->welded.at[side / 3].corners[side % 3];
}

// Faces that are wound alike run opposite ways along their common side.
PORTABLE float winding_agreement(const Smoothing *args, uint32_t side, uint32_t other) {
    return side_start(args, side) == side_start(args, other) ? -1.0F : 1.0F;
}

PORTABLE uint32_t polygon_of_triangle(const Smoothing *args, uint32_t triangle) {
    uint32_t low = 0, high = args->polygon_count;
    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        const bool reached = args->polygon_starts.at[middle] - 2 * middle <= triangle;
        low = reached ? middle : low;
        high = reached ? high : middle;
    }
    return low;
}

// Where more than two faces meet, the first and the last are the candidates.
PORTABLE void link_sides(const Smoothing *args, uint32_t side) {
    const uint32_t candidates[] = {args->links.at[side], args->last_sides.at[side]}, triangle = side / 3;
    const uint32_t polygon = polygon_of_triangle(args, triangle);
    uint32_t link = NO_SIDE;
    float best = CREASE_COSINE;
    bool diagonal = false;
    for (int candidate = 0; candidate < 2; candidate++) {
        const uint32_t other = candidates[candidate];
        if (other / 3 == triangle) {
            continue;
        }
        const float cosine = winding_agreement(args, side, other) *
                             vec3_dot(args->face_normals.at[triangle], args->face_normals.at[other / 3]);
        const bool same_polygon = args->polygon_count > 0 && polygon_of_triangle(args, other / 3) == polygon;
        // A polygon is one face even where it is warped.
        if (cosine > best || (same_polygon && cosine > 0 && link == NO_SIDE)) {
            best = cosine;
            link = other;
        }
        diagonal |= same_polygon;
    }
    args->links.at[side] = link;
    args->corners.at[side] = diagonal ? CORNER_STARTS_DIAGONAL : 0;
}

// Adds the faces around a corner's vertex to `sum`, leaving its triangle by `side`, until a crease or until
// triangle `stop` is next. Returns the triangle that it got to.
PORTABLE uint32_t walk_fan(const Smoothing *args, uint32_t corner, uint32_t side, uint32_t stop, Vec3 *sum) {
    const uint32_t vertex = side_start(args, corner);
    const Vec3 own = args->face_normals.at[corner / 3];
    float sign = 1;
    for (int step = 0; step < FAN_STEPS; step++) {
        const uint32_t entry = args->links.at[side], triangle = entry / 3;
        if (entry == NO_SIDE || triangle == stop || triangle == corner / 3) {
            break;
        }
        sign *= winding_agreement(args, side, entry);
        const bool starts_here = side_start(args, entry) == vertex;
        side = 3 * triangle + (entry + (starts_here ? 2 : 1)) % 3;
        const Vec3 normal = vec3_scale(args->face_normals.at[triangle], sign);
        if (vec3_dot(normal, own) > FAN_COSINE) {
            *sum = vec3_add_scaled(*sum, normal, args->weights.at[starts_here ? entry : side]);
        }
    }
    return side / 3;
}

PORTABLE void smooth_corners(const Smoothing *args, uint32_t corner) {
    const uint32_t triangle = corner / 3;
    const Vec3 own = args->face_normals.at[triangle];
    Vec3 sum = vec3_scale(own, args->weights.at[corner]);
    const uint32_t reached = walk_fan(args, corner, corner, triangle, &sum);
    walk_fan(args, corner, 3 * triangle + (corner + 2) % 3, reached, &sum);
    args->corners.at[corner] |= corner_of_normal(vec3_largest(sum) > 0 ? vec3_unit(sum) : own);
}

typedef struct NormalAdopting {
    DeviceVec3 normals;        // the file's: by corner,
    DeviceTriangles triangles; // or by vertex if these are given
    DeviceU32 corners;
} NormalAdopting;

PORTABLE void adopt_normals(const NormalAdopting *args, uint32_t corner) {
    const Vec3 normal =
        args->normals.at[args->triangles.at ? args->triangles.at[corner / 3].corners[corner % 3] : corner];
    if (vec3_largest(normal) > 0) {
        args->corners.at[corner] =
            (args->corners.at[corner] & CORNER_STARTS_DIAGONAL) | corner_of_normal(normal);
    }
}
