// The renderer's stage that draws a volume, band by band, over what the shading has drawn.
#pragma once

#include "kernels/render/passes.h"
#include "kernels/render/volume/volume.h"

typedef struct VolumePainter {
    VolumeDrawing drawing;
    DVec3 centre;
    bool smooths_edges;
    uint32_t shadows_left; // points of their grid
} VolumePainter;

// The device memory for a pixel of a band.
enum { VOLUME_PIXEL_SIZE = sizeof(VolumeLayer) + sizeof(float) };

// For each picture. `key` is towards the key light, and NULL if no pass is lit.
void volume_painter_start(VolumePainter *painter, const Volume *volume, const Camera *camera, const Vec3 *key,
                          uint32_t samples);

// Does a slice of what must come before the first band. False if nothing was left to do.
bool volume_painter_prepare(VolumePainter *painter, Stream *stream, WorkMeter meter);

// Lays the volume over the negative, which is taken to be blank if the band has no geometry, and fills
// `values`. Either may be NULL.
void volume_painter_draw(VolumePainter *painter, Stream *stream, const Band *band, Negative negative,
                         DeviceF32 values);

// After that, in the same step, and after the geometry's passes.
void volume_painter_draw_passes(const VolumePainter *painter, Stream *stream, const Passes *passes);
