// One model part of a 3MF package: the core, and the production and materials extensions.
#include <stdio.h>
#include <stdlib.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/syntax/scanner.h"
#include "protocol/mesh/syntax/xml.h"
#include "protocol/mesh/threemf/threemf_package.h"
#include "protocol/text/json.h"

enum { KEY_SIZE = 40, MOST_LAYERS = 8 };
static const uint32_t ABSENT = UINT32_MAX;

// A group of properties, or a texture.
typedef struct Group {
    Span properties;
    uint32_t material;
} Group;

typedef struct Model {
    Package *package;
    MeshBuilder *builder;
    size_t member;
    json_t *group_ids;
    Group *groups;
    size_t group_count, group_capacity;
    uint32_t layers[MOST_LAYERS]; // the groups that the newest multiproperties stacks
    size_t layer_count;
    bool has_lost_layers;
    uint32_t object_group, object_property; // the newest object's defaults, or ABSENT
} Model;

// Adds to one of the arrays that have a `_count` and a `_capacity`.
#define APPEND(model, owner, items, item, ...)                                                   \
    (pool_reserve(&(model)->builder->scratch, &(owner)->items, &(owner)->item##_capacity,        \
                  (owner)->item##_count + 1, sizeof *(owner)->items, (model)->builder->error) && \
     ((owner)->items[(owner)->item##_count++] = (__VA_ARGS__), true))

static const char *key_of(ResourceName name, char key[KEY_SIZE]) {
    snprintf(key, KEY_SIZE, "%zu/%u", name.member, name.id);
    return key;
}

Object *threemf_find(const Package *package, ResourceName name) {
    char key[KEY_SIZE];
    const json_t *number = json_object_get(package->object_ids, key_of(name, key));
    return number ? &package->objects[json_integer_value(number)] : NULL;
}

// ---- Properties

static const Group *find_group(const Model *model, uint32_t id) {
    char key[NUMBER_TEXT_SIZE + 1];
    *number_write_i64(key, id) = '\0';
    const json_t *number = json_object_get(model->group_ids, key);
    return number ? &model->groups[json_integer_value(number)] : NULL;
}

static uint32_t find_property(const Group *group, uint32_t index) {
    return group && index < group->properties.count ? group->properties.first + index : NO_PROPERTY;
}

static bool add_group(Model *model, const XmlElement *element, uint32_t material) {
    uint32_t id;
    char key[NUMBER_TEXT_SIZE + 1];
    if (!xml_index(element, "id", &id)) {
        return false;
    }
    *number_write_i64(key, id) = '\0';
    return builder_index(model->builder, model->group_ids, key, model->group_count) &&
           APPEND(model, model, groups, group, (Group){{model->package->property_count, 0}, material});
}

static bool start_group(void *model, const XmlElement *element) {
    return add_group(model, element, NO_MATERIAL);
}

static bool add_property(Model *model, Property property) {
    model->groups[model->group_count - 1].properties.count++;
    return APPEND(model, model->package, properties, property, property);
}

Color threemf_color(const char *text) {
    const size_t digits = text && *text == '#' ? strspn(text + 1, "0123456789abcdefABCDEF") : 0;
    if (digits != 6 && digits != 8) {
        return (Color){0};
    }
    const uint32_t rgba = digits == 6 ? strtoul(text + 1, NULL, 16) << 8 | 255 : strtoul(text + 1, NULL, 16);
    return color_from_bytes(rgba >> 24, rgba >> 16, rgba >> 8, rgba);
}

static bool start_base(void *context, const XmlElement *element) {
    Model *model = context;
    const Material material = material_of_color(threemf_color(xml_text(element, "displaycolor")));
    const uint32_t number = material.opacity > 0 ? model->builder->asset.material_count : NO_MATERIAL;
    return (number == NO_MATERIAL || builder_add_material(model->builder, material)) &&
           add_property(model, (Property){.material = number});
}

static bool start_color(void *model, const XmlElement *element) {
    return add_property(
        model, (Property){.color = threemf_color(xml_text(element, "color")), .material = NO_MATERIAL});
}

static uint8_t read_wrap(const XmlElement *element, const char *name) {
    const char *text = xml_text(element, name);
    const Bytes style = bytes_of_text(text ? text : "wrap");
    return word_is(style, "wrap") ? WRAP_REPEAT : word_is(style, "mirror") ? WRAP_MIRROR : WRAP_CLAMP;
}

static bool start_texture(void *context, const XmlElement *element) {
    Model *model = context;
    const char *path = xml_text(element, "path"), *filter = xml_text(element, "filter");
    Material material = material_of_color(WHITE);
    Texture *texture = &material.textures[SLOT_COLOR];
    texture->wrap_u = read_wrap(element, "tilestyleu");
    texture->wrap_v = read_wrap(element, "tilestylev");
    texture->nearest = filter && strcmp(filter, "nearest") == 0;
    int32_t *image = &texture->image;
    if (!texture_load(model->builder, model->package->source, "", bytes_of_text(path ? path : ""), image)) {
        return false;
    }
    const uint32_t number = *image != NO_IMAGE ? model->builder->asset.material_count : NO_MATERIAL;
    return (number == NO_MATERIAL || builder_add_material(model->builder, material)) &&
           add_group(model, element, number);
}

static bool start_texture_group(void *model, const XmlElement *element) {
    uint32_t id;
    if (!xml_index(element, "texid", &id)) {
        return false;
    }
    const Group *texture = find_group(model, id);
    return add_group(model, element, texture ? texture->material : NO_MATERIAL);
}

static bool start_uv(void *context, const XmlElement *element) {
    Model *model = context;
    const uint32_t material = model->groups[model->group_count - 1].material;
    double u, v;
    return xml_numbers(element, "u", &u, 1) && xml_numbers(element, "v", &v, 1) &&
           add_property(model, (Property){.material = material, .uv = {(float)u, (float)v}, .has_uv = true});
}

// As many of the attribute's whole numbers as can be read.
static size_t read_list(const XmlElement *element, const char *name, uint32_t values[MOST_LAYERS]) {
    const char *text = xml_text(element, name);
    Scanner scanner = scanner_open(bytes_of_text(text ? text : ""));
    size_t count = 0;
    for (int64_t value; count < MOST_LAYERS && scanner_has_word(&scanner) &&
                        scanner_integer(&scanner, &value, element->error);) {
        values[count++] = (uint32_t)value;
    }
    return count;
}

static bool start_layers(void *context, const XmlElement *element) {
    Model *model = context;
    model->layer_count = read_list(element, "pids", model->layers);
    return start_group(model, element);
}

// Layers are not blended: the topmost that has a look is taken.
static bool start_stack(void *context, const XmlElement *element) {
    Model *model = context;
    uint32_t indices[MOST_LAYERS] = {0};
    read_list(element, "pindices", indices);
    Property top = {.material = NO_MATERIAL};
    size_t looks = 0;
    for (size_t layer = 0; layer < model->layer_count; layer++) {
        const uint32_t place = find_property(find_group(model, model->layers[layer]), indices[layer]);
        const Property *property = place == NO_PROPERTY ? NULL : &model->package->properties[place];
        if (property && (property->color.a > 0 || property->material != NO_MATERIAL)) {
            top = *property;
            looks++;
        }
    }
    if (looks > 1 && !model->has_lost_layers) {
        model->has_lost_layers = true;
        builder_warn(model->builder,
                     "the layers of multiproperties are not blended; all but the top one were left out");
    }
    return add_property(model, top);
}

// ---- Objects

static bool start_model(void *context, const XmlElement *element) {
    static const char *const UNITS[] = {"micron", "millimeter", "centimeter", "inch", "foot", "meter"};
    const Model *model = context;
    const char *unit = xml_text(element, "unit");
    for (size_t index = 0; model->member == model->package->root && index < COUNT_OF(UNITS); index++) {
        if (word_is(bytes_of_text(unit ? unit : "millimeter"), UNITS[index])) {
            model->builder->asset.unit = UNITS[index];
        }
    }
    return true;
}

static Object *newest_object(const Model *model) {
    return &model->package->objects[model->package->object_count - 1];
}

static bool start_object(void *context, const XmlElement *element) {
    Model *model = context;
    Package *package = model->package;
    const char *name = xml_text(element, "name"), *type = xml_text(element, "type");
    Object object = {.id.member = model->member,
                     .piece.role = type && strcmp(type, "other") == 0 ? PIECE_MODIFIER : PIECE_PRINTED,
                     .vertices.first = package->vertex_count,
                     .triangles.first = package->triangle_count,
                     .components.first = package->component_count};
    model->object_group = model->object_property = ABSENT;
    if (!xml_index(element, "id", &object.id.id) ||
        !xml_optional_index(element, "pid", &model->object_group) ||
        !xml_optional_index(element, "pindex", &model->object_property)) {
        return false;
    }
    if (threemf_find(package, object.id)) {
        return FAIL(element->error, ERROR_UNREADABLE, "two objects have the id %u", object.id.id);
    }
    if (name && *name) {
        object.piece.name = pool_text(&model->builder->scratch, name, strlen(name), element->error);
    }
    char key[KEY_SIZE];
    return (object.piece.name || !name || !*name) &&
           builder_index(model->builder, package->object_ids, key_of(object.id, key),
                         package->object_count) &&
           APPEND(model, package, objects, object, object);
}

static bool start_vertex(void *context, const XmlElement *element) {
    Model *model = context;
    DVec3 position;
    newest_object(model)->vertices.count++;
    return xml_numbers(element, "x", &position.x, 1) && xml_numbers(element, "y", &position.y, 1) &&
           xml_numbers(element, "z", &position.z, 1) &&
           APPEND(model, model->package, vertices, vertex, position);
}

static bool read_properties(Model *model, const XmlElement *element, uint32_t properties[3]) {
    uint32_t id = model->object_group, indices[3] = {model->object_property};
    const bool has_own = element->attributes[6] != NULL; // there is more than v1, v2 and v3
    if (has_own &&
        !(xml_optional_index(element, "pid", &id) && xml_optional_index(element, "p1", &indices[0]))) {
        return false;
    }
    indices[1] = indices[2] = indices[0];
    if (has_own &&
        !(xml_optional_index(element, "p2", &indices[1]) && xml_optional_index(element, "p3", &indices[2]))) {
        return false;
    }
    const Group *group = id == ABSENT ? NULL : find_group(model, id);
    bool known = true;
    for (int corner = 0; corner < 3; corner++) {
        properties[corner] = find_property(group, indices[corner]);
        known &= properties[corner] != NO_PROPERTY;
    }
    if (!known) {
        properties[0] = properties[1] = properties[2] = NO_PROPERTY;
        model->package->lacks_properties |= id != ABSENT && indices[0] != ABSENT;
    }
    return true;
}

static bool read_paint(Model *model, const XmlElement *element, uint32_t *paint) {
    *paint = UNPAINTED;
    if (!element->attributes[6]) {
        return true;
    }
    const char *text = xml_text(element, "paint_color");
    text = text ? text : xml_text(element, "mmu_segmentation");
    return !text || !*text || painting_parse(&model->package->painting, text, paint);
}

static bool start_triangle(void *context, const XmlElement *element) {
    static const char *const NAMES[] = {"v1", "v2", "v3"};
    Model *model = context;
    Object *object = newest_object(model);
    PaintedTriangle painted;
    for (int corner = 0; corner < 3; corner++) {
        uint32_t *vertex = &painted.triangle.corners[corner];
        if (!xml_index(element, NAMES[corner], vertex)) {
            return false;
        }
        if (*vertex >= object->vertices.count) {
            return builder_refuse_corner(model->builder, *vertex, object->vertices.count, 0);
        }
    }
    object->triangles.count++;
    return read_properties(model, element, painted.properties) &&
           read_paint(model, element, &painted.paint) &&
           APPEND(model, model->package, triangles, triangle, painted);
}

static bool read_placement(const Model *model, const XmlElement *element, Placement *placement) {
    *placement = (Placement){.target.member = model->member, .transform = transform_identity()};
    const char *path = xml_text(element, "path"), *transform = xml_text(element, "transform");
    if (path && *path) {
        placement->target.member = archive_find(model->package->source->archive, "", bytes_of_text(path));
        if (placement->target.member == NO_MEMBER) {
            return FAIL(element->error, ERROR_UNREADABLE, "the part \"%.100s\" is missing", path);
        }
    }
    if (transform && *transform) {
        double m[12]; // for row vectors
        if (!xml_numbers(element, "transform", m, COUNT_OF(m))) {
            return false;
        }
        placement->transform =
            (Transform){{{m[0], m[3], m[6]}, {m[1], m[4], m[7]}, {m[2], m[5], m[8]}}, {m[9], m[10], m[11]}};
    }
    return xml_index(element, "objectid", &placement->target.id);
}

static bool start_component(void *context, const XmlElement *element) {
    Model *model = context;
    Placement placement;
    newest_object(model)->components.count++;
    return read_placement(model, element, &placement) &&
           APPEND(model, model->package, components, component, placement);
}

static bool start_item(void *context, const XmlElement *element) {
    Model *model = context;
    Placement placement;
    return model->member != model->package->root || (read_placement(model, element, &placement) &&
                                                     APPEND(model, model->package, items, item, placement));
}

static bool leave_out(void *context, const XmlElement *element) {
    builder_warn(((Model *)context)->builder, "<%s> is not read, and was left out", element->name);
    return true;
}

// The most frequent come first.
static const XmlRule RULES[] = {
    {"triangles", "triangle", start_triangle},
    {"vertices", "vertex", start_vertex},
    {"texture2dgroup", "tex2coord", start_uv},
    {"colorgroup", "color", start_color},
    {"multiproperties", "multi", start_stack},
    {"basematerials", "base", start_base},
    {"", "model", start_model},
    {"model", "resources", NULL},
    {"resources", "basematerials", start_group},
    {"resources", "colorgroup", start_group},
    {"resources", "texture2d", start_texture},
    {"resources", "texture2dgroup", start_texture_group},
    {"resources", "multiproperties", start_layers},
    {"resources", "object", start_object},
    {"object", "mesh", NULL},
    {"mesh", "vertices", NULL},
    {"mesh", "triangles", NULL},
    {"mesh", "beamlattice", leave_out},
    {"object", "booleanshape", leave_out},
    {"object", "displacementmesh", leave_out},
    {"object", "components", NULL},
    {"components", "component", start_component},
    {"model", "build", NULL},
    {"build", "item", start_item},
    {0},
};

bool threemf_parse_model(Package *package, size_t member) {
    MeshBuilder *builder = package->builder;
    Model model = {.package = package,
                   .builder = builder,
                   .member = member,
                   .group_ids = json_keep(&builder->scratch, json_object(), builder->error)};
    return model.group_ids && xml_read(package->source->archive, member, RULES, &model, builder->error);
}
