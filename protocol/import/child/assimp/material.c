#include <assimp/material.h>
#include <stdlib.h>

#include "protocol/import/child/assimp/scene.h"
#include "protocol/mesh/builder/materials.h"
#include "protocol/mesh/builder/phong.h"
#include "protocol/mesh/builder/texture.h"

// The first of a map's types that a material has is taken.
static const struct {
    PhongMap map;
    enum aiTextureType type;
} MAP_TYPES[] = {
    {MAP_COLOR, aiTextureType_DIFFUSE},
    {MAP_COLOR, aiTextureType_BASE_COLOR},
    {MAP_EMISSION, aiTextureType_EMISSIVE},
    {MAP_EMISSION, aiTextureType_EMISSION_COLOR},
    {MAP_NORMAL, aiTextureType_NORMALS},
    {MAP_NORMAL, aiTextureType_NORMAL_CAMERA},
    {MAP_NORMAL, aiTextureType_HEIGHT},
    {MAP_OPACITY, aiTextureType_OPACITY},
    {MAP_ROUGHNESS, aiTextureType_DIFFUSE_ROUGHNESS},
    {MAP_METALLIC, aiTextureType_METALNESS},
    {MAP_SPECULAR, aiTextureType_SPECULAR},
    {MAP_OCCLUSION, aiTextureType_AMBIENT_OCCLUSION},
};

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

static bool load_image(Import *import, const char *path, int32_t *image) {
    const unsigned index = find_embedded(import->scene, path);
    if (index >= import->scene->mNumTextures) {
        return texture_load(import->builder, import->source, import->source->name, bytes_of_text(path),
                            image);
    }
    int32_t *known = &import->embedded_images[index];
    if (*known == 0) {
        // With no height, the width counts the bytes of an image file.
        const struct aiTexture *embedded = import->scene->mTextures[index];
        const Bytes file = bytes_of(embedded->pcData, embedded->mHeight == 0 ? embedded->mWidth : 0);
        const char *name = embedded->mFilename.length > 0 ? embedded->mFilename.data : path;
        if (!texture_decode(import->builder, file, bytes_of_text(name), image)) {
            return false;
        }
        *known = *image < 0 ? -1 : *image + 1;
    }
    *image = *known < 0 ? NO_IMAGE : *known - 1;
    return true;
}

static bool read_map(Import *import, const struct aiMaterial *given, enum aiTextureType type, Texture *map) {
    struct aiString path;
    unsigned uv_set = 0;
    if (map->image != NO_IMAGE ||
        aiGetMaterialTexture(given, type, 0, &path, NULL, &uv_set, NULL, NULL, NULL, NULL) !=
            aiReturn_SUCCESS ||
        path.length == 0) {
        return true;
    }
    struct aiUVTransform place;
    if (aiGetMaterialUVTransform(given, AI_MATKEY_UVTRANSFORM(type, 0), &place) == aiReturn_SUCCESS) {
        map->origin = (Vec2){place.mTranslation.x, place.mTranslation.y};
        map->along_u.x = place.mScaling.x;
        map->along_v.y = place.mScaling.y;
        if (place.mRotation != 0) {
            builder_warn(import->builder, "the rotation of the texture \"%.100s\" was left out", path.data);
        }
    }
    map->uv_set = uv_set < UV_SET_COUNT ? uv_set : 0;
    return load_image(import, path.data, &map->image);
}

static Color read_color(const struct aiMaterial *given, const char *key, unsigned type, unsigned index) {
    struct aiColor4D color;
    return aiGetMaterialColor(given, key, type, index, &color) == aiReturn_SUCCESS
               ? color_from_channels((double[]){color.r, color.g, color.b, 1}, 1)
               : (Color){0};
}

static double read_number(const struct aiMaterial *given, const char *key, unsigned type, unsigned index) {
    ai_real value;
    return aiGetMaterialFloatArray(given, key, type, index, &value, NULL) == aiReturn_SUCCESS ? value : -1;
}

// Blender writes its maps of roughness and metalness as Phong's of shininess and reflection, and so do others
// for maps of gloss, which mean the opposite.
static void warn_of_other_maps(Import *import, const struct aiMaterial *given, const char *name) {
    static const enum aiTextureType OTHERS[] = {aiTextureType_SHININESS, aiTextureType_DISPLACEMENT,
                                                aiTextureType_REFLECTION, aiTextureType_LIGHTMAP};
    for (size_t row = 0; row < COUNT_OF(OTHERS); row++) {
        if (aiGetMaterialTextureCount(given, OTHERS[row]) > 0) {
            builder_warn(import->builder, "maps of gloss, reflection, light or displacement were left out");
        }
    }
    if (aiGetMaterialTextureCount(given, aiTextureType_DIFFUSE) > 1) {
        builder_warn(import->builder, "of the layered textures of \"%.100s\", only the first was read", name);
    }
}

static bool convert(Import *import, const struct aiMaterial *given, const char *name, Look *look) {
    Phong phong = phong_blank();
    phong.color = read_color(given, AI_MATKEY_COLOR_DIFFUSE);
    phong.specular = read_color(given, AI_MATKEY_COLOR_SPECULAR);
    phong.emission = read_color(given, AI_MATKEY_COLOR_EMISSIVE);
    phong.shininess = read_number(given, AI_MATKEY_SHININESS);
    phong.opacity = read_number(given, AI_MATKEY_OPACITY);
    phong.metallic = max_f64(read_number(given, "$raw.3dsMax|main|metalness", 0, 0),
                             read_number(given, "$raw.Maya|metalness", 0, 0));
    for (size_t row = 0; row < COUNT_OF(MAP_TYPES); row++) {
        Texture *map = &phong.maps[MAP_TYPES[row].map];
        if (!read_map(import, given, MAP_TYPES[row].type, map)) {
            return false;
        }
        look->uv_sets = max_u32(look->uv_sets, map->image == NO_IMAGE ? 0 : map->uv_set + 1);
    }
    warn_of_other_maps(import, given, name);
    // MilkShape draws with OpenGL's fixed functions, where the texture multiplies the emission too.
    if (import->source->kind == KIND_MS3D && phong.emission.r + phong.emission.g + phong.emission.b > 0) {
        phong.maps[MAP_EMISSION] = phong.maps[MAP_COLOR];
    }
    Material material;
    look->material = import->builder->asset.material_count;
    return phong_convert(import->builder, &phong, name, &material) &&
           builder_add_material(import->builder, material);
}

// Assimp makes one up for faces that have none, and those should get the renderer's own colour.
const Look *import_look(Import *import, unsigned material) {
    Look *look = &import->looks[material];
    if (look->known) {
        return look;
    }
    *look = (Look){.known = true, .material = NO_MATERIAL};
    const struct aiMaterial *given = import->scene->mMaterials[material];
    struct aiString name = {0};
    aiGetMaterialString(given, AI_MATKEY_NAME, &name);
    const bool made_up =
        strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) == 0 || strcmp(name.data, "<MS3D_DefaultMat>") == 0;
    return made_up || convert(import, given, name.data, look) ? look : NULL;
}
