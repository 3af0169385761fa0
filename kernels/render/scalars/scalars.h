// Values on a mesh, drawn through a colour map. They are interpolated before the map is applied, so a
// triangle shows every colour between those of its corners.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/maths/srgb.h"

// A map has one more colour, for NaN.
enum { COLORMAP_SIZE = 256 };

typedef struct Scalars {
    DeviceF32 shares;          // 0 and 1 at the ends of the map, and beyond them too; NULL if there are none
    DeviceTriangles triangles; // if the shares go by vertex; otherwise they go by triangle or by point
    DeviceColors colormap;
} Scalars;

// `u` and `v` are the weights of the triangle's second and third corners.
PORTABLE Vec3 scalar_color(const Scalars *scalars, uint32_t triangle, float u, float v) {
    const float *shares = scalars->shares.at;
    const uint32_t *corners = scalars->triangles.at ? scalars->triangles.at[triangle].corners : NULL;
    float share = shares[corners ? corners[0] : triangle];
    if (corners) {
        share = fmaf(v, shares[corners[2]] - share, fmaf(u, shares[corners[1]] - share, share));
    }
    const uint32_t step = isnan(share)
                              ? (uint32_t)COLORMAP_SIZE
                              : (uint32_t)clamp_f32(share * (float)COLORMAP_SIZE, 0, COLORMAP_SIZE - 1);
    return linear_of_color(scalars->colormap.at[step]);
}
