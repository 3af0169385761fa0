// One material model for every format: glTF's metallic-roughness with its Khronos extensions, under glTF's
// meanings. It holds no pointer, so kernels and the stored form take it as it is. Colours are linear RGB.
#pragma once

#include <string.h>

#include "kernels/maths/srgb.h"

enum { NO_IMAGE = -1 };

typedef enum TextureWrap { WRAP_REPEAT, WRAP_CLAMP, WRAP_MIRROR } TextureWrap;

// An image, and how a surface looks it up. The point (u, v) of its UV set is looked up at
// origin + u along_u + v along_v, where (0, 0) is the image's bottom left corner and (1, 1) its top right.
typedef struct Texture {
    int32_t image;          // in Asset.images, or NO_IMAGE
    uint8_t uv_set;         // under UV_SET_COUNT; a set that the mesh lacks reads as (0, 0)
    uint8_t wrap_u, wrap_v; // TextureWrap
    uint8_t nearest;        // 1 if magnified texels are squares, 0 if they are blended
    Vec2 origin, along_u, along_v;
} Texture;

// Each multiplies the factor of the same name, by the channels given.
typedef enum TextureSlot {
    SLOT_COLOR,               // sRGB; alpha multiplies `opacity`
    SLOT_METALLIC_ROUGHNESS,  // blue and green
    SLOT_NORMAL,              // in tangent space; green points along +v
    SLOT_OCCLUSION,           // red
    SLOT_EMISSION,            // sRGB
    SLOT_TRANSMISSION,        // red
    SLOT_THICKNESS,           // green
    SLOT_SPECULAR,            // alpha
    SLOT_SPECULAR_COLOR,      // sRGB
    SLOT_CLEARCOAT,           // red
    SLOT_CLEARCOAT_ROUGHNESS, // green
    SLOT_CLEARCOAT_NORMAL,    // as SLOT_NORMAL
    SLOT_SHEEN_COLOR,         // sRGB
    SLOT_SHEEN_ROUGHNESS,     // alpha
    SLOT_COUNT,
} TextureSlot;

typedef enum AlphaMode { ALPHA_OPAQUE, ALPHA_MASK, ALPHA_BLEND } AlphaMode;

// Every number is finite and within glTF's range for it.
typedef struct Material {
    Vec3 color;
    float opacity, alpha_cutoff;
    float metallic, roughness;
    float normal_scale, occlusion_strength;
    Vec3 emission; // the light given off is this times its strength
    float emission_strength;
    float ior; // at least 1
    float specular;
    Vec3 specular_color;
    float transmission;
    float thickness;            // 0 for a thin wall; more for the boundary of a solid
    float attenuation_distance; // after which white light has `attenuation_color`; 0 if none is absorbed
    Vec3 attenuation_color;
    float clearcoat, clearcoat_roughness, clearcoat_normal_scale;
    Vec3 sheen_color;
    float sheen_roughness;
    uint8_t alpha_mode; // AlphaMode
    uint8_t double_sided, unlit;
    uint8_t color_only; // the file gave a colour and perhaps its texture; the rest is material_of_color's
    Texture textures[SLOT_COUNT];
} Material;

PORTABLE bool slot_is_srgb(TextureSlot slot) {
    return slot == SLOT_COLOR || slot == SLOT_EMISSION || slot == SLOT_SPECULAR_COLOR ||
           slot == SLOT_SHEEN_COLOR;
}

// The whole image, repeating, on the first UV set.
PORTABLE Texture texture_of_image(int32_t image) {
    const Texture texture = {image, 0, WRAP_REPEAT, WRAP_REPEAT, 0, {0, 0}, {1, 0}, {0, 1}};
    return texture;
}

// glTF's defaults: a white, rough, single-sided metal with no textures.
PORTABLE Material material_default(void) {
    Material material;
    memset(&material, 0, sizeof material);
    material.color = material.specular_color = material.attenuation_color = vec3(1, 1, 1);
    material.opacity = material.metallic = material.roughness = material.specular = 1;
    material.normal_scale = material.occlusion_strength = material.emission_strength = 1;
    material.clearcoat_normal_scale = 1;
    material.alpha_cutoff = 0.5F;
    material.ior = 1.5F;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        material.textures[slot] = texture_of_image(NO_IMAGE);
    }
    return material;
}

// For formats that give only a colour: an opaque satin plastic, seen from both sides.
PORTABLE Material material_of_color(Color color) {
    Material material = material_default();
    material.color = linear_of_color(color);
    material.opacity = (float)color.a / 255;
    material.metallic = 0;
    material.roughness = 0.5F;
    material.double_sided = material.color_only = 1;
    return material;
}

PORTABLE Color material_srgb(const Material *material) {
    return color_of_linear(material->color, (uint8_t)fmaf(material->opacity, 255, 0.5F));
}
