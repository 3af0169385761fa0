#include <png.h>

#include "protocol/images/image.h"
#include "protocol/mesh/gltf/glb.h"
#include "protocol/mesh/gltf/material_table.h"

// The object's member of that name, which is made if there is none.
static json_t *member(Glb *glb, json_t *object, const char *name) {
    if (!json_object_get(object, name)) {
        glb_set(glb, object, name, json_object());
    }
    return json_object_get(object, name);
}

static void list_once(Glb *glb, const char *list, const char *name) {
    const json_t *names = json_object_get(glb->document, list);
    for (size_t index = 0; index < json_array_size(names); index++) {
        if (strcmp(json_string_value(json_array_get(names, index)), name) == 0) {
            return;
        }
    }
    glb_append(glb, list, json_string(name));
}

static json_t *extension(Glb *glb, json_t *object, const char *name) {
    list_once(glb, "extensionsUsed", name);
    return member(glb, member(glb, object, "extensions"), name);
}

static json_t *group_of(Glb *glb, json_t *material, const char *group) {
    return !group                    ? material
           : strcmp(group, PBR) == 0 ? member(glb, material, PBR)
                                     : extension(glb, material, group);
}

static bool write_png(Glb *glb, const Image *image) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image->width,
                     .height = image->height,
                     .format = PNG_FORMAT_RGBA,
                     .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
    void *file = pool_alloc(glb->scratch, size, 1, glb->error);
    if (!file) {
        return false;
    }
    if (!png_image_write_to_memory(&png, file, &size, 0, image->texels, 0, NULL)) {
        return FAIL(glb->error, ERROR_WORK_LIMIT, "a texture cannot be written as PNG: %s", png.message);
    }
    output_write(&glb->binary, file, size);
    pool_free(glb->scratch, file);
    return true;
}

static bool add_image(Glb *glb, const Image *image) {
    const size_t start = glb->binary.size;
    const char *type = image_media_type(image->file);
    if (type) {
        output_lend(&glb->binary, image->file.data, image->file.size);
    } else if (!write_png(glb, image)) {
        return false;
    }
    glb_append(glb, "images",
               json_pack("{si ss}", "bufferView", glb_end_view(glb, start, 0), "mimeType",
                         type ? type : "image/png"));
    return true;
}

// `known` has the textures so far, under their image and sampling.
static json_int_t texture_number(Glb *glb, const Texture *texture, json_t *known) {
    static const int WRAPS[] = {
        [WRAP_REPEAT] = GL_REPEAT, [WRAP_CLAMP] = GL_CLAMP_TO_EDGE, [WRAP_MIRROR] = GL_MIRRORED_REPEAT};
    char key[32];
    snprintf(key, sizeof key, "%d %d %d %d", texture->image, texture->wrap_u, texture->wrap_v,
             texture->nearest);
    if (!json_object_get(known, key)) {
        json_t *sampler =
            json_pack("{si si}", "wrapS", WRAPS[texture->wrap_u], "wrapT", WRAPS[texture->wrap_v]);
        if (texture->nearest) {
            glb_set(glb, sampler, "magFilter", json_integer(GL_NEAREST));
        }
        json_t *json = json_pack("{si}", "sampler", glb_append(glb, "samplers", sampler));
        const char *type = image_media_type(glb->asset->images[texture->image].file);
        const bool is_webp = type && strcmp(type, "image/webp") == 0;
        if (is_webp) {
            list_once(glb, "extensionsRequired", "EXT_texture_webp");
        }
        glb_set(glb, is_webp ? extension(glb, json, "EXT_texture_webp") : json, "source",
                json_integer(texture->image));
        glb_set(glb, known, key, json_integer(glb_append(glb, "textures", json)));
    }
    return json_integer_value(json_object_get(known, key));
}

static json_t *describe_texture(Glb *glb, const Texture *texture, json_t *known) {
    json_t *info =
        json_pack("{sI si}", "index", texture_number(glb, texture, known), "texCoord", texture->uv_set);
    const GltfUvTransform t = texture_transform(texture);
    if (t.offset[0] != 0 || t.offset[1] != 0 || t.scale[0] != 1 || t.scale[1] != 1 || t.rotation != 0) {
        glb->json_failed |=
            json_object_update_new(extension(glb, info, "KHR_texture_transform"),
                                   json_pack("{s[ff] s[ff] sf}", "offset", t.offset[0], t.offset[1], "scale",
                                             t.scale[0], t.scale[1], "rotation", t.rotation)) != 0;
    }
    return info;
}

static const float *floats_at(const Material *material, size_t offset) {
    return (const float *)((const char *)material + offset);
}

// Numbers that have their defaults are left out, and so are extensions that then hold nothing.
static void add_material(Glb *glb, const Material *material, json_t *textures) {
    const Material plain = material_default();
    const bool blends = material->color_only && material->opacity < 1;
    json_t *json = json_pack("{s{s[ffff]} ss sb}", PBR, "baseColorFactor", material->color.x,
                             material->color.y, material->color.z, material->opacity, "alphaMode",
                             ALPHA_MODE_NAMES[blends ? ALPHA_BLEND : material->alpha_mode], "doubleSided",
                             material->double_sided);
    for (const MaterialFactor *row = MATERIAL_FACTORS; row->name; row++) {
        const float *value = floats_at(material, row->offset);
        const size_t size = row->count * sizeof(float);
        if (!bytes_equal(bytes_of(value, size), bytes_of(floats_at(&plain, row->offset), size))) {
            glb_set(glb, group_of(glb, json, row->group), row->name,
                    row->count == 1 ? json_real(*value) : glb_triple(dvec3(value[0], value[1], value[2])));
        }
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const MaterialTexture *row = &MATERIAL_TEXTURES[slot];
        const Texture *texture = &material->textures[slot];
        if (texture->image == NO_IMAGE || !mesh_uv_set(&glb->asset->mesh, texture->uv_set)) {
            continue;
        }
        json_t *info = describe_texture(glb, texture, textures);
        if (row->factor) {
            glb_set(glb, info, row->factor, json_real(*floats_at(material, row->factor_offset)));
        }
        glb_set(glb, group_of(glb, json, row->group), row->name, info);
    }
    if (material->unlit) {
        extension(glb, json, "KHR_materials_unlit");
    }
    glb_append(glb, "materials", json);
}

void glb_dress_primitive(Glb *glb, json_t *primitive, uint32_t material) {
    const Asset *asset = glb->asset;
    glb_set(glb, primitive, "material", json_integer(material));
    json_t *mappings = json_array();
    for (uint32_t variant = 0; variant < asset->variant_count; variant++) {
        const uint32_t replacement =
            asset->variant_materials[(size_t)variant * asset->material_count + material];
        glb->json_failed |= json_array_append_new(mappings, json_pack("{si s[i]}", "material", replacement,
                                                                      "variants", variant)) != 0;
    }
    if (asset->variant_count > 0) {
        glb_set(glb, extension(glb, primitive, "KHR_materials_variants"), "mappings", json_incref(mappings));
    }
    json_decref(mappings);
}

// Its node turns -z to its direction by the shortest way.
static void add_light(Glb *glb, const PunctualLight *light, json_t *lights, json_t *roots) {
    json_t *json = json_pack("{ss so sf}", "type", PUNCTUAL_KIND_NAMES[light->kind], "color",
                             glb_triple(vec3_widen(light->color)), "intensity", light->intensity);
    if (light->range > 0) {
        glb_set(glb, json, "range", json_real(light->range));
    }
    if (light->kind == PUNCTUAL_SPOT) {
        glb_set(
            glb, json, "spot",
            json_pack("{sf sf}", "innerConeAngle", light->inner_angle, "outerConeAngle", light->outer_angle));
    }
    const DVec3 d = vec3_widen(light->direction), half = dvec3(d.y, -d.x, 1 - d.z);
    const DVec3 turn = dvec3_largest(half) > 0 ? dvec3_unit(half) : dvec3(1, 0, 0);
    json_t *node = json_pack("{so s[ffff]}", "translation", glb_triple(light->position), "rotation", turn.x,
                             turn.y, 0.0, turn.z);
    glb_set(glb, extension(glb, node, "KHR_lights_punctual"), "light",
            json_integer((json_int_t)json_array_size(lights)));
    glb->json_failed |= json_array_append_new(lights, json) != 0;
    glb->json_failed |= json_array_append_new(roots, json_integer(glb_append(glb, "nodes", node))) != 0;
}

// A new list in one of the document's extensions.
static json_t *add_list(Glb *glb, const char *extension_name, const char *name) {
    json_t *holder = extension(glb, glb->document, extension_name);
    glb_set(glb, holder, name, json_array());
    return json_object_get(holder, name);
}

bool glb_add_materials(Glb *glb, json_t *roots) {
    const Asset *asset = glb->asset;
    for (uint32_t index = 0; index < asset->image_count; index++) {
        if (!add_image(glb, &asset->images[index])) {
            return false;
        }
    }
    json_t *textures = json_object();
    for (uint32_t index = 0; index < asset->material_count; index++) {
        add_material(glb, &asset->materials[index], textures);
    }
    json_decref(textures);
    json_t *variants = asset->variant_count ? add_list(glb, "KHR_materials_variants", "variants") : NULL;
    for (uint32_t index = 0; index < asset->variant_count; index++) {
        glb->json_failed |=
            json_array_append_new(variants, json_pack("{ss}", "name", asset->variant_names[index])) != 0;
    }
    json_t *lights = asset->light_count ? add_list(glb, "KHR_lights_punctual", "lights") : NULL;
    for (uint32_t index = 0; index < asset->light_count; index++) {
        add_light(glb, &asset->lights[index], lights, roots);
    }
    return true;
}
