// Morphs and skins one vertex, in float64. The device runs these as kernels, and the host calls the same
// functions for the default pose and for a download, so both give the same bytes.
#pragma once

#include "kernels/asset/asset.h"
#include "kernels/device/memory.h"

// Further than any mesh may reach. A vertex that a pose throws out of float32's range is put here.
#define POSE_OVERFLOW 1e38F

DEVICE_POINTER(DeviceInfluences, Influence);
DEVICE_POINTER(DeviceMorphDeltas, MorphDelta);
DEVICE_POINTER(DeviceJointMatrices, Transform);

// The arrays of a Rig that go by vertex, with its mesh's triangles. They are the same for every pose.
typedef struct Skin {
    DeviceTriangles triangles;
    DeviceVec3 positions, normals;
    DeviceTangents tangents;
    DeviceInfluences influences;
    DeviceU32 delta_starts;
    DeviceMorphDeltas deltas;
    uint32_t influences_per_vertex;
    bool normals_by_corner;
} Skin;

typedef struct Skinning {
    Skin skin;
    DeviceJointMatrices joints; // these two as in Pose
    DeviceF32 weights;
    DVec3 origin;
    DeviceVec3 positions, normals;
    DeviceTangents tangents;
} Skinning;

// Of length 1, or zero if it is zero or not finite.
PORTABLE Vec3 unit_or_zero(DVec3 direction) {
    // Spelled out, because host code calls libm for each fma of dvec3_dot.
    const double square = direction.x * direction.x + direction.y * direction.y + direction.z * direction.z;
    return square >= 0x1p-1022 && square < INFINITY ? dvec3_narrow(dvec3_scale(direction, 1 / sqrt(square)))
                                                    : vec3(0, 0, 0);
}

// Takes normals to where `transform` takes their surface, but for their length. It may flatten or mirror.
PORTABLE Transform transform_for_normals(const Transform *transform) {
    const DVec3 *rows = transform->rows;
    const double sign = transform_determinant(transform) < 0 ? -1 : 1;
    const Transform cofactors = {{dvec3_scale(dvec3_cross(rows[1], rows[2]), sign),
                                  dvec3_scale(dvec3_cross(rows[2], rows[0]), sign),
                                  dvec3_scale(dvec3_cross(rows[0], rows[1]), sign)},
                                 {0, 0, 0}};
    return cofactors;
}

PORTABLE Tangent tangent_moved(Tangent tangent, const Transform *transform) {
    const Tangent moved = {unit_or_zero(transform_direction(transform, vec3_widen(tangent.direction))),
                           transform_determinant(transform) < 0 ? -tangent.sign : tangent.sign};
    return moved;
}

// Weights add up to 1 only as well as float32 can, which would show far from zero. So they are summed again.
PORTABLE Transform blend_joints(const Skinning *args, size_t vertex) {
    const uint32_t count = args->skin.influences_per_vertex;
    const Influence *own = &args->skin.influences.at[vertex * count];
    double sum = 0;
    for (uint32_t place = 0; place < count; place++) {
        sum += own[place].weight;
    }
    Transform blend = {{{0, 0, 0}, {0, 0, 0}, {0, 0, 0}}, {0, 0, 0}};
    for (uint32_t place = 0; place < count && own[place].weight > 0; place++) {
        const Transform *joint = &args->joints.at[own[place].joint];
        const double share = own[place].weight / sum;
        for (int row = 0; row < 3; row++) {
            blend.rows[row] = dvec3_add(blend.rows[row], dvec3_scale(joint->rows[row], share));
        }
        blend.offset = dvec3_add(blend.offset, dvec3_scale(joint->offset, share));
    }
    return blend;
}

// The weighted sum of a vertex's deltas of position, or else of normal.
PORTABLE DVec3 blend_deltas(const Skinning *args, size_t vertex, bool of_normal) {
    const uint32_t *starts = args->skin.delta_starts.at;
    DVec3 sum = {0, 0, 0};
    for (uint32_t at = starts ? starts[vertex] : 0; starts && at < starts[vertex + 1]; at++) {
        const MorphDelta *delta = &args->skin.deltas.at[at];
        sum = dvec3_add(sum, dvec3_scale(vec3_widen(of_normal ? delta->normal : delta->position),
                                         args->weights.at[delta->target]));
    }
    return sum;
}

// In the model's space.
PORTABLE DVec3 skinned_point(const Skinning *args, size_t vertex, DVec3 bind_position) {
    const Transform blend = blend_joints(args, vertex);
    return transform_point(&blend, dvec3_add(bind_position, blend_deltas(args, vertex, false)));
}

PORTABLE void skin_positions(const Skinning *args, uint32_t vertex) {
    const DVec3 posed =
        dvec3_sub(skinned_point(args, vertex, vec3_widen(args->skin.positions.at[vertex])), args->origin);
    const bool fits = fabs(posed.x) + fabs(posed.y) + fabs(posed.z) < POSE_OVERFLOW;
    args->positions.at[vertex] = fits ? dvec3_narrow(posed) : vec3(POSE_OVERFLOW, 0, 0);
}

// Tangents too. A normal that the file does not give stays zero.
PORTABLE void skin_normals(const Skinning *args, uint32_t index) {
    const Skin *skin = &args->skin;
    const size_t vertex = skin->normals_by_corner ? skin->triangles.at[index / 3].corners[index % 3] : index;
    const Transform blend = blend_joints(args, vertex), for_normals = transform_for_normals(&blend);
    const Vec3 bind = skin->normals.at[index];
    const DVec3 morphed = dvec3_add(vec3_widen(bind), blend_deltas(args, vertex, true));
    args->normals.at[index] =
        vec3_largest(bind) > 0 ? unit_or_zero(transform_direction(&for_normals, morphed)) : bind;
    if (skin->tangents.at) {
        args->tangents.at[index] = tangent_moved(skin->tangents.at[index], &blend);
    }
}

#ifndef __cplusplus
// For calling the functions above on the host. It has no outputs yet.
static inline Skinning skinning_on_host(const Asset *asset, const Pose *pose) {
    const Rig *rig = &asset->rig;
    return (Skinning){.skin = {.triangles = {asset->mesh.triangles},
                               .positions = {rig->bind_positions},
                               .normals = {rig->bind_normals},
                               .tangents = {rig->bind_tangents},
                               .influences = {rig->influences},
                               .delta_starts = {rig->delta_starts},
                               .deltas = {rig->deltas},
                               .influences_per_vertex = rig->influences_per_vertex,
                               .normals_by_corner = asset->mesh.normals_by_corner},
                      .joints = {pose->joints},
                      .weights = {pose->weights},
                      .origin = asset->mesh.origin};
}
#endif
