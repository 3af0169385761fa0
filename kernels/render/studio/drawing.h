// What the kernels that draw colour share.
#pragma once

#include "kernels/render/band.h"
#include "kernels/render/light/floor.h"
#include "kernels/render/light/sky.h"
#include "kernels/render/style.h"

// A SurfaceHit's instance, where the camera sees the floor.
#define ON_FLOOR (NO_HIT - 1)

// For the sky: a point on the unit sphere, and how far its ray goes as a share of the longest. For the key
// light: a point on the unit disc.
typedef struct LightSample {
    ALIGNED(16) Vec3 point;
    float length;
} LightSample;

// Towards each light, in top-level space. They move with the camera.
typedef struct Lights {
    Vec3 key, fill, rim, sky;
    Vec3 key_across, key_down; // the radii of the key light's disc
} Lights;

DEVICE_POINTER(DeviceSurfaceHits, SurfaceHit);
DEVICE_POINTER(DeviceLightVisibilities, LightVisibility);
DEVICE_POINTER(DeviceLightSamples, LightSample);

typedef struct Drawing {
    Band band;
    Style style;

    DeviceVec2 sample_places; // from the pixel's centre, unless there is only one
    uint32_t scouts;          // how many of them every pixel takes
    float sample_spacing;     // in pixels
    DeviceVec2 outline_places;

    Lights lights;
    Floor floor;
    uint32_t sky_rays, key_rays;
    DeviceLightSamples light_samples; // for each pixel of the pattern, the sky's and then the key's

    // Rows around the band, by pixel centre. Row y is kept at y modulo ring_rows.
    uint32_t ring_rows;
    DeviceSurfaceHits surfaces;
    DeviceLightVisibilities rougher, visibilities; // what the pass before made, and what this one makes
    int32_t widening;                              // pixels between widen_visibility's neighbours

    // The band's own rows.
    DeviceF32 outlines;
    DeviceColors pixels;   // for a plain colour pass, which is developed on the spot;
    DeviceFilmPixels film; // or else
} Drawing;

PORTABLE SurfaceHit drawing_surface(const Drawing *drawing, ViewRay ray, const Hit *hit) {
    if (hit->instance == NO_HIT) {
        return surface_of_nothing();
    }
    const DeviceU32 faceted = {NULL};
    const Band *band = &drawing->band;
    const bool smooth = drawing->style.shading != SHADING_FLAT;
    SurfaceHit surface = surface_of_hit(&band->top_level,
                                        smooth ? band_look(band, hit->instance)->corners : faceted, ray, hit);
    surface.pixel_size = band->view.pixel_size * view_spread(&band->view, hit->t);
    return surface;
}

// For a ray that missed the model.
PORTABLE SurfaceHit surface_of_floor(const Drawing *drawing, ViewRay ray) {
    const float t = floor_crossing(&drawing->floor, ray.origin, ray.direction);
    if (t == INFINITY) {
        return surface_of_nothing();
    }
    const View *view = &drawing->band.view;
    const SurfaceHit surface = {vec3_add_scaled(ray.origin, ray.direction, t),
                                view->pixel_size * view_spread(view, t),
                                drawing->floor.up,
                                ON_FLOOR,
                                drawing->floor.up,
                                0};
    return surface;
}

// From the pixel's centre.
PORTABLE Vec2 sample_place(const Drawing *drawing, uint32_t sample) {
    const Vec2 centre = {0, 0};
    return drawing->style.samples > 1 ? drawing->sample_places.at[sample] : centre;
}

// Outside the picture, the nearest pixel stands in.
PORTABLE size_t ring_offset(const Drawing *drawing, int32_t x, int32_t y) {
    const uint32_t row = (uint32_t)clamp_i32(y, 0, drawing->band.height - 1) % drawing->ring_rows;
    return (size_t)row * (size_t)drawing->band.width + (size_t)clamp_i32(x, 0, drawing->band.width - 1);
}

PORTABLE void find_surfaces(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (band_pixel(&drawing->band, index, &pixel)) {
        const ViewRay ray = view_ray(&drawing->band.view, (float)pixel.x, (float)pixel.y);
        // It is what lies behind glass that shows shadows, but glass has an outline.
        Sight sight = plain_sight();
        sight.passes_glass = drawing->style.edges != EDGES_OUTLINE;
        const Hit hit = band_trace(&drawing->band, ray, sight);
        drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)] =
            hit.instance == NO_HIT ? surface_of_floor(drawing, ray) : drawing_surface(drawing, ray, &hit);
    }
}
