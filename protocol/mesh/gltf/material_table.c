#include "protocol/mesh/gltf/material_table.h"

#include "kernels/asset/asset.h"
#include "kernels/maths/transcendental.h"

#define NUMBER(member) offsetof(Material, member), 1
#define COLOR(member) offsetof(Material, member), 3

const MaterialFactor MATERIAL_FACTORS[] = {
    {PBR, "metallicFactor", NUMBER(metallic)},
    {PBR, "roughnessFactor", NUMBER(roughness)},
    {NULL, "emissiveFactor", COLOR(emission)},
    {NULL, "alphaCutoff", NUMBER(alpha_cutoff)},
    {"KHR_materials_emissive_strength", "emissiveStrength", NUMBER(emission_strength)},
    {"KHR_materials_ior", "ior", NUMBER(ior)},
    {"KHR_materials_specular", "specularFactor", NUMBER(specular)},
    {"KHR_materials_specular", "specularColorFactor", COLOR(specular_color)},
    {"KHR_materials_transmission", "transmissionFactor", NUMBER(transmission)},
    {"KHR_materials_volume", "thicknessFactor", NUMBER(thickness)},
    {"KHR_materials_volume", "attenuationDistance", NUMBER(attenuation_distance)},
    {"KHR_materials_volume", "attenuationColor", COLOR(attenuation_color)},
    {"KHR_materials_clearcoat", "clearcoatFactor", NUMBER(clearcoat)},
    {"KHR_materials_clearcoat", "clearcoatRoughnessFactor", NUMBER(clearcoat_roughness)},
    {"KHR_materials_sheen", "sheenColorFactor", COLOR(sheen_color)},
    {"KHR_materials_sheen", "sheenRoughnessFactor", NUMBER(sheen_roughness)},
    {0},
};

const MaterialTexture MATERIAL_TEXTURES[SLOT_COUNT] = {
    [SLOT_COLOR] = {PBR, .name = "baseColorTexture"},
    [SLOT_METALLIC_ROUGHNESS] = {PBR, .name = "metallicRoughnessTexture"},
    [SLOT_NORMAL] = {NULL, "normalTexture", "scale", offsetof(Material, normal_scale)},
    [SLOT_OCCLUSION] = {NULL, "occlusionTexture", "strength", offsetof(Material, occlusion_strength)},
    [SLOT_EMISSION] = {NULL, .name = "emissiveTexture"},
    [SLOT_TRANSMISSION] = {"KHR_materials_transmission", .name = "transmissionTexture"},
    [SLOT_THICKNESS] = {"KHR_materials_volume", .name = "thicknessTexture"},
    [SLOT_SPECULAR] = {"KHR_materials_specular", .name = "specularTexture"},
    [SLOT_SPECULAR_COLOR] = {"KHR_materials_specular", .name = "specularColorTexture"},
    [SLOT_CLEARCOAT] = {"KHR_materials_clearcoat", .name = "clearcoatTexture"},
    [SLOT_CLEARCOAT_ROUGHNESS] = {"KHR_materials_clearcoat", .name = "clearcoatRoughnessTexture"},
    [SLOT_CLEARCOAT_NORMAL] = {"KHR_materials_clearcoat", "clearcoatNormalTexture", "scale",
                               offsetof(Material, clearcoat_normal_scale)},
    [SLOT_SHEEN_COLOR] = {"KHR_materials_sheen", .name = "sheenColorTexture"},
    [SLOT_SHEEN_ROUGHNESS] = {"KHR_materials_sheen", .name = "sheenRoughnessTexture"},
};

const char *const ALPHA_MODE_NAMES[] = {
    [ALPHA_OPAQUE] = "OPAQUE", [ALPHA_MASK] = "MASK", [ALPHA_BLEND] = "BLEND", NULL};
const char *const PUNCTUAL_KIND_NAMES[] = {
    [PUNCTUAL_SUN] = "directional", [PUNCTUAL_POINT] = "point", [PUNCTUAL_SPOT] = "spot", NULL};

// glTF scales, rotates and then offsets. Ours is that, with v turned over before it and after it.
void texture_set_transform(Texture *texture, const GltfUvTransform *transform) {
    const SinCos turn = sincos_radians(transform->rotation);
    const double *scale = transform->scale, *offset = transform->offset;
    texture->along_u = (Vec2){(float)(turn.cos * scale[0]), (float)(turn.sin * scale[0])};
    texture->along_v = (Vec2){(float)(-turn.sin * scale[1]), (float)(turn.cos * scale[1])};
    texture->origin =
        (Vec2){(float)(offset[0] + turn.sin * scale[1]), (float)(1 - offset[1] - turn.cos * scale[1])};
}

GltfUvTransform texture_transform(const Texture *texture) {
    const Vec2 u = texture->along_u, v = texture->along_v;
    const double rotation = u.x != 0 || u.y != 0 ? atan2_f64(u.y, u.x) : atan2_f64(-v.x, v.y);
    const SinCos turn = sincos_radians(rotation);
    return (GltfUvTransform){{(double)texture->origin.x + v.x, 1 - ((double)texture->origin.y + v.y)},
                             {turn.cos * u.x + turn.sin * u.y, turn.cos * v.y - turn.sin * v.x},
                             rotation};
}
