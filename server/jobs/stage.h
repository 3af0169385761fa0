// A job's geometry on its device.
#pragma once

#include "kernels/bvh/stage.h"
#include "server/jobs/job.h"

// Builds the trees that the device lacks, and the top level in job->arena. The stage lasts as long as the
// job, so call this in the first step only. Add stage_estimate to the job's own estimate.
bool job_stage(Job *job, Stream *stream, Stage *stage, Error *error);

// The meter for a step that walks the stage `walks` times: max-work beyond what an intricate mesh may take.
WorkMeter job_walk_meter(const Job *job, Stream *stream, uint64_t walks);

// The device estimate of a job that takes this many rays or points through its stage. Slices shrink with the
// device's memory, so it counts a small one.
size_t job_slices_estimate(const Job *job, uint64_t items);
