#include "server/jobs/camera.h"

#include <float.h>

#include "protocol/parameters/camera.h"

static const CameraSpec *chosen_spec(const Job *job, const CameraSpec *requested) {
    return !requested->given && job->scene_camera ? job->scene_camera : requested;
}

bool job_check_camera(const Job *job, const CameraSpec *requested, uint32_t width, uint32_t height,
                      Error *error) {
    return camera_check(requested, error) &&
           camera_check_fold(chosen_spec(job, requested), width, height, error);
}

// Sums, so that a NaN fails too.
bool framing_finish(const Framing *framing, Error *error) {
    const Camera camera = camera_resolve(&framing->shot, &framing->reach, 0);
    return fabs(camera.eye.x) + fabs(camera.eye.y) + fabs(camera.eye.z) + camera.fx < FLT_MAX ||
           FAIL(error, ERROR_INVALID,
                "camera: fitting this lens to geometry of this size goes beyond float32; check the lens, or "
                "scale the geometry");
}

// Frames the shot again if triangles that cannot be seen have stretched its bounds.
static bool frame_what_is_seen(Job *job, Stream *stream, const TopLevel *top_level, Framing *framing,
                               Error *error) {
    Shot *shot = &framing->shot;
    ReachProbe probe = {.centre = dbox_centre(shot->bounds),
                        .normals = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};
    Reach box;
    bool passed_over;
    if (!top_level_measure_seen(stream, job->pool, top_level, &job->geometry, &probe, &box, &passed_over,
                                error)) {
        return false;
    }
    const DBox seen = {dvec3_sub(probe.centre, dvec3(box.sides[3], box.sides[4], box.sides[5])),
                       dvec3_add(probe.centre, dvec3(box.sides[0], box.sides[1], box.sides[2]))};
    if (dvec3_length(dvec3_sub(seen.max, seen.min)) >=
        0.99 * dvec3_length(dvec3_sub(shot->bounds.max, shot->bounds.min))) {
        return true;
    }
    shot->bounds = seen;
    camera_probe(shot, &probe);
    return camera_check_shot(shot, error) &&
           top_level_measure_seen(stream, job->pool, top_level, &job->geometry, &probe, &framing->reach,
                                  &passed_over, error);
}

bool framing_start(Framing *framing, const Job *job, DBox bounds, const CameraSpec *requested, uint32_t width,
                   uint32_t height, bool turning, Error *error) {
    if (framing->volume) {
        const DBox own = framing->volume->bounds;
        bounds = job->geometry.instance_count > 0 ? dbox_union(bounds, own) : own;
    }
    framing->shot = (Shot){.spec = *chosen_spec(job, requested),
                           .width = width,
                           .height = height,
                           .bounds = bounds,
                           .up = job->geometry.up,
                           .turning = turning};
    framing->reach = reach_of_nothing();
    return camera_check_shot(&framing->shot, error);
}

static bool include(Framing *framing, Job *job, Stream *stream, const TopLevel *top_level, bool *passed_over,
                    Error *error) {
    ReachProbe probe;
    Reach reach = reach_of_nothing();
    if (!camera_probe(&framing->shot, &probe)) {
        return true;
    }
    if (((top_level->instance_count > 0 || !framing->volume) &&
         !top_level_measure_seen(stream, job->pool, top_level, &job->geometry, &probe, &reach, passed_over,
                                 error)) ||
        (framing->volume && !volume_extend_reach(framing->volume, stream, &probe, &reach, error))) {
        return false;
    }
    for (int side = 0; side < REACH_COUNT; side++) {
        framing->reach.sides[side] = max_f64(reach.sides[side], framing->reach.sides[side]);
    }
    return true;
}

bool framing_include(Framing *framing, Job *job, Stream *stream, const TopLevel *top_level, Error *error) {
    return include(framing, job, stream, top_level, &(bool){false}, error);
}

bool job_frame(Job *job, Stream *stream, const TopLevel *top_level, const CameraSpec *requested,
               uint32_t width, uint32_t height, bool turning, Framing *framing, Error *error) {
    const DBox bounds = {dvec3_add(top_level->origin, vec3_widen(top_level->bounds.min)),
                         dvec3_add(top_level->origin, vec3_widen(top_level->bounds.max))};
    bool passed_over = false;
    return framing_start(framing, job, bounds, requested, width, height, turning, error) &&
           include(framing, job, stream, top_level, &passed_over, error) &&
           (!passed_over || framing->volume || frame_what_is_seen(job, stream, top_level, framing, error)) &&
           framing_finish(framing, error);
}
