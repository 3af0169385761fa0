// Lines. Ink is a share, from 0 to 1, of a sample or a pixel.
//
// Outlines and creases are found in the picture, by how many rays on a small disc meet another surface than
// its centre does: Choudhury and Parker 2009, "Ray tracing NPR-style feature lines". So they keep their width
// however small the triangles are. A wireframe comes from each hit's distance to its triangle's sides.
#pragma once

#include "kernels/render/studio/drawing.h"

enum { OUTLINE_RAYS = 24 };
#define OUTLINE_RADIUS 1.05F // pixels
#define WIRE_RADIUS 0.5F

// Dark, or light on what is nearly black.
PORTABLE Vec3 ink_on(Vec3 color) {
    return vec3_largest(color) < 0.03F ? vec3(0.25F, 0.25F, 0.25F) : vec3(0.008F, 0.010F, 0.014F);
}

PORTABLE bool line_between(const SurfaceHit *a, const SurfaceHit *b) {
    if (a->instance != b->instance || a->instance >= ON_FLOOR) {
        return min_u32(a->instance, ON_FLOOR) != min_u32(b->instance, ON_FLOOR);
    }
    const Vec3 gap = vec3_sub(b->position, a->position);
    const float step = max_f32(fabsf(vec3_dot(gap, a->face)), fabsf(vec3_dot(gap, b->face)));
    return vec3_dot(a->normal, b->normal) < CREASE_COSINE ||
           step > fmaf(0.3F, vec3_largest(gap), a->pixel_size);
}

// Whether a line runs between the pixel's centre and a neighbour's. A `stride` of 2 leaves the diagonals out.
PORTABLE bool is_near_line(const Drawing *drawing, Pixel pixel, int32_t stride) {
    const SurfaceHit *centre = &drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)];
    bool near = false;
    for (int32_t neighbour = stride - 1; neighbour < 9; neighbour += stride) {
        const size_t offset = ring_offset(drawing, pixel.x + neighbour % 3 - 1, pixel.y + neighbour / 3 - 1);
        near |= line_between(centre, &drawing->surfaces.at[offset]);
    }
    return near;
}

PORTABLE bool crosses_line(const Drawing *drawing, Pixel pixel, uint32_t number) {
    const Vec2 place = drawing->outline_places.at[number];
    const ViewRay ray = view_ray(&drawing->band.view, (float)pixel.x + place.x, (float)pixel.y + place.y);
    const Hit hit = band_trace(&drawing->band, ray, plain_sight());
    const SurfaceHit surface = drawing_surface(drawing, ray, &hit);
    return line_between(&drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)], &surface);
}

PORTABLE void store_outline(const Drawing *drawing, Pixel pixel, uint32_t crossings) {
    drawing->outlines.at[band_offset(&drawing->band, pixel)] =
        min_f32((float)crossings * (2.2F / (float)OUTLINE_RAYS), 0.95F);
}

PORTABLE void trace_outlines(const Drawing *drawing, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&drawing->band, index, &pixel)) {
        return;
    }
    const bool near_line = is_near_line(drawing, pixel, 1);
    uint32_t crossings = 0;
    for (uint32_t number = 0; number < OUTLINE_RAYS && near_line; number++) {
        crossings += crosses_line(drawing, pixel, number);
    }
    store_outline(drawing, pixel, crossings);
}

// Lines fade as they crowd, down to an even tone where single ones can no longer be told apart.
PORTABLE float wire_ink(const uint32_t corners[3], const Footprint *footprint, float spacing) {
    float ink = 0, slopes = 0;
    for (int corner = 0; corner < 3; corner++) {
        // A corner's weight is 0 along the opposite side, and its slope is one over the height in pixels.
        const float slope =
            vec3_length(vec3(vec3_axis(footprint->across, corner), vec3_axis(footprint->down, corner), 0));
        if (!(corners[(corner + 1) % 3] & CORNER_STARTS_DIAGONAL)) {
            const float distance = vec3_axis(footprint->weights, corner) / slope;
            const float strength = clamp_f32(0.09F / slope + 0.15F, 0.3F, 0.9F);
            ink = max_f32(strength * clamp_f32((WIRE_RADIUS - distance) / (2 * spacing) + 0.5F, 0, 1), ink);
            slopes = max_f32(slope, slopes);
        }
    }
    const float crowded = clamp_f32(2 * slopes - 0.7F, 0, 1);
    return fmaf(crowded, 0.27F - ink, ink);
}
