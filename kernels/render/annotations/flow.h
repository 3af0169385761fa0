// Optical flow, from the passes that say what each pixel shows: the point there is moved with its triangle,
// and projected by the next camera.
#pragma once

#include "kernels/bvh/top_level.h"
#include "kernels/geometry/camera.h"

// A posed mesh's positions in this view and in the next. They are NULL for a mesh that keeps still.
typedef struct MeshMotion {
    DeviceVec3 now, next;
    DeviceTriangles triangles; // NULL in a point cloud
} MeshMotion;

DEVICE_POINTER(DeviceMeshMotions, MeshMotion);

typedef struct FlowFinding {
    TopLevel top_level;
    View view;
    Projector now, next;
    DeviceMeshMotions motions; // for each mesh; or NULL, and then the next two are not read
    DeviceI32 instances, triangles;
    DeviceF32 depths;
    DeviceVec2 flows;
    uint32_t width, top;
} FlowFinding;

PORTABLE DVec3 vertex_shift(const MeshMotion *motion, uint32_t vertex) {
    return dvec3_sub(vec3_widen(motion->next.at[vertex]), vec3_widen(motion->now.at[vertex]));
}

// How far a point of a triangle moves, in the mesh's space.
PORTABLE DVec3 triangle_shift(const MeshMotion *motion, Triangle triangle, Vec3 point) {
    const DVec3 a = vec3_widen(motion->now.at[triangle.corners[0]]), within = dvec3_sub(vec3_widen(point), a);
    const DVec3 first = dvec3_sub(vec3_widen(motion->now.at[triangle.corners[1]]), a),
                second = dvec3_sub(vec3_widen(motion->now.at[triangle.corners[2]]), a);
    const DVec3 normal = dvec3_cross(first, second);
    const double area = dvec3_dot(normal, normal), scale = area > 0 ? 1 / area : 0;
    const double u = clamp_f64(dvec3_dot(dvec3_cross(within, second), normal) * scale, 0, 1);
    const double v = clamp_f64(dvec3_dot(dvec3_cross(first, within), normal) * scale, 0, 1 - u);
    return dvec3_add_scaled(
        dvec3_add_scaled(dvec3_scale(vertex_shift(motion, triangle.corners[0]), 1 - u - v),
                         vertex_shift(motion, triangle.corners[1]), u),
        vertex_shift(motion, triangle.corners[2]), v);
}

// Of the point that pixel `index` shows, in top-level space.
PORTABLE DVec3 point_shift(const FlowFinding *args, uint32_t index, Vec3 point) {
    if (!args->motions.at || args->instances.at[index] < 0 || args->triangles.at[index] < 0) {
        return dvec3(0, 0, 0);
    }
    const Placement *placement = top_level_placement(&args->top_level, (uint32_t)args->instances.at[index]);
    const MeshMotion *motion = &args->motions.at[placement->mesh];
    const uint32_t item = (uint32_t)args->triangles.at[index];
    if (!motion->next.at) {
        return dvec3(0, 0, 0);
    }
    return transform_direction(
        &placement->to_top_level,
        motion->triangles.at
            ? triangle_shift(motion, motion->triangles.at[item], placement_point_to_mesh(placement, point))
            : vertex_shift(motion, item));
}

PORTABLE void find_flow(const FlowFinding *args, uint32_t index) {
    const float depth = args->depths.at[index];
    Vec2 flow = {0, 0};
    if (depth < INFINITY) {
        const uint32_t row = args->top + index / args->width;
        const ViewRay ray = view_ray(&args->view, (float)(index % args->width), (float)row);
        const Vec3 point = vec3_add_scaled(ray.origin, ray.direction, depth - args->view.start);
        // Both ends are projected, so that the point's rounding cancels, and what keeps still has no flow.
        const Vec2 from = project_point(&args->now, vec3_widen(point));
        const Vec2 to =
            project_point(&args->next, dvec3_add(vec3_widen(point), point_shift(args, index, point)));
        const bool known = fabsf(to.x - from.x) + fabsf(to.y - from.y) < INFINITY;
        const float unknown = f32_of_bits(0x7FC00000); // the same NaN on every device
        flow.x = known ? to.x - from.x : unknown;
        flow.y = known ? to.y - from.y : unknown;
    }
    args->flows.at[index] = flow;
}
