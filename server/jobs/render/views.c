#include "server/jobs/render/views.h"

#include <inttypes.h>

#include "kernels/broadphase/instances.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

enum { TURNTABLE_FPS = 24, CAMERAS_PER_STEP = 256 };

const char *const CAMERA_MATRIX_NAMES[MATRIX_COUNT] = {"pose", "intrinsics"};

// 0 if the request has one camera.
static size_t listed_count(const RenderParams *params) {
    return max_u64(params->cameras.count, camera_stack_count(&params->camera));
}

static CameraSpec listed_spec(const RenderParams *params, size_t view) {
    return params->cameras.count > 0 ? params->cameras.specs[view] : camera_of_stack(&params->camera, view);
}

static bool check_list(const Job *job, const RenderParams *params, Error *error) {
    const size_t count = listed_count(params), poses = params->camera.pose.count,
                 lenses = params->camera.intrinsics.count;
    if (params->cameras.count > 0 && params->camera.given) {
        return FAIL(error, ERROR_INVALID, "cameras cannot go with camera; give one or the other");
    }
    if (poses > 0 && lenses > 0 && poses != lenses) {
        return FAIL(error, ERROR_INVALID, "camera.pose has %zu matrices, but camera.intrinsics has %zu",
                    poses, lenses);
    }
    if (count > job->limits->max_frames) {
        return FAIL(error, ERROR_INVALID, "there are %zu cameras; at most %" PRIu64 " are taken (max-frames)",
                    count, job->limits->max_frames);
    }
    if (params->frames > 1 && (size_t)params->frames != count) {
        return FAIL(error, ERROR_INVALID,
                    "frames is %" PRId64 ", but there are %zu cameras; give one for each frame",
                    params->frames, count);
    }
    return !params->turn.value || FAIL(error, ERROR_INVALID, "turn cannot go with a list of cameras");
}

bool views_check(const Job *job, const RenderParams *params, Error *error) {
    const uint32_t width = (uint32_t)params->width, height = (uint32_t)params->height;
    if (listed_count(params) == 0) {
        return job_check_camera(job, &params->camera, width, height, error);
    }
    bool ok = check_list(job, params, error);
    for (size_t view = 0; ok && view < listed_count(params); view++) {
        const CameraSpec spec = listed_spec(params, view);
        ok = stop_check(error) &&
             (job_check_camera(job, &spec, width, height, error) || FAIL_WITHIN(error, "view %zu", view));
    }
    return ok;
}

bool views_plan(Views *views, Job *job, const RenderParams *params, Error *error) {
    if (!views_check(job, params, error)) {
        return false;
    }
    const bool listed = listed_count(params) > 0;
    views->count = listed ? (uint32_t)listed_count(params) : (uint32_t)params->frames;
    views->has_axis = listed || views->count > 1;
    views->duration = params->frames > 1 ? job_clip_duration(job) : 0;
    views->turns =
        !listed && views->count > 1 && (params->turn.given ? params->turn.value : views->duration == 0);
    views->fps = !isnan(params->fps)   ? params->fps
                 : views->duration > 0 ? clamp_f64(views->count / views->duration, LEAST_FPS, MOST_FPS)
                                       : TURNTABLE_FPS;
    views->bounds = dbox_empty();
    job->device_estimate += top_level_estimate(&job->geometry);
    views->cameras = listed ? pool_alloc(job->pool, views->count, sizeof(Camera), error) : NULL;
    return !listed || views->cameras;
}

bool views_pose_meshes(const Views *views, Job *job, Stream *stream, uint32_t view, Error *error) {
    return job_pose(job, stream, views->duration * view / views->count, error);
}

bool views_pose(Views *views, Job *job, Stream *stream, uint32_t view, Error *error) {
    return views_pose_meshes(views, job, stream, view, error) &&
           job_top_level(job, stream, &views->top_level, error);
}

static bool include_boxes(Views *views, Job *job, Error *error) {
    const DBox *boxes = geometry_instance_boxes(&job->geometry, &job->pose_pool, error);
    for (uint32_t index = 0; boxes && index < job->geometry.instance_count; index++) {
        views->bounds = dbox_union(views->bounds, boxes[index]);
    }
    return boxes != NULL;
}

// In an animation it holds the box around all the frames.
static bool fit_listed(Views *views, Job *job, Stream *stream, const RenderParams *params, Framing *framing,
                       Error *error) {
    const CameraSpec spec = listed_spec(params, views->fitted);
    const uint32_t width = (uint32_t)params->width, height = (uint32_t)params->height;
    if (views->duration == 0) {
        return job_frame(job, stream, &views->top_level, &spec, width, height, false, framing, error);
    }
    if (!framing_start(framing, job, views->bounds, &spec, width, height, false, error)) {
        return false;
    }
    ReachProbe probe;
    if (camera_probe(&framing->shot, &probe)) {
        reach_include_box(&framing->reach, &probe, framing->shot.bounds);
    }
    return framing_finish(framing, error);
}

// A step ends with a camera that had the geometry measured.
static Step fit_list(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error) {
    Framing framing = views->framing;
    do {
        if (!fit_listed(views, job, stream, params, &framing, error)) {
            return error->code == ERROR_INVALID && FAIL_WITHIN(error, "view %u", views->fitted);
        }
        views->framing = views->fitted == 0 ? framing : views->framing;
        views->cameras[views->fitted++] = camera_resolve(&framing.shot, &framing.reach, 0);
    } while (views->fitted < views->count && views->fitted % CAMERAS_PER_STEP != 0 &&
             !camera_probe(&framing.shot, &(ReachProbe){0}));
    return views->fitted < views->count ? STEP_AGAIN : STEP_DONE;
}

// One frame a step.
static Step survey(Views *views, Job *job, Stream *stream, const RenderParams *params, Error *error) {
    Framing *framing = &views->framing;
    const uint64_t turn = views->surveyed++;
    if (turn < views->count) {
        return views_pose_meshes(views, job, stream, (uint32_t)turn, error) &&
                       include_boxes(views, job, error)
                   ? STEP_AGAIN
                   : STEP_FAILED;
    }
    if (views->cameras) {
        return fit_list(views, job, stream, params, error);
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
    if (views->fitted == 0 && !job_top_level(job, stream, &views->top_level, error)) {
        return STEP_FAILED;
    }
    if (views->cameras) {
        return fit_list(views, job, stream, params, error);
    }
    return job_frame(job, stream, &views->top_level, &params->camera, (uint32_t)params->width,
                     (uint32_t)params->height, views->turns, &views->framing, error);
}

Camera views_camera(const Views *views, uint32_t view) {
    return views->cameras ? views->cameras[view]
                          : camera_resolve(&views->framing.shot, &views->framing.reach,
                                           views->turns ? 360.0 * view / views->count : 0);
}

uint32_t views_next(const Views *views, uint32_t view) {
    return view + 1 < views->count ? view + 1 : views->cameras ? view : 0;
}

Array views_matrix(const Views *views, uint32_t view, CameraMatrix matrix, MatrixRoom *room) {
    const Camera camera = views_camera(views, view);
    const DVec3 x = camera.right, y = camera.down, z = camera.forward, eye = camera.eye;
    *room = (MatrixRoom){
        .pose = {{x.x, y.x, z.x, eye.x}, {x.y, y.y, z.y, eye.y}, {x.z, y.z, z.z, eye.z}, {0, 0, 0, 1}},
        .intrinsics = {
            {(float)camera.fx, 0, (float)camera.cx}, {0, (float)camera.fy, (float)camera.cy}, {0, 0, 1}}};
    return matrix == MATRIX_POSE
               ? (Array){.dtype = DTYPE_FLOAT64, .rank = 2, .shape = {4, 4}, .data = room->pose}
               : (Array){.dtype = DTYPE_FLOAT32, .rank = 2, .shape = {3, 3}, .data = room->intrinsics};
}
