#include "server/jobs/render/views.h"

#include "kernels/broadphase/instances.h"
#include "protocol/parameters/camera.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

enum { TURNTABLE_FPS = 24 };

bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error) {
    views->count = (uint32_t)params->frames;
    views->duration = views->count > 1 ? job_clip_duration(job) : 0;
    views->turns = views->count > 1 && (params->turn.given ? params->turn.value : views->duration == 0);
    views->fps = !isnan(params->fps)   ? params->fps
                 : views->duration > 0 ? clamp_f64(views->count / views->duration, LEAST_FPS, MOST_FPS)
                                       : TURNTABLE_FPS;
    views->bounds = dbox_empty();
    job->device_estimate += top_level_estimate(&job->geometry);
    return camera_check(&params->camera, error);
}

static bool pose(const Views *views, Job *job, Stream *stream, uint32_t view, Error *error) {
    return job_pose(job, stream, views->duration * view / views->count, error);
}

bool views_pose(Views *views, Job *job, Stream *stream, uint32_t view, Error *error) {
    return pose(views, job, stream, view, error) && job_top_level(job, stream, &views->top_level, error);
}

static bool include_boxes(Views *views, Job *job, Error *error) {
    const DBox *boxes = geometry_instance_boxes(&job->geometry, &job->pose_pool, error);
    for (uint32_t index = 0; boxes && index < job->geometry.instance_count; index++) {
        views->bounds = dbox_with_point(dbox_with_point(views->bounds, boxes[index].min), boxes[index].max);
    }
    return boxes != NULL;
}

// One frame a step.
static Step survey(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error) {
    Framing *framing = &views->framing;
    const uint64_t turn = views->surveyed++;
    if (turn < views->count) {
        return pose(views, job, stream, (uint32_t)turn, error) && include_boxes(views, job, error)
                   ? STEP_AGAIN
                   : STEP_FAILED;
    }
    if (turn == views->count &&
        !framing_start(framing, job, views->bounds, &params->camera, (uint32_t)params->width,
                       (uint32_t)params->height, views->turns, error)) {
        return STEP_FAILED;
    }
    const uint32_t view = (uint32_t)(turn - views->count);
    if (view == views->count || !camera_probe(&framing->shot, &(ReachProbe){0})) {
        return framing_finish(framing, error);
    }
    return views_pose(views, job, stream, view, error) &&
                   framing_include(framing, job, stream, &views->top_level, error)
               ? STEP_AGAIN
               : STEP_FAILED;
}

Step views_open(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error) {
    if (views->duration > 0) {
        return survey(views, job, stream, params, error);
    }
    return job_top_level(job, stream, &views->top_level, error) &&
           job_frame(job, stream, &views->top_level, &params->camera, (uint32_t)params->width,
                     (uint32_t)params->height, views->turns, &views->framing, error);
}

Camera views_camera(const Views *views, uint32_t view) {
    return camera_resolve(&views->framing.shot, &views->framing.reach,
                          views->turns ? 360.0 * view / views->count : 0);
}
