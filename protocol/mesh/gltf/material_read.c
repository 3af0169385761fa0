// Materials, their textures and their variants. Materials keep the file's numbers. Only the images of those
// that the scene can show are decoded.
#include <stdio.h>

#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"
#include "protocol/mesh/gltf/material_table.h"
#include "protocol/mesh/gltf/scene.h"

// glTF writes an infinite index of refraction as 0. At this one a facing surface reflects 99.6%.
static const float MIRROR_IOR = 1000;

typedef struct KnownImage {
    bool tried;
    int32_t image;
    // The roughness that was last made of its alpha, and with which glossiness.
    int32_t roughness_image;
    float glossiness;
} KnownImage;

typedef struct Reading {
    Gltf *gltf;
    KnownImage *images;
    bool loads_images;
    KnownImage *last_image; // of the texture that was read last
} Reading;

// ---- Which are used

static bool add_use(GltfScene *scene, MaterialUse use) {
    if (!POOL_RESERVE(scene->gltf->pool, scene->materials, scene->material_capacity,
                      scene->material_count + 1, scene->gltf->error)) {
        return false;
    }
    scene->materials[scene->material_count++] = use;
    return true;
}

static bool list_uses(GltfScene *scene) {
    bool ok = true;
    while (ok && scene->material_count < gltf_list_size(scene->gltf, "materials")) {
        ok = add_use(scene, (MaterialUse){.original = scene->material_count});
    }
    return ok;
}

static bool suits(const MaterialUse *use, uint32_t original, const json_t *mappings) {
    return use->original == original &&
           (!use->claimed || use->mappings == mappings || json_equal(use->mappings, mappings));
}

bool gltf_use_material(GltfScene *scene, const json_t *primitive, uint32_t *material) {
    Gltf *gltf = scene->gltf;
    const json_t *reference = json_object_get(primitive, "material");
    const json_t *mappings = json_object_get(gltf_extension(primitive, "KHR_materials_variants"), "mappings");
    size_t original = NO_MATERIAL;
    *material = NO_MATERIAL;
    if (!reference && !mappings) {
        return true;
    }
    if (!list_uses(scene) || (reference && !gltf_item(gltf, "materials", reference, &original))) {
        return false;
    }
    size_t chosen = original;
    if (!reference || !suits(&scene->materials[original], original, mappings)) {
        chosen = gltf_list_size(gltf, "materials");
        while (chosen < scene->material_count && !suits(&scene->materials[chosen], original, mappings)) {
            chosen++;
        }
        if (!gltf_work(gltf, chosen * (1 + json_array_size(mappings))) ||
            (chosen == scene->material_count && !add_use(scene, (MaterialUse){0}))) {
            return false;
        }
    }
    scene->materials[chosen] = (MaterialUse){original, mappings, true, true};
    *material = chosen;
    if (reference) {
        scene->materials[original].used = true;
    }
    return true;
}

static bool read_mappings(GltfScene *scene, const json_t *variants, size_t material) {
    Gltf *gltf = scene->gltf;
    const json_t *mappings = scene->materials[material].mappings;
    for (size_t index = 0, replacement, variant; index < json_array_size(mappings); index++) {
        const json_t *mapping = json_array_get(mappings, index),
                     *numbers = json_object_get(mapping, "variants");
        if (!gltf_item(gltf, "materials", json_object_get(mapping, "material"), &replacement)) {
            return false;
        }
        scene->materials[replacement].used = true;
        for (size_t place = 0; place < json_array_size(numbers); place++) {
            if (!gltf_item_of(gltf, variants, "variants", json_array_get(numbers, place), &variant)) {
                return false;
            }
            gltf->builder->asset.variant_materials[variant * scene->material_count + material] = replacement;
        }
    }
    return true;
}

static bool read_variants(GltfScene *scene) {
    Gltf *gltf = scene->gltf;
    Asset *asset = &gltf->builder->asset;
    const json_t *variants =
        json_object_get(gltf_extension(gltf->root, "KHR_materials_variants"), "variants");
    const size_t count = asset->variant_count = json_array_size(variants),
                 cells = count * scene->material_count;
    if (count == 0 || !gltf_unpack(gltf, cells * sizeof(uint32_t))) {
        return count == 0;
    }
    asset->variant_names = (const char **)pool_alloc(gltf->builder->pool, count, sizeof(char *), gltf->error);
    asset->variant_materials = pool_alloc(gltf->builder->pool, cells, sizeof(uint32_t), gltf->error);
    bool ok = asset->variant_names && asset->variant_materials;
    for (size_t variant = 0; ok && variant < count; variant++) {
        asset->variant_names[variant] =
            builder_name(gltf->builder, gltf_text(json_array_get(variants, variant), "name"));
        ok = asset->variant_names[variant] != NULL;
    }
    for (size_t cell = 0; ok && cell < cells; cell++) {
        asset->variant_materials[cell] = cell % scene->material_count;
    }
    for (size_t material = 0; ok && material < scene->material_count; material++) {
        ok = read_mappings(scene, variants, material) || FAIL_WITHIN(gltf->error, "KHR_materials_variants");
    }
    return ok;
}

// ---- Textures

static bool load_image(Gltf *gltf, const json_t *json, size_t number, int32_t *image) {
    const Bytes uri = gltf_text(json, "uri");
    if (uri.size > 0 && !gltf_is_data_uri(uri)) {
        return texture_load(gltf->builder, gltf->source, gltf->source->name, uri, image);
    }
    char place[32];
    snprintf(place, sizeof place, "images[%zu]", number);
    const Bytes name = gltf_text(json, "name");
    Bytes file;
    return (uri.size > 0 ? gltf_decode_data_uri(gltf, uri, &file)
                         : gltf_view(gltf, json_object_get(json, "bufferView"), &file, &(uint64_t){0})) &&
           gltf_unpack(gltf, file.size) &&
           texture_decode(gltf->builder, file, name.size ? name : bytes_of_text(place), image);
}

// A reference that is NULL leaves `image` alone.
static bool find_image(Reading *reading, const json_t *reference, int32_t *image) {
    size_t number;
    const json_t *json = reference ? gltf_item(reading->gltf, "images", reference, &number) : NULL;
    if (!json) {
        return !reference;
    }
    KnownImage *known = reading->last_image = &reading->images[number];
    if (!known->tried && !load_image(reading->gltf, json, number, &known->image)) {
        return FAIL_WITHIN(reading->gltf->error, "images[%zu]", number);
    }
    known->roughness_image = known->tried ? known->roughness_image : NO_IMAGE;
    known->tried = true;
    *image = known->image;
    return true;
}

static uint8_t read_wrap(const json_t *sampler, const char *name) {
    const double mode = json_number_value(json_object_get(sampler, name));
    return mode == GL_CLAMP_TO_EDGE ? WRAP_CLAMP : mode == GL_MIRRORED_REPEAT ? WRAP_MIRROR : WRAP_REPEAT;
}

static bool read_source(Reading *reading, const json_t *json, Texture *texture) {
    size_t number;
    const json_t *reference = json_object_get(json, "sampler");
    const json_t *sampler = reference ? gltf_item(reading->gltf, "samplers", reference, &number) : NULL;
    texture->wrap_u = read_wrap(sampler, "wrapS");
    texture->wrap_v = read_wrap(sampler, "wrapT");
    texture->nearest = json_number_value(json_object_get(sampler, "magFilter")) == GL_NEAREST;
    // Where both are given, the WebP is the better one, and the other is for readers without it.
    const json_t *webp = json_object_get(gltf_extension(json, "EXT_texture_webp"), "source");
    return (sampler || !reference) && find_image(reading, webp, &texture->image) &&
           (texture->image != NO_IMAGE ||
            find_image(reading, json_object_get(json, "source"), &texture->image));
}

static bool read_texture(Reading *reading, const json_t *info, Texture *texture) {
    Gltf *gltf = reading->gltf;
    if (!info || !reading->loads_images) {
        return true;
    }
    const json_t *moved = gltf_extension(info, "KHR_texture_transform");
    GltfUvTransform transform = {.scale = {1, 1}};
    uint64_t set = 0;
    size_t number;
    const json_t *json = gltf_item(gltf, "textures", json_object_get(info, "index"), &number);
    if (!json || !gltf_whole(gltf, info, "texCoord", &set) || !gltf_whole(gltf, moved, "texCoord", &set) ||
        !gltf_numbers(gltf, moved, "offset", transform.offset, 2) ||
        !gltf_numbers(gltf, moved, "scale", transform.scale, 2) ||
        !gltf_numbers(gltf, moved, "rotation", &transform.rotation, 1)) {
        return false;
    }
    const MeshBuilder *builder = gltf->builder;
    if (set >= UV_SET_COUNT || (set == 0 ? builder->corner_uvs : builder->more_uvs[set - 1]).count == 0) {
        builder_warn(gltf->builder,
                     "textures on the UV set %" PRIu64 " were left out, because the mesh has no such set",
                     set);
        return true;
    }
    *texture = texture_of_image(NO_IMAGE);
    texture->uv_set = set;
    if (moved) {
        texture_set_transform(texture, &transform);
    }
    return read_source(reading, json, texture) || FAIL_WITHIN(gltf->error, "textures[%zu]", number);
}

// ---- Materials

static const json_t *group_of(const json_t *material, const char *group) {
    return !group                    ? material
           : strcmp(group, PBR) == 0 ? json_object_get(material, PBR)
                                     : gltf_extension(material, group);
}

static bool read_color(Gltf *gltf, const json_t *group, const char *name, Material *material) {
    float color[4] = {1, 1, 1, 1};
    const bool ok = gltf_floats(gltf, group, name, color, 4);
    material->color = vec3(color[0], color[1], color[2]);
    material->opacity = color[3];
    return ok;
}

// Roughness is 1 less the product of the factor and the image's alpha, so it needs an image of its own.
static bool make_roughness(Reading *reading, float glossiness, int32_t *image) {
    MeshBuilder *builder = reading->gltf->builder;
    KnownImage *known = reading->last_image;
    if (known->roughness_image == NO_IMAGE || known->glossiness != glossiness) {
        const Image given = builder->asset.images[known->image];
        const Image *made = builder_add_image(builder, given.width, given.height, bytes_of("", 0));
        if (!made) {
            return false;
        }
        for (size_t texel = 0; texel < (size_t)given.width * given.height; texel++) {
            made->texels[texel] =
                (Color){0, (uint8_t)(255.5F - glossiness * (float)given.texels[texel].a), 0, 255};
        }
        known->roughness_image = (int32_t)builder->asset.image_count - 1;
        known->glossiness = glossiness;
    }
    *image = known->roughness_image;
    return true;
}

// Specular-glossiness is a dielectric whose reflectance is given outright: a mirror's, tinted by `specular`.
static bool convert_glossy(Reading *reading, const json_t *glossy, Material *material) {
    Gltf *gltf = reading->gltf;
    Texture *specular = &material->textures[SLOT_SPECULAR_COLOR];
    Texture *roughness = &material->textures[SLOT_METALLIC_ROUGHNESS];
    float glossiness = 1;
    *specular = texture_of_image(NO_IMAGE);
    if (!read_color(gltf, glossy, "diffuseFactor", material) ||
        !gltf_floats(gltf, glossy, "specularFactor", (float *)&material->specular_color, 3) ||
        !gltf_floats(gltf, glossy, "glossinessFactor", &glossiness, 1) ||
        !read_texture(reading, json_object_get(glossy, "diffuseTexture"), &material->textures[SLOT_COLOR]) ||
        !read_texture(reading, json_object_get(glossy, "specularGlossinessTexture"), specular)) {
        return FAIL_WITHIN(gltf->error, "KHR_materials_pbrSpecularGlossiness");
    }
    glossiness = clamp_f32(glossiness, 0, 1);
    material->metallic = 0;
    material->ior = MIRROR_IOR;
    material->roughness = specular->image == NO_IMAGE ? 1 - glossiness : 1;
    *roughness = *specular;
    return specular->image == NO_IMAGE || make_roughness(reading, glossiness, &roughness->image);
}

static bool read_material(Reading *reading, const json_t *json, Material *material) {
    Gltf *gltf = reading->gltf;
    const json_t *glossy = gltf_extension(json, "KHR_materials_pbrSpecularGlossiness");
    const int alpha_mode = gltf_choice(gltf, json, "alphaMode", ALPHA_MODE_NAMES, ALPHA_OPAQUE);
    bool ok = alpha_mode >= 0 && read_color(gltf, group_of(json, PBR), "baseColorFactor", material);
    material->alpha_mode = alpha_mode;
    material->double_sided = json_is_true(json_object_get(json, "doubleSided"));
    material->unlit = gltf_extension(json, "KHR_materials_unlit") != NULL;
    for (const MaterialFactor *row = MATERIAL_FACTORS; ok && row->name; row++) {
        ok = gltf_floats(gltf, group_of(json, row->group), row->name,
                         (float *)((char *)material + row->offset), row->count);
    }
    material->ior = material->ior == 0 ? MIRROR_IOR : material->ior;
    for (int slot = 0; ok && slot < SLOT_COUNT; slot++) {
        const MaterialTexture *row = &MATERIAL_TEXTURES[slot];
        const bool replaced = glossy && slot <= SLOT_METALLIC_ROUGHNESS;
        const json_t *info = replaced ? NULL : json_object_get(group_of(json, row->group), row->name);
        ok = (read_texture(reading, info, &material->textures[slot]) &&
              (!row->factor ||
               gltf_floats(gltf, info, row->factor, (float *)((char *)material + row->factor_offset), 1))) ||
             FAIL_WITHIN(gltf->error, "%s", row->name);
    }
    return ok && (!glossy || convert_glossy(reading, glossy, material));
}

static bool is_mistyped(const json_t *group) {
    return group && !json_is_null(group) && !json_is_object(group);
}

// The name of the first group of a material that is no object, or NULL.
static const char *mistyped_group(json_t *material) {
    json_t *extensions = json_object_get(material, "extensions"), *group;
    const char *name;
    json_object_foreach(extensions, name, group) {
        if (is_mistyped(group)) {
            return name;
        }
    }
    return is_mistyped(json_object_get(material, PBR)) ? PBR : is_mistyped(extensions) ? "extensions" : NULL;
}

static void name_mistyped_groups(Gltf *gltf, const json_t *materials) {
    for (size_t index = 0; index < json_array_size(materials); index++) {
        const char *name = mistyped_group(json_array_get(materials, index));
        if (name) {
            builder_warn(gltf->builder,
                         "groups of materials that are not JSON objects were left out; the first is %.60s in "
                         "materials[%zu]",
                         name, index);
            return;
        }
    }
}

bool gltf_read_materials(GltfScene *scene) {
    Gltf *gltf = scene->gltf;
    Asset *asset = &gltf->builder->asset;
    const json_t *listed = json_object_get(gltf->root, "materials");
    Reading reading = {gltf, .images = gltf_table(gltf, "images", sizeof(KnownImage))};
    bool ok = reading.images && list_uses(scene) && read_variants(scene);
    for (size_t index = 0; ok && index < scene->material_count; index++) {
        const MaterialUse *use = &scene->materials[index];
        Material material = use->original == NO_MATERIAL ? material_of_color(WHITE)
                            : use->original != index     ? asset->materials[use->original]
                                                         : material_default();
        reading.loads_images = use->used;
        ok = (use->original != index || read_material(&reading, json_array_get(listed, index), &material) ||
              FAIL_WITHIN(gltf->error, "materials[%zu]", index)) &&
             builder_add_material(gltf->builder, material);
    }
    name_mistyped_groups(gltf, listed);
    asset->material_copies = scene->material_count - json_array_size(listed);
    return ok;
}
