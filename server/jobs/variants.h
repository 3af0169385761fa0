// A job's own variants of its meshes: cut down to some of their parts, or posed.
//
// A cut mesh is an ordinary one to the job, with its triangles numbered from 0. Only results need the file's
// numbers back. A posed mesh is one more entry of the geometry, whose positions are only on the device, and
// instances in the same pose share it. The skin that it is made from stays on the device between jobs.
#pragma once

#include "protocol/parameters/selection.h"
#include "server/jobs/job.h"

// Makes room for `count` more meshes in the geometry. They are counted as job_set_mesh sets them.
bool job_reserve_meshes(Job *job, uint32_t count, Error *error);
void job_set_mesh(Job *job, uint32_t mesh, JobMesh value);

// ---- Parts.

// Of the geometry's only mesh.
bool job_keep_parts(Job *job, const PartChoice *choice, Error *error);

// Turns triangles' numbers on the device into the file's, in place. Negative ones stay, and `numbers` may be
// NULL.
void job_renumber_triangles(const Job *job, Stream *stream, void *numbers, size_t count);

// The file's number for the last triangle of a mesh, or for the last point of a cloud.
int64_t job_last_triangle(const Job *job, uint32_t mesh);

// With those of the parts that were left out.
uint32_t job_file_triangle_count(const Job *job, uint32_t mesh);

// ---- Poses.

// Gives each instance the mesh for its moment, whose clip may be NO_CLIP. There are `count` moments: one for
// each instance, or one for all.
bool job_choose_poses(Job *job, const Moment *moments, uint32_t count, Error *error);

// The longest of the posed meshes' clips, in seconds.
double job_clip_duration(const Job *job);

// For host memory that is needed only until the next job_pose.
static inline Pool *job_pose_pool(Job *job) {
    return job->has_poses ? &job->pose_pool : job->pool;
}

// Poses them, `elapsed` seconds after their own times; a clip that has ended starts again. The runner does
// this before the first step, with 0. It frees all in job->pose_arena and job->pose_pool, so a job may call
// it only before anything else in a step.
bool job_pose(Job *job, Stream *stream, double elapsed, Error *error);
