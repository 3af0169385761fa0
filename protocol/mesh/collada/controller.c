// Skins and morphs. A skin may deform a morph, and either a geometry.
#include "kernels/base/stop.h"
#include "protocol/mesh/collada/collada.h"
#include "protocol/text/json.h"

Deformer deformer_find(Collada *collada, const XmlNode *instance) {
    const char *url = xml_attribute(instance, "url");
    Deformer deformer = {.bind_shape = transform_identity()};
    if (xml_is(instance, "instance_controller")) {
        deformer.skin = xml_child(collada_find(collada, "controller", url), "skin");
        url = deformer.skin ? xml_attribute(deformer.skin, "source") : url;
        deformer.morph = xml_child(collada_find(collada, "controller", url), "morph");
        url = deformer.morph ? xml_attribute(deformer.morph, "source") : url;
    }
    deformer.mesh = xml_child(collada_find(collada, "geometry", url), "mesh");
    return deformer;
}

// ---- Joints are named by sids under the instance's <skeleton> nodes. Exporters also use ids and names, and
// leave the skeleton out.

static bool index_nodes(Collada *collada, json_t *index, size_t first, size_t end, const char *attribute) {
    for (size_t place = first; place < end; place++) {
        const char *name = xml_attribute(collada->placed[place].element, attribute);
        if (name && !json_object_get(index, name) && !builder_index(collada->builder, index, name, place)) {
            return false;
        }
    }
    return stop_check(collada->error);
}

static json_t *index_skeletons(Collada *collada, const XmlNode *instance, Pool *pool) {
    static const char *const ATTRIBUTES[] = {"id", "sid", "name"};
    bool ok = true;
    for (size_t row = json_object_size(collada->nodes) ? COUNT_OF(ATTRIBUTES) : 0; row < COUNT_OF(ATTRIBUTES);
         row++) {
        ok = ok && index_nodes(collada, collada->nodes, 0, collada->placed_count, ATTRIBUTES[row]);
    }
    json_t *sids = ok ? json_keep(pool, json_object(), collada->error) : NULL;
    XML_EACH(skeleton, instance, "skeleton") {
        const char *url = (const char *)skeleton->text.data;
        url += strspn(url, "# \t\n");
        const char *id = pool_text(pool, url, strcspn(url, " \t\n"), collada->error);
        if (!id) {
            return NULL;
        }
        const json_t *root = json_object_get(collada->nodes, id);
        const size_t first = json_integer_value(root);
        if (sids && root && !index_nodes(collada, sids, first, collada->placed[first].end, "sid")) {
            return NULL;
        }
    }
    return sids;
}

static bool add_joints(Collada *collada, const XmlNode *instance, const PlacedNode *node, const XmlNode *skin,
                       Pool *pool) {
    const XmlNode *joints = xml_child(skin, "joints");
    const json_t *sids = index_skeletons(collada, instance, pool);
    Column matrices;
    bool ok = sids && collada_column(collada, collada_input(joints, "INV_BIND_MATRIX"), 16, &matrices);
    Scanner names = collada_words(collada, collada_input(joints, "JOINT"));
    for (size_t joint = 0; ok && scanner_find_word(&names); joint++) {
        char name[COLLADA_NAME_SIZE];
        const json_t *place = json_object_get(sids, collada_word(scanner_word(&names), name));
        place = place ? place : json_object_get(collada->nodes, name);
        if (!place) {
            builder_warn(collada->builder, "the joint \"%.100s\" is not in the scene, so it moves nothing",
                         name);
        }
        const Transform inverse_bind = place && joint < matrices.count
                                           ? collada_matrix(matrices.values + joint * matrices.stride)
                                           : transform_identity();
        ok = rigging_add_joint(collada->builder,
                               (place ? &collada->placed[json_integer_value(place)] : node)->rig_node,
                               &inverse_bind);
    }
    return ok;
}

// Gives the next joint and its weight. The joint -1 is the shape as it was bound, which has the number after
// the last: choose_space adds it.
static bool read_influence(Collada *collada, const XmlNode *list, Scanner *scanner, const Column *weights,
                           uint32_t joint_offset, uint32_t joint_count, Influence *influence) {
    *influence = (Influence){0};
    for (uint32_t offset = 0; offset <= max_u32(joint_offset, weights->offset); offset++) {
        const bool is_weight = offset == weights->offset, is_joint = offset == joint_offset && !is_weight;
        int64_t index;
        if (!collada_index(collada, list, scanner, is_joint ? -1 : 0,
                           is_weight  ? weights->count
                           : is_joint ? joint_count
                                      : INT32_MAX,
                           &index)) {
            return false;
        }
        if (is_weight) {
            influence->weight = (float)weights->values[index * weights->stride];
        } else if (is_joint) {
            influence->joint = index < 0 ? joint_count : index;
        }
    }
    return true;
}

static bool read_weights(Collada *collada, uint32_t first_joint, Pool *pool, Deformer *deformer) {
    const XmlNode *table = xml_child(deformer->skin, "vertex_weights"),
                  *joints = collada_input(table, "JOINT");
    const XmlNode *sizes = xml_child(table, "vcount"), *list = xml_child(table, "v");
    uint32_t joint_offset = 0, count = 0;
    Column weights;
    if (!joints || !sizes || !list) {
        return true;
    }
    if (!collada_column(collada, collada_input(table, "WEIGHT"), 1, &weights)) {
        return false;
    }
    if (!xml_optional_index(&joints->element, "offset", &joint_offset)) {
        return xml_blame(joints, collada->error);
    }
    const uint32_t joint_count = collada->builder->asset.rig.joint_count - first_joint;
    deformer->starts = pool_zeroed(pool, sizes->text.size / 2 + 2, sizeof(uint32_t), collada->error);
    size_t capacity = 0;
    Scanner counts = scanner_open(sizes->text), scanner = scanner_open(list->text);
    bool ok = deformer->starts != NULL;
    for (int64_t size; ok && scanner_find_word(&counts);) {
        ok = collada_index(collada, sizes, &counts, 0, INT32_MAX, &size);
        for (; ok && size > 0; size--) {
            ok = POOL_RESERVE(pool, deformer->influences, capacity, count + 1, collada->error) &&
                 read_influence(collada, list, &scanner, &weights, joint_offset, joint_count,
                                &deformer->influences[count]);
            if (ok && deformer->influences[count].weight > 0) {
                deformer->influences[count++].joint += first_joint;
            }
        }
        deformer->starts[++deformer->weighted_count] = count;
    }
    return ok;
}

static bool load_morph(Collada *collada, Pool *pool, Deformer *deformer) {
    const XmlNode *targets = xml_child(deformer->morph, "targets"),
                  *input = collada_input(targets, "MORPH_WEIGHT");
    Column weights;
    if (!collada_column(collada, input, 1, &weights)) {
        return false;
    }
    deformer->relative = xml_attribute_is(deformer->morph, "method", "RELATIVE");
    deformer->first_target = collada->builder->asset.rig.target_count;
    deformer->target_count = weights.count;
    deformer->shapes = pool_zeroed(pool, weights.count, sizeof(Column), collada->error);
    Scanner names = collada_words(collada, collada_input(targets, "MORPH_TARGET"));
    bool ok = deformer->shapes != NULL;
    for (size_t target = 0; ok && target < weights.count; target++) {
        char name[COLLADA_NAME_SIZE];
        scanner_find_word(&names);
        const XmlNode *mesh =
            xml_child(collada_find(collada, "geometry", collada_word(scanner_word(&names), name)), "mesh");
        if (!mesh) {
            builder_warn(collada->builder, "the morph target \"%.100s\" is not in the file", name);
        }
        ok = collada_column(collada, collada_input(xml_child(mesh, "vertices"), "POSITION"), 3,
                            &deformer->shapes[target]) &&
             rigging_add_target(collada->builder, (float)weights.values[target * weights.stride]);
    }
    const XmlNode *array =
        xml_child(collada_find(collada, "source", xml_attribute(input, "source")), "float_array");
    const bool can_play = array && weights.count > 0 && weights.count == weights.array->count;
    return ok && (!can_play || collada_add_use(collada, array, deformer->first_target));
}

bool deformer_load(Collada *collada, const XmlNode *instance, const PlacedNode *node, Pool *pool,
                   Deformer *deformer) {
    double matrix[16];
    if (collada_few_numbers(xml_child(deformer->skin, "bind_shape_matrix"), matrix, 16) == 16) {
        deformer->bind_shape = collada_matrix(matrix);
    }
    const uint32_t first_joint = collada->builder->asset.rig.joint_count;
    return (!deformer->morph || load_morph(collada, pool, deformer)) &&
           (!deformer->skin || (add_joints(collada, instance, node, deformer->skin, pool) &&
                                read_weights(collada, first_joint, pool, deformer)));
}
