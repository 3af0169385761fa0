// Pictures are drawn in bands of rows. A band's pixels are numbered tile by tile, so that a warp's rays stay
// together.
#pragma once

#include "kernels/geometry/camera.h"
#include "kernels/rays/traverse.h"
#include "kernels/render/look.h"

enum { TILE_WIDTH = 8, TILE_HEIGHT = 4, TILE_SIZE = TILE_WIDTH * TILE_HEIGHT };

typedef struct Looks {
    Look lone;           // of the only mesh;
    DeviceLooks by_mesh; // or else
} Looks;

typedef struct Band {
    TopLevel top_level;
    Looks looks;
    WorkMeter meter;
    View view;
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
    return band->looks.by_mesh.at
               ? &band->looks.by_mesh.at[top_level_placement(&band->top_level, instance)->mesh]
               : &band->looks.lone;
}

PORTABLE Hit band_trace(const Band *band, ViewRay ray) {
    return ray_closest(&band->top_level, &band->meter, ray_between(ray.origin, ray.direction, 0, INFINITY));
}
