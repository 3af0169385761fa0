// The parts that BSDFs are made of: the GGX distribution with Smith's masking, Fresnel's equations and the
// sheen of cloth. All directions have length 1 and point away from the surface. `alpha` is roughness squared.
#pragma once

#include "kernels/render/sampling.h"

// A mirror is a very smooth surface like any other, so no lobe is a special case.
#define LEAST_ALPHA 1e-3F

PORTABLE float alpha_of_roughness(float roughness) {
    return max_f32(roughness * roughness, LEAST_ALPHA);
}

// The sine comes from a cross product, which keeps its digits where the cosine is nearly 1.
PORTABLE float ggx_density(float alpha, Vec3 normal, Vec3 facet) {
    const Vec3 cross = vec3_cross(normal, facet);
    const float cosine = vec3_dot(normal, facet);
    const float root = alpha / fmaf(alpha * cosine, alpha * cosine, vec3_dot(cross, cross));
    return cosine > 0 ? root * root * (1 / PI_F32) : 0;
}

// The share of the facets that face a direction and are not hidden is 2 cosine / (cosine + this).
PORTABLE float ggx_stretch(float alpha, float cosine) {
    return sqrtf(fmaf(cosine * cosine, fmaf(-alpha, alpha, 1), alpha * alpha));
}

// A facet as the eye sees them: Dupuy and Benyoub 2023, "Sampling visible GGX normals with spherical caps".
PORTABLE Vec3 ggx_visible_facet(float alpha, Vec3 normal, Vec3 to_eye, Vec2 random) {
    const Basis basis = basis_around(normal);
    const Vec3 local = into_basis(&basis, to_eye);
    const Vec3 eye = normalized(vec3(alpha * local.x, alpha * local.y, local.z));
    const float height = (1 - random.x) * (1 + eye.z), z = height - eye.z;
    const float radius = sqrtf(max_f32(fmaf(-z, z, 1), 0));
    const SinCos32 turn = sincos_turns(random.y);
    return from_basis(&basis, normalized(vec3(alpha * fmaf(radius, turn.cos, eye.x),
                                              alpha * fmaf(radius, turn.sin, eye.y), height)));
}

typedef struct Glint {
    float value;   // the BRDF of perfect mirrors, times the cosine
    float density; // of reflecting in a visible facet to get this direction, even one under the surface
    float cosine;  // between the facet and either direction
} Glint;

PORTABLE Glint ggx_reflection(float alpha, Vec3 normal, Vec3 to_eye, Vec3 to_light) {
    const Vec3 facet = normalized(vec3_add(to_eye, to_light));
    const float eye = vec3_dot(normal, to_eye), light = max_f32(vec3_dot(normal, to_light), 0);
    const float half = 0.5F * ggx_density(alpha, normal, facet), stretch = ggx_stretch(alpha, eye);
    const Glint glint = {half * light / fmaf(light, stretch, eye * ggx_stretch(alpha, light)),
                         half / (eye + stretch), clamp_f32(vec3_dot(facet, to_eye), 0, 1)};
    return glint;
}

// How far Schlick's reflectance has gone from its value head-on to that at a graze.
PORTABLE float schlick_weight(float cosine) {
    const float rest = 1 - cosine, square = rest * rest;
    return square * square * rest;
}

// `eta` is the index beyond the surface over that on the eye's side. It is 1 where nothing gets out.
PORTABLE float fresnel_reflectance(float cosine, float eta) {
    const float square = fmaf(eta, eta, fmaf(cosine, cosine, -1));
    if (!(square > 0)) {
        return 1;
    }
    const float beyond = sqrtf(square), scaled = eta * eta * cosine;
    const float across = (cosine - beyond) / (cosine + beyond), along = (scaled - beyond) / (scaled + beyond);
    return 0.5F * fmaf(across, across, along * along);
}

// Where fresnel_reflectance is under 1.
PORTABLE Vec3 refracted(Vec3 to_eye, Vec3 facet, float eta) {
    const float cosine = vec3_dot(to_eye, facet);
    const float beyond = sqrtf(max_f32(fmaf(eta, eta, fmaf(cosine, cosine, -1)), 0));
    return normalized(vec3_sub(vec3_scale(facet, cosine - beyond), to_eye));
}

PORTABLE float sheen_alpha(float roughness) {
    return max_f32(roughness * roughness, 0.01F);
}

// The BRDF of KHR_materials_sheen, times the cosine: Estevez and Kulla's distribution with Ashikhmin's
// masking.
PORTABLE float sheen_reflection(float alpha, Vec3 normal, Vec3 to_eye, Vec3 to_light) {
    const Vec3 cross = vec3_cross(normal, normalized(vec3_add(to_eye, to_light)));
    const float eye = vec3_dot(normal, to_eye), light = vec3_dot(normal, to_light);
    const float density = (2 + 1 / alpha) * pow_f32(vec3_dot(cross, cross), 0.5F / alpha) * (0.5F / PI_F32);
    return density * light / (4 * (light + eye - light * eye));
}
