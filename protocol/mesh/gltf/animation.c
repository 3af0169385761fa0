// Each of the file's animations is a clip.
#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/gltf/scene.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/text/words.h"

// An accessor's numbers, among the rig's keys. Channels that share an accessor share these.
typedef struct Keys {
    uint32_t first;
    uint64_t count; // 0 until they are read
} Keys;

static bool read_keys(Gltf *gltf, const json_t *sampler, const char *name, Keys *known, Keys *keys) {
    const json_t *reference = json_object_get(sampler, name);
    Accessor accessor;
    if (!accessor_open(gltf, reference, 1, 4, &accessor)) {
        return FAIL_WITHIN(gltf->error, "%s", name);
    }
    Keys *own = &known[(size_t)json_number_value(reference)];
    if (own->count == 0) {
        own->count = accessor.count * accessor.components;
        float *numbers = gltf_unpack(gltf, own->count * sizeof(float))
                             ? rigging_add_keys(gltf->builder, own->count, &own->first)
                             : NULL;
        if (!numbers) {
            return false;
        }
        for (size_t row = 0; row < accessor.count; row++) {
            for (size_t component = 0; component < accessor.components; component++) {
                *numbers++ = (float)accessor_value(&accessor, row, component);
            }
        }
        if (!all_finite(numbers - own->count, own->count)) {
            return FAIL(gltf->error, ERROR_INVALID, "%s: a key is not finite", name);
        }
    }
    *keys = *own;
    return true;
}

// Adds the channel for each place that the scene has its node in.
static bool add_channels(GltfScene *scene, size_t node, Channel channel, uint64_t value_count) {
    Gltf *gltf = scene->gltf;
    for (int32_t place = scene->places[node]; place != NO_NODE; place = scene->nodes[place].earlier) {
        const bool morphs = channel.path == PATH_WEIGHTS;
        channel.target = morphs ? scene->nodes[place].first_target : (uint32_t)place;
        channel.width = morphs ? scene->nodes[place].target_count : channel.path == PATH_ROTATION ? 4 : 3;
        if (channel.width > 0 && value_count != channel_value_count(&channel)) {
            return GLTF_FAIL(gltf, "its output has %" PRIu64 " numbers, and its %u keys need %" PRIu64,
                             value_count, channel.key_count, channel_value_count(&channel));
        }
        if (!gltf_work(gltf, value_count) ||
            (channel.width > 0 && !rigging_add_channel(gltf->builder, channel))) {
            return false;
        }
    }
    return true;
}

static bool read_channel(GltfScene *scene, const json_t *animation, const json_t *json, Keys *known) {
    static const char *const PATHS[] = {"translation", "rotation", "scale", "weights", NULL};
    static const char *const INTERPOLATIONS[] = {"STEP", "LINEAR", "CUBICSPLINE", NULL};
    Gltf *gltf = scene->gltf;
    const json_t *target = json_object_get(json, "target"), *reference = json_object_get(target, "node");
    const Bytes name = gltf_text(target, "path");
    const int path = words_find(PATHS, (const char *)name.data, name.size);
    if (path < 0 || !reference) {
        builder_warn(gltf->builder, "animation channels with the path \"%.*s\"%s were left out", QUOTED(name),
                     path < 0 ? "" : " and no node");
        return true;
    }
    size_t node, number;
    const json_t *sampler = gltf_item_of(gltf, json_object_get(animation, "samplers"), "samplers",
                                         json_object_get(json, "sampler"), &number);
    const int interpolation = gltf_choice(gltf, sampler, "interpolation", INTERPOLATIONS, INTERPOLATE_LINEAR);
    Keys times, values;
    if (!sampler || interpolation < 0 || !gltf_item(gltf, "nodes", reference, &node) ||
        !read_keys(gltf, sampler, "input", known, &times) ||
        !read_keys(gltf, sampler, "output", known, &values)) {
        return false;
    }
    const Channel channel = {path, interpolation, .key_count = times.count, .times = times.first,
                             .values = values.first};
    return times.count == 0 || add_channels(scene, node, channel, values.count);
}

bool gltf_read_animations(GltfScene *scene) {
    Gltf *gltf = scene->gltf;
    const json_t *animations = json_object_get(gltf->root, "animations");
    Keys *known = gltf_table(gltf, "accessors", sizeof(Keys));
    for (size_t clip = 0; known && clip < json_array_size(animations); clip++) {
        const json_t *animation = json_array_get(animations, clip);
        const json_t *channels = json_object_get(animation, "channels");
        if (!rigging_begin_clip(gltf->builder, gltf_text(animation, "name"))) {
            return false;
        }
        for (size_t channel = 0; channel < json_array_size(channels); channel++) {
            if (!read_channel(scene, animation, json_array_get(channels, channel), known)) {
                return FAIL_WITHIN(gltf->error, "animations[%zu].channels[%zu]", clip, channel);
            }
        }
    }
    return known != NULL;
}
