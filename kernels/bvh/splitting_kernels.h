// A long, thin triangle that lies across the axes has a box that is nearly all empty. These kernels cut such
// triangles into lengths, each with a box of its own and all with the whole triangle as their leaf. The empty
// area is measured as in Karras and Aila, "Fast parallel construction of high-quality bounding volume
// hierarchies" (2013).
#pragma once

#include "kernels/bvh/leaves.h"
#include "kernels/device/atomics.h"
#include "kernels/rays/ray.h"

enum { SPLIT_SAMPLES = 1 << 12, MOST_PIECES = 32 };

// Areas are shares of that of the mesh's box, and are summed in this unit so that their order is no matter.
#define AREA_UNIT 0x1p-40

// Over a sample of the triangles.
typedef struct AreaSums {
    uint64_t all, empty, roots_of_empty;
} AreaSums;

DEVICE_POINTER(DeviceAreaSums, AreaSums);

typedef struct Splitting {
    LeafPacking mesh;
    uint32_t triangle_count;
    float scale;       // brings the mesh's longest side to 1
    float bounds_area; // after that
    DeviceAreaSums sums;

    float fineness; // a triangle's pieces, for the square root of its empty area
    DeviceU32 piece_counts, piece_starts;
    DeviceBoxes piece_boxes;
    DeviceU32 piece_triangles;

    DeviceU32 part_starts, part_piece_starts;
} Splitting;

PORTABLE float sides_area(Vec3 sides) {
    return sides.x * sides.y + sides.y * sides.z + sides.z * sides.x;
}

// The area of a triangle's box, and the least to which cutting could bring that of its pieces.
typedef struct BoxAreas {
    float whole, least;
} BoxAreas;

PORTABLE BoxAreas box_areas(const Splitting *args, uint32_t triangle) {
    const Corners corners = source_corners(&args->mesh, triangle);
    const Vec3 first = vec3_scale(vec3_sub(corners.b, corners.a), args->scale),
               second = vec3_scale(vec3_sub(corners.c, corners.a), args->scale), zero = {0, 0, 0};
    const Vec3 sides =
        vec3_sub(vec3_max(vec3_max(first, second), zero), vec3_min(vec3_min(first, second), zero));
    const Vec3 normal = vec3_cross(first, second);
    const BoxAreas areas = {sides_area(sides) / args->bounds_area,
                            (fabsf(normal.x) + fabsf(normal.y) + fabsf(normal.z)) / args->bounds_area};
    return areas;
}

PORTABLE bool is_thin(BoxAreas areas) {
    return areas.least > 0 && areas.whole > 4 * areas.least;
}

PORTABLE void tree_sample_areas(const Splitting *args, uint32_t index) {
    const bool takes_all = args->triangle_count <= SPLIT_SAMPLES;
    const BoxAreas areas =
        box_areas(args, takes_all ? index : (uint32_t)(index * 2654435761ULL % args->triangle_count));
    atomic_add_u64(&args->sums.at->all, (uint64_t)(areas.whole / AREA_UNIT));
    if (is_thin(areas)) {
        const float empty = areas.whole - areas.least;
        atomic_add_u64(&args->sums.at->empty, (uint64_t)(empty / AREA_UNIT));
        atomic_add_u64(&args->sums.at->roots_of_empty, (uint64_t)(sqrtf(empty) / AREA_UNIT));
    }
}

// For a given number of pieces in all, counts that go by the square root leave the least area.
PORTABLE void tree_count_pieces(const Splitting *args, uint32_t triangle) {
    const BoxAreas areas = box_areas(args, triangle);
    const float pieces =
        is_thin(areas) ? min_f32(args->fineness * sqrtf(areas.whole - areas.least), areas.whole / areas.least)
                       : 1;
    args->piece_counts.at[triangle] = (uint32_t)clamp_f32(pieces + 0.5F, 1, MOST_PIECES);
}

PORTABLE Vec3 point_between(Vec3 from, Vec3 to, float share) {
    return vec3_add_scaled(from, vec3_sub(to, from), share);
}

PORTABLE Box box_of_two(Vec3 a, Vec3 b) {
    const Box box = {vec3_min(a, b), vec3_max(a, b)};
    return box;
}

// Around the cut that lies `share` of the way from a to b. The one through c lies at `apex`.
PORTABLE Box cut_box(const Corners *corners, float apex, float share) {
    return box_of_two(point_between(corners->a, corners->b, share),
                      share < apex ? point_between(corners->a, corners->c, share / apex)
                                   : point_between(corners->b, corners->c, (1 - share) / (1 - apex)));
}

PORTABLE Corners longest_side_first(Corners corners) {
    const float ab = vec3_largest(vec3_sub(corners.b, corners.a)),
                bc = vec3_largest(vec3_sub(corners.c, corners.b)),
                ca = vec3_largest(vec3_sub(corners.a, corners.c));
    const Corners from_b = {corners.b, corners.c, corners.a}, from_c = {corners.c, corners.a, corners.b};
    return ab >= bc && ab >= ca ? corners : bc >= ca ? from_b : from_c;
}

PORTABLE void tree_cut_pieces(const Splitting *args, uint32_t triangle) {
    const Corners corners = longest_side_first(source_corners(&args->mesh, triangle));
    const uint32_t first = args->piece_starts.at[triangle], count = args->piece_counts.at[triangle];
    const float length = vec3_largest(vec3_sub(corners.b, corners.a));
    const float to_apex = vec3_largest(vec3_sub(corners.c, corners.a));
    const float apex = count > 1 ? clamp_f32(to_apex / length, 1e-6F, 1 - 1e-6F) : 0.5F;
    // A hit's rounding goes by the whole triangle's size (ray.h), and a node's padding only by its own. The
    // second term is for the rounding of the cuts.
    const float margin = count > 1 ? 2 * RAY_ROUNDING * length + 0x1p-21F * vec3_largest(corners.a) : 0;
    const Vec3 margins = {margin, margin, margin};
    Box before = box_of_two(corners.a, corners.a);
    for (uint32_t piece = 0; piece < count; piece++) {
        const float start = (float)piece / (float)count, end = (float)(piece + 1) / (float)count;
        const Box after = cut_box(&corners, apex, end);
        const Box between = box_union(before, after);
        const Box box =
            start <= apex && apex <= end ? box_union(between, box_of_two(corners.c, corners.c)) : between;
        const Box whole = box_union(box_of_two(corners.a, corners.b), box_of_two(corners.c, corners.c)),
                  padded = {vec3_sub(box.min, margins), vec3_add(box.max, margins)};
        args->piece_boxes.at[first + piece] = count > 1 ? padded : whole;
        args->piece_triangles.at[first + piece] = triangle;
        before = after;
    }
}

PORTABLE void tree_start_parts(const Splitting *args, uint32_t part) {
    args->part_piece_starts.at[part] = args->piece_starts.at[args->part_starts.at[part]];
}

// Puts the pieces' tree behind the triangles' own, in the same arrays.
typedef struct Appending {
    LeafPacking mesh; // its leaf_items are pieces
    DeviceU32 piece_triangles;
    DeviceNodes nodes, appended_nodes;
    uint32_t nodes_before, leaves_before;
} Appending;

PORTABLE void tree_append_nodes(const Appending *args, uint32_t index) {
    Node node = args->appended_nodes.at[index];
    node.first_node += args->nodes_before;
    node.first_leaf += args->leaves_before;
    args->nodes.at[args->nodes_before + index] = node;
}

PORTABLE void tree_append_leaves(const Appending *args, uint32_t index) {
    const uint32_t triangle = args->piece_triangles.at[args->mesh.leaf_items.at[index]];
    args->mesh.leaves.at[args->leaves_before + index] =
        leaf_of(source_corners(&args->mesh, triangle), triangle);
}
