// What drawing a job's meshes takes besides their trees.
#pragma once

#include "server/jobs/render/params.h"

// Derives what the device lacks. The rest goes in job->arena.
bool job_looks(Job *job, Stream *stream, const RenderSpec *spec, Looks *looks, Error *error);
