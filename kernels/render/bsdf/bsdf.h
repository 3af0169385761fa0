// glTF's material as one BSDF, for one point and one direction to the eye.
//
// From the top down it has a clear coat, sheen, and then a blend of metal, glass and plastic. Each layer
// passes on what it does not reflect, by albedo.h, so a white material reflects all light. Rough reflections
// get back the light that bounces between facets as in Turquin 2019, "Practical multiple scattering
// compensation for microfacet models".
#pragma once

#include "kernels/maths/srgb.h"
#include "kernels/render/bsdf/albedo.h"
#include "kernels/render/bsdf/glass.h"

// A material at one point, with its textures looked up. The names have glTF's meanings.
typedef struct LocalMaterial {
    Vec3 color, emission, specular_color, sheen_color;
    Vec3 absorption;          // inside a solid, for each unit of length
    Vec3 normal, coat_normal; // on the eye's side
    float metallic, roughness, specular, ior, transmission, occlusion;
    float clearcoat, clearcoat_roughness, sheen_roughness;
    bool solid, unlit, from_behind;
} LocalMaterial;

// Each lobe's colour includes what the layers above it let through.
typedef struct Bsdf {
    Vec3 to_eye, normal, coat_normal;
    Vec3 diffuse, sheen;
    Vec3 head_on, grazing; // the glossy lobe's reflectance, between which Schlick's weight goes
    Vec3 tint;             // of what passes the glass
    Glass glass;
    float glass_share, coat_share;
    float alpha, coat_alpha, sheen_alpha;

    // What each lobe reflects in all.
    Vec3 matte_albedo, glossy_albedo;
    float coat_albedo;
} Bsdf;

#define COAT_REFLECTANCE 0.04F

// A shading normal may face away from the eye, where nothing is defined.
PORTABLE Vec3 turned_towards(Vec3 normal, Vec3 to_eye) {
    const float least = 0.01F, cosine = vec3_dot(normal, to_eye);
    return cosine < least ? normalized(vec3_add_scaled(normal, to_eye, least - cosine)) : normal;
}

// The factor that gives a lobe of this reflectance its lost light back.
PORTABLE Vec3 energy_gain(Albedo albedo, Vec3 reflectance) {
    return vec3_add_scaled(grey(1), reflectance, 1 / (albedo.head_on + albedo.grazing) - 1);
}

// These two give the share of light that goes on down.
PORTABLE float bsdf_add_coat(Bsdf *bsdf, const LocalMaterial *material, const Albedo *table) {
    bsdf->coat_normal = turned_towards(material->coat_normal, bsdf->to_eye);
    bsdf->coat_alpha = alpha_of_roughness(material->clearcoat_roughness);
    bsdf->coat_share = material->clearcoat;
    const Albedo albedo =
        albedo_at(table, vec3_dot(bsdf->coat_normal, bsdf->to_eye), material->clearcoat_roughness);
    bsdf->coat_albedo = material->clearcoat * fmaf(albedo.head_on, COAT_REFLECTANCE, albedo.grazing);
    return 1 - bsdf->coat_albedo;
}

PORTABLE float bsdf_add_sheen(Bsdf *bsdf, const LocalMaterial *material, const Albedo *table,
                              float arriving) {
    const float albedo =
        albedo_at(table, vec3_dot(bsdf->normal, bsdf->to_eye), material->sheen_roughness).sheen;
    bsdf->sheen_alpha = sheen_alpha(material->sheen_roughness);
    bsdf->sheen = vec3_scale(material->sheen_color, arriving / max_f32(albedo, 1));
    bsdf->matte_albedo = vec3_scale(bsdf->sheen, albedo);
    return arriving - vec3_largest(bsdf->matte_albedo);
}

PORTABLE void bsdf_add_base(Bsdf *bsdf, const LocalMaterial *material, const Albedo *table, float arriving) {
    const Albedo albedo = albedo_at(table, vec3_dot(bsdf->normal, bsdf->to_eye), material->roughness);
    const float metal = arriving * material->metallic;
    bsdf->glass_share = (arriving - metal) * material->transmission;
    const float plastic = max_f32(arriving - metal - bsdf->glass_share, 0);

    const float root = (material->ior - 1) / (material->ior + 1);
    const Vec3 reflectance = vec3_min(vec3_scale(material->specular_color, root * root), grey(1));
    const Vec3 plastic_gain = vec3_scale(energy_gain(albedo, reflectance), plastic * material->specular);
    const Vec3 plastic_head_on = light_filtered(reflectance, plastic_gain);
    const Vec3 plastic_albedo =
        vec3_add_scaled(vec3_scale(plastic_head_on, albedo.head_on), plastic_gain, albedo.grazing);
    const Vec3 metal_gain = vec3_scale(energy_gain(albedo, material->color), metal);

    bsdf->head_on = vec3_add(plastic_head_on, light_filtered(material->color, metal_gain));
    bsdf->grazing = vec3_add(plastic_gain, metal_gain);
    bsdf->glossy_albedo =
        vec3_add_scaled(vec3_scale(bsdf->head_on, albedo.head_on), bsdf->grazing, albedo.grazing);
    bsdf->diffuse = vec3_scale(material->color, max_f32(plastic - vec3_largest(plastic_albedo), 0));
    bsdf->matte_albedo = vec3_add(bsdf->matte_albedo, bsdf->diffuse);
}

PORTABLE Bsdf bsdf_of(const LocalMaterial *material, const Albedo *table, Vec3 to_eye) {
    Bsdf bsdf;
    memset(&bsdf, 0, sizeof bsdf);
    bsdf.to_eye = to_eye;
    bsdf.normal = turned_towards(material->normal, to_eye);
    bsdf.alpha = alpha_of_roughness(material->roughness);
    float arriving = material->clearcoat > 0 ? bsdf_add_coat(&bsdf, material, table) : 1;
    if (vec3_largest(material->sheen_color) > 0) {
        arriving = bsdf_add_sheen(&bsdf, material, table, arriving);
    }
    bsdf_add_base(&bsdf, material, table, max_f32(arriving, 0));
    // With the index of air nothing is bent, and a facet cannot be told from the two directions.
    const bool bends = material->ior > 1.01F;
    bsdf.tint = material->color;
    bsdf.glass.alpha = bends ? bsdf.alpha : LEAST_ALPHA;
    bsdf.glass.thin = !material->solid || !bends;
    bsdf.glass.eta = material->from_behind && !bsdf.glass.thin ? 1 / material->ior : material->ior;
    bsdf.glass.specular = material->specular;
    return bsdf;
}

// The colour that the surface has under even light.
PORTABLE Vec3 bsdf_albedo(const Bsdf *bsdf) {
    const Vec3 opaque = vec3_add(vec3_add(bsdf->matte_albedo, bsdf->glossy_albedo), grey(bsdf->coat_albedo));
    return vec3_add_scaled(opaque, bsdf->tint, bsdf->glass_share);
}

// How often each lobe is sampled.
typedef struct LobeChances {
    float matte, glossy, coat, glass;
} LobeChances;

// Faint reflections get more than their share, since they show the brightest things.
PORTABLE LobeChances bsdf_chances(const Bsdf *bsdf) {
    const float matte = vec3_largest(bsdf->matte_albedo), glossy = 2 * vec3_largest(bsdf->glossy_albedo);
    const float coat = 3 * bsdf->coat_albedo;
    const float scale = 1 / max_f32(matte + glossy + coat + bsdf->glass_share, 1e-30F);
    const LobeChances chances = {matte * scale, glossy * scale, coat * scale, bsdf->glass_share * scale};
    return chances;
}

typedef struct Scattering {
    Vec3 value; // the BSDF times the cosine
    float pdf;  // the density, over solid angle, with which bsdf_sample gives the direction
} Scattering;

PORTABLE Scattering bsdf_evaluate(const Bsdf *bsdf, Vec3 to_light) {
    const LobeChances chances = bsdf_chances(bsdf);
    const float cosine = vec3_dot(bsdf->normal, to_light);
    Scattering sum = {{0, 0, 0}, 0};
    if (chances.matte > 0 && cosine > 0) {
        sum.value = vec3_scale(bsdf->diffuse, cosine * (1 / PI_F32));
        sum.pdf = chances.matte * cosine * (1 / PI_F32);
        if (bsdf->sheen_alpha > 0) {
            sum.value =
                vec3_add_scaled(sum.value, bsdf->sheen,
                                sheen_reflection(bsdf->sheen_alpha, bsdf->normal, bsdf->to_eye, to_light));
        }
    }
    if (chances.glossy > 0) {
        const Glint glint = ggx_reflection(bsdf->alpha, bsdf->normal, bsdf->to_eye, to_light);
        const Vec3 reflectance = light_mixed(bsdf->head_on, bsdf->grazing, schlick_weight(glint.cosine));
        sum.value = vec3_add_scaled(sum.value, reflectance, glint.value);
        sum.pdf = fmaf(chances.glossy, glint.density, sum.pdf);
    }
    if (chances.coat > 0) {
        const Glint glint = ggx_reflection(bsdf->coat_alpha, bsdf->coat_normal, bsdf->to_eye, to_light);
        const float reflectance = fmaf(1 - COAT_REFLECTANCE, schlick_weight(glint.cosine), COAT_REFLECTANCE);
        sum.value = vec3_add(sum.value, grey(bsdf->coat_share * reflectance * glint.value));
        sum.pdf = fmaf(chances.coat, glint.density, sum.pdf);
    }
    if (chances.glass > 0) {
        const float density = glass_density(&bsdf->glass, bsdf->normal, bsdf->to_eye, to_light);
        sum.value =
            vec3_add_scaled(sum.value, cosine < 0 ? bsdf->tint : grey(1), bsdf->glass_share * density);
        sum.pdf = fmaf(chances.glass, density, sum.pdf);
    }
    return sum;
}

// A direction to the light, which bsdf_evaluate then weighs. `crossing` decides whether glass is passed.
PORTABLE Vec3 bsdf_sample(const Bsdf *bsdf, Vec2 random, float crossing) {
    const LobeChances chances = bsdf_chances(bsdf);
    if (random.x < chances.matte) {
        random.x = random_reused(random.x, 0, chances.matte);
        return cosine_direction(bsdf->normal, random);
    }
    const float before_glass = chances.matte + chances.coat, before_glossy = before_glass + chances.glass;
    const bool coat = random.x < before_glass, glass = !coat && random.x < before_glossy;
    random.x = coat    ? random_reused(random.x, chances.matte, chances.coat)
               : glass ? random_reused(random.x, before_glass, chances.glass)
                       : random_reused(random.x, before_glossy, chances.glossy);
    const float alpha = coat ? bsdf->coat_alpha : glass ? bsdf->glass.alpha : bsdf->alpha;
    const Vec3 facet =
        ggx_visible_facet(alpha, coat ? bsdf->coat_normal : bsdf->normal, bsdf->to_eye, random);
    if (!glass) {
        return mirrored(vec3_scale(bsdf->to_eye, -1), facet);
    }
    const bool passes = crossing >= glass_reflectance(&bsdf->glass, vec3_dot(facet, bsdf->to_eye));
    return glass_direction(&bsdf->glass, bsdf->normal, bsdf->to_eye, facet, passes);
}
