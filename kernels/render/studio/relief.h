// Two touches, a pixel or two wide, that keep a machined part readable where its faces have one tone: a glint
// along each outer crease, as a real edge is never quite sharp, and a shade behind each step, after Luft,
// Colditz and Deussen 2006, "Image enhancement by unsharp masking the depth buffer".
#pragma once

#include "kernels/render/studio/drawing.h"

enum { STEP_RADIUS = 2 };

// The share of the pixels around that stand well in front of the surface's surface.
PORTABLE float step_shade(const Drawing *drawing, Pixel pixel, const SurfaceHit *surface) {
    const int32_t side = 2 * STEP_RADIUS + 1;
    const float scale = 0.5F / surface->pixel_size;
    float sum = 0;
    for (int32_t down = -STEP_RADIUS; down <= STEP_RADIUS; down++) {
        for (int32_t across = -STEP_RADIUS; across <= STEP_RADIUS; across++) {
            const SurfaceHit *other =
                &drawing->surfaces.at[ring_offset(drawing, pixel.x + across, pixel.y + down)];
            const float height = vec3_dot(vec3_sub(other->position, surface->position), surface->face);
            sum += other->instance == NO_HIT ? 0 : clamp_f32(fmaf(height, scale, -0.5F), 0, 1);
        }
    }
    return sum / (float)(side * side);
}

// The crease between two surfaces is where their planes are equally deep. The glint falls from 1 there to 0 a
// pixel away, by the true distance, so the line has no stairs. It fades as either face turns edge-on.
PORTABLE float glint_between(const SurfaceHit *surface, const SurfaceHit *other, Vec3 direction) {
    const Vec3 gap = vec3_sub(other->position, surface->position);
    const float facing = -vec3_dot(direction, surface->face),
                other_facing = -vec3_dot(direction, other->face);
    const float here = vec3_dot(gap, other->face) * facing,
                there = -vec3_dot(gap, surface->face) * other_facing;
    const bool outer_crease =
        vec3_dot(surface->normal, other->normal) < CREASE_COSINE && here >= 0 && there > 0;
    return outer_crease ? there / (here + there) * clamp_f32(6 * min_f32(facing, other_facing), 0, 1) : 0;
}

PORTABLE float crease_glint(const Drawing *drawing, Pixel pixel) {
    const SurfaceHit surface = drawing->surfaces.at[ring_offset(drawing, pixel.x, pixel.y)];
    const Vec3 direction = view_ray(&drawing->band.view, (float)pixel.x, (float)pixel.y).direction;
    float glint = 0;
    for (int32_t side = 1; side < 9 && surface.instance != NO_HIT; side += 2) {
        const SurfaceHit *other =
            &drawing->surfaces.at[ring_offset(drawing, pixel.x + side % 3 - 1, pixel.y + side / 3 - 1)];
        if (other->instance == surface.instance) {
            glint = max_f32(glint_between(&surface, other, direction), glint);
        }
    }
    return glint;
}
