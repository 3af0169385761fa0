// Assimp's materials, reduced to a base colour and its texture.
#include <assimp/material.h>
#include <stdlib.h>

#include "kernels/maths/srgb.h"
#include "protocol/import/child/model.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/texture.h"

// Alpha is no sign of absence here, and surfaces are drawn opaque.
Color model_color(const Model *model, struct aiColor4D color) {
    Color result = color_from_channels((double[]){color.r, color.g, color.b, color.a}, 1);
    result.a = max_u32(result.a, 1);
    return model->gltf ? color_of_linear(vec3(color.r > 0 ? color.r : 0, color.g > 0 ? color.g : 0,
                                              color.b > 0 ? color.b : 0),
                                         result.a)
                       : result;
}

static const char *file_name_of(const char *path) {
    for (const char *slash; (slash = strpbrk(path, "/\\"));) {
        path = slash + 1;
    }
    return path;
}

// One that the file holds is named "*" and its number, or by the file that it once was.
static unsigned find_embedded(const struct aiScene *scene, const char *path) {
    if (*path == '*') {
        return strtoul(path + 1, NULL, 10);
    }
    unsigned index = 0;
    while (index < scene->mNumTextures &&
           strcmp(file_name_of(scene->mTextures[index]->mFilename.data), file_name_of(path)) != 0) {
        index++;
    }
    return index;
}

static bool load_texture(Model *model, const char *path, int32_t *texture) {
    const unsigned index = find_embedded(model->scene, path);
    if (index >= model->scene->mNumTextures) {
        return texture_load(model->builder, model->source, model->source->name, bytes_of_text(path), texture);
    }
    int32_t *known = &model->embedded_textures[index];
    if (*known == 0) {
        // With no height, the width counts the bytes of an image file.
        const struct aiTexture *embedded = model->scene->mTextures[index];
        const Bytes image = bytes_of(embedded->pcData, embedded->mHeight == 0 ? embedded->mWidth : 0);
        const char *name = embedded->mFilename.length > 0 ? embedded->mFilename.data : path;
        if (!texture_decode(model->builder, image, bytes_of_text(name), texture)) {
            return false;
        }
        *known = *texture < 0 ? -1 : *texture + 1;
    }
    *texture = *known < 0 ? -1 : *known - 1;
    return true;
}

// Assimp makes one up for faces that have none, and those should get the renderer's own colour.
static bool is_made_up(const Model *model, unsigned index) {
    struct aiString name;
    return model->gltf ? index == model->scene->mNumMaterials - 1
                       : aiGetMaterialString(model->scene->mMaterials[index], AI_MATKEY_NAME, &name) ==
                                 aiReturn_SUCCESS &&
                             strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) == 0;
}

static bool find_texture(Model *model, const struct aiMaterial *given, Look *look, int32_t *texture) {
    static const enum aiTextureType TYPES[] = {aiTextureType_DIFFUSE, aiTextureType_BASE_COLOR};
    *texture = -1;
    for (size_t index = 0; index < COUNT_OF(TYPES); index++) {
        struct aiString path;
        if (aiGetMaterialTexture(given, TYPES[index], 0, &path, NULL, &look->uv_set, NULL, NULL, NULL,
                                 NULL) == aiReturn_SUCCESS &&
            path.length > 0) {
            return load_texture(model, path.data, texture);
        }
    }
    return true;
}

static bool convert_material(Model *model, unsigned index, Look *look) {
    const struct aiMaterial *given = model->scene->mMaterials[index];
    struct aiColor4D color = {1, 1, 1, 1};
    aiGetMaterialColor(given, AI_MATKEY_COLOR_DIFFUSE, &color);
    Material material = material_of_color(model_color(model, color));
    int32_t *image = &material.textures[SLOT_COLOR].image;
    if (!model->ignores_textures && !find_texture(model, given, look, image)) {
        return false;
    }
    // Only glTF multiplies a texture by the colour. In the others it takes the colour's place.
    if (*image != NO_IMAGE && !model->gltf) {
        material.color = linear_of_color(WHITE);
        material.opacity = 1;
    }
    look->material = model->builder->asset.material_count;
    return builder_add_material(model->builder, material);
}

const Look *model_look(Model *model, unsigned material) {
    Look *look = &model->looks[material];
    if (look->known) {
        return look;
    }
    *look = (Look){.known = true, .material = NO_MATERIAL};
    return is_made_up(model, material) || convert_material(model, material, look) ? look : NULL;
}
