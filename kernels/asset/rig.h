// What moves a mesh: a tree of nodes, the clips that animate them, and what binds the vertices to them.
//
// Posing has two halves. The host evaluates a clip into one matrix for each joint and one weight for each
// morph target (rig_evaluate). Then one pass over the vertices morphs and skins them:
//
//     position = sum of weight x matrix[joint] (bind position + sum of weights[target] x delta)
//
// A rigid part is the case of one joint with weight 1, and so is a part that never moves.
#pragma once

#include "kernels/geometry/mesh.h"
#include "kernels/maths/transform.h"

BEGIN_C

enum { NO_NODE = -1 };

// From a node's space to its parent's: scale, rotate, translate, and then `matrix`.
typedef struct RigNode {
    Transform matrix; // no clip changes it
    DVec3 translation, scale;
    double rotation[4]; // the quaternion x, y, z, w; not zero
    int64_t parent;     // an earlier node, or NO_NODE
} RigNode;

typedef struct Joint {
    Transform inverse_bind; // from bind positions to the node's space
    int64_t node;           // or NO_NODE, for the space of the whole model
} Joint;

typedef struct Influence {
    uint32_t joint;
    float weight; // a vertex's add up to 1
} Influence;

typedef struct MorphDelta {
    uint32_t target;
    Vec3 position, normal;
} MorphDelta;

typedef enum ChannelPath { PATH_TRANSLATION, PATH_ROTATION, PATH_SCALE, PATH_WEIGHTS } ChannelPath;
typedef enum Interpolation { INTERPOLATE_STEP, INTERPOLATE_LINEAR, INTERPOLATE_CUBIC } Interpolation;

// One property over time, with glTF's meanings. A cubic key has three values: in-tangent, value, out-tangent.
typedef struct Channel {
    uint32_t path, interpolation; // ChannelPath, Interpolation
    uint32_t target;              // a node; for PATH_WEIGHTS, the first of `width` morph targets
    uint32_t width;               // numbers in a value: 3, 4 for a rotation, or the count of weights
    uint32_t key_count;           // at least 1
    uint32_t times, values;       // where they start in Rig.keys; times are seconds, and never fall
} Channel;

typedef struct Clip {
    uint32_t first_channel, channel_count;
    float duration; // seconds
} Clip;

// All zero for a file without clips, whose one pose is the mesh itself.
typedef struct Rig {
    uint32_t node_count, joint_count, target_count, channel_count, clip_count, key_count;
    RigNode *nodes;
    Joint *joints;
    float *default_weights; // for each morph target
    Channel *channels;
    Clip *clips;
    const char **clip_names; // perhaps empty
    float *keys;

    // These match the mesh's positions, normals and tangents, and are NULL where those are.
    Vec3 *bind_positions, *bind_normals;
    Tangent *bind_tangents;

    uint32_t influences_per_vertex; // at least 1; those that a vertex does not need come last, with weight 0
    Influence *influences;

    // Vertex v has deltas[delta_starts[v] .. delta_starts[v + 1]). Both are NULL if there are none.
    uint32_t delta_count;
    uint32_t *delta_starts;
    MorphDelta *deltas;
} Rig;

typedef struct Pose {
    Transform *nodes;  // from each node's space to the model's
    Transform *joints; // from bind positions to the model's space; take off Mesh.origin for its positions
    float *weights;    // for each morph target
} Pose;

enum { NO_CLIP = -1 };

// A node at its parent's origin.
RigNode rig_node(int64_t parent);

// From the node's space to its parent's.
Transform rig_node_transform(const RigNode *node);

static inline uint64_t channel_value_count(const Channel *channel) {
    return (uint64_t)channel->key_count * channel->width *
           (channel->interpolation == INTERPOLATE_CUBIC ? 3 : 1);
}

// The pose at `time`, which is held within the clip; NO_CLIP gives the default pose. `pool` owns it. It calls
// no transcendental of libm, so every machine computes the same bytes.
bool rig_evaluate(const Rig *rig, int32_t clip, double time, Pool *pool, Pose *pose, Error *error);

END_C
