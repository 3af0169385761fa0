// Develops a band's light into the passes that show it: colour, radiance and alpha.
#pragma once

#include "kernels/render/band.h"
#include "kernels/render/film/display.h"
#include "kernels/render/light/sky.h"

// A band's light, before exposure and tone.
typedef struct Negative {
    uint32_t rows;
    DeviceFilmPixels pixels;
    // The sky that each pixel sees, beside the model and through it. If it is NULL, that at its centre stands
    // in.
    DeviceVec3 skies;
} Negative;

// In scratch memory.
static inline Negative negative_new(Stream *stream, uint32_t width, uint32_t rows, bool with_skies) {
    Negative negative = {rows, {NULL}, {NULL}};
    if (rows > 0) {
        SCRATCH_NEW(stream, negative.pixels, (size_t)width * rows);
    }
    if (rows > 0 && with_skies) {
        SCRATCH_NEW(stream, negative.skies, (size_t)width * rows);
    }
    return negative;
}

typedef struct Developing {
    View view;
    int32_t width, height, top;
    Negative negative;
    Display display;
    Sky sky;
    DeviceMipmaps backdrop; // an image as the background, or NULL
    // Each may be NULL.
    DeviceColors colors;
    DeviceVec3 radiances;
    DeviceF32 alphas;
} Developing;

// The image covers the picture, and what does not fit is cropped evenly.
PORTABLE Vec3 backdrop_light(const Developing *args, float x, float y) {
    const Mipmap *image = args->backdrop.at;
    const float texels =
        min_f32((float)image->width / (float)args->width, (float)image->height / (float)args->height);
    const Vec2 place = {fmaf(x + 0.5F - 0.5F * (float)args->width, texels / (float)image->width, 0.5F),
                        fmaf(0.5F * (float)args->height - 0.5F - y, texels / (float)image->height, 0.5F)};
    Texture texture = texture_of_image(0);
    texture.wrap_u = texture.wrap_v = WRAP_CLAMP;
    return mipmaps_lookup(image, &texture, place, texels).color;
}

PORTABLE void develop_film(const Developing *args, uint32_t index) {
    const Display *display = &args->display;
    const FilmPixel pixel = args->negative.pixels.at[index];
    const uint32_t row = (uint32_t)args->top + index / (uint32_t)args->width;
    const float x = (float)(index % (uint32_t)args->width), y = (float)row;
    Vec3 radiance = vec3_scale(pixel.light, pixel.share);
    if (args->negative.skies.at && !display->hides_sky) {
        radiance = vec3_add(radiance, args->negative.skies.at[index]);
    } else if ((args->radiances.at || display->shows_sky) && !display->hides_sky) {
        const Vec3 direction = normalized(view_ray(&args->view, x, y).direction);
        radiance = vec3_add(radiance, light_filtered(pixel.clear, sky_light(&args->sky, direction).radiance));
    }
    if (args->radiances.at) {
        args->radiances.at[index] = radiance;
    }
    if (args->alphas.at) {
        args->alphas.at[index] = clamp_f32(1 - brightness(pixel.clear), 0, 1);
    }
    if (args->colors.at) {
        args->colors.at[index] = display->shows_sky ? color_of_linear(display_tone(display, radiance), 255)
                                 : args->backdrop.at
                                     ? display_over(display, &pixel, backdrop_light(args, x, y))
                                     : display_color(display, &pixel);
    }
}
