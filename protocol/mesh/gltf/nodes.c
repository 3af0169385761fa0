// The tree of nodes, and the lights that hang on it. It is walked without recursion, at any depth.
#include "kernels/base/stop.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/gltf/material_table.h"
#include "protocol/mesh/gltf/scene.h"

typedef struct Walk {
    GltfScene *scene;
    bool *on_path, *is_child, *animated; // by the file's node
    uint32_t *next_child;                // likewise, while it is on the path
} Walk;

static bool enter(Walk *walk, size_t number, int32_t parent, bool visible) {
    GltfScene *scene = walk->scene;
    Gltf *gltf = scene->gltf;
    const json_t *json = json_array_get(json_object_get(gltf->root, "nodes"), number);
    const uint64_t most = min_u64(gltf->builder->limits->max_instances, INT32_MAX);
    if (walk->on_path[number]) {
        return GLTF_FAIL(gltf, "nodes[%zu] is recursive: it is its own ancestor", number);
    }
    if (scene->node_count >= most + gltf_list_size(gltf, "nodes")) {
        return FAIL(gltf->error, ERROR_TOO_LARGE,
                    "nodes with several parents multiply to more than %" PRIu64 " (max-instances)", most);
    }
    if (!stop_check(gltf->error) ||
        !POOL_RESERVE(gltf->pool, scene->nodes, scene->node_capacity, scene->node_count + 1, gltf->error)) {
        return false;
    }
    const bool hidden =
        json_is_false(json_object_get(gltf_extension(json, "KHR_node_visibility"), "visible"));
    scene->nodes[scene->node_count] =
        (SceneNode){json,
                    number,
                    parent,
                    scene->places[number],
                    visible && !hidden,
                    .moves = walk->animated[number] || (parent != NO_NODE && scene->nodes[parent].moves)};
    scene->places[number] = (int32_t)scene->node_count++;
    walk->on_path[number] = true;
    walk->next_child[number] = 0;
    return true;
}

static bool walk_tree(Walk *walk, size_t root, bool visible) {
    GltfScene *scene = walk->scene;
    if (!enter(walk, root, NO_NODE, visible)) {
        return false;
    }
    for (int32_t place = scene->places[root]; place != NO_NODE;) {
        const SceneNode node = scene->nodes[place];
        const json_t *child =
            json_array_get(json_object_get(node.json, "children"), walk->next_child[node.number]++);
        size_t number;
        if (!child) {
            walk->on_path[node.number] = false;
            place = node.parent;
        } else if (gltf_item(scene->gltf, "nodes", child, &number) &&
                   enter(walk, number, place, node.visible)) {
            place = scene->places[number];
        } else {
            return FAIL_WITHIN(scene->gltf->error, "nodes[%u].children", node.number);
        }
    }
    return true;
}

// A reference that is wrong is refused where it is used.
static void mark(const Gltf *gltf, const json_t *reference, bool *marks) {
    const double number = json_is_number(reference) ? json_number_value(reference) : -1;
    if (number >= 0 && number < (double)gltf_list_size(gltf, "nodes")) {
        marks[(size_t)number] = true;
    }
}

static void mark_nodes(Walk *walk) {
    const Gltf *gltf = walk->scene->gltf;
    const json_t *nodes = json_object_get(gltf->root, "nodes");
    for (size_t node = 0; node < json_array_size(nodes); node++) {
        const json_t *children = json_object_get(json_array_get(nodes, node), "children");
        walk->scene->places[node] = NO_NODE;
        for (size_t child = 0; child < json_array_size(children); child++) {
            mark(gltf, json_array_get(children, child), walk->is_child);
        }
    }
    const json_t *animations = json_object_get(gltf->root, "animations");
    for (size_t animation = 0; animation < json_array_size(animations); animation++) {
        const json_t *channels = json_object_get(json_array_get(animations, animation), "channels");
        for (size_t channel = 0; channel < json_array_size(channels); channel++) {
            const json_t *target = json_object_get(json_array_get(channels, channel), "target");
            mark(gltf, json_object_get(target, "node"), walk->animated);
        }
    }
}

static bool walk_scene(Walk *walk) {
    Gltf *gltf = walk->scene->gltf;
    const size_t scene_count = gltf_list_size(gltf, "scenes");
    const json_t *reference = json_object_get(gltf->root, "scene");
    size_t chosen = 0, root;
    const json_t *scene = reference && scene_count ? gltf_item(gltf, "scenes", reference, &chosen)
                                                   : json_array_get(json_object_get(gltf->root, "scenes"), 0);
    if (scene_count > 0 && !scene) {
        return FAIL_WITHIN(gltf->error, "scene");
    }
    if (scene_count > 1) {
        builder_warn(gltf->builder,
                     "the file has %zu scenes; all but its default, scenes[%zu], were left out", scene_count,
                     chosen);
    }
    const json_t *roots = json_object_get(scene, "nodes");
    for (size_t index = 0; index < json_array_size(roots); index++) {
        if (!gltf_item(gltf, "nodes", json_array_get(roots, index), &root) || !walk_tree(walk, root, true)) {
            return FAIL_WITHIN(gltf->error, "scenes[%zu]", chosen);
        }
    }
    // A skeleton may stand outside the scene. A file with no scene shows all its nodes.
    for (root = 0; (!scene || gltf_list_size(gltf, "skins")) && root < gltf_list_size(gltf, "nodes");
         root++) {
        if (!walk->is_child[root] && walk->scene->places[root] == NO_NODE && !walk_tree(walk, root, !scene)) {
            return false;
        }
    }
    return true;
}

// A node that has a matrix has no other transform.
static bool read_transform(Gltf *gltf, const json_t *json, RigNode *node) {
    double m[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1}; // by columns
    double shift[3] = {0}, turn[4] = {0}, scale[3] = {1, 1, 1};
    if (!gltf_numbers(gltf, json, "matrix", m, COUNT_OF(m))) {
        return false;
    }
    if (json_is_array(json_object_get(json, "matrix"))) {
        node->matrix = transform_of_columns(m);
        return true;
    }
    if (!gltf_numbers(gltf, json, "translation", shift, 3) ||
        !gltf_numbers(gltf, json, "rotation", turn, 4) || !gltf_numbers(gltf, json, "scale", scale, 3)) {
        return false;
    }
    node->translation = dvec3(shift[0], shift[1], shift[2]);
    node->scale = dvec3(scale[0], scale[1], scale[2]);
    if (turn[0] != 0 || turn[1] != 0 || turn[2] != 0) {
        memcpy(node->rotation, turn, sizeof turn);
    }
    return true;
}

static void name_cameras(const GltfScene *scene) {
    for (size_t place = 0; place < scene->node_count; place++) {
        if (json_is_number(json_object_get(scene->nodes[place].json, "camera"))) {
            builder_warn(scene->gltf->builder, "the file's cameras were left out");
            return;
        }
    }
}

bool gltf_read_nodes(GltfScene *scene) {
    Gltf *gltf = scene->gltf;
    Walk walk = {scene, gltf_table(gltf, "nodes", sizeof(bool)), gltf_table(gltf, "nodes", sizeof(bool)),
                 gltf_table(gltf, "nodes", sizeof(bool)), gltf_table(gltf, "nodes", sizeof(uint32_t))};
    scene->places = gltf_table(gltf, "nodes", sizeof(int32_t));
    if (!walk.on_path || !walk.is_child || !walk.animated || !walk.next_child || !scene->places) {
        return false;
    }
    mark_nodes(&walk);
    if (!walk_scene(&walk)) {
        return false;
    }
    for (size_t place = 0; place < scene->node_count; place++) {
        RigNode node = rig_node(scene->nodes[place].parent);
        if (!read_transform(gltf, scene->nodes[place].json, &node) ||
            !rigging_add_node(gltf->builder, &node)) {
            return FAIL_WITHIN(gltf->error, "nodes[%u]", scene->nodes[place].number);
        }
    }
    name_cameras(scene);
    Pose pose;
    const bool ok = rig_evaluate(&gltf->builder->asset.rig, NO_CLIP, 0, gltf->pool, &pose, gltf->error);
    scene->worlds = pose.nodes;
    return ok;
}

static bool read_light(GltfScene *scene, const json_t *reference, size_t place) {
    Gltf *gltf = scene->gltf;
    size_t index;
    const json_t *lights = json_object_get(gltf_extension(gltf->root, "KHR_lights_punctual"), "lights");
    const json_t *json = gltf_item_of(gltf, lights, "lights", reference, &index);
    const json_t *spot = json_object_get(json, "spot");
    const int kind = json ? gltf_choice(gltf, json, "type", PUNCTUAL_KIND_NAMES, -1) : -1;
    const Transform *world = &scene->worlds[place];
    PunctualLight light = {world->offset,
                           unit_or_zero(transform_direction(world, dvec3(0, 0, -1))),
                           .color = {1, 1, 1},
                           .intensity = 1,
                           .outer_angle = (float)(PI / 4),
                           .kind = kind,
                           .node = (int32_t)place};
    if (kind < 0 || !gltf_floats(gltf, json, "color", (float *)&light.color, 3) ||
        !gltf_floats(gltf, json, "intensity", &light.intensity, 1) ||
        !gltf_floats(gltf, json, "range", &light.range, 1) ||
        !gltf_floats(gltf, spot, "innerConeAngle", &light.inner_angle, 1) ||
        !gltf_floats(gltf, spot, "outerConeAngle", &light.outer_angle, 1)) {
        return false;
    }
    if (!(fabs(light.position.x) + fabs(light.position.y) + fabs(light.position.z) <= LARGEST_COORDINATE)) {
        return FAIL(gltf->error, ERROR_INVALID, "its light lies out of range");
    }
    light.direction = vec3_largest(light.direction) > 0 ? light.direction : vec3(0, 0, -1);
    light.color = vec3_max(light.color, vec3(0, 0, 0));
    light.intensity = max_f32(light.intensity, 0);
    light.range = max_f32(light.range, 0);
    light.outer_angle = clamp_f32(light.outer_angle, 0, (float)(PI / 2));
    light.inner_angle = clamp_f32(light.inner_angle, 0, light.outer_angle);
    return builder_add_light(gltf->builder, light);
}

bool gltf_read_lights(GltfScene *scene) {
    for (size_t place = 0; place < scene->node_count; place++) {
        const SceneNode *node = &scene->nodes[place];
        const json_t *reference = json_object_get(gltf_extension(node->json, "KHR_lights_punctual"), "light");
        if (reference && node->visible && !read_light(scene, reference, place)) {
            return FAIL_WITHIN(scene->gltf->error, "nodes[%u]", node->number);
        }
    }
    return true;
}
