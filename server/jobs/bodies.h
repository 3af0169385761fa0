// A job's geometry as the kernels of kernels/solids take it.
#pragma once

#include "kernels/solids/placed.h"
#include "kernels/solids/topology.h"
#include "server/jobs/resident.h"

// Of mesh number `mesh`, until the job ends.
const Topology *job_topology(Job *job, Stream *stream, uint32_t mesh, Error *error);

// For decode: the triangles of all instances. ERROR_WORK_LIMIT if they are more than max-triangles.
bool job_count_triangles(const Job *job, uint64_t *count, Error *error);

// In job->arena. With `as_solids`, bodies have their welded triangles and twins, and one that is inside out
// is reversed.
bool job_bodies(Job *job, Stream *stream, bool as_solids, Bodies *bodies, Error *error);
