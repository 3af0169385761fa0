// A pixel of a scene without materials or lights of its own: the mean of its samples, in linear light. The
// first quarter are scouts, four of them at its rim, and the rest are traced only if those disagree.
#pragma once

#include "kernels/render/studio/ink.h"
#include "kernels/render/studio/light_visibility.h"
#include "kernels/render/studio/relief.h"
#include "kernels/render/studio/satin.h"

// In the square root of light, which is about even to the eye.
#define SCOUT_TOLERANCE 0.05F

PORTABLE Vec3 hit_light(const Drawing *drawing, Pixel pixel, ViewRay ray, const Hit *hit) {
    const Look *look = band_look(&drawing->band, hit->instance);
    const bool wired = drawing->style.edges == EDGES_WIREFRAME && look->corners.at;
    const Footprint footprint = wired || look->paint.uvs.at
                                    ? pixel_footprint(&drawing->band, ray, hit, hit->t)
                                    : point_footprint(hit);
    const Color own = top_level_placement(&drawing->band.top_level, hit->instance)->color;
    const Footprint spaced = footprint_scaled(&footprint, drawing->sample_spacing);
    const Vec3 color = look_has_scalars(look) ? hit_scalar_color(look, hit)
                       : own.a                ? linear_of_color(own)
                                              : look_color(look, hit->triangle, &spaced);
    const SurfaceHit surface = drawing_surface(drawing, ray, hit);
    const Vec3 to_eye = vec3_scale(normalized(ray.direction), -1);
    const Vec3 light = drawing->style.shading == SHADING_FLAT
                           ? flat_light(color, surface.normal, to_eye)
                           : studio_light(&drawing->lights, beam_strength(&drawing->band, pixel), color,
                                          surface.normal, to_eye, visibility_at(drawing, pixel, &surface));
    return wired ? light_mixed(
                       light, ink_on(color),
                       wire_ink(&look->corners.at[3 * hit->triangle], &footprint, drawing->sample_spacing))
                 : light;
}

// This light never passes 1. It is summed in fixed point, so that the order of samples does not matter.
#define FULL_LIGHT 0x1p22F

typedef struct PixelTally {
    uint32_t hits;
    uint32_t sums[3], darkest[3], brightest[3];
} PixelTally;

PORTABLE PixelTally pixel_tally_of_nothing(void) {
    const PixelTally tally = {0, {0, 0, 0}, {UINT32_MAX, UINT32_MAX, UINT32_MAX}, {0, 0, 0}};
    return tally;
}

// False for a miss.
PORTABLE bool take_sample(const Drawing *drawing, Pixel pixel, uint32_t sample, uint32_t levels[3]) {
    const Vec2 place = sample_place(drawing, sample);
    const ViewRay ray = view_ray(&drawing->band.view, (float)pixel.x + place.x, (float)pixel.y + place.y);
    const Band *band = &drawing->band;
    const Ray whole = ray_between(ray.origin, ray.direction, 0, INFINITY);
    const Hit hit = looks_are_cut(&band->looks) ? ray_seen(&band->top_level, &band->looks, &band->meter,
                                                           plain_sight(), whole, hit_before_all(), false)
                                                : ray_closest(&band->top_level, &band->meter, whole);
    if (hit.instance == NO_HIT) {
        return false;
    }
    const Vec3 light = hit_light(drawing, pixel, ray, &hit);
    for (int channel = 0; channel < 3; channel++) {
        levels[channel] = (uint32_t)(clamp_f32(vec3_axis(light, channel), 0, 1) * FULL_LIGHT);
    }
    return true;
}

// Given the scouts' tally. A wire or a slit may slip between them, so neighbours' surfaces are asked too.
PORTABLE bool needs_all_samples(const Drawing *drawing, Pixel pixel, const PixelTally *tally) {
    bool differ = tally->hits > 0 && tally->hits < drawing->scouts;
    for (int channel = 0; channel < 3 && tally->hits > 0; channel++) {
        differ |= sqrtf((float)tally->brightest[channel] / FULL_LIGHT) -
                      sqrtf((float)tally->darkest[channel] / FULL_LIGHT) >
                  SCOUT_TOLERANCE;
    }
    return differ || (drawing->surfaces.at && is_near_line(drawing, pixel, 2));
}

PORTABLE FilmPixel with_outline(const Drawing *drawing, Pixel pixel, FilmPixel film) {
    const float ink = drawing->outlines.at[band_offset(&drawing->band, pixel)];
    const float share = fmaf(ink, 1 - film.share, film.share);
    const FilmPixel inked = {light_mixed(film.light, ink_on(grey(1)), ink > 0 ? ink / share : 0), share,
                             vec3_add_scaled(grey(1 - share), pixel_seen_through(&film), 1 - ink)};
    return inked;
}

PORTABLE void finish_pixel(const Drawing *drawing, Pixel pixel, const PixelTally *tally, uint32_t taken) {
    const Vec3 sum = vec3((float)tally->sums[0], (float)tally->sums[1], (float)tally->sums[2]);
    const float share = (float)tally->hits / (float)taken;
    FilmPixel film = {vec3_scale(sum, 1 / (FULL_LIGHT * (float)max_u32(tally->hits, 1))), share,
                      grey(1 - share)};
    if (drawing->style.edges == EDGES_OUTLINE) {
        film = with_outline(drawing, pixel, film);
    } else if (drawing->style.shading == SHADING_STUDIO && tally->hits > 0) {
        film.light = with_glint(film.light, crease_glint(drawing, pixel));
    }
    const size_t offset = band_offset(&drawing->band, pixel);
    if (drawing->film.at) {
        drawing->film.at[offset] = film;
    } else {
        drawing->pixels.at[offset] = display_color(&drawing->style.display, &film);
    }
}

PORTABLE void draw_pixels(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&drawing->band, index, &pixel)) {
        return;
    }
    PixelTally tally = pixel_tally_of_nothing();
    uint32_t taken = 0;
    for (; taken < drawing->style.samples &&
           (taken != drawing->scouts || needs_all_samples(drawing, pixel, &tally));
         taken++) {
        uint32_t levels[3];
        if (take_sample(drawing, pixel, taken, levels)) {
            tally.hits++;
            for (int channel = 0; channel < 3; channel++) {
                tally.sums[channel] += levels[channel];
                tally.darkest[channel] = min_u32(levels[channel], tally.darkest[channel]);
                tally.brightest[channel] = max_u32(levels[channel], tally.brightest[channel]);
            }
        }
    }
    finish_pixel(drawing, pixel, &tally, taken);
}
