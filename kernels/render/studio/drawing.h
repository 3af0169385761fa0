// What the kernels that draw colour share.
#pragma once

#include "kernels/render/style.h"
#include "kernels/render/surface.h"

// How much of the sky, and of the key light, reaches a surface: each from 0 to 1.
typedef struct LightVisibility {
    ALIGNED(8) float sky;
    float key;
} LightVisibility;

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
    Vec3 plain_color;

    Lights lights;
    uint32_t sky_rays, key_rays;
    DeviceLightSamples light_samples; // for each pixel of the pattern, the sky's and then the key's

    // Rows around the band, by pixel centre. Row y is kept at y modulo ring_rows.
    uint32_t ring_rows;
    DeviceSurfaceHits surfaces;
    DeviceLightVisibilities rougher, visibilities; // what the pass before made, and what this one makes
    int32_t widening;                              // pixels between widen_visibility's neighbours

    // The band's own rows.
    DeviceF32 outlines;
    DeviceColors pixels;
} Drawing;

PORTABLE SurfaceHit drawing_surface(const Drawing *drawing, ViewRay ray, const Hit *hit) {
    if (hit->instance == NO_HIT) {
        return surface_of_nothing();
    }
    const DeviceU32 faceted = {NULL};
    const bool smooth = drawing->style.shading == SHADING_STUDIO;
    return surface_of_hit(&drawing->band,
                          smooth ? band_look(&drawing->band, hit->instance)->corners : faceted, ray, hit);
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
        const Hit hit = band_trace(&drawing->band, ray);
        drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)] = drawing_surface(drawing, ray, &hit);
    }
}
