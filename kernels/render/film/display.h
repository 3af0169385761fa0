// From the light of a pixel to its colour: exposure, a tone curve, and the background behind it.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/maths/srgb.h"

typedef enum Tone { TONE_NEUTRAL, TONE_NONE } Tone;

typedef struct Display {
    float gain; // 2 to the power of the exposure
    Tone tone;
    Color background; // of alpha 0 when transparent
    bool shows_sky;   // in place of the background
    bool hides_sky;   // from the radiance too, which then has its alpha multiplied in
} Display;

// What a pixel's samples came to. The model's light is kept apart from the background's, which no tone curve
// may touch.
typedef struct FilmPixel {
    ALIGNED(16) Vec3 light; // the mean over the samples that met the model
    float share;            // theirs of all samples
    Vec3 clear; // how much of the background shows: beside the model and through it, less any shadow
} FilmPixel;

DEVICE_POINTER(DeviceFilmPixels, FilmPixel);

// Khronos PBR Neutral: colours under the knee keep their values, less a dielectric's own reflection, and
// brighter ones bend towards white.
PORTABLE Vec3 neutral_tone(Vec3 light) {
    const float knee = 0.76F, room = 1 - knee;
    const float least = min_f32(min_f32(light.x, light.y), light.z);
    const float toe = least < 0.08F ? fmaf(-6.25F * least, least, least) : 0.04F;
    const Vec3 lowered = vec3_sub(light, vec3(toe, toe, toe));
    const float peak = vec3_largest(lowered);
    if (peak < knee) {
        return lowered;
    }
    const float bent = 1 - room * room / (peak + room - knee);
    return light_mixed(vec3_scale(lowered, bent / peak), vec3(bent, bent, bent),
                       1 - 1 / fmaf(0.15F, peak - bent, 1));
}

// Linear, and at most 1.
PORTABLE Vec3 display_tone(const Display *display, Vec3 light) {
    const Vec3 exposed = vec3_min(vec3_scale(light, display->gain), vec3(1e9F, 1e9F, 1e9F));
    return display->tone == TONE_NEUTRAL ? neutral_tone(exposed) : vec3_min(exposed, vec3(1, 1, 1));
}

// What shows of the background besides the part that the model leaves uncovered. A shadow's is negative.
PORTABLE Vec3 pixel_seen_through(const FilmPixel *pixel) {
    const float open = 1 - pixel->share;
    return vec3_sub(pixel->clear, vec3(open, open, open));
}

PORTABLE Color display_over(const Display *display, const FilmPixel *pixel, Vec3 backdrop) {
    const Vec3 mixed = light_mixed(display_tone(display, pixel->light), backdrop, 1 - pixel->share);
    return color_of_linear(vec3_add(mixed, light_filtered(backdrop, pixel_seen_through(pixel))), 255);
}

// Alpha is straight, so the background lends the picture nothing. One alpha cannot tint what is behind, so
// tinted glass is given the colour that is right over white.
PORTABLE Color display_cut_out(const Display *display, const FilmPixel *pixel) {
    const Vec3 through = pixel_seen_through(pixel), toned = display_tone(display, pixel->light);
    const float least = min_f32(min_f32(through.x, through.y), through.z);
    const Vec3 tint = vec3_sub(through, vec3(least, least, least));
    const float alpha =
        max_f32(pixel->share - least, vec3_largest(vec3_add_scaled(tint, toned, pixel->share)));
    const float divisor = max_f32(alpha, 1e-9F);
    return color_of_linear(vec3_add_scaled(vec3_scale(tint, 1 / divisor), toned, pixel->share / divisor),
                           (uint8_t)fmaf(min_f32(alpha, 1), 255, 0.5F));
}

// For a background of one colour, or none.
PORTABLE Color display_color(const Display *display, const FilmPixel *pixel) {
    if (pixel->share == 0 && pixel->clear.x == 1 && pixel->clear.y == 1 && pixel->clear.z == 1) {
        return display->background;
    }
    return display->background.a ? display_over(display, pixel, linear_of_color(display->background))
                                 : display_cut_out(display, pixel);
}
