// Where a job's rays come from: a list, or a camera or a lidar whose rays are made as they are needed.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/geometry/camera.h"
#include "kernels/rays/ray.h"

DEVICE_POINTER(DeviceTransforms, Transform);
DEVICE_POINTER(DeviceSinCos, SinCos);

// Rows of float32 or of float64, whichever is there. Lists of points are held so too.
typedef struct Rows {
    DeviceF32 narrow;
    DeviceF64 wide;
    uint32_t length;
} Rows;

PORTABLE double rows_number(const Rows *rows, uint32_t row, uint32_t column) {
    const size_t at = (size_t)row * rows->length + column;
    return rows->wide.at ? rows->wide.at[at] : rows->narrow.at[at];
}

PORTABLE DVec3 rows_vector(const Rows *rows, uint32_t row, uint32_t column) {
    const size_t at = (size_t)row * rows->length + column;
    return rows->wide.at ? dvec3(rows->wide.at[at], rows->wide.at[at + 1], rows->wide.at[at + 2])
                         : dvec3(rows->narrow.at[at], rows->narrow.at[at + 1], rows->narrow.at[at + 2]);
}

typedef struct Lidar {
    DeviceTransforms poses;
    DeviceSinCos angles; // of each beam's elevation, and then of each step's azimuth
    uint32_t beams, steps;
} Lidar;

typedef struct LidarAiming {
    Lidar lidar;
    DeviceF64 elevations, azimuths; // with no azimuths, the steps are even
} LidarAiming;

PORTABLE void lidar_aim(const LidarAiming *args, uint32_t index) {
    const Lidar *lidar = &args->lidar;
    lidar->angles.at[index] =
        sincos_degrees(index < lidar->beams ? args->elevations.at[index]
                       : args->azimuths.at  ? args->azimuths.at[index - lidar->beams]
                                            : 360.0 * (index - lidar->beams) / lidar->steps);
}

typedef enum SourceKind { SOURCE_LIST, SOURCE_CAMERA, SOURCE_LIDAR } SourceKind;

enum { RAY_COLUMNS = 6, RANGED_RAY_COLUMNS = 8 };

// Within these, a ray stays in float32's range under any transform that is taken.
#define SHORTEST_DIRECTION 1e-20
#define LONGEST_DIRECTION 1e20

typedef enum RayFault {
    RAY_SOUND,
    RAY_BAD_ORIGIN,
    RAY_NO_DIRECTION,
    RAY_BAD_DIRECTION,
    RAY_BAD_RANGE
} RayFault;

PORTABLE double taxicab_length(DVec3 v) {
    return fabs(v.x) + fabs(v.y) + fabs(v.z);
}

// Each test also fails for a NaN.
PORTABLE RayFault ray_fault(const Rows *list, uint32_t row) {
    const double length = taxicab_length(rows_vector(list, row, 3));
    if (!(taxicab_length(rows_vector(list, row, 0)) <= FARTHEST_POINT)) {
        return RAY_BAD_ORIGIN;
    }
    if (!(length >= SHORTEST_DIRECTION && length <= LONGEST_DIRECTION)) {
        return length == 0 ? RAY_NO_DIRECTION : RAY_BAD_DIRECTION;
    }
    const bool ranged = list->length == RANGED_RAY_COLUMNS;
    return ranged && (isnan(rows_number(list, row, 6)) || isnan(rows_number(list, row, 7))) ? RAY_BAD_RANGE
                                                                                            : RAY_SOUND;
}

typedef struct RayChecking {
    Rows list;
    DeviceU32 first_fault;
} RayChecking;

PORTABLE void rays_check(const RayChecking *args, uint32_t row) {
    if (ray_fault(&args->list, row) != RAY_SOUND) {
        atomic_min_u32(args->first_fault.at, row);
    }
}

// One slice of a job's rays.
typedef struct RaySource {
    SourceKind kind;
    uint32_t first, count; // the job's number for the slice's ray 0, and how many it has
    float t_min, t_max;    // unless the rays have their own
    uint32_t row_length;   // of a camera or lidar, whose rays lie side by side in rows
    Rows list;             // the slice's own
    View view;
    Lidar lidar;
} RaySource;

// A ray, and what to add to the t of its hits.
typedef struct LedRay {
    Ray ray;
    double lead;
} LedRay;

// After a lead, t is finer than it is reported. So the ends of the range take in all that rounds to them, and
// a t which was reported is found again.
PORTABLE double rounding_slack(float t, double lead) {
    return lead != 0 ? 0x1p-24 * f32_of_bits(bits_of_f32(t) & 0x7F800000) : 0;
}

PORTABLE LedRay ray_from_world(const TopLevel *top_level, DVec3 origin, DVec3 direction, float t_min,
                               float t_max) {
    const DVec3 start = dvec3_sub(origin, top_level->origin);
    // What follows would give the same for a ray that starts nearby, but slowly.
    if (start_is_near(top_level, start)) {
        const LedRay unled = {ray_between(dvec3_narrow(start), dvec3_narrow(direction), t_min, t_max), 0};
        return unled;
    }
    const double lead = ray_lead(top_level, start, direction);
    const LedRay led = {ray_after_lead(top_level, start, direction, lead, t_min - rounding_slack(t_min, lead),
                                       t_max + rounding_slack(t_max, lead)),
                        lead};
    return led;
}

PORTABLE LedRay listed_ray(const RaySource *source, const TopLevel *top_level, uint32_t index) {
    const Rows *list = &source->list;
    const bool ranged = list->length == RANGED_RAY_COLUMNS;
    return ray_from_world(top_level, rows_vector(list, index, 0), rows_vector(list, index, 3),
                          ranged ? (float)rows_number(list, index, 6) : source->t_min,
                          ranged ? (float)rows_number(list, index, 7) : source->t_max);
}

PORTABLE LedRay camera_ray(const RaySource *source, uint32_t row, uint32_t column) {
    const ViewRay ray = view_ray(&source->view, (float)column, (float)row);
    const double lead = source->view.start;
    const LedRay led = {ray_between(ray.origin, ray.direction,
                                    (float)(source->t_min - rounding_slack(source->t_min, lead) - lead),
                                    (float)(source->t_max + rounding_slack(source->t_max, lead) - lead)),
                        lead};
    return led;
}

PORTABLE LedRay lidar_ray(const RaySource *source, const TopLevel *top_level, uint32_t row, uint32_t step) {
    const Lidar *lidar = &source->lidar;
    const Transform *pose = &lidar->poses.at[row / lidar->beams];
    const SinCos up = lidar->angles.at[row % lidar->beams], around = lidar->angles.at[lidar->beams + step];
    const DVec3 direction =
        transform_direction(pose, dvec3(up.cos * around.cos, up.cos * around.sin, up.sin));
    return ray_from_world(top_level, pose->offset, dvec3_scale(direction, 1 / dvec3_length(direction)),
                          source->t_min, source->t_max);
}

// Ray `index` of the slice.
PORTABLE LedRay source_ray(const RaySource *source, const TopLevel *top_level, uint32_t index) {
    if (source->kind == SOURCE_LIST) {
        return listed_ray(source, top_level, index);
    }
    const uint32_t row = (source->first + index) / source->row_length,
                   column = (source->first + index) % source->row_length;
    return source->kind == SOURCE_CAMERA ? camera_ray(source, row, column)
                                         : lidar_ray(source, top_level, row, column);
}
