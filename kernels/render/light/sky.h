// The light that comes from infinitely far away: one colour, a panorama, or the studio.
//
// The studio is a dim dome with three softboxes, in closed form, so that it is sharp in a mirror and takes no
// time to prepare. The path tracer looks up and samples the sky. The `studio` shading takes it blurred, as
// rough and matte surfaces see it.
#pragma once

#include "kernels/render/light/panorama.h"

typedef enum SkyKind { SKY_STUDIO, SKY_UNIFORM, SKY_PANORAMA } SkyKind;

enum { SOFTBOX_COUNT = 3 };

// A rectangle in the stereographic projection about its middle, which keeps angles there.
typedef struct Softbox {
    Basis axes; // across, up, and towards its middle
    Vec2 half;  // of its sides
    Vec3 radiance;
    float chance; // of being the one that is sampled
} Softbox;

// The reflections that a panorama's blurred copies stand for.
#define SHARP_ALPHA 0.02F
#define GLOSSY_ALPHA 0.1F
#define ROUGH_ALPHA 0.35F

typedef struct Sky {
    SkyKind kind;
    Vec3 color;                       // multiplies all
    Basis axes;                       // in top-level space; y is up
    Softbox softboxes[SOFTBOX_COUNT]; // in top-level space; the first is the key light
    Panorama panorama;
    Distribution texels;                  // for path tracing
    float pdf_scale;                      // from a weight to a density, on the horizon
    Panorama sharp, glossy, rough, matte; // for the studio shading
} Sky;

// How much of the sky, and of the key light, reaches a surface: each from 0 to 1.
typedef struct LightVisibility {
    ALIGNED(8) float sky;
    float key;
} LightVisibility;

// ---- The studio.

// A light floor and ceiling, and walls that darken towards the camera's side. `contrast` is 1 for the dome
// itself, and less for blurs of it.
PORTABLE Vec3 dome_radiance(const Sky *sky, Vec3 direction, float contrast) {
    const Vec3 local = into_basis(&sky->axes, direction);
    const float height = local.y - 0.14F, wall = 1 / fmaf(16 * height, height, 1);
    const float shade = fmaf(0.26F, local.z, 0.2F) * wall;
    const float level = 0.5F + contrast * (0.075F - shade) + 0.03F * local.y;
    return vec3_scale(vec3(0.985F, 1, 1.025F), level);
}

PORTABLE Vec2 softbox_place(const Softbox *box, Vec3 direction) {
    const Vec3 local = into_basis(&box->axes, direction);
    const float scale = 2 / max_f32(1 + local.z, 1e-3F);
    const Vec2 place = {local.x * scale, local.y * scale};
    return place;
}

// From 1 within it to 0 at its rim.
PORTABLE float softbox_window(const Softbox *box, Vec3 direction) {
    const Vec2 place = softbox_place(box, direction);
    const float inside = min_f32(box->half.x - fabsf(place.x), box->half.y - fabsf(place.y));
    return vec3_dot(box->axes.z, direction) > 0 ? clamp_f32(25 * inside, 0, 1) : 0;
}

// An interval's edges, blurred with the long tail that GGX has.
PORTABLE float blurred_interval(float place, float half, float width) {
    const float low = place + half, high = place - half, square = width * width;
    return 0.5F * (low / sqrtf(fmaf(low, low, square)) - high / sqrtf(fmaf(high, high, square)));
}

// Its irradiance over pi, for a radiance of 1 and a surface that faces it.
PORTABLE float softbox_size(const Softbox *box) {
    return (box->half.x - 0.02F) * (box->half.y - 0.02F) * (3.75F / PI_F32);
}

PORTABLE float softbox_matte(const Softbox *box, Vec3 normal) {
    const float wrap = 0.3F, cosine = vec3_dot(normal, box->axes.z), round = max_f32(cosine + wrap, 0);
    return softbox_size(box) * (cosine > wrap ? cosine : round * round / (4 * wrap));
}

PORTABLE float softbox_blurred(const Softbox *box, Vec3 direction, float alpha) {
    const Vec2 place = softbox_place(box, direction);
    const float width = fmaf(1.35F, alpha, 0.008F);
    const float glossy = blurred_interval(place.x, box->half.x - 0.02F, width) *
                         blurred_interval(place.y, box->half.y - 0.02F, width);
    const float in_front = clamp_f32(4 * (1 + vec3_dot(box->axes.z, direction)) - 1, 0, 1);
    return fmaf(alpha, softbox_matte(box, direction), (1 - alpha) * glossy * in_front);
}

PORTABLE Vec3 softbox_sample(const Sky *sky, Vec2 random) {
    int32_t chosen = 0;
    float before = 0;
    for (; chosen < SOFTBOX_COUNT - 1 && random.x >= before + sky->softboxes[chosen].chance; chosen++) {
        before += sky->softboxes[chosen].chance;
    }
    const Softbox *box = &sky->softboxes[chosen];
    const float x = (2 * random_reused(random.x, before, box->chance) - 1) * box->half.x;
    const float y = (2 * random.y - 1) * box->half.y, quarter = 0.25F * fmaf(x, x, y * y);
    return from_basis(&box->axes, vec3_scale(vec3(x, y, 1 - quarter), 1 / (1 + quarter)));
}

// ---- Any sky.

typedef struct SkyLight {
    Vec3 radiance;
    float pdf; // of sky_sample; 0 for a sky that is left to the BSDF's samples
} SkyLight;

PORTABLE SkyLight studio_sky_light(const Sky *sky, Vec3 direction) {
    SkyLight light = {dome_radiance(sky, direction, 1), 0};
    for (int32_t number = 0; number < SOFTBOX_COUNT; number++) {
        const Softbox *box = &sky->softboxes[number];
        const float cosine = vec3_dot(box->axes.z, direction);
        const float window = cosine > 0.7F ? softbox_window(box, direction) : 0;
        if (window > 0) {
            light.radiance = vec3_add_scaled(light.radiance, box->radiance, window);
            light.pdf += box->chance / (box->half.x * box->half.y * (1 + cosine) * (1 + cosine));
        }
    }
    return light;
}

PORTABLE SkyLight sky_light(const Sky *sky, Vec3 direction) {
    SkyLight light = {{1, 1, 1}, 0};
    if (sky->kind == SKY_STUDIO) {
        light = studio_sky_light(sky, direction);
    } else if (sky->kind == SKY_PANORAMA) {
        const Vec3 local = into_basis(&sky->axes, direction);
        const PanoramaBlend blend = panorama_blend(&sky->panorama, panorama_place(local));
        light.radiance = blend.light;
        light.pdf = blend.weight * sky->pdf_scale / max_f32(horizontal_length(local), 1e-6F);
    }
    light.radiance = light_filtered(light.radiance, sky->color);
    return light;
}

// Of the studio, or of a panorama that has some light.
PORTABLE Vec3 sky_sample(const Sky *sky, Vec2 random) {
    if (sky->kind == SKY_STUDIO) {
        return softbox_sample(sky, random);
    }
    return from_basis(&sky->axes, panorama_direction(panorama_sample(&sky->panorama, &sky->texels, random)));
}

PORTABLE Vec3 panorama_blurred(const Sky *sky, Vec3 direction, float alpha) {
    const Vec2 place = panorama_place(into_basis(&sky->axes, direction));
    const int32_t step = (alpha > SHARP_ALPHA) + (alpha > GLOSSY_ALPHA) + (alpha > ROUGH_ALPHA);
    const Panorama *finer = step == 0   ? &sky->panorama
                            : step == 1 ? &sky->sharp
                            : step == 2 ? &sky->glossy
                                        : &sky->rough;
    const Panorama *coarser = step == 0   ? &sky->sharp
                              : step == 1 ? &sky->glossy
                              : step == 2 ? &sky->rough
                                          : &sky->matte;
    const float low = step == 0 ? 0.004F : step == 1 ? SHARP_ALPHA : step == 2 ? GLOSSY_ALPHA : ROUGH_ALPHA;
    const float high = step == 0 ? SHARP_ALPHA : step == 1 ? GLOSSY_ALPHA : step == 2 ? ROUGH_ALPHA : 1;
    const float rest = 1 - clamp_f32((alpha - low) / (high - low), 0, 1);
    return light_mixed(panorama_blend(coarser, place).light, panorama_blend(finer, place).light, rest * rest);
}

// What a white surface reflects around `direction`. With an alpha of 1, that is a matte surface's normal.
PORTABLE Vec3 sky_blurred(const Sky *sky, Vec3 direction, float alpha, LightVisibility visibility) {
    Vec3 light = grey(visibility.sky);
    if (sky->kind == SKY_PANORAMA) {
        light = vec3_scale(panorama_blurred(sky, direction, alpha), visibility.sky);
    } else if (sky->kind == SKY_STUDIO) {
        light = vec3_scale(dome_radiance(sky, direction, 1 / fmaf(6, alpha, 1)), visibility.sky);
        for (int32_t number = 0; number < SOFTBOX_COUNT; number++) {
            const Softbox *box = &sky->softboxes[number];
            const float share =
                alpha < 1 ? softbox_blurred(box, direction, alpha) : softbox_matte(box, direction);
            light = vec3_add_scaled(light, box->radiance, share * (number ? visibility.sky : visibility.key));
        }
    }
    return light_filtered(light, sky->color);
}
