// A TopLevel describes a whole Geometry on a device. Kernels take it by value in their arguments.
//
// There are three coordinate spaces. World space is the user's, in float64. Top-level space is world space
// minus `origin`, which keeps coordinates small enough for float32 to be precise. Mesh space is the space of
// a mesh's positions and of its tree.
#pragma once

#include "kernels/bvh/tree.h"
#include "kernels/geometry/geometry.h"

BEGIN_C

// The most that a world coordinate may be, of a top level or of what is asked of it: within float32's range.
#define FARTHEST_POINT 1e30

// An instance.
typedef struct Placement {
    // From top-level space to the mesh's: p -> inverse * (p - offset), by rows.
    ALIGNED(16) Vec3 inverse[3];
    Vec3 offset;
    DeviceNodes nodes;
    DeviceLeaves leaves;
    uint32_t root, split_root; // the same, unless its Tree has a second
    uint32_t mesh;             // these three as in its Instance
    int32_t label;
    Color color;
    Transform to_top_level; // from the mesh's space
    float radius;           // as in its Tree
} Placement;

DEVICE_POINTER(DevicePlacements, Placement);

typedef struct TopLevel {
    DVec3 origin;
    Box bounds; // in top-level space: around the moved box of every instance; zeros if there is none
    uint32_t instance_count;

    // A lone instance is held here, and has no top tree. A point cloud always has one, so that kernels which
    // are compiled for a lone instance need no code for spheres.
    bool has_tree;
    Placement lone;

    DevicePlacements placements;
    DeviceBoxes instance_bounds; // in top-level space, rounded outwards
    DeviceNodes nodes;           // the root is node 0
    DeviceU32 leaves;            // instance numbers
    float distortion;            // about the most that a transform stretches one axis against another
} TopLevel;

// `trees` has one for each mesh, by parts if the geometry is. What lasts goes in `arena`, which is not the
// stream's scratch.
bool top_level_build(Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry, const Tree *trees,
                     TopLevel *top_level, Error *error);

// About the most device memory that top_level_build takes.
size_t top_level_estimate(const Geometry *geometry);

// For kernels only.
PORTABLE const Placement *top_level_placement(const TopLevel *top_level, uint32_t instance) {
    return top_level->has_tree ? &top_level->placements.at[instance] : &top_level->lone;
}

PORTABLE bool instance_is_point_cloud(const TopLevel *top_level, uint32_t instance) {
    return top_level->has_tree && top_level->placements.at[instance].radius > 0;
}

PORTABLE Vec3 top_level_point(const TopLevel *top_level, DVec3 world) {
    return dvec3_narrow(dvec3_sub(world, top_level->origin));
}

// The largest coordinate in top-level space, which sets the size of float32's rounding there.
PORTABLE float top_level_reach(const TopLevel *top_level) {
    return box_reach(top_level->bounds);
}

PORTABLE Vec3 placement_direction_to_mesh(const Placement *placement, Vec3 v) {
    return vec3(vec3_dot(placement->inverse[0], v), vec3_dot(placement->inverse[1], v),
                vec3_dot(placement->inverse[2], v));
}

PORTABLE Vec3 placement_point_to_mesh(const Placement *placement, Vec3 point) {
    return placement_direction_to_mesh(placement, vec3_sub(point, placement->offset));
}

// Of length 1, or zero. What pointed out of a solid still does, also under a mirroring.
PORTABLE Vec3 placement_normal_to_top_level(const Placement *placement, Vec3 normal) {
    const Vec3 *rows = placement->inverse;
    const Vec3 x = vec3_scale(rows[0], normal.x);
    return vec3_unit(vec3_add_scaled(vec3_add_scaled(x, rows[1], normal.y), rows[2], normal.z));
}

PORTABLE DVec3 placement_point_to_top_level(const Placement *placement, Vec3 point) {
    return transform_point(&placement->to_top_level, vec3_widen(point));
}

END_C
