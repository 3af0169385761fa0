#include "server/jobs/camera.h"

bool job_frame(Job *job, Stream *stream, const struct Stage *stage, const CameraSpec *requested,
               uint32_t width, uint32_t height, bool turning, Framing *framing, Error *error) {
    (void)stream;
    (void)stage;
    const Geometry *geometry = &job->geometry;
    Shot *shot = &framing->shot;
    *shot = (Shot){.spec = !requested->given && job->scene_camera ? *job->scene_camera : *requested,
                   .width = width,
                   .height = height,
                   .bounds = dbox_empty(),
                   .up = geometry->up,
                   .turning = turning};
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        const Instance *instance = &geometry->instances[index];
        const DBox box =
            transform_box(&instance->transform, mesh_world_bounds(geometry->meshes[instance->mesh]));
        shot->bounds = dbox_with_point(dbox_with_point(shot->bounds, box.min), box.max);
    }
    if (!camera_check_shot(shot, error)) {
        return false;
    }
    ReachProbe probe;
    if (camera_probe(shot, &probe)) {
        framing->reach = reach_of_box(&probe, geometry->instance_count ? shot->bounds : (DBox){0});
    }
    return true;
}
