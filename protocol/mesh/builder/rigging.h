// How a reader describes what moves. It adds nodes, joints, morph targets and clips, adds each moving vertex
// where it lies before it is posed (with normals likewise), and binds it, in any order. builder_finish then
// puts the mesh in its default pose, and keeps the rig if there are clips. A vertex that is bound to nothing
// stays where it was added.
//
// Each thing takes the next number: the rig's count of them before the call. The reader checks the numbers
// that a file gives, and reverses the faces of a node that mirrors.
#pragma once

#include "protocol/mesh/builder/builder.h"

// Its parent is NO_NODE or was added earlier.
bool rigging_add_node(MeshBuilder *builder, const RigNode *node);
bool rigging_add_joint(MeshBuilder *builder, int64_t node, const Transform *inverse_bind);
bool rigging_add_target(MeshBuilder *builder, float default_weight);

// A vertex's weights are scaled to add up to 1. One that is not positive is ignored.
bool rigging_bind(MeshBuilder *builder, size_t vertex, uint32_t joint, float weight);

// A delta of zeros is ignored.
bool rigging_morph(MeshBuilder *builder, size_t vertex, MorphDelta delta);

// The channels that follow belong to a new clip, which lasts until the last of their keys.
bool rigging_begin_clip(MeshBuilder *builder, Bytes name);

// Room for `count` numbers in the rig's keys, good until the next call. `*first` is where they start.
float *rigging_add_keys(MeshBuilder *builder, uint64_t count, uint32_t *first);

// Its keys are filled in already. Times that fall, and numbers that are not finite, are ERROR_INVALID.
bool rigging_add_channel(MeshBuilder *builder, Channel channel);

// For builder_finish: the first before it places the vertices, and the second when the triangles are there.
bool rigging_pose_vertices(MeshBuilder *builder);
bool rigging_finish(MeshBuilder *builder);
