// The parameters of a render, and what they ask of the renderer.
#pragma once

#include "kernels/render/renderer.h"
#include "kernels/render/scalars/colormaps.h"
#include "protocol/parameters/appearance.h"
#include "protocol/parameters/camera.h"
#include "server/jobs/picture.h"
#include "server/jobs/render/volume.h"

typedef enum Ground { GROUND_NONE, GROUND_SHADOW } Ground;
typedef enum Backfaces { BACKFACES_FILE, BACKFACES_SHOW } Backfaces;

#define LEAST_FPS 0.01
#define MOST_FPS 1000

// A switch whose default depends on other things.
typedef struct Switch {
    bool given, value;
} Switch;

typedef struct RenderParams {
    CameraSpec camera;
    CameraList cameras;
    int64_t width, height, samples, frames;
    Shading shading;
    int64_t bounces, seed;
    bool denoise;
    MaterialOverride material;
    const char *variant;
    Backfaces backfaces;
    Surround environment;
    double environment_strength, environment_rotation;
    LightList lights;
    Ground ground;
    Surround background;
    Edges edges;
    uint32_t passes;
    double exposure;
    Tone tone;
    double depth_scale, fps;
    Compression compression;
    int64_t quality;
    Switch turn;
    DeviceArray volume;
    VolumePlacement placement;
    TransferChoice transfer;
    VolumeMode volume_mode;
    VolumeLight volume_light;
    double window[2], volume_step;
    DeviceArray points, colors;
    double radius;
    Array clip;
    DeviceArray scalars;
    Colormap colormap;
    double range[2];
} RenderParams;

extern const Param RENDER_PARAMS[];

// Checks them against the job's limits and each other.
bool render_params_settle(const RenderParams *params, const Job *job, RenderSpec *spec, Error *error);
