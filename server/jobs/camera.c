#include "server/jobs/camera.h"

#include "kernels/render/reach.h"

bool job_frame(Job *job, Stream *stream, const Stage *stage, const CameraSpec *requested, uint32_t width,
               uint32_t height, bool turning, Framing *framing, Error *error) {
    const Geometry *geometry = &job->geometry;
    Shot *shot = &framing->shot;
    *shot = (Shot){.spec = !requested->given && job->scene_camera ? *job->scene_camera : *requested,
                   .width = width,
                   .height = height,
                   .bounds = {dvec3_add(stage->origin, vec3_widen(stage->bounds.min)),
                              dvec3_add(stage->origin, vec3_widen(stage->bounds.max))},
                   .up = geometry->up,
                   .turning = turning};
    ReachProbe probe;
    return camera_check_shot(shot, error) &&
           (!camera_probe(shot, &probe) ||
            stage_measure_reach(stream, job->pool, stage, geometry, &probe, &framing->reach, error));
}

View stage_view(const Stage *stage, const Camera *camera) {
    return camera_view_near(camera, stage->origin, sqrt(3) * stage_reach(stage));
}
