// A pixel of a scene that has materials: the mean of its samples from materials.h. Those are dear, so every
// pixel first takes its scouts (pixel.h), and only one whose scouts disagree is queued to take the rest.
#pragma once

#include "kernels/render/studio/materials.h"

// About as the eye would see the sample over a grey background.
PORTABLE Vec3 sample_shade(const MaterialDrawing *args, const SampleLight *sample, size_t index) {
    const Display *display = &args->drawing.style.display;
    const Vec3 seen =
        display->shows_sky ? vec3_add(args->sample_skies.at[index], sample->light) : sample->light;
    const Vec3 shown = vec3_add_scaled(vec3_min(vec3_scale(seen, display->gain), grey(1.5F)), sample->clear,
                                       display->shows_sky ? 0 : 0.5F);
    return vec3(sqrtf(shown.x), sqrtf(shown.y), sqrtf(shown.z));
}

PORTABLE bool scouts_disagree(const MaterialDrawing *args, Pixel pixel, size_t first) {
    const Drawing *drawing = &args->drawing;
    const SampleLight *scouts = &args->samples.at[first];
    Vec3 darkest = grey(INFINITY), brightest = grey(0);
    bool varies = false;
    for (uint32_t number = 0; number < drawing->scouts; number++) {
        const SampleLight scout = scouts[number];
        const Vec3 shade = sample_shade(args, &scout, first + number);
        darkest = vec3_min(shade, darkest);
        brightest = vec3_max(shade, brightest);
        varies |= scout.varies || fabsf(scout.uncovered - scouts[0].uncovered) > SCOUT_TOLERANCE;
    }
    return varies || vec3_largest(vec3_sub(brightest, darkest)) > SCOUT_TOLERANCE ||
           (drawing->surfaces.at && is_near_line(drawing, pixel, 2));
}

PORTABLE void sum_samples(const MaterialDrawing *args, uint32_t index) {
    const Drawing *drawing = &args->drawing;
    Pixel pixel;
    if (!launched_pixel(args, index, &pixel)) {
        return;
    }
    const size_t offset = band_offset(&drawing->band, pixel);
    FilmPixel sum = {{0, 0, 0}, 0, {0, 0, 0}};
    Vec3 sky = grey(0);
    if (!args->scouting) {
        sum = args->negative.pixels.at[offset];
        sky = args->negative.skies.at ? args->negative.skies.at[offset] : sky;
    }
    const size_t first = (size_t)index * args->sample_count;
    for (uint32_t number = 0; number < args->sample_count; number++) {
        const SampleLight sample = args->samples.at[first + number];
        sum.light = vec3_add(sum.light, vec3_min(vec3_max(sample.light, grey(0)), grey(1e30F)));
        sum.share += 1 - sample.uncovered;
        sum.clear = vec3_add(sum.clear, sample.clear);
        sky = args->negative.skies.at ? vec3_add(sky, args->sample_skies.at[first + number]) : sky;
    }
    const uint32_t end = args->first_sample + args->sample_count;
    if (end < drawing->style.samples && scouts_disagree(args, pixel, first)) {
        args->undecided_indices.at[work_queue_push(args->undecided)] = args->first_pixel + index;
    } else {
        const float taken = (float)end;
        const FilmPixel mean = {vec3_scale(sum.light, 1 / max_f32(sum.share, 1e-9F)),
                                sum.share / taken,
                                {sum.clear.x / taken, sum.clear.y / taken, sum.clear.z / taken}};
        sum = drawing->style.edges == EDGES_OUTLINE ? with_outline(drawing, pixel, mean) : mean;
        sky = vec3(sky.x / taken, sky.y / taken, sky.z / taken);
    }
    args->negative.pixels.at[offset] = sum;
    if (args->negative.skies.at) {
        args->negative.skies.at[offset] = sky;
    }
}

// Draws the edges over light that the path tracer found.
PORTABLE void draw_lines(const Drawing *drawing, uint32_t index) {
    const Band *band = &drawing->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    FilmPixel *film = &drawing->film.at[band_offset(band, pixel)];
    if (drawing->style.edges == EDGES_OUTLINE) {
        *film = with_outline(drawing, pixel, *film);
        return;
    }
    float ink = 0, hits = 0;
    for (uint32_t sample = 0; sample < drawing->style.samples; sample++) {
        const Vec2 place = sample_place(drawing, sample);
        const ViewRay ray = view_ray(&band->view, (float)pixel.x + place.x, (float)pixel.y + place.y);
        const Hit hit = band_trace(band, ray, plain_sight());
        if (hit.instance != NO_HIT && band_look(band, hit.instance)->corners.at) {
            const Footprint footprint = pixel_footprint(band, ray, &hit, hit.t);
            ink += wire_ink(&band_look(band, hit.instance)->corners.at[3 * hit.triangle], &footprint,
                            drawing->sample_spacing);
            hits += 1;
        }
    }
    film->light = light_mixed(film->light, ink_on(grey(1)), ink / max_f32(hits, 1));
}
