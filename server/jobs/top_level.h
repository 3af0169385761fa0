// A job's geometry on its device.
#pragma once

#include "kernels/bvh/top_level.h"
#include "server/jobs/resident.h"

// Builds the trees that the device lacks, and the top level in job->pose_arena. Call it in the first step,
// and again only after job_pose. Add top_level_estimate to the job's own estimate.
bool job_top_level(Job *job, Stream *stream, TopLevel *top_level, Error *error);

// The meter for a step that walks the top level `walks` times: max-work beyond what an intricate mesh may
// take.
WorkMeter job_walk_meter(const Job *job, Stream *stream, uint64_t walks);

// The device estimate of a job that takes this many rays or points through its top level. Slices shrink with
// the device's memory, so it counts a small one.
size_t job_slices_estimate(const Job *job, uint64_t items);
