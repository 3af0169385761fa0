// The parameters that let rays pass through some instances, for the jobs that cast them.
#pragma once

#include "kernels/rays/casting.h"
#include "server/jobs/job.h"

typedef struct RayMasks {
    Array groups;
    DeviceArray mask;
} RayMasks;

#define RAY_MASK_PARAMS(Owner, shapes, each)                                                              \
    {.name = "groups",                                                                                    \
     .type = PARAM_ARRAY,                                                                                 \
     .offset = offsetof(Owner, masks.groups),                                                             \
     .size = sizeof(Array),                                                                               \
     .shape = "I",                                                                                        \
     .element = AS_GIVEN,                                                                                 \
     .help = "32 bits for each instance, by default all set."},                                           \
    {                                                                                                     \
        .name = "mask", .type = PARAM_DEVICE_ARRAY, .offset = offsetof(Owner, masks.mask),                \
        .size = sizeof(DeviceArray), .shape = (shapes), .spread = true, .streamed = true,                 \
        .element = AS_GIVEN,                                                                              \
        .help = "A ray hits only the instances whose groups share a bit with its mask. Give 32 bits for " \
                "all the rays, or " each "."                                                              \
    }

// For decode. The caller checks the mask's shape.
bool ray_masks_check(RayMasks *masks, Job *job, Error *error);

// For the first step. It sets the filter's groups, and marks it as used if either parameter was given.
bool ray_masks_start(RayMasks *masks, Job *job, Stream *stream, const TopLevel *top_level, RayFilter *filter,
                     Error *error);
