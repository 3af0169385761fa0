// The light that a surface sends to the eye where nothing has a material: satin plastic in its own colour,
// under lights that are made to show the shape of a part.
#pragma once

#include "kernels/render/studio/drawing.h"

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

// Bends what is brighter than the knee towards a ceiling, without a change of hue. The ceiling keeps a white
// model apart from a white page.
PORTABLE Vec3 rolled_off(Vec3 light) {
    const float knee = 0.6F, room = 0.36F, peak = vec3_largest(light), over = peak - knee;
    return over > 0 ? vec3_scale(light, (knee + over * room / (over + room)) / peak) : light;
}

// The lights are aimed at the picture's upper left and fall off from there, so that no large face is blank.
PORTABLE float beam_strength(const Band *band, Pixel pixel) {
    const float scale = 1 / (float)(band->width + band->height);
    const float x = fmaf(-0.3F, (float)band->width, (float)pixel.x) * scale;
    const float y = fmaf(-0.2F, (float)band->height, (float)pixel.y) * scale;
    return 0.55F + 0.65F / fmaf(9, fmaf(x, x, y * y), 1);
}

PORTABLE Vec3 studio_light(const Lights *lights, float beam, Vec3 color, Vec3 normal, Vec3 to_eye,
                           LightVisibility visibility) {
    const Vec3 key_color = {1.0F, 0.96F, 0.89F}, fill_color = {0.22F, 0.235F, 0.26F};
    const Vec3 sky_color = {0.29F, 0.305F, 0.33F}, floor_color = {0.06F, 0.058F, 0.056F};
    const float facing = clamp_f32(vec3_dot(normal, to_eye), 0, 1), grazing = (1 - facing) * (1 - facing);
    const float key = wrapped_cosine(normal, lights->key, 0.1F) * visibility.key * beam;

    const Vec3 dome = light_mixed(floor_color, sky_color, wrapped_cosine(normal, lights->sky, 1));
    const Vec3 ambient = vec3_add_scaled(dome, fill_color, wrapped_cosine(normal, lights->fill, 0));
    const float sky = fmaf(0.88F * visibility.sky, fmaf(0.5F, visibility.sky, 0.5F), 0.12F);
    const Vec3 open =
        vec3(with_bounces(sky, color.x), with_bounces(sky, color.y), with_bounces(sky, color.z));
    const float rim = wrapped_cosine(normal, lights->rim, 0) * (1 - facing) * sky;
    Vec3 arriving = vec3_scale(light_filtered(ambient, open), fmaf(0.5F, beam, 0.5F));
    arriving = vec3_add_scaled(arriving, key_color, key * fmaf(0.4F, visibility.sky, 0.6F));
    arriving = vec3_add_scaled(arriving, vec3(1, 1, 1), 0.35F * rim);
    // What glances off does not go in, which also draws a soft contour.
    arriving = vec3_scale(arriving, fmaf(-0.3F * grazing, grazing, 1));

    const float gloss = 0.34F * key * highlight(normal, lights->key, to_eye, 0.22F) +
                        0.05F * sky * highlight(normal, lights->fill, to_eye, 0.3F) +
                        sky * fmaf(0.03F * grazing, grazing, 0.006F) + 0.12F * rim * grazing;
    return rolled_off(vec3_add(light_filtered(color, arriving), vec3(gloss, gloss, gloss)));
}

PORTABLE Vec3 with_glint(Vec3 light, float glint) {
    const Vec3 full =
        vec3_min(vec3_add_scaled(vec3(0.01F, 0.01F, 0.01F), light, 1.5F), vec3(0.92F, 0.92F, 0.92F));
    return light_mixed(light, full, glint);
}
