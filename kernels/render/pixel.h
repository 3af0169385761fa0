// A pixel's colour: the mean of its samples, in linear light. The first few lie at its rim, and the rest are
// traced only if those disagree.
#pragma once

#include "kernels/render/exposure.h"
#include "kernels/render/ink.h"
#include "kernels/render/lighting.h"

enum { SCOUT_SAMPLES = 4 };
// In the square root of light, which is about even to the eye.
#define SCOUT_TOLERANCE 0.05F

PORTABLE Vec3 hit_light(const Drawing *drawing, Pixel pixel, ViewRay ray, const Hit *hit) {
    const Look *look = drawing_look(drawing, hit->instance);
    const bool wired = drawing->style.edges == EDGES_WIREFRAME;
    const Footprint footprint =
        wired || look->paint.uvs.at ? pixel_footprint(&drawing->band, ray, hit) : point_footprint(hit);
    const Color own = stage_placement(&drawing->band.stage, hit->instance)->color;
    const Vec3 color = own.a ? linear_of_color(own)
                             : paint_at(&look->paint, hit->triangle, &footprint, drawing->sample_spacing,
                                        drawing->plain_color);
    const Spot spot = drawing_spot(drawing, ray, hit);
    const Vec3 to_eye = vec3_scale(normalized(ray.direction), -1);
    const Vec3 light =
        drawing->style.shading == SHADING_FLAT
            ? flat_light(color, spot.normal, to_eye)
            : studio_light(&drawing->lights, color, spot.normal, to_eye, exposure_at(drawing, pixel, &spot));
    return wired ? light_mixed(
                       light, ink_on(color),
                       wire_ink(&look->corners.at[3 * hit->triangle], &footprint, drawing->sample_spacing))
                 : light;
}

PORTABLE bool lights_differ(Vec3 darkest, Vec3 brightest) {
    const Vec3 low = vec3(sqrtf(darkest.x), sqrtf(darkest.y), sqrtf(darkest.z));
    const Vec3 high = vec3(sqrtf(brightest.x), sqrtf(brightest.y), sqrtf(brightest.z));
    return vec3_largest(vec3_sub(high, low)) > SCOUT_TOLERANCE;
}

// `light` is already weighted by `cover`. Alpha is straight, so the background lends a transparent picture
// nothing.
PORTABLE Color over_background(const Drawing *drawing, Vec3 light, float cover) {
    if (cover == 0) {
        return drawing->style.background;
    }
    return drawing->style.background.a
               ? color_of_linear(vec3_add_scaled(light, drawing->backdrop, 1 - cover), 255)
               : color_of_linear(vec3_scale(light, 1 / cover), (uint8_t)fmaf(min_f32(cover, 1), 255, 0.5F));
}

PORTABLE void draw_pixels(const Drawing *drawing, uint32_t index) {
    const Band *band = &drawing->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    const float step = 1 / (float)drawing->style.samples, first = 0.5F * step - 0.5F;
    Vec3 sum = vec3(0, 0, 0), darkest = vec3(1, 1, 1), brightest = sum;
    uint32_t taken = 0, hits = 0;
    for (; taken < drawing->style.samples; taken++) {
        if (taken == SCOUT_SAMPLES && (hits == 0 || (hits == taken && !lights_differ(darkest, brightest)))) {
            break;
        }
        const ViewRay ray =
            view_ray(&band->view, (float)pixel.x + fmaf((float)drawing->sample_columns[taken], step, first),
                     (float)pixel.y + fmaf((float)drawing->sample_rows[taken], step, first));
        const Hit hit = band_trace(band, ray);
        if (hit.instance != NO_HIT) {
            const Vec3 light = vec3_max(hit_light(drawing, pixel, ray, &hit), vec3(0, 0, 0));
            sum = vec3_add(sum, light);
            darkest = vec3_min(light, darkest);
            brightest = vec3_max(light, brightest);
            hits++;
        }
    }
    const size_t offset = band_offset(band, pixel);
    const float ink = drawing->outlines.at ? drawing->outlines.at[offset] : 0;
    const Vec3 light = light_mixed(vec3_scale(sum, 1 / (float)taken), ink_on(vec3(1, 1, 1)), ink);
    const float cover = (float)hits / (float)taken;
    drawing->pixels.at[offset] = over_background(drawing, light, fmaf(ink, 1 - cover, cover));
}
