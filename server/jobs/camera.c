#include "server/jobs/camera.h"

#include <float.h>

// Sums, so that a NaN fails too.
static bool check_range(const Framing *framing, Error *error) {
    const Camera camera = camera_resolve(&framing->shot, &framing->reach, 0);
    return fabs(camera.eye.x) + fabs(camera.eye.y) + fabs(camera.eye.z) + camera.fx < FLT_MAX ||
           FAIL(error, ERROR_INVALID,
                "camera: fitting this lens to geometry of this size goes beyond float32; check the lens, or "
                "scale the geometry");
}

bool job_frame(Job *job, Stream *stream, const TopLevel *top_level, const CameraSpec *requested,
               uint32_t width, uint32_t height, bool turning, Framing *framing, Error *error) {
    const Geometry *geometry = &job->geometry;
    Shot *shot = &framing->shot;
    *shot = (Shot){.spec = !requested->given && job->scene_camera ? *job->scene_camera : *requested,
                   .width = width,
                   .height = height,
                   .bounds = {dvec3_add(top_level->origin, vec3_widen(top_level->bounds.min)),
                              dvec3_add(top_level->origin, vec3_widen(top_level->bounds.max))},
                   .up = geometry->up,
                   .turning = turning};
    ReachProbe probe;
    return camera_check_shot(shot, error) &&
           (!camera_probe(shot, &probe) || top_level_measure_reach(stream, job->pool, top_level, geometry,
                                                                   &probe, &framing->reach, error)) &&
           check_range(framing, error);
}
