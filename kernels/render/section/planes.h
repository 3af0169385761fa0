// The planes that cut a picture's geometry. Each takes away a half-space, so what stays is convex, and a ray
// runs through it along one interval.
#pragma once

#include "kernels/device/memory.h"
#include "kernels/rays/ray.h"

enum { MOST_PLANES = 16 };

#define NO_PLANE UINT32_MAX

// In top-level space. A point p is cut away if normal . p > offset.
typedef struct Plane {
    ALIGNED(16) Vec3 normal; // of length 1
    float offset;
} Plane;

DEVICE_POINTER(DevicePlanes, Plane);

typedef struct Section {
    DevicePlanes planes;
    uint32_t plane_count;
    float reach;     // the top level's
    bool has_solids; // otherwise nothing is capped
    // Each instance's first triangle, if the instances are the parts of one mesh in their own places. A shell
    // may then run through several of them.
    DeviceU32 part_starts;
} Section;

// The range of a ray's t that stays, which is empty if entry > exit, and the planes that end it.
typedef struct KeptSpan {
    float entry, exit;
    uint32_t entry_plane, exit_plane;
} KeptSpan;

// How far a point is inside a plane. The plane is moved out by a little more than the rounding of a ray from
// that point, so that a face which lies in it stays whole.
PORTABLE float plane_room(const Section *section, Plane plane, Vec3 point) {
    return fmaf(RAY_ROUNDING / 4, vec3_largest(point) + section->reach,
                plane.offset - vec3_dot(plane.normal, point));
}

PORTABLE bool section_keeps(const Section *section, Vec3 point) {
    bool kept = true;
    for (uint32_t number = 0; number < section->plane_count; number++) {
        kept &= plane_room(section, section->planes.at[number], point) >= 0;
    }
    return kept;
}

PORTABLE KeptSpan section_span(const Section *section, Ray ray) {
    KeptSpan span = {ray.t_min, ray.t_max, NO_PLANE, NO_PLANE};
    for (uint32_t number = 0; number < section->plane_count; number++) {
        const Plane plane = section->planes.at[number];
        const float room = plane_room(section, plane, ray.origin),
                    outward = vec3_dot(plane.normal, ray.direction), t = room / outward;
        if (room < 0 && !(outward < 0 && t < INFINITY)) {
            const KeptSpan empty = {INFINITY, -INFINITY, NO_PLANE, NO_PLANE};
            return empty;
        }
        if (outward < 0 && t > span.entry) {
            span.entry = t;
            span.entry_plane = number;
        } else if (outward > 0 && t < span.exit) {
            span.exit = t;
            span.exit_plane = number;
        }
    }
    return span;
}
