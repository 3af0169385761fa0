// What drawing a job's meshes takes besides their trees.
#pragma once

#include "server/jobs/render/params.h"

// In decode: checks the variant, the planes and the scalars, and adds to job->device_estimate.
bool looks_plan(Job *job, const RenderParams *params, Error *error);

// Derives what the device lacks. The rest goes in job->pose_arena.
bool job_looks(Job *job, Stream *stream, const RenderParams *params, const RenderSpec *spec,
               const TopLevel *top_level, Looks *looks, Error *error);
