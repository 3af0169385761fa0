// A pixel's colour: the mean of its samples, in linear light. The first quarter are scouts, four of them at
// its rim, and the rest are traced only if those disagree.
#pragma once

#include "kernels/render/exposure.h"
#include "kernels/render/ink.h"
#include "kernels/render/lighting.h"
#include "kernels/render/relief.h"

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
    const Vec3 light = drawing->style.shading == SHADING_FLAT
                           ? flat_light(color, spot.normal, to_eye)
                           : studio_light(&drawing->lights, beam_strength(&drawing->band, pixel), color,
                                          spot.normal, to_eye, exposure_at(drawing, pixel, &spot));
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

// The mean light of the samples that hit, and their share of all.
typedef struct Coverage {
    Vec3 light;
    float share;
} Coverage;

PORTABLE Coverage sample_pixel(const Drawing *drawing, Pixel pixel) {
    const Band *band = &drawing->band;
    Vec3 sum = vec3(0, 0, 0), darkest = vec3(1, 1, 1), brightest = sum;
    uint32_t taken = 0, hits = 0;
    // A wire or a slit may slip between the scouts.
    const uint32_t scouts =
        drawing->spots.at && is_near_line(drawing, pixel, 2) ? drawing->style.samples : drawing->scouts;
    for (; taken < drawing->style.samples; taken++) {
        if (taken == scouts && (hits == 0 || (hits == taken && !lights_differ(darkest, brightest)))) {
            break;
        }
        const Vec2 centre = {0, 0};
        const Vec2 place = drawing->style.samples > 1 ? drawing->sample_places.at[taken] : centre;
        const ViewRay ray = view_ray(&band->view, (float)pixel.x + place.x, (float)pixel.y + place.y);
        const Hit hit = band_trace(band, ray);
        if (hit.instance != NO_HIT) {
            const Vec3 light = vec3_max(hit_light(drawing, pixel, ray, &hit), vec3(0, 0, 0));
            sum = vec3_add(sum, light);
            darkest = vec3_min(light, darkest);
            brightest = vec3_max(light, brightest);
            hits++;
        }
    }
    const Coverage coverage = {vec3_scale(sum, 1 / (float)max_u32(hits, 1)), (float)hits / (float)taken};
    return coverage;
}

PORTABLE Coverage with_ink(Coverage coverage, float ink) {
    const float share = fmaf(ink, 1 - coverage.share, coverage.share);
    const Coverage inked = {light_mixed(coverage.light, ink_on(vec3(1, 1, 1)), ink > 0 ? ink / share : 0),
                            share};
    return inked;
}

// Alpha is straight, so the background lends a transparent picture nothing.
PORTABLE Color over_background(const Drawing *drawing, Coverage coverage) {
    if (coverage.share == 0) {
        return drawing->style.background;
    }
    const bool opaque = drawing->style.background.a;
    const Vec3 mixed = light_mixed(coverage.light, drawing->backdrop, opaque ? 1 - coverage.share : 0);
    return color_of_linear(mixed, opaque ? 255 : (uint8_t)fmaf(min_f32(coverage.share, 1), 255, 0.5F));
}

PORTABLE void draw_pixels(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&drawing->band, index, &pixel)) {
        return;
    }
    const size_t offset = band_offset(&drawing->band, pixel);
    Coverage coverage = sample_pixel(drawing, pixel);
    if (drawing->style.edges == EDGES_OUTLINE) {
        coverage = with_ink(coverage, drawing->outlines.at[offset]);
    } else if (drawing->style.shading == SHADING_STUDIO && coverage.share > 0) {
        coverage.light = with_glint(coverage.light, crease_glint(drawing, pixel));
    }
    drawing->pixels.at[offset] = over_background(drawing, coverage);
}
