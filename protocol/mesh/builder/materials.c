#include "protocol/mesh/builder/materials.h"

#include <float.h>

bool builder_add_material(MeshBuilder *builder, Material material) {
    Asset *asset = &builder->asset;
    return BUILDER_APPEND(builder, asset->materials, asset->material_count, builder->material_capacity,
                          material);
}

bool builder_add_light(MeshBuilder *builder, PunctualLight light) {
    Asset *asset = &builder->asset;
    return BUILDER_APPEND(builder, asset->lights, asset->light_count, builder->light_capacity, light);
}

// Far above any real value, and small enough that products of a few stay finite.
static const float HUGE_FACTOR = 1e9F;

static float held(float value, float low, float high) {
    return value >= low ? min_f32(value, high) : low;
}

static Vec3 held_color(Vec3 color, float high) {
    return vec3(held(color.x, 0, high), held(color.y, 0, high), held(color.z, 0, high));
}

static Vec2 held_uv(Vec2 uv) {
    return (Vec2){held(uv.x, -HUGE_FACTOR, HUGE_FACTOR), held(uv.y, -HUGE_FACTOR, HUGE_FACTOR)};
}

void material_hold_in_range(Material *m) {
    float *const shares[] = {&m->opacity,     &m->metallic,  &m->roughness,           &m->occlusion_strength,
                             &m->specular,    &m->clearcoat, &m->clearcoat_roughness, &m->sheen_roughness,
                             &m->transmission};
    for (size_t index = 0; index < COUNT_OF(shares); index++) {
        *shares[index] = held(*shares[index], 0, 1);
    }
    m->color = held_color(m->color, 1);
    m->attenuation_color = held_color(m->attenuation_color, 1);
    m->sheen_color = held_color(m->sheen_color, 1);
    m->emission = held_color(m->emission, HUGE_FACTOR);
    m->specular_color = held_color(m->specular_color, HUGE_FACTOR);
    m->emission_strength = held(m->emission_strength, 0, HUGE_FACTOR);
    m->alpha_cutoff = held(m->alpha_cutoff, 0, HUGE_FACTOR);
    m->normal_scale = held(m->normal_scale, -HUGE_FACTOR, HUGE_FACTOR);
    m->clearcoat_normal_scale = held(m->clearcoat_normal_scale, -HUGE_FACTOR, HUGE_FACTOR);
    m->ior = held(m->ior, 1, HUGE_FACTOR);
    m->thickness = held(m->thickness, 0, FLT_MAX);
    m->attenuation_distance = held(m->attenuation_distance, 0, FLT_MAX);
}

void materials_finish(Asset *asset) {
    for (uint32_t index = 0; index < asset->material_count; index++) {
        Material *material = &asset->materials[index];
        material_hold_in_range(material);
        for (Texture *texture = material->textures; texture < material->textures + SLOT_COUNT; texture++) {
            texture->image = asset->mesh.uvs ? texture->image : NO_IMAGE;
            texture->origin = held_uv(texture->origin);
            texture->along_u = held_uv(texture->along_u);
            texture->along_v = held_uv(texture->along_v);
        }
    }
}
