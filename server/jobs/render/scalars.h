// A render's `scalars`. They colour each mesh that has as many vertices, or else triangles, as they are.
#pragma once

#include "server/jobs/render/params.h"

// In decode: checks them and their range, and adds their needs to job->device_estimate.
bool scalars_plan(Job *job, const RenderParams *params, Error *error);

// Gives them to those meshes' looks in `each`, until the next job_pose.
bool job_scalars(Job *job, Stream *stream, const RenderParams *params, Look *each, Looks *looks,
                 Error *error);
