// A render's `volume`: its parameters, and its way from an array to something that can be drawn.
#pragma once

#include "kernels/render/renderer.h"
#include "server/jobs/job.h"
#include "server/jobs/volume_placement.h"

typedef struct TransferChoice {
    bool given;
    TransferPreset preset;
    Array rows; // its data is NULL for a preset
} TransferChoice;

extern const ParamCustom TRANSFER_PARAM;
extern const char *const VOLUME_MODES[], *const VOLUME_LIGHTS[];

typedef struct JobVolume {
    VolumeSpec spec;
    VolumeSamples samples;
    Volume volume;
    bool opened;
} JobVolume;

struct RenderParams;

// In decode, before the views are planned: checks the parameters, completes `spec`, and turns a camera that
// has no direction to the front of a scan. Adds to job->device_estimate.
bool volume_plan(JobVolume *self, Job *job, struct RenderParams *params, RenderSpec *spec, Error *error);

// In the first steps, until it is done, and before anything else goes in job->arena. Gives NULL if the render
// has no volume.
Step volume_take(JobVolume *self, Job *job, Stream *stream, const DeviceArray *array, const Volume **volume,
                 Error *error);

// Towards the first sun among the lamps, or zero.
Vec3 volume_sun(const LightingSpec *lighting);
