// A render's `clip`: its planes, and the closed shells that they cap.
#pragma once

#include "server/jobs/render/params.h"

// In decode: checks the planes, and adds their needs to job->device_estimate.
bool section_plan(Job *job, const Array *clip, Error *error);

// Gives `looks` the planes, and each mesh's look in `each` its shells, until the next job_pose.
bool job_section(Job *job, Stream *stream, const Array *clip, const TopLevel *top_level, Look *each,
                 Looks *looks, Error *error);
