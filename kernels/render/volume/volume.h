// A volume that is ready to be drawn: its samples, placed in the world and seen through a transfer function.
//
//     samples_build until they are complete, volume_open, and then give it to a renderer in its RenderScene
#pragma once

#include "kernels/render/volume/drawing.h"
#include "kernels/render/volume/samples.h"
#include "kernels/render/volume/transfer.h"

typedef struct VolumeSpec {
    Transform to_world; // from index space
    VolumeMode mode;
    VolumeLight light;
    double step;             // in index space; at most 1
    const TransferRow *rows; // or NULL for
    TransferPreset preset;
    uint32_t row_count;
    double window[2]; // equal for the preset's
} VolumeSpec;

typedef struct Volume {
    Transform to_world;
    DBox bounds;
    VolumeDrawing drawing; // all that no camera or band decides
} Volume;

// ERROR_INVALID if the placement is beyond what float32 can draw.
bool volume_check(const VolumeSpec *spec, const Array *layout, Error *error);

// About how many steps the longest ray takes.
uint32_t volume_ray_cost(const VolumeSpec *spec, const Array *layout);

// The device memory that it takes beside its samples.
size_t volume_estimate(const VolumeSpec *spec, const Array *layout);

// What lasts goes in `arena`.
bool volume_open(Volume *volume, Stream *stream, Arena *arena, Pool *pool, const VolumeSamples *samples,
                 const VolumeSpec *spec, Error *error);

// Widens the reach to hold what can be seen of the volume. It may wait for the stream.
bool volume_extend_reach(const Volume *volume, Stream *stream, const ReachProbe *probe, Reach *reach,
                         Error *error);
