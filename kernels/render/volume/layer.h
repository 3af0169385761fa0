// A volume is drawn after the geometry has been shaded, and is laid over
// that: a ray's part up to the nearest surface goes in front of it, and the rest behind.
#pragma once

#include "kernels/render/volume/shade.h"

PORTABLE VolumeLayer layer_of_nothing(void) {
    const VolumeLayer layer = {{0, 0, 0}, 1};
    return layer;
}

PORTABLE size_t drawing_offset(const VolumeDrawing *args, Pixel pixel) {
    return (size_t)(pixel.y - args->first_row) * (size_t)args->band.width + (size_t)pixel.x;
}

PORTABLE void find_volume_ends(const VolumeDrawing *args, uint32_t index) {
    const Band *band = &args->band;
    Pixel pixel;
    if (!band_pixel(band, index, &pixel)) {
        return;
    }
    float end = INFINITY;
    for (int ray = 0; ray < 5 && end == INFINITY; ray++) {
        const float x = ray == 0 ? 0 : ray % 2 ? -0.5F : 0.5F, y = ray == 0 ? 0 : ray < 3 ? -0.5F : 0.5F;
        const Hit hit =
            band_trace(band, view_ray(&band->view, (float)pixel.x + x, (float)pixel.y + y), plain_sight());
        end = hit.instance == NO_HIT ? end : (ray == 0 ? 1.0F : -1.0F) * (band->view.start + hit.t);
    }
    args->ends.at[drawing_offset(args, pixel)] = end;
}

// As a t of the volume's view. `at_centre` leaves out what only the pixel's rim meets.
PORTABLE float surface_t(const VolumeDrawing *args, Pixel pixel, bool at_centre) {
    const float end = args->ends.at ? args->ends.at[drawing_offset(args, pixel)] : INFINITY;
    return end < 0 && at_centre ? INFINITY : fabsf(end) - args->view.start;
}

// Of the ray through a place in the picture, between two t and less what is cut away.
PORTABLE Passage passage_of_view(const VolumeDrawing *args, float x, float y, float from, float to,
                                 float *length_per_t) {
    const ViewRay ray = view_ray(&args->view, x, y);
    *length_per_t = vec3_length(ray.direction);
    Passage passage = passage_of_line(&args->medium, medium_direction(&args->medium, ray.origin),
                                      ray.direction, max_f32(from, 0), to);
    const Section *section = &args->band.looks.section;
    const KeptSpan kept = section_span(
        section, ray_between(vec3_add(ray.origin, args->centre), ray.direction, passage.entry, passage.exit));
    passage.entry = kept.entry;
    passage.exit = kept.exit;
    if (kept.entry_plane != NO_PLANE) {
        passage.face = section->planes.at[kept.entry_plane].normal;
    }
    return passage;
}

// Whether any of the background shows at the pixel, beside or through a surface.
PORTABLE bool shows_behind(const VolumeDrawing *args, Pixel pixel) {
    return surface_t(args, pixel, false) < INFINITY &&
           vec3_largest(args->negative.pixels.at[band_offset(&args->band, pixel)].clear) > 0;
}

PORTABLE void lay_over(const VolumeDrawing *args, Pixel pixel, VolumeLayer front, VolumeLayer back) {
    const size_t offset = band_offset(&args->band, pixel);
    FilmPixel film = {{0, 0, 0}, 0, {1, 1, 1}};
    if (args->ends.at) {
        // By members, since the padding has never been written.
        const FilmPixel *drawn = &args->negative.pixels.at[offset];
        film.light = drawn->light;
        film.share = drawn->share;
        film.clear = drawn->clear;
    }
    const float through = front.transmittance * back.transmittance;
    if (through < 1) {
        const Vec3 behind = vec3_add_scaled(light_filtered(film.clear, back.light), film.light, film.share);
        film.share = 1 - (1 - film.share) * through;
        film.light = vec3_scale(vec3_add_scaled(front.light, behind, front.transmittance),
                                1 / max_f32(film.share, 1e-9F));
        film.clear = vec3_scale(film.clear, through);
    }
    args->negative.pixels.at[offset] = film;
    if (args->negative.skies.at) {
        args->negative.skies.at[offset] = vec3_scale(args->negative.skies.at[offset], through);
    }
}
