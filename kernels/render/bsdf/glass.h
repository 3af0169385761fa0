// Rough glass, as the boundary of a solid (Walter et al. 2007, "Microfacet models for refraction through
// rough surfaces") or as a thin wall, which passes light on in the mirror image of its reflection.
//
// Light meets a visible facet, and is reflected or passed on by Fresnel's shares. What would then leave on
// the wrong side of the surface is mirrored to the right one, in place of the further facets that it would
// meet. So no light is lost at any roughness, and the BSDF times the cosine is the density of sampling it.
#pragma once

#include "kernels/render/bsdf/microfacet.h"

typedef struct Glass {
    float alpha;
    float eta;      // see fresnel_reflectance
    float specular; // scales the reflection, unless that is total
    bool thin;
} Glass;

PORTABLE float glass_reflectance(const Glass *glass, float cosine) {
    const float reflectance = fresnel_reflectance(cosine, glass->eta);
    return reflectance < 1 ? reflectance * glass->specular : 1;
}

PORTABLE float refraction_density(const Glass *glass, Vec3 normal, Vec3 to_eye, Vec3 to_light) {
    const Vec3 sum = normalized(vec3_add_scaled(to_eye, to_light, glass->eta));
    const Vec3 facet = vec3_scale(sum, vec3_dot(sum, normal) < 0 ? -1.0F : 1.0F);
    const float before = vec3_dot(facet, to_eye), after = -vec3_dot(facet, to_light);
    if (!(before > 0 && after > 0)) {
        return 0;
    }
    const float eye = vec3_dot(normal, to_eye), spread = glass->eta / fmaf(-glass->eta, after, before);
    const float visible =
        2 * ggx_density(glass->alpha, normal, facet) * before / (eye + ggx_stretch(glass->alpha, eye));
    return (1 - glass_reflectance(glass, before)) * visible * after * spread * spread;
}

PORTABLE float glass_density(const Glass *glass, Vec3 normal, Vec3 to_eye, Vec3 to_light) {
    const bool passes = vec3_dot(normal, to_light) < 0;
    float density = 0;
    for (int image = 0; image < 2; image++) {
        if (passes && !glass->thin) {
            density += refraction_density(glass, normal, to_eye, to_light);
        } else {
            const Glint glint = ggx_reflection(glass->alpha, normal, to_eye, to_light);
            const float reflectance = glass_reflectance(glass, glint.cosine);
            density = fmaf(glint.density, passes ? 1 - reflectance : reflectance, density);
        }
        to_light = mirrored(to_light, normal);
    }
    return density;
}

// Where light goes from a facet.
PORTABLE Vec3 glass_direction(const Glass *glass, Vec3 normal, Vec3 to_eye, Vec3 facet, bool passes) {
    const Vec3 direction = passes && !glass->thin ? refracted(to_eye, facet, glass->eta)
                                                  : mirrored(vec3_scale(to_eye, -1), facet);
    return (vec3_dot(direction, normal) < 0) == passes ? direction : mirrored(direction, normal);
}
