// Pictures are drawn in bands of rows. A band's pixels are numbered tile by tile, so that a warp's rays stay
// together.
#pragma once

#include "kernels/render/surface/sight.h"

enum { TILE_WIDTH = 8, TILE_HEIGHT = 4, TILE_SIZE = TILE_WIDTH * TILE_HEIGHT };

// A thin lens. Its radii are in top-level space.
typedef struct Lens {
    Vec3 across, down;
    float focus; // the depth that is sharp; 0 for a pinhole
} Lens;

typedef struct Band {
    TopLevel top_level;
    Looks looks;
    WorkMeter meter;
    View view;
    Lens lens;
    int32_t width, height; // of the picture
    int32_t top, bottom;   // its first row, and the one after its last
} Band;

typedef struct Pixel {
    int32_t x, y;
} Pixel;

PORTABLE uint32_t band_tiles_across(const Band *band) {
    return ((uint32_t)band->width + TILE_WIDTH - 1) / TILE_WIDTH;
}

PORTABLE uint32_t band_pixel_count(const Band *band) {
    return (uint32_t)band->width * (uint32_t)(band->bottom - band->top);
}

// How many indices to launch.
PORTABLE uint32_t band_size(const Band *band) {
    return band_tiles_across(band) * (uint32_t)divide_up(band->bottom - band->top, TILE_HEIGHT) * TILE_SIZE;
}

// False where a tile sticks out of the band.
PORTABLE bool band_pixel(const Band *band, uint32_t index, Pixel *pixel) {
    const uint32_t tile = index / TILE_SIZE, within = index % TILE_SIZE, across = band_tiles_across(band);
    // A tile is four quarters of 4 x 2, for warps that spend several lanes on a pixel.
    pixel->x = (int32_t)(tile % across * TILE_WIDTH + (within & 3) + (within >> 2 & 4));
    pixel->y = band->top + (int32_t)(tile / across * TILE_HEIGHT + (within >> 2 & 3));
    return pixel->x < band->width && pixel->y < band->bottom;
}

// The pixel's place in an array of the band's rows.
PORTABLE size_t band_offset(const Band *band, Pixel pixel) {
    return (size_t)(pixel.y - band->top) * (size_t)band->width + (size_t)pixel.x;
}

PORTABLE const Look *band_look(const Band *band, uint32_t instance) {
    return instance_look(&band->top_level, &band->looks, instance);
}

PORTABLE Hit band_trace(const Band *band, ViewRay view, Sight sight) {
    const Ray ray = ray_between(view.origin, view.direction, 0, INFINITY);
    return band->looks.traits & sight_traits(&sight)
               ? ray_seen(&band->top_level, &band->looks, &band->meter, sight, ray, hit_before_all(), false)
               : ray_closest(&band->top_level, &band->meter, ray);
}

// The ray from a point of the unit disc on the lens that meets the pinhole's ray where it is sharp.
PORTABLE ViewRay ray_through_lens(const Band *band, ViewRay ray, Vec2 point) {
    const Lens *lens = &band->lens;
    const Vec3 aside = vec3_add_scaled(vec3_scale(lens->across, point.x), lens->down, point.y);
    const ViewRay moved = {vec3_add_scaled(ray.origin, aside, 1 - band->view.start / lens->focus),
                           vec3_add_scaled(ray.direction, aside, -1 / lens->focus)};
    return moved;
}

// How many times the view's pixel_size a pixel spans at a ray's t.
PORTABLE float view_spread(const View *view, float t) {
    return view->orthographic ? 1 : view->start + t;
}

// Solves step = du first + dv second + dt direction, for a step to the neighbouring pixel's ray, `t` from the
// camera.
PORTABLE Footprint pixel_footprint(const Band *band, ViewRay ray, const Hit *hit, float t) {
    if (hit_is_cap(hit)) {
        return point_footprint(hit);
    }
    const Placement *placement = top_level_placement(&band->top_level, hit->instance);
    const Sides sides = hit_sides(&band->top_level, hit);
    const Vec3 direction = vec3_unit(placement_direction_to_mesh(placement, ray.direction));
    const Vec3 for_u = vec3_cross(sides.second, direction), for_v = vec3_cross(direction, sides.first);
    const float volume = vec3_dot(sides.first, for_u), spread = view_spread(&band->view, t);
    const float scale = sides.scale / (volume == 0 ? 1e-20F : volume);
    Vec3 steps[] = {band->view.across, band->view.down};
    for (int axis = 0; axis < 2; axis++) {
        const Vec3 step = placement_direction_to_mesh(placement, vec3_scale(steps[axis], spread));
        const float u = vec3_dot(step, for_u) * scale, v = vec3_dot(step, for_v) * scale;
        steps[axis] = vec3(-u - v, u, v);
    }
    const Footprint footprint = {hit_weights(hit), steps[0], steps[1]};
    return footprint;
}
