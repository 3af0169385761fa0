// Interpolation follows appendix C of the glTF 2.0 specification.
#include "kernels/asset/rig.h"

#include "kernels/maths/transcendental.h"

RigNode rig_node(int64_t parent) {
    return (RigNode){transform_identity(), .scale = {1, 1, 1}, .rotation = {0, 0, 0, 1}, .parent = parent};
}

Transform rig_node_transform(const RigNode *node) {
    const double *q = node->rotation;
    Transform own = transform_quaternion(dvec3(q[0], q[1], q[2]), q[3]);
    for (DVec3 *row = own.rows; row < own.rows + 3; row++) {
        *row = dvec3(row->x * node->scale.x, row->y * node->scale.y, row->z * node->scale.z);
    }
    own.offset = node->translation;
    return transform_then(&own, &node->matrix);
}

// The two keys around a time, and how far it lies between them. Outside the keys, both are the nearest one.
typedef struct KeySpan {
    const float *from, *to; // their values
    double share, seconds;
} KeySpan;

static KeySpan find_span(const Rig *rig, const Channel *channel, double time) {
    const float *times = rig->keys + channel->times;
    uint32_t passed = 0;
    for (uint32_t end = channel->key_count; passed < end;) {
        const uint32_t middle = passed + (end - passed) / 2;
        if (times[middle] <= time) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    const size_t from = passed - (passed > 0), to = passed - (passed == channel->key_count);
    const bool cubic = channel->interpolation == INTERPOLATE_CUBIC;
    const float *values = rig->keys + channel->values + (cubic ? channel->width : 0);
    const size_t stride = (size_t)channel->width * (cubic ? 3 : 1);
    const double seconds = (double)times[to] - times[from];
    const bool moves = seconds > 0 && channel->interpolation != INTERPOLATE_STEP;
    return (KeySpan){values + from * stride, values + to * stride, moves ? (time - times[from]) / seconds : 0,
                     seconds};
}

static double interpolate(const Channel *channel, const KeySpan *span, size_t index) {
    const double from = span->from[index], to = span->to[index], t = span->share;
    if (channel->interpolation != INTERPOLATE_CUBIC) {
        return from + t * (to - from);
    }
    const double leaving = span->from[index + channel->width], arriving = (span->to - channel->width)[index];
    return from + t * t * (3 - 2 * t) * (to - from) +
           span->seconds * t * (1 - t) * ((1 - t) * leaving - t * arriving);
}

static double dot_quaternions(const float *a, const float *b) {
    return (double)a[0] * b[0] + (double)a[1] * b[1] + (double)a[2] * b[2] + (double)a[3] * b[3];
}

// Along the shorter arc. The result need not have length 1.
static void slerp(const KeySpan *span, double rotation[4]) {
    const double from_length = sqrt(dot_quaternions(span->from, span->from));
    const double to_length = sqrt(dot_quaternions(span->to, span->to));
    const double signed_cosine = dot_quaternions(span->from, span->to) / (from_length * to_length);
    const double cosine = min_f64(fabs(signed_cosine), 1), angle = atan2_f64(other_leg(cosine), cosine);
    const double t = span->share;
    const double from = (angle > 1e-6 ? sincos_radians((1 - t) * angle).sin : 1 - t) / from_length;
    const double to = (angle > 1e-6 ? sincos_radians(t * angle).sin : t) / to_length;
    for (int index = 0; index < 4; index++) {
        rotation[index] = from * span->from[index] + (signed_cosine < 0 ? -to : to) * span->to[index];
    }
}

// A key of zeros is no rotation at all, and leaves the node as it was.
static void turn_node(const Channel *channel, const KeySpan *span, RigNode *node) {
    double rotation[4];
    for (size_t index = 0; index < 4; index++) {
        rotation[index] = interpolate(channel, span, index);
    }
    if (channel->interpolation == INTERPOLATE_LINEAR && dot_quaternions(span->from, span->from) > 0 &&
        dot_quaternions(span->to, span->to) > 0) {
        slerp(span, rotation);
    }
    if (rotation[0] != 0 || rotation[1] != 0 || rotation[2] != 0 || rotation[3] != 0) {
        memcpy(node->rotation, rotation, sizeof rotation);
    }
}

static void play_channel(const Rig *rig, const Channel *channel, double time, RigNode *nodes,
                         float *weights) {
    const KeySpan span = find_span(rig, channel, time);
    if (channel->path == PATH_WEIGHTS) {
        for (size_t index = 0; index < channel->width; index++) {
            weights[channel->target + index] = (float)interpolate(channel, &span, index);
        }
        return;
    }
    RigNode *node = &nodes[channel->target];
    if (channel->path == PATH_ROTATION) {
        turn_node(channel, &span, node);
        return;
    }
    *(channel->path == PATH_SCALE ? &node->scale : &node->translation) =
        dvec3(interpolate(channel, &span, 0), interpolate(channel, &span, 1), interpolate(channel, &span, 2));
}

bool rig_evaluate(const Rig *rig, int32_t clip, double time, Pool *pool, Pose *pose, Error *error) {
    *pose = (Pose){pool_alloc(pool, rig->node_count, sizeof(Transform), error),
                   pool_alloc(pool, rig->joint_count, sizeof(Transform), error),
                   pool_copy(pool, rig->default_weights, rig->target_count, sizeof(float), error)};
    RigNode *nodes = pool_copy(pool, rig->nodes, rig->node_count, sizeof *nodes, error);
    if (!pose->nodes || !pose->joints || !pose->weights || !nodes) {
        return false;
    }
    const Clip played = clip == NO_CLIP ? (Clip){0} : rig->clips[clip];
    for (uint32_t index = 0; index < played.channel_count; index++) {
        play_channel(rig, &rig->channels[played.first_channel + index], clamp_f64(time, 0, played.duration),
                     nodes, pose->weights);
    }
    for (uint32_t node = 0; node < rig->node_count; node++) {
        const Transform own = rig_node_transform(&nodes[node]);
        const int64_t parent = nodes[node].parent;
        pose->nodes[node] = parent == NO_NODE ? own : transform_then(&own, &pose->nodes[parent]);
    }
    for (uint32_t index = 0; index < rig->joint_count; index++) {
        const Joint *joint = &rig->joints[index];
        pose->joints[index] = joint->node == NO_NODE
                                  ? joint->inverse_bind
                                  : transform_then(&joint->inverse_bind, &pose->nodes[joint->node]);
    }
    pool_free(pool, nodes);
    return true;
}
