// What the jobs that make a mesh on a device share.
#pragma once

#include "server/jobs/job.h"

// ERROR_WORK_LIMIT if a mesh of this many triangles is past the limit. Ask before taking its memory.
bool made_mesh_check_size(const Job *job, uint64_t triangle_count, Error *error);

// Downloads the vertices and triangles into job->made_mesh, with z up. Positions are offsets from `origin`.
bool made_mesh_take(Job *job, Stream *stream, DVec3 origin, DeviceVec3 positions, uint32_t vertex_count,
                    DeviceTriangles triangles, uint32_t triangle_count, Error *error);
