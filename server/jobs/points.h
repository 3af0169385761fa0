// Point clouds in a job's geometry: the size of their spheres, and a cloud that comes as arrays.
#pragma once

#include "kernels/bvh/top_level.h"
#include "server/jobs/job.h"

// The row for a struct's `double radius`.
#define RADIUS_PARAM(Struct)                                                                              \
    {                                                                                                     \
        PARAM(Struct, radius, NUMBER),                                                                    \
            .range = {SMALLEST_RADIUS, TREE_REACH / 4},                                                   \
            .help =                                                                                       \
                "Of the spheres that stand for a point cloud's points, before any transform. By default " \
                "it follows from their spacing."                                                          \
    }

bool job_has_points(const Job *job);

// In the first step, before job_top_level. `radius` is NaN for each cloud's default.
bool job_set_radius(Job *job, double radius, Error *error);

// In decode: adds `points`, if they are given, as the geometry's last mesh and last instance.
bool job_add_points(Job *job, const DeviceArray *points, const DeviceArray *colors, Error *error);

// In the first step, before anything uses the geometry: gives that mesh its positions and colours.
bool job_take_points(Job *job, Stream *stream, const DeviceArray *points, const DeviceArray *colors,
                     Error *error);
