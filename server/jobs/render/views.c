#include "server/jobs/render/views.h"

#include "protocol/parameters/camera.h"
#include "server/jobs/top_level.h"

bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error) {
    views->count = (uint32_t)params->frames;
    job->device_estimate += top_level_estimate(&job->geometry);
    return camera_check(&params->camera, error);
}

bool views_open(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error) {
    return job_top_level(job, stream, &views->top_level, error) &&
           job_frame(job, stream, &views->top_level, &params->camera, (uint32_t)params->width,
                     (uint32_t)params->height, views->count > 1, &views->framing, error);
}

Camera views_camera(const Views *views, uint32_t view) {
    return camera_resolve(&views->framing.shot, &views->framing.reach, 360.0 * view / views->count);
}
