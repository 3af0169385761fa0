// Materials, from the effects of profile_COMMON. Each is converted when first used.
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/phong.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/collada/collada.h"

typedef struct Effect {
    Collada *collada;
    const XmlNode *element, *profile, *shader;
} Effect;

static Bytes text_of(const XmlNode *element) {
    Scanner scanner = scanner_open(element ? element->text : bytes_of_text(""));
    scanner_find_word(&scanner);
    return scanner_rest(&scanner);
}

static const XmlNode *find_parameter(const Effect *effect, const char *sid) {
    const XmlNode *const scopes[] = {effect->shader ? effect->shader->parent : NULL, effect->profile,
                                     effect->element};
    for (size_t scope = 0; sid && scope < COUNT_OF(scopes); scope++) {
        XML_EACH(parameter, scopes[scope], "newparam") {
            if (xml_attribute_is(parameter, "sid", sid)) {
                return parameter;
            }
        }
    }
    return NULL;
}

// The numbers of a property such as <diffuse>, which stand in it or in the parameter that it names.
static int read_property(const Effect *effect, const char *name, double values[4]) {
    const XmlNode *property = xml_child(effect->shader, name);
    const XmlNode *parameter = find_parameter(effect, xml_attribute(xml_child(property, "param"), "ref"));
    const XmlNode *holder = parameter ? parameter : property;
    int count = 0;
    for (const XmlNode *child = holder ? holder->first : NULL; child && count == 0; child = child->next) {
        count = collada_few_numbers(child, values, 4);
    }
    return count;
}

static Color read_color(const Effect *effect, const char *name) {
    double values[4];
    return read_property(effect, name, values) >= 3 ? color_from_rgb(values) : (Color){0};
}

static double read_number(const Effect *effect, const char *name, double otherwise) {
    double values[4];
    return read_property(effect, name, values) > 0 ? values[0] : otherwise;
}

static uint8_t wrap_of(const XmlNode *sampler, const char *name) {
    const Bytes mode = text_of(xml_child(sampler, name));
    return word_is(mode, "mirror")                             ? WRAP_MIRROR
           : word_is(mode, "clamp") || word_is(mode, "border") ? WRAP_CLAMP
                                                               : WRAP_REPEAT;
}

// A texture names a sampler, which names a surface (1.4) or an image (1.5). Many exporters name the image at
// once.
static bool read_map(const Effect *effect, const XmlNode *property, Texture *map) {
    Collada *collada = effect->collada;
    const XmlNode *texture = xml_child(property, "texture");
    const char *id = xml_attribute(texture, "texture");
    if (!id) {
        return true;
    }
    char word[COLLADA_NAME_SIZE];
    const XmlNode *sampler = xml_child(find_parameter(effect, id), "sampler2D");
    if (xml_child(sampler, "instance_image")) {
        id = xml_attribute(xml_child(sampler, "instance_image"), "url");
    } else if (sampler) {
        const XmlNode *surface =
            find_parameter(effect, collada_word(text_of(xml_child(sampler, "source")), word));
        id = collada_word(text_of(xml_descendant(surface, "init_from")), word);
    }
    const XmlNode *origin = xml_child(collada_find(collada, "image", id), "init_from");
    const Bytes path = text_of(xml_child(origin, "ref") ? xml_child(origin, "ref") : origin);
    if (path.size == 0) {
        builder_warn(collada->builder, "the texture \"%.100s\" names no file, and was left out",
                     id ? id : "");
        return true;
    }
    map->wrap_u = wrap_of(sampler, "wrap_s");
    map->wrap_v = wrap_of(sampler, "wrap_t");
    static const char *const PLACEMENT[] = {"repeatU", "repeatV", "offsetU",
                                            "offsetV"}; // Maya's and 3ds Max's
    double place[4] = {1, 1, 0, 0};
    for (size_t index = 0; index < COUNT_OF(PLACEMENT); index++) {
        collada_few_numbers(xml_descendant(texture, PLACEMENT[index]), &place[index], 1);
    }
    map->along_u.x = (float)place[0];
    map->along_v.y = (float)place[1];
    map->origin = (Vec2){(float)place[2], (float)place[3]};
    return texture_load(collada->builder, collada->source, collada->source->name, path, &map->image);
}

static double read_opacity(const Effect *effect) {
    const XmlNode *transparent = xml_child(effect->shader, "transparent");
    double color[4] = {1, 1, 1, 1};
    if (!transparent) {
        return read_property(effect, "diffuse", color) == 4 ? color[3] : 1;
    }
    if (xml_child(transparent, "texture")) {
        return 1;
    }
    read_property(effect, "transparent", color);
    const char *mode = xml_attribute(transparent, "opaque");
    const double luminance = 0.212671 * color[0] + 0.71516 * color[1] + 0.072169 * color[2];
    const double share =
        read_number(effect, "transparency", 1) * (mode && strstr(mode, "RGB") ? luminance : color[3]);
    return mode && strstr(mode, "ZERO") ? 1 - share : share;
}

static bool read_effect(const Effect *effect, Phong *phong) {
    phong->unlit = xml_is(effect->shader, "constant");
    const char *base = phong->unlit && xml_child(effect->shader, "emission") ? "emission" : "diffuse";
    phong->color = read_color(effect, base);
    phong->emission = phong->unlit ? (Color){0} : read_color(effect, "emission");
    phong->specular = read_color(effect, "specular");
    phong->shininess = read_number(effect, "shininess", -1);
    phong->ior = read_number(effect, "index_of_refraction", -1);
    phong->opacity = read_opacity(effect);
    return read_map(effect, xml_child(effect->shader, base), &phong->maps[MAP_COLOR]) &&
           (phong->unlit ||
            read_map(effect, xml_child(effect->shader, "emission"), &phong->maps[MAP_EMISSION])) &&
           read_map(effect, xml_child(effect->shader, "specular"), &phong->maps[MAP_SPECULAR]) &&
           read_map(effect, xml_child(effect->shader, "transparent"), &phong->maps[MAP_OPACITY]) &&
           read_map(effect, xml_descendant(effect->element, "bump"), &phong->maps[MAP_NORMAL]);
}

static bool convert(Collada *collada, const XmlNode *element, uint32_t *number) {
    static const char *const SHADERS[] = {"phong", "blinn", "lambert", "constant"};
    const char *name = xml_attribute(element, "id");
    Effect effect = {collada,
                     .element = collada_find(collada, "effect",
                                             xml_attribute(xml_child(element, "instance_effect"), "url"))};
    effect.profile = xml_child(effect.element, "profile_COMMON");
    for (size_t row = 0; !effect.shader && row < COUNT_OF(SHADERS); row++) {
        effect.shader = xml_child(xml_child(effect.profile, "technique"), SHADERS[row]);
    }
    if (!effect.shader) {
        builder_warn(collada->builder,
                     "the material \"%.100s\" was left out: it has no profile_COMMON effect", name);
    }
    Phong phong = phong_blank();
    Material material;
    if (!read_effect(&effect, &phong)) {
        return false;
    }
    *number = phong_is_blank(&phong) ? NO_MATERIAL : collada->builder->asset.material_count;
    return *number == NO_MATERIAL || (phong_convert(collada->builder, &phong, name, &material) &&
                                      builder_add_material(collada->builder, material));
}

bool collada_material(Collada *collada, const XmlNode *instance, const char *symbol, uint32_t *material,
                      const char **uv_set) {
    const XmlNode *binding =
        xml_child(xml_child(xml_child(instance, "bind_material"), "technique_common"), "instance_material");
    while (binding && symbol && !xml_attribute_is(binding, "symbol", symbol)) {
        binding = xml_next(binding);
    }
    *uv_set = xml_attribute(xml_child(binding, "bind_vertex_input"), "input_set");
    *material = NO_MATERIAL;
    const XmlNode *element =
        collada_find(collada, "material", binding ? xml_attribute(binding, "target") : symbol);
    if (!element) {
        return true;
    }
    Note *note = &collada->notes[element->number];
    if (!note->parsed) {
        note->parsed = pool_alloc(&collada->builder->scratch, 1, sizeof *material, collada->error);
        if (!note->parsed || !convert(collada, element, note->parsed)) {
            return false;
        }
    }
    *material = *(const uint32_t *)note->parsed;
    return true;
}
