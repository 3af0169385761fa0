// The modes of intersect, each for one slice of rays. Ask stream_check_work before trusting what they wrote.
#pragma once

#include "kernels/rays/casting.h"

// The tables go in `arena`. Angles are in degrees, and `azimuths` is NULL for even steps.
Lidar lidar_upload(Stream *stream, Arena *arena, const Transform *poses, uint32_t pose_count,
                   const double *elevations, uint32_t beams, const double *azimuths, uint32_t steps);

// The first row with a ray_fault, or UINT32_MAX. It waits for the stream.
uint32_t intersect_first_fault(Stream *stream, Rows list, uint32_t count);

// A row for each ray, in all the columns but `ray`.
void intersect_closest(Stream *stream, const RayBatch *batch, const HitColumns *hits);

void intersect_any(Stream *stream, const RayBatch *batch, DeviceU8 hit);
void intersect_count(Stream *stream, const RayBatch *batch, DeviceU32 counts);

typedef struct CrossingPlan {
    DeviceU64 starts; // each ray's first row, in scratch memory
    uint32_t row_count;
} CrossingPlan;

// Counts the rows that intersect_all will write. It shortens the slice until they are at most `most_rows`, or
// it has one ray.
bool intersect_plan_all(Stream *stream, RayBatch *batch, uint32_t most_rows, CrossingPlan *plan,
                        Error *error);

// A row for each crossing: by ray, t, instance and triangle.
bool intersect_all(Stream *stream, const RayBatch *batch, const CrossingPlan *plan, const HitColumns *hits,
                   Error *error);
