// These kernels turn instances into placements, the form that traversal uses. When there is only one
// instance, the host calls the same functions directly.
#pragma once

#include "kernels/bvh/top_level.h"
#include "kernels/device/atomics.h"

// The most that a transform may stretch or shrink, so that rays in a mesh's space stay within float32.
#define MOST_SCALE 1e15

// Past this, padding the top tree would cost more than it is worth: a mesh that is squashed so flat may lose
// a hit on the very edge of its box.
#define MOST_DISTORTION 1024.0F

typedef struct PlacedMesh {
    Tree tree;
    DVec3 origin;
} PlacedMesh;

// What all instances add up to. Floats are held as keys that sort, and the lows negated, so that all start
// at 0 and only grow.
typedef struct Survey {
    uint64_t negated_lows[3], highs[3];
    uint32_t distortion;
    uint32_t unfit; // the complement of the first instance that is past a limit
} Survey;

// The threads of top_level_survey share one Survey, so more would only wait for its atomics.
enum { MOST_SURVEYORS = 1 << 14 };

DEVICE_POINTER(DeviceInstances, Instance);
DEVICE_POINTER(DevicePlacedMeshes, PlacedMesh);
DEVICE_POINTER(DeviceSurvey, Survey);

typedef struct Placing {
    DeviceInstances instances;
    uint32_t count;
    DevicePlacedMeshes meshes;
    bool by_parts;
    DeviceSurvey survey;
    DVec3 origin; // chosen from the survey
    DevicePlacements placements;
    DeviceBoxes bounds;       // see TopLevel.instance_bounds
    DeviceBoxes tight_bounds; // for the top tree. They depend on the meshes' trees, so no answer may use them
} Placing;

// The most that any row can make of a vector whose components are within 1.
PORTABLE double rows_stretch(DVec3 x, DVec3 y, DVec3 z) {
    return dvec3_largest(dvec3(fabs(x.x) + fabs(x.y) + fabs(x.z), fabs(y.x) + fabs(y.y) + fabs(y.z),
                               fabs(z.x) + fabs(z.y) + fabs(z.z)));
}

PORTABLE Placement placement_of(const Instance *instance, const PlacedMesh *mesh, bool by_parts,
                                DVec3 origin) {
    Placement placement;
    placement.to_top_level = instance->transform;
    placement.to_top_level.offset = dvec3_sub(transform_point(&instance->transform, mesh->origin), origin);
    placement.offset = dvec3_narrow(placement.to_top_level.offset);
    const DVec3 *rows = instance->transform.rows;
    const DVec3 x = dvec3_cross(rows[1], rows[2]), y = dvec3_cross(rows[2], rows[0]),
                z = dvec3_cross(rows[0], rows[1]);
    const double scale = 1 / dvec3_dot(rows[0], x);
    for (int row = 0; row < 3; row++) {
        const DVec3 cofactors = dvec3(dvec3_axis(x, row), dvec3_axis(y, row), dvec3_axis(z, row));
        placement.inverse[row] = dvec3_narrow(dvec3_scale(cofactors, scale));
    }
    placement.nodes = mesh->tree.nodes;
    placement.leaves = mesh->tree.leaves;
    placement.radius = mesh->tree.radius;
    placement.root = by_parts ? instance->part : 0;
    placement.split_root = mesh->tree.split_root + placement.root;
    placement.mesh = instance->mesh;
    placement.label = instance->label;
    placement.color = instance->color;
    return placement;
}

PORTABLE double placement_stretch(const Placement *placement) {
    const DVec3 *rows = placement->to_top_level.rows;
    return rows_stretch(rows[0], rows[1], rows[2]);
}

PORTABLE double placement_shrink(const Placement *placement) {
    const Vec3 *rows = placement->inverse;
    return rows_stretch(vec3_widen(rows[0]), vec3_widen(rows[1]), vec3_widen(rows[2]));
}

PORTABLE float placement_distortion(const Placement *placement) {
    return (float)clamp_f64(placement_stretch(placement) * placement_shrink(placement), 1, MOST_DISTORTION);
}

PORTABLE bool placement_fits(const Placement *placement) {
    return placement_stretch(placement) <= MOST_SCALE && placement_shrink(placement) <= MOST_SCALE;
}

PORTABLE DBox placement_box(const Placement *placement, Box box) {
    return transform_box(&placement->to_top_level, box_widen(box));
}

// Around the moved boxes of the root's slots. Once a mesh is turned, that is much less than its moved box.
PORTABLE DBox placement_slots_box(const Placement *placement) {
    const Node *root = &placement->nodes.at[placement->root];
    DBox all = dbox_empty();
    for (uint32_t slot = 0; slot < NODE_WIDTH; slot++) {
        if (!node_slot_is_empty(root, slot)) {
            all = dbox_union(all, placement_box(placement, node_box(root, slot)));
        }
    }
    return all;
}

PORTABLE Box padded_box(DBox box, double margin) {
    const DVec3 margins = dvec3(margin, margin, margin);
    const Box padded = {dvec3_narrow(dvec3_sub(box.min, margins)), dvec3_narrow(dvec3_add(box.max, margins))};
    return padded;
}

PORTABLE void top_level_survey(const Placing *args, uint32_t first) {
    Survey *survey = args->survey.at;
    DBox all = dbox_empty();
    float distortion = 1;
    for (uint32_t index = first; index < args->count; index += MOST_SURVEYORS) {
        const Instance *instance = &args->instances.at[index];
        const PlacedMesh *mesh = &args->meshes.at[instance->mesh];
        const Placement placement = placement_of(instance, mesh, args->by_parts, dvec3(0, 0, 0));
        if (!placement_fits(&placement)) {
            atomic_max_u32(&survey->unfit, ~index);
            return;
        }
        all = dbox_union(all, placement_box(&placement, mesh->tree.root_bounds.at[placement.root]));
        distortion = max_f32(placement_distortion(&placement), distortion);
    }
    for (int axis = 0; axis < 3; axis++) {
        atomic_max_u64(&survey->negated_lows[axis], key_of_double(-dvec3_axis(all.min, axis)));
        atomic_max_u64(&survey->highs[axis], key_of_double(dvec3_axis(all.max, axis)));
    }
    atomic_max_u32(&survey->distortion, key_of_f32(distortion));
}

PORTABLE void top_level_place(const Placing *args, uint32_t index) {
    const Instance *instance = &args->instances.at[index];
    const PlacedMesh *mesh = &args->meshes.at[instance->mesh];
    const Placement placement = placement_of(instance, mesh, args->by_parts, args->origin);
    const Box own = mesh->tree.root_bounds.at[placement.root];
    const DBox box = placement_box(&placement, own);
    // What rounding can move a ray that starts nearby, on its way into the mesh's space.
    const double moved = placement_distortion(&placement) * placement_stretch(&placement) * box_reach(own);
    const double margin = 0x1p-21 * (moved + vec3_largest(placement.offset));
    const Box whole = padded_box(box, margin), slots = padded_box(placement_slots_box(&placement), margin);
    const Box tight = {vec3_max(whole.min, slots.min), vec3_min(whole.max, slots.max)};
    args->placements.at[index] = placement;
    args->bounds.at[index] = whole;
    args->tight_bounds.at[index] = placement.nodes.at[placement.root].contents ? tight : whole;
}
