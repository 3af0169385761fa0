// What the kernels that draw a volume are given.
#pragma once

#include "kernels/render/film/develop.h"
#include "kernels/render/volume/medium.h"

typedef enum VolumeLight { VOLUME_SURFACE, VOLUME_SHADOWED, VOLUME_SOFT, VOLUME_UNLIT } VolumeLight;

// How much of the key light reaches each point of a grid over the volume. It holds the fourth root of that
// share, which falls gently enough to be blended.
typedef struct ShadowGrid {
    DeviceF32 roots; // or NULL
    Index3 shape;    // at least 2 along each axis
    Vec3 scale;      // from index space to its own
    float spacing;   // its widest, in index space
} ShadowGrid;

typedef struct VolumeLighting {
    VolumeLight kind;
    Vec3 key, eye, halfway; // towards each, of length 1
    ShadowGrid shadows;
} VolumeLighting;

typedef enum VolumeMode { VOLUME_COMPOSITE, VOLUME_MAX, VOLUME_SLICE } VolumeMode;

// What a part of a ray emits, and the share of what is behind it that gets through.
typedef struct VolumeLayer {
    ALIGNED(16) Vec3 light;
    float transmittance;
} VolumeLayer;

DEVICE_POINTER(DeviceVolumeLayers, VolumeLayer);

typedef struct VolumeDrawing {
    Band band;
    View view;   // the band's, in volume space
    Vec3 centre; // the volume's, in top-level space
    Medium medium;
    VolumeLighting lighting;
    VolumeMode mode;
    float slice_t;
    float window_low, window_scale; // from a sample to a grey, unless
    bool colored;                   // the transfer function colours a slice or a projection

    // These have the rows from `first_row` on, which may start and end one row outside the band.
    int32_t first_row;
    DeviceF32 ends; // the depth of the nearest surface, negated if it is only at the pixel's rim; or NULL
    DeviceVolumeLayers scouts; // the front layer at each pixel's centre; or NULL
    bool scouting;

    // The band's own rows. Each may be NULL.
    Negative negative; // has not been drawn on if there are no `ends`
    DeviceF32 values;
} VolumeDrawing;
