// A wave is some samples of some pixels, each of which is one path. All its paths take their next bounce
// together: one kernel traces their rays, and another shades what those met and queues the rays that follow.
// Laine, Karras and Aila 2013, "Megakernels considered harmful".
//
// A path's rays move through the queues in no fixed order, but what it finds goes to its own place.
#pragma once

#include "kernels/device/work_queue.h"
#include "kernels/render/band.h"

// A ray's `tag` is its path's number, under these flags.
enum {
    TAG_PATH = (1 << 27) - 1,
    TAG_SEES_THROUGH = 1 << 27, // it comes from the camera, through nothing but glass
    TAG_GUIDES = 1 << 28, // or through nothing but clear glass and mirrors: the denoiser wants what it meets
    TAG_INSIDE = 1 << 29, // it runs in a solid that absorbs
    TAG_FROM_FLOOR = 1 << 30, // a shadow ray that measures the floor's shadow
};

typedef struct PathRay {
    ALIGNED(16) Vec3 origin;
    uint32_t tag;
    Vec3 direction; // of length 1; or zero for a path that has no pixel
    uint32_t seed;  // its pixel's
} PathRay;

// Arrays of these are read and written in whole, wide accesses.
typedef struct Vec4 {
    ALIGNED(16) Vec3 xyz;
    float w;
} Vec4;

DEVICE_POINTER(DevicePathRays, PathRay);
DEVICE_POINTER(DeviceVec4, Vec4);
DEVICE_POINTER(DeviceHits, Hit);

PORTABLE Vec4 vec4(Vec3 xyz, float w) {
    const Vec4 v = {xyz, w};
    return v;
}

typedef struct BounceQueue {
    WorkQueue queue;
    DevicePathRays rays;
    DeviceVec4
        throughputs; // with the pdf of the ray's direction; infinite if no light's sample could give it
    DeviceVec4 absorptions; // of those that are TAG_INSIDE
} BounceQueue;

typedef struct ShadowQueue {
    WorkQueue queue;
    DevicePathRays rays;
    DeviceVec4 lights; // what each brings if nothing is in its way, with how far it goes
} ShadowQueue;

// What each path has found. Path s x pixel_count + p is sample s of pixel p.
typedef struct PathResults {
    DeviceVec4 lights; // from the model; with 1 if the camera's ray met it
    DeviceVec4 clears; // how much it sees of the background; with the light that reaches the floor there
    DeviceVec4 skies;  // the sky that it sees so; with the light that would reach the floor without the model
    DeviceVec4 albedos; // with 1 if it sees the floor
    DeviceVec4 normals; // with the distance to the first hit
} PathResults;

typedef struct Wave {
    uint32_t first_pixel, pixel_count; // as band_pixel numbers them
    uint32_t first_sample, sample_count;
    uint32_t bounce; // 0 for the camera's rays
    PathResults results;
} Wave;

// What a pair of random numbers is for, at each bounce.
typedef enum Purpose {
    FOR_DIRECTION,
    FOR_LIGHT,
    FOR_CHOICES,
    FOR_ROULETTE,
    FOR_CUT_OUTS,
    FOR_PIXEL,
    FOR_LENS
} Purpose;

PORTABLE uint32_t path_sample(const Wave *wave, uint32_t tag) {
    return wave->first_sample + (tag & TAG_PATH) / wave->pixel_count;
}

PORTABLE Vec2 path_random(const Wave *wave, const PathRay *ray, Purpose purpose) {
    return sobol_pair(hash_with(ray->seed, 8 * wave->bounce + purpose), path_sample(wave, ray->tag));
}
