

#include "protocol/import/child/assimp/scene.h"

bool import_mark_animated(Import *import) {
    bool ok = true;
    for (unsigned clip = 0; clip < import->scene->mNumAnimations; clip++) {
        const struct aiAnimation *animation = import->scene->mAnimations[clip];
        for (unsigned index = 0; ok && index < animation->mNumChannels; index++) {
            ok = builder_index(import->builder, import->animated, animation->mChannels[index]->mNodeName.data,
                               0);
        }
    }
    return ok;
}

// MilkShape moves a joint along its own axes, and Assimp along its parent's.
static DVec3 turn_by_rest(const RigNode *rest, DVec3 position) {
    const double *q = rest->rotation;
    const Transform turn = transform_quaternion(dvec3(q[0], q[1], q[2]), q[3]);
    return dvec3_add(rest->translation, transform_direction(&turn, dvec3_sub(position, rest->translation)));
}

static bool add_node_channel(Import *import, const struct aiNodeAnim *given, ChannelPath path, double rate) {
    const json_t *number = json_object_get(import->numbers, given->mNodeName.data);
    const unsigned counts[] = {given->mNumPositionKeys, given->mNumRotationKeys, given->mNumScalingKeys};
    Channel channel = {path, INTERPOLATE_LINEAR, json_integer_value(number), path == PATH_ROTATION ? 4 : 3,
                       .key_count = counts[path]};
    if (!number || channel.key_count == 0) {
        return true;
    }
    float *times =
        rigging_add_keys(import->builder, (uint64_t)channel.key_count * (1 + channel.width), &channel.times);
    channel.values = channel.times + channel.key_count;
    for (size_t key = 0; times && key < channel.key_count; key++) {
        float *value = times + channel.key_count + key * channel.width;
        if (path == PATH_ROTATION) {
            const struct aiQuaternion q = given->mRotationKeys[key].mValue;
            times[key] = (float)(given->mRotationKeys[key].mTime / rate);
            memcpy(value, (float[]){q.x, q.y, q.z, q.w}, 4 * sizeof(float));
            continue;
        }
        const struct aiVectorKey *own =
            &(path == PATH_SCALE ? given->mScalingKeys : given->mPositionKeys)[key];
        DVec3 vector = dvec3(own->mValue.x, own->mValue.y, own->mValue.z);
        if (path == PATH_TRANSLATION && import->source->kind == KIND_MS3D) {
            vector = turn_by_rest(&import->builder->asset.rig.nodes[channel.target], vector);
        }
        times[key] = (float)(own->mTime / rate);
        *(Vec3 *)value = dvec3_narrow(vector);
    }
    return times && rigging_add_channel(import->builder, channel);
}

static const double *weight_in(const struct aiMeshMorphKey *key, unsigned shape) {
    for (unsigned index = 0; index < key->mNumValuesAndWeights; index++) {
        if (key->mValues[index] == shape) {
            return &key->mWeights[index];
        }
    }
    return NULL;
}

// A key lists only the shapes that are keyed at its time, so each shape gets a channel of its own.
static bool add_shape_channel(Import *import, const struct aiMeshMorphAnim *given, uint32_t first_target,
                              unsigned shape, double rate) {
    Channel channel = {PATH_WEIGHTS, INTERPOLATE_LINEAR, first_target + shape, .width = 1};
    const struct aiMeshMorphKey *end = given->mKeys + given->mNumKeys;
    for (const struct aiMeshMorphKey *key = given->mKeys; key < end; key++) {
        channel.key_count += weight_in(key, shape) != NULL;
    }
    if (channel.key_count == 0) {
        return true;
    }
    float *times = rigging_add_keys(import->builder, 2 * (uint64_t)channel.key_count, &channel.times),
          *time = times;
    channel.values = channel.times + channel.key_count;
    for (const struct aiMeshMorphKey *key = given->mKeys; times && key < end; key++) {
        const double *weight = weight_in(key, shape);
        if (weight) {
            time[channel.key_count] = (float)*weight;
            *time++ = (float)(key->mTime / rate);
        }
    }
    return times && rigging_add_channel(import->builder, channel);
}

// It is named after its node, with "*" and a number.
static bool add_morph_channels(Import *import, const struct aiMeshMorphAnim *given, double rate) {
    const char *name = given->mName.data, *star = strrchr(name, '*');
    char node_name[sizeof given->mName.data];
    snprintf(node_name, sizeof node_name, "%.*s", (int)(star ? (size_t)(star - name) : strlen(name)), name);
    const json_t *number = json_object_get(import->numbers, node_name);
    const SceneNode *node = &import->nodes[json_integer_value(number)];
    // Where the name is that of an added node, the file's own comes after the geometric steps.
    const SceneNode *last = import->nodes + import->builder->asset.rig.node_count - 1;
    while (node < last && (!node->node || strstr(node->node->mName.data, "_$AssimpFbx$_"))) {
        node++;
    }
    bool ok = true;
    for (unsigned shape = 0; ok && number && shape < node->target_count; shape++) {
        ok = add_shape_channel(import, given, node->first_target, shape, rate);
    }
    return ok;
}

static bool add_clip(Import *import, const struct aiAnimation *animation) {
    const double rate = animation->mTicksPerSecond > 0 ? animation->mTicksPerSecond : 25;
    const char *name = import->source->kind == KIND_MS3D ? "" : animation->mName.data;
    bool ok = rigging_begin_clip(import->builder, bytes_of_text(name));
    for (unsigned index = 0; ok && index < animation->mNumChannels; index++) {
        for (ChannelPath path = PATH_TRANSLATION; ok && path <= PATH_SCALE; path++) {
            ok = add_node_channel(import, animation->mChannels[index], path, rate);
        }
    }
    for (unsigned index = 0; ok && index < animation->mNumMorphMeshChannels; index++) {
        ok = add_morph_channels(import, animation->mMorphMeshChannels[index], rate);
    }
    return ok || FAIL_WITHIN(import->builder->error, "clip \"%.60s\"", name);
}

bool import_add_clips(Import *import) {
    bool ok = true;
    for (unsigned clip = 0; ok && clip < import->scene->mNumAnimations; clip++) {
        const struct aiAnimation *animation = import->scene->mAnimations[clip];
        ok = animation->mNumChannels + animation->mNumMorphMeshChannels == 0 || add_clip(import, animation);
    }
    return ok;
}
