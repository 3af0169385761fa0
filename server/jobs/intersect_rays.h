// The rays of an intersect job, from its parameters to slices on a device.
#pragma once

#include "server/jobs/ray_masks.h"

typedef struct LidarSpec {
    bool given;
    Array poses, elevations, azimuths;
    int64_t steps;
} LidarSpec;

extern const Param LIDAR_PARAMS[];

typedef struct RayRequest {
    DeviceArray rays;
    CameraSpec camera;
    int64_t width, height;
    LidarSpec lidar;
    double t_min, t_max;
    RayMasks masks;
    bool from_surface;

    // Set by ray_request_check.
    uint32_t rank, count;
    size_t shape[3];
    Transform *poses;
    RaySource source;
    RayFilter filter;
} RayRequest;

// For decode. It adds to the job's estimate.
bool ray_request_check(RayRequest *request, Job *job, Error *error);

// For the first step.
bool ray_request_start(RayRequest *request, Job *job, Stream *stream, const TopLevel *top_level,
                       Error *error);

// Up to `most` rays from `first` on. A list of them is in scratch memory, and may yet prove to have a bad
// row.
bool ray_request_slice(const RayRequest *request, Stream *stream, uint32_t first, uint32_t most,
                       RaySource *slice, Error *error);

// The filter for that slice. Its masks are in scratch memory.
RayFilter ray_request_filter(const RayRequest *request, Stream *stream, const RaySource *slice);
