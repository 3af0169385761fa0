// The light that a surface sends to the eye. Every surface is the same satin plastic, in its own colour.
#pragma once

#include "kernels/render/drawing.h"

PORTABLE Vec3 flat_light(Vec3 color, Vec3 normal, Vec3 to_eye) {
    const float ambient = 0.08F;
    return vec3_scale(color, fmaf(1 - ambient, fabsf(vec3_dot(normal, to_eye)), ambient));
}

// A broad light reaches a little way round the side.
PORTABLE float wrapped_cosine(Vec3 normal, Vec3 to_light, float wrap) {
    return max_f32(vec3_dot(normal, to_light) + wrap, 0) / (1 + wrap);
}

// A highlight with a long tail, 1 at its middle, that widens with `roughness` (the shape of GGX).
PORTABLE float highlight(Vec3 normal, Vec3 to_light, Vec3 to_eye, float roughness) {
    const float cosine = max_f32(vec3_dot(normal, normalized(vec3_add(to_light, to_eye))), 0);
    const float square = roughness * roughness, peak = square / fmaf(cosine * cosine, square - 1, 1);
    return peak * peak;
}

// Light that the sky would have brought comes back off the surroundings, taken to be of the same colour.
PORTABLE float with_bounces(float sky, float albedo) {
    return sky / fmaf(-0.55F * albedo, 1 - sky, 1);
}

// Bends what is brighter than the knee towards white's level without a change of hue.
PORTABLE Vec3 rolled_off(Vec3 light) {
    const float knee = 0.7F, peak = vec3_largest(light), over = peak - knee;
    return over > 0 ? vec3_scale(light, (knee + over * (1 - knee) / (over + 1 - knee)) / peak) : light;
}

PORTABLE Vec3 studio_light(const Lights *lights, Vec3 color, Vec3 normal, Vec3 to_eye, Exposure exposure) {
    const Vec3 key_color = {0.92F, 0.87F, 0.78F}, fill_color = {0.15F, 0.165F, 0.19F};
    const Vec3 sky_color = {0.31F, 0.325F, 0.35F}, floor_color = {0.10F, 0.095F, 0.09F};
    const float facing = clamp_f32(vec3_dot(normal, to_eye), 0, 1), grazing = (1 - facing) * (1 - facing);
    const float key = wrapped_cosine(normal, lights->key, 0.15F) * exposure.key;

    const Vec3 dome = light_mixed(floor_color, sky_color, wrapped_cosine(normal, lights->sky, 1));
    const Vec3 ambient = vec3_add_scaled(dome, fill_color, wrapped_cosine(normal, lights->fill, 0.2F));
    const float sky = fmaf(0.94F * exposure.sky, fmaf(0.5F, exposure.sky, 0.5F), 0.06F);
    const Vec3 open =
        vec3(with_bounces(sky, color.x), with_bounces(sky, color.y), with_bounces(sky, color.z));
    const float rim = wrapped_cosine(normal, lights->rim, 0.1F) * (1 - facing) * sky;
    Vec3 arriving =
        vec3_add_scaled(light_filtered(ambient, open), key_color, key * fmaf(0.3F, exposure.sky, 0.7F));
    arriving = vec3_add_scaled(arriving, vec3(1, 1, 1), 0.45F * rim);

    const float gloss = 0.20F * key * highlight(normal, lights->key, to_eye, 0.24F) +
                        0.03F * sky * highlight(normal, lights->fill, to_eye, 0.35F) +
                        sky * fmaf(0.06F * grazing, grazing, 0.008F) + 0.12F * rim * grazing;
    return rolled_off(vec3_add(light_filtered(color, arriving), vec3(gloss, gloss, gloss)));
}
