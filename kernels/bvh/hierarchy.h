// This builds a tree of wide nodes over any set of boxes, such as a mesh's triangles or a scene's instances.
#pragma once

#include "kernels/bvh/node.h"
#include "kernels/device/stream.h"

typedef struct HierarchySource {
    DeviceBoxes boxes;
    uint32_t count; // at least 1
    Box bounds;     // about those of all the boxes
    // Runs of consecutive boxes, none empty, that each get a root. With one, `group_starts` is not read.
    uint32_t group_count;
    DeviceU32 group_starts;
    uint32_t slot_leaves; // up to SLOT_LEAVES
    bool balanced;        // take at once the poor but shallow tree that is otherwise the last resort
} HierarchySource;

typedef struct Hierarchy {
    DeviceNodes nodes; // node g is the root of group g
    uint32_t node_count;
    DeviceBoxes root_bounds;
} Hierarchy;

// Writes each leaf's box number to `leaf_items`. The rest goes in `arena`.
bool hierarchy_build(Stream *stream, Arena *arena, const HierarchySource *source, DeviceU32 leaf_items,
                     Hierarchy *hierarchy, Error *error);

// About the most scratch memory that it takes for a box.
enum { HIERARCHY_SCRATCH_BYTES = 200 };
