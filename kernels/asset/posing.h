// Puts an asset in the pose of one of its clips at some time. The host evaluates the clip (rig.h), and then
// the vertices are morphed and skinned (skin.h): on a device for a job, or on the host for a download.
#pragma once

#include "kernels/asset/skin.h"
#include "kernels/geometry/device_mesh.h"

BEGIN_C

// The skin of an asset that has clips, in `arena`.
Skin skin_upload(Stream *stream, Arena *arena, const Asset *asset);

// A clip at a time in seconds.
typedef struct Moment {
    int32_t clip;
    double time;
} Moment;

// Sets `posed` to the asset with the pose's bounds and lights, and no rig. Its positions, normals and
// tangents are only in `mesh`, whose memory is in `arena` and the skin's. It waits for the stream.
bool asset_pose_on_device(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, const Skin *skin,
                          Moment moment, Asset *posed, DeviceMesh *mesh, Error *error);

// In place, with new arrays in `pool`. It leaves no rig.
bool asset_pose(Asset *asset, Moment moment, Pool *pool, Error *error);

END_C
