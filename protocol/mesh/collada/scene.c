// Places the nodes of the scene, in metres with y up. Each node that has faces is a part.
#include <inttypes.h>

#include "kernels/base/stop.h"
#include "protocol/mesh/builder/decompose.h"
#include "protocol/mesh/collada/collada.h"
#include "protocol/mesh/readers.h"

enum { DEEPEST_NESTING = 512 };

// How many numbers a transform has, or 0 for any other element.
static int value_count(const XmlNode *element) {
    return xml_is(element, "matrix")                                  ? 16
           : xml_is(element, "rotate")                                ? 4
           : xml_is(element, "translate") || xml_is(element, "scale") ? 3
           : xml_is(element, "lookat")                                ? 9
                                                                      : 0;
}

static Transform look_at(DVec3 eye, DVec3 target, DVec3 up) {
    const DVec3 back = dvec3_sub(eye, target), right = dvec3_cross(up, back);
    if (dvec3_largest(right) == 0) {
        return (Transform){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, eye};
    }
    const DVec3 z = dvec3_scale(back, 1 / dvec3_length(back)),
                x = dvec3_scale(right, 1 / dvec3_length(right));
    const DVec3 y = dvec3_cross(z, x);
    return (Transform){{{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}}, eye};
}

Transform collada_transform(const XmlNode *element, const double values[MOST_TRANSFORM_VALUES]) {
    const DVec3 v = dvec3(values[0], values[1], values[2]);
    switch (value_count(element)) {
    case 16:
        return collada_matrix(values);
    case 9:
        return look_at(v, dvec3(values[3], values[4], values[5]), dvec3(values[6], values[7], values[8]));
    case 4:
        return dvec3_largest(v) > 0 ? transform_rotation(v, values[3]) : transform_identity();
    default:
        return xml_is(element, "scale") ? (Transform){{{v.x, 0, 0}, {0, v.y, 0}, {0, 0, v.z}}, {0, 0, 0}}
                                        : (Transform){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, v};
    }
}

static bool add_rig_node(Collada *collada, RigNode node, const Transform *before, PlacedNode *placed) {
    node.matrix = *before;
    placed->rig_node = collada->builder->asset.rig.node_count;
    return rigging_add_node(collada->builder, &node);
}

// Each animated transform gets a node of the rig, which takes the still ones before it as its matrix.
static bool apply_transforms(Collada *collada, PlacedNode *placed) {
    Transform still = transform_identity();
    for (const XmlNode *step = placed->element->first; step; step = step->next) {
        const int count = value_count(step);
        double values[MOST_TRANSFORM_VALUES];
        if (count == 0) {
            continue;
        }
        if (collada_few_numbers(step, values, count) < count) {
            error_set(collada->error, ERROR_UNREADABLE, "it must hold %d finite numbers", count);
            return xml_blame(step, collada->error);
        }
        const Transform own = collada_transform(step, values);
        placed->world = transform_then(&own, &placed->world);
        if (!collada->notes[step->number].animated) {
            still = transform_then(&own, &still);
            continue;
        }
        if (!add_rig_node(collada, rig_node_of_transform(&own, placed->rig_node), &still, placed) ||
            !collada_add_use(collada, step, placed->rig_node)) {
            return false;
        }
        placed->moves = true;
        still = transform_identity();
    }
    return add_rig_node(collada, rig_node(placed->rig_node), &still, placed);
}

static bool is_mesh_instance(const XmlNode *element) {
    return xml_is(element, "instance_geometry") || xml_is(element, "instance_controller");
}

static bool count_instances(Collada *collada, const XmlNode *node) {
    uint64_t meshes = 0;
    for (const XmlNode *child = node->first; child; child = child->next) {
        meshes += is_mesh_instance(child);
        if (xml_is(child, "skew")) {
            builder_warn(collada->builder, "<skew> is not read, and was left out");
        }
    }
    collada->instances += max_u64(meshes, 1);
    const uint64_t most = collada->builder->limits->max_instances;
    return collada->instances <= most
               ? stop_check(collada->error)
               : FAIL(collada->error, ERROR_TOO_LARGE,
                      "the scene places more than %" PRIu64 " nodes (max-instances)", most);
}

// A node's own children come before those that it instances.
static bool place(Collada *collada, const XmlNode *element, PlacedNode placed, int depth) {
    if (depth > DEEPEST_NESTING) {
        error_set(collada->error, ERROR_UNREADABLE, "it holds itself, or lies more than %d nodes deep",
                  DEEPEST_NESTING);
        return xml_blame(element, collada->error);
    }
    placed.element = element;
    const size_t index = collada->placed_count;
    bool ok = count_instances(collada, element) && apply_transforms(collada, &placed) &&
              POOL_RESERVE(&collada->builder->scratch, collada->placed, collada->placed_capacity, index + 1,
                           collada->error);
    if (!ok) {
        return false;
    }
    collada->placed[collada->placed_count++] = placed;
    XML_EACH(child, element, "node") {
        ok = ok && place(collada, child, placed, depth + 1);
    }
    XML_EACH(instance, element, "instance_node") {
        const char *url = xml_attribute(instance, "url");
        const XmlNode *target = collada_find(collada, "node", url);
        if (!target) {
            builder_warn(collada->builder, "the node \"%.100s\" is not in the file, and was left out",
                         url ? url : "");
        }
        ok = ok && (!target || place(collada, target, placed, depth + 1));
    }
    collada->placed[index].end = collada->placed_count;
    return ok;
}

static bool place_scene(Collada *collada) {
    const XmlNode *root = collada->tree.root, *asset = xml_child(root, "asset");
    const XmlNode *unit = xml_child(asset, "unit"), *up = xml_child(asset, "up_axis");
    double size = 1;
    if (xml_attribute(unit, "meter") && !xml_numbers(&unit->element, "meter", &size, 1)) {
        return xml_blame(unit, collada->error);
    }
    size = size > 0 ? size : 1;
    const char *axis = up ? (const char *)up->text.data : "";
    RigNode top = rig_node(NO_NODE);
    top.matrix = strstr(axis, "Z_UP")   ? (Transform){.rows = {{size, 0, 0}, {0, 0, size}, {0, -size, 0}}}
                 : strstr(axis, "X_UP") ? (Transform){.rows = {{0, -size, 0}, {size, 0, 0}, {0, 0, size}}}
                                        : (Transform){.rows = {{size, 0, 0}, {0, size, 0}, {0, 0, size}}};
    const XmlNode *scene =
        collada_find(collada, "visual_scene",
                     xml_attribute(xml_child(xml_child(root, "scene"), "instance_visual_scene"), "url"));
    scene = scene ? scene : xml_child(xml_child(root, "library_visual_scenes"), "visual_scene");
    if (!scene) {
        return FAIL(collada->error, ERROR_INVALID, "the file has no <visual_scene>, and so shows nothing");
    }
    return rigging_add_node(collada->builder, &top) &&
           place(collada, scene, (PlacedNode){.world = top.matrix}, 0);
}

static const char *name_of(const XmlNode *node) {
    static const char *const ATTRIBUTES[] = {"name", "id", "sid"};
    for (size_t index = 0; index < COUNT_OF(ATTRIBUTES); index++) {
        const char *name = xml_attribute(node, ATTRIBUTES[index]);
        if (name && *name) {
            return name;
        }
    }
    return "";
}

// A few nodes can stand for any number of triangles, so they are counted first.
static bool make_room(Collada *collada) {
    uint64_t triangles = 0;
    for (size_t index = 0; index < collada->placed_count; index++) {
        for (const XmlNode *child = collada->placed[index].element->first; child; child = child->next) {
            triangles +=
                is_mesh_instance(child) ? collada_least_triangles(deformer_find(collada, child).mesh) : 0;
        }
        if (!stop_check(collada->error)) {
            return false;
        }
    }
    return builder_expect_triangles(collada->builder, triangles);
}

static bool add_meshes(Collada *collada, const PlacedNode *node) {
    bool ok = true, begun = false;
    for (const XmlNode *child = node->element->first; ok && child; child = child->next) {
        if (is_mesh_instance(child)) {
            ok = (begun || builder_begin_part(collada->builder, bytes_of_text(name_of(node->element)))) &&
                 collada_add_mesh(collada, child, node);
            begun = true;
        }
    }
    return ok;
}

bool collada_read(const MeshSource *source, MeshBuilder *builder) {
    Collada collada = {.source = source, .builder = builder, .error = builder->error};
    if (!collada_open(&collada)) {
        return false;
    }
    builder->asset.unit = "meter";
    builder->asset.mesh.normals_by_corner = true;
    collada_mark_animated(&collada);
    bool ok = place_scene(&collada) && make_room(&collada);
    for (size_t index = 0; ok && index < collada.placed_count; index++) {
        ok = add_meshes(&collada, &collada.placed[index]);
    }
    return ok && collada_add_clips(&collada);
}
