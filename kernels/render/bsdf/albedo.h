// How much light the glossy lobes reflect in all, by the eye's angle and the roughness. A layer leaves the
// rest to what lies under it, and a rough lobe is scaled to give back what its facets hide from each other.
#pragma once

#include "kernels/device/stream.h"

enum { ALBEDO_SIDE = 32 };

typedef struct Albedo {
    // GGX with Schlick's reflectance gives head_on x F0 + grazing x F90.
    ALIGNED(16) float head_on;
    float grazing;
    float sheen;
} Albedo;

// Rows go by roughness and columns by the root of the cosine, each from 0 to 1.
DEVICE_POINTER(DeviceAlbedos, Albedo);

PORTABLE Albedo albedo_mixed(Albedo from, Albedo to, float share) {
    const Albedo mixed = {fmaf(to.head_on - from.head_on, share, from.head_on),
                          fmaf(to.grazing - from.grazing, share, from.grazing),
                          fmaf(to.sheen - from.sheen, share, from.sheen)};
    return mixed;
}

PORTABLE Albedo albedo_at(const Albedo *table, float cosine, float roughness) {
    const float x = sqrtf(clamp_f32(cosine, 0, 1)) * (float)(ALBEDO_SIDE - 1);
    const float y = clamp_f32(roughness, 0, 1) * (float)(ALBEDO_SIDE - 1);
    const uint32_t column = min_u32((uint32_t)x, ALBEDO_SIDE - 2),
                   row = min_u32((uint32_t)y, ALBEDO_SIDE - 2);
    const Albedo *near = &table[row * ALBEDO_SIDE + column], *far = near + ALBEDO_SIDE;
    return albedo_mixed(albedo_mixed(near[0], near[1], x - (float)column),
                        albedo_mixed(far[0], far[1], x - (float)column), y - (float)row);
}

BEGIN_C

// In host memory. The first call integrates it.
const Albedo *albedo_table(void);

END_C
