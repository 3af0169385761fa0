// These kernels cut triangles with a batch of parallel planes, and join the segments into loops.
//
// A vertex on a plane counts as below it. So a triangle is cut along exactly two sides or none, and the
// neighbour across a cut side is cut too. Segments are joined through those neighbours and never by comparing
// points, so a closed mesh gives closed loops wherever the plane lies.
#pragma once

#include "kernels/device/work.h"
#include "kernels/solids/placed.h"
#include "kernels/solids/topology_kernels.h"

#define NO_END UINT32_MAX

// Segment s has the ends 2 s and 2 s + 1. From the first to the second, the solid is on its left.
typedef struct Segment {
    ALIGNED(16) double sweep; // the signed area of the triangle that it makes with the centre
    uint32_t links[2];        // for each end, the end of the next segment; or NO_END
} Segment;
DEVICE_POINTER(DeviceSegments, Segment);

enum { SEGMENT_HAS_LENGTH = 1, SEGMENT_LEAVES_EDGES = 2, SEGMENT_WALKED = 4 };

// One lane of a GPU's warp walks each plane, since lanes on different loops would wait for each other.
enum { ITEMS_PER_PLANE = 32 };

enum { PROBES_PER_PLANE = 32 };

enum { FLAW_OPEN_LOOPS, FLAW_NEGATIVE_AREAS, FLAW_OVERLAPS, SLICE_FLAWS };

typedef struct Slicing {
    Bodies bodies;
    DVec3 normal, centre; // the second is any point near the geometry
    WorkMeter meter;

    uint32_t plane_count;
    DeviceF64 heights, rising_heights;
    DeviceU32 rising_planes; // the number of each of those

    DeviceU32 cut_counts; // by triangle
    DeviceU64 cut_starts;

    // By segment, sorted by plane and then by triangle.
    uint32_t segment_count;
    DeviceU32 planes, triangles;
    DeviceSegments segments;
    DeviceU8 marks;
    DeviceDVec3 ends;
    // A plane's loops take its segments' places in `loops`, and its points take their ends' places in `path`.
    DeviceU32 loops; // twice the number of points before it in its plane, plus 1 if it is closed
    DeviceU32 path;  // ends

    // By plane.
    DeviceU32 segment_starts, point_counts, loop_counts, point_starts, loop_offsets;
    DeviceF64 areas;
    DeviceU32 flaws; // a count of each of the SLICE_FLAWS

    // The answer. Its numbers go on from those of earlier batches.
    uint32_t planes_before, points_before;
    DeviceDVec3 points;
    DeviceU32 loop_starts, loop_planes;
    DeviceU8 closed;
} Slicing;

PORTABLE DVec3 world_corner(const PlacedTriangle *placed, uint32_t corner) {
    const DVec3 at = corner == 0 ? placed->corners[0] : corner == 1 ? placed->corners[1] : placed->corners[2];
    return dvec3_add(at, placed->body->to_world.offset);
}

PORTABLE DVec3 corner_heights(const Slicing *args, const PlacedTriangle *placed) {
    return dvec3(dvec3_dot(args->normal, world_corner(placed, 0)),
                 dvec3_dot(args->normal, world_corner(placed, 1)),
                 dvec3_dot(args->normal, world_corner(placed, 2)));
}

// How many planes cut the triangle, and the first of them among the rising heights.
PORTABLE uint32_t planes_cutting(const Slicing *args, uint32_t number, uint32_t *first) {
    const PlacedTriangle placed = placed_triangle(&args->bodies, number);
    const DVec3 at = corner_heights(args, &placed);
    const uint32_t *corners = placed.body->triangles.at[placed.triangle].corners;
    *first = count_below_f64(args->rising_heights.at, args->plane_count, min_f64(min_f64(at.x, at.y), at.z));
    const uint32_t end =
        count_below_f64(args->rising_heights.at, args->plane_count, max_f64(max_f64(at.x, at.y), at.z));
    return corners[0] == corners[1] ? 0 : end - *first; // the triangles are the welded ones
}

PORTABLE void slice_count_cuts(const Slicing *args, uint32_t number) {
    uint32_t first;
    args->cut_counts.at[number] = planes_cutting(args, number, &first);
}

// For each segment, before they are sorted.
PORTABLE void slice_list_cuts(const Slicing *args, uint32_t segment) {
    const uint32_t number =
        count_below_u64(args->cut_starts.at, args->bodies.triangle_count, segment + 1ULL) - 1;
    uint32_t first;
    planes_cutting(args, number, &first);
    args->planes.at[segment] = args->rising_planes.at[first + segment - args->cut_starts.at[number]];
    args->triangles.at[segment] = number;
}

PORTABLE void slice_find_planes(const Slicing *args, uint32_t plane) {
    args->segment_starts.at[plane] = count_below_u32(args->planes.at, args->segment_count, plane);
}

// The end that continues end `end` of a segment, which lies on this side of its triangle.
PORTABLE uint32_t end_across(const Slicing *args, uint32_t segment, const PlacedTriangle *placed,
                             uint32_t side, uint32_t end) {
    const uint32_t twin = placed->body->twins.at[3 * placed->triangle + side], neighbour = twin / 6;
    if (twin == NO_TWIN || neighbour - placed->body->first_triangle >= placed->body->triangle_count) {
        return NO_END;
    }
    const uint32_t *starts = &args->segment_starts.at[args->planes.at[segment]];
    const uint32_t number = args->triangles.at[segment] - placed->triangle + neighbour;
    return 2 * (starts[0] + count_below_u32(args->triangles.at + starts[0], starts[1] - starts[0], number)) +
           (twin % 2 ? end : 1 - end);
}

PORTABLE void slice_cut(const Slicing *args, uint32_t segment) {
    const PlacedTriangle placed = placed_triangle(&args->bodies, args->triangles.at[segment]);
    const DVec3 at = corner_heights(args, &placed);
    const double height = args->heights.at[args->planes.at[segment]];
    uint8_t marks = 0;
    for (uint32_t side = 0; side < 3; side++) {
        const uint32_t next = (side + 1) % 3;
        const bool rises = dvec3_axis(at, (int)next) > height;
        if (rises == (dvec3_axis(at, (int)side) > height)) {
            continue;
        }
        const uint32_t low = rises ? side : next, high = rises ? next : side,
                       end = rises != placed.body->reversed;
        const double share =
            (height - dvec3_axis(at, (int)low)) / (dvec3_axis(at, (int)high) - dvec3_axis(at, (int)low));
        const DVec3 from = world_corner(&placed, low);
        const DVec3 point = dvec3_add_scaled(from, dvec3_sub(world_corner(&placed, high), from), share);
        args->ends.at[2 * segment + end] =
            dvec3_add_scaled(point, args->normal, height - dvec3_dot(args->normal, point));
        args->segments.at[segment].links[end] = end_across(args, segment, &placed, side, end);
        marks |= share > 0 ? SEGMENT_LEAVES_EDGES : 0;
    }
    const DVec3 *ends = &args->ends.at[2 * (size_t)segment], along = dvec3_sub(ends[1], ends[0]);
    args->segments.at[segment].sweep =
        dvec3_dot(args->normal, dvec3_cross(dvec3_sub(ends[0], args->centre), along)) / 2;
    args->marks.at[segment] = marks | (dvec3_largest(along) > 0 ? SEGMENT_HAS_LENGTH : 0);
}

// The loops that have been found in one plane so far.
typedef struct LoopWalk {
    uint32_t *path, *loops;
    uint32_t point_count, loop_count, open_count, steps;
    double area;
} LoopWalk;

// Adds the loop that starts at this end. Where the faces disagree, it runs the way that most of them say.
PORTABLE void walk_loop(const Slicing *args, LoopWalk *walk, uint32_t first_end) {
    uint32_t *path = walk->path + walk->point_count, count = 0, end = first_end, last, all_marks = 0;
    int32_t votes = 0;
    double area = 0, bulk = 0;
    do {
        const Segment segment = args->segments.at[end / 2];
        const uint8_t marks = args->marks.at[end / 2];
        args->marks.at[end / 2] = SEGMENT_WALKED;
        if (marks & SEGMENT_HAS_LENGTH) {
            path[count++] = end;
        }
        all_marks |= marks;
        votes += end % 2 ? -1 : 1;
        area += end % 2 ? -segment.sweep : segment.sweep;
        bulk += fabs(segment.sweep);
        last = end ^ 1;
        end = end % 2 ? segment.links[0] : segment.links[1];
    } while (end != NO_END && end != first_end && work_step(&args->meter, &walk->steps));

    const bool closed = end == first_end;
    // A plane that only touches a tip or a ridge cuts nothing.
    if (count == 0 || (closed && !(all_marks & SEGMENT_LEAVES_EDGES) && fabs(area) <= 0x1p-40 * bulk)) {
        return;
    }
    if (!closed) {
        path[count++] = last;
    }
    for (uint32_t at = 0; votes < 0 && at < count / 2; at++) {
        const uint32_t kept = path[at];
        path[at] = path[count - 1 - at];
        path[count - 1 - at] = kept;
    }
    walk->loops[walk->loop_count++] = 2 * walk->point_count + closed;
    walk->point_count += count;
    walk->open_count += !closed;
    walk->area += !closed ? 0 : votes < 0 ? -area : area;
}

PORTABLE void slice_walk(const Slicing *args, uint32_t item) {
    if (item % ITEMS_PER_PLANE != 0) {
        return;
    }
    const uint32_t plane = item / ITEMS_PER_PLANE;
    const uint32_t first = args->segment_starts.at[plane], end = args->segment_starts.at[plane + 1];
    LoopWalk walk = {args->path.at + 2 * (size_t)first, args->loops.at + first, 0, 0, 0, 0, 0};
    // Open lines come first, from their loose ends. What is left is closed.
    for (int closed = 0; closed < 2; closed++) {
        for (uint32_t at = first; at < end && work_step(&args->meter, &walk.steps); at++) {
            const uint32_t *links = args->segments.at[at].links;
            if ((closed || links[0] == NO_END || links[1] == NO_END) &&
                args->marks.at[at] != SEGMENT_WALKED) {
                walk_loop(args, &walk, 2 * at + (!closed && links[0] != NO_END));
            }
        }
    }
    args->point_counts.at[plane] = walk.point_count;
    args->loop_counts.at[plane] = walk.loop_count;
    args->areas.at[plane] = walk.area;
    atomic_add_u32(&args->flaws.at[FLAW_OPEN_LOOPS], walk.open_count);
    atomic_add_u32(&args->flaws.at[FLAW_NEGATIVE_AREAS], walk.area < 0);
}

// Finds the winding number of a point just inside an outline. It is more than 1 only where bodies overlap.
// The points are spread over the plane's segments, and lie deep enough that bodies which touch do not count.
PORTABLE void slice_probe_overlaps(const Slicing *args, uint32_t item) {
    const uint32_t plane = item / PROBES_PER_PLANE;
    if (args->loop_counts.at[plane] < 2) {
        return;
    }
    const uint32_t first = args->segment_starts.at[plane], end = args->segment_starts.at[plane + 1];
    const double place = (item % PROBES_PER_PLANE + 0.382) / (double)PROBES_PER_PLANE * (end - first);
    const DVec3 *own = &args->ends.at[2 * ((size_t)first + (uint32_t)place)],
                along = dvec3_sub(own[1], own[0]);
    if (dvec3_largest(along) == 0) {
        return;
    }
    const DVec3 ahead = dvec3_unit(along), left = dvec3_cross(args->normal, ahead);
    const double depth = 0x1p-18 * (dvec3_length(dvec3_sub(own[0], args->centre)) + dvec3_length(along));
    const DVec3 probe = dvec3_add_scaled(dvec3_add_scaled(own[0], along, place - floor(place)), left, depth);
    int32_t winding = 0;
    for (uint32_t at = first, steps = 0; at < end && work_step(&args->meter, &steps); at++) {
        const DVec3 a = dvec3_sub(args->ends.at[2 * (size_t)at], probe),
                    b = dvec3_sub(args->ends.at[2 * (size_t)at + 1], probe);
        const bool goes_ahead = dvec3_dot(b, ahead) > 0;
        if (goes_ahead != (dvec3_dot(a, ahead) > 0) &&
            goes_ahead == (dvec3_dot(args->normal, dvec3_cross(a, b)) > 0)) {
            winding += goes_ahead ? 1 : -1;
        }
    }
    atomic_add_u32(&args->flaws.at[FLAW_OVERLAPS], winding > 1);
}

PORTABLE void slice_gather_points(const Slicing *args, uint32_t point) {
    const uint32_t plane = run_holding(args->point_starts.at, args->plane_count, point);
    args->points.at[point] =
        args->ends
            .at[args->path.at[2 * args->segment_starts.at[plane] + point - args->point_starts.at[plane]]];
}

PORTABLE void slice_gather_loops(const Slicing *args, uint32_t loop) {
    const uint32_t plane = run_holding(args->loop_offsets.at, args->plane_count, loop);
    const uint32_t record =
        args->loops.at[args->segment_starts.at[plane] + loop - args->loop_offsets.at[plane]];
    args->loop_starts.at[loop] = args->points_before + args->point_starts.at[plane] + record / 2;
    args->loop_planes.at[loop] = args->planes_before + plane;
    args->closed.at[loop] = record % 2;
}
