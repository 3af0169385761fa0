// How a job hands over the mesh that it makes. It becomes columns, a file, a stored mesh, a picture or
// another job's input, and in the last two cases it stays on the device.
#pragma once

#include "server/jobs/job.h"

// ERROR_WORK_LIMIT if a mesh of this many triangles is past the limit. Ask before taking its memory.
bool made_mesh_check_size(const Job *job, uint64_t triangle_count, Error *error);

// False if only the job's own columns are wanted.
bool job_wants_mesh(const Job *job);

// In the last step. The mesh may be in scratch memory, or in the job's pool. Its `host` needs no bounds, and
// is copied to job->made, where encode may add to it. The column `vertices` is left alone if the job has
// given it already.
bool job_give_mesh(Job *job, Stream *stream, DeviceMesh mesh, Error *error);
