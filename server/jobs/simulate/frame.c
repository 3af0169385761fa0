#include "server/jobs/simulate/frame.h"

#include "server/jobs/columns.h"
#include "server/jobs/render/views.h"
#include "server/jobs/variants.h"

extern const JobKind render_kind;

static const double DEFAULT_FPS = 24, COST_OF_A_PIXEL = 0.5;

static const MaterialOverride SCENERY = {.given = true,
                                         .color = {true, {0.55F, 0.52F, 0.48F}},
                                         .emission = {.given = true},
                                         .roughness = 0.8,
                                         .specular = 1,
                                         .ior = 1.5,
                                         .opacity = 1};

// ---- The camera.

// 0 if one camera takes all the frames.
static size_t camera_count(const RenderParams *params) {
    return max_u64(params->cameras.count, camera_stack_count(&params->camera));
}

static bool check_cameras(const Job *job, const RenderParams *params, Error *error) {
    return views_check(job, params, error) &&
           (camera_count(params) <= (size_t)params->frames ||
            FAIL(error, ERROR_INVALID,
                 "there are %zu cameras; a simulation takes one, or one for each of its frames",
                 camera_count(params)));
}

static bool choose_pass(Camerawork *camerawork, Format format, Error *error) {
    if (count_ones(camerawork->spec.passes) != 1) {
        return FAIL(error, ERROR_INVALID, "passes: a simulation's picture holds one pass");
    }
    const Pass pass = camerawork->pass = (Pass)(bit_width_u32(camerawork->spec.passes) - 1);
    if (camerawork->spec.passes & UNPICTURED_PASSES || PASS_LAYOUTS[pass].dtype == DTYPE_INT32 ||
        (pass == PASS_DEPTH && format != FORMAT_PNG && format != FORMAT_ZIP)) {
        return FAIL(error, ERROR_INVALID,
                    "passes: a simulation's %s cannot hold %s; render the state in a chain instead",
                    FORMAT_NAMES[format], PASS_NAMES[pass]);
    }
    return true;
}

bool camerawork_plan(Camerawork *camerawork, Job *job, const RenderParams *params, Error *error) {
    *camerawork = (Camerawork){.params = params, .bounds = dbox_empty()};
    const RenderSpec *spec = &camerawork->spec;
    // `fields` names the simulation's columns, and not passes.
    job->result.asked = 0;
    if (!render_params_settle(params, job, &camerawork->spec, error) || !check_cameras(job, params, error) ||
        !choose_pass(camerawork, job->result.format, error)) {
        return false;
    }
    const bool opaque = camerawork->pass == PASS_COLOR && spec->style.display.background.a;
    const PictureSpec picture = {
        .shape = {spec->width, spec->height, opaque ? PIXEL_RGB : PASS_LAYOUTS[camerawork->pass].packed},
        .compression = params->compression,
        .quality = params->quality,
        .frames = (uint32_t)params->frames,
        .fps = isnan(params->fps) ? DEFAULT_FPS : params->fps};
    job->device_estimate +=
        renderer_estimate(spec) + (size_t)spec->width * spec->height * passes_pixel_size(spec->passes);
    camerawork->picture = picture_open(job, &picture, error);
    return camerawork->picture != NULL;
}

bool camerawork_check_painted(const Camerawork *camerawork, const char *what, Error *error) {
    const Surround *background = &camerawork->params->background;
    if (camerawork->params->points.given || camerawork->params->volume.given) {
        return FAIL(error, ERROR_INVALID, "%s: %s are drawn alone",
                    camerawork->params->points.given ? "points" : "volume", what);
    }
    if (camerawork->pass != PASS_COLOR) {
        return FAIL(error, ERROR_INVALID, "passes: %s have only color", what);
    }
    return (!background->image.given && background->word != BACKGROUND_ENVIRONMENT) ||
           FAIL(error, ERROR_INVALID, "background: behind %s it must be a colour or transparent", what);
}

void camerawork_include(Camerawork *camerawork, DBox bounds) {
    if (bounds.min.x <= bounds.max.x) {
        camerawork->bounds = dbox_union(camerawork->bounds, bounds);
    }
}

bool camera_is_fixed(const CameraSpec *spec) {
    return spec->projection != PROJECTION_ORTHOGRAPHIC && !isnan(spec->target.x) &&
           (!isnan(spec->eye.x) || !isnan(spec->distance));
}

static bool fit_camera(Camerawork *camerawork, const Job *job, uint32_t number, Error *error) {
    const RenderParams *params = camerawork->params;
    Framing *framing = &camerawork->framing;
    if (!(camerawork->bounds.min.x <= camerawork->bounds.max.x)) {
        camerawork->bounds = (DBox){{-1, -1, -1}, {1, 1, 1}};
    }
    const CameraSpec spec = params->cameras.count > 0  ? params->cameras.specs[number]
                            : camera_count(params) > 0 ? camera_of_stack(&params->camera, number)
                                                       : params->camera;
    Job upright = *job;
    upright.geometry.up = UP_Z;
    if (!framing_start(framing, &upright, camerawork->bounds, &spec, camerawork->spec.width,
                       camerawork->spec.height, params->turn.value && params->frames > 1, error)) {
        return false;
    }
    ReachProbe probe;
    if (camera_probe(&framing->shot, &probe)) {
        reach_include_box(&framing->reach, &probe, camerawork->bounds);
    }
    return framing_finish(framing, error);
}

// The spec with nothing left to be fitted.
static CameraSpec pinned_camera(CameraSpec spec, const Camera *camera) {
    const CameraSpec none = camera_default_spec();
    spec.given = true;
    spec.eye = spec.target = spec.up = none.eye;
    spec.azimuth = spec.elevation = spec.distance = NAN;
    spec.fov = spec.focal_length = spec.film[0] = spec.film[1] = spec.height = NAN;
    spec.pose = (CameraPose){
        .given = true,
        .to_world = transform_with_axes((DVec3[]){camera->right, camera->down, camera->forward})};
    spec.pose.to_world.offset = camera->eye;
    spec.intrinsics =
        (Intrinsics){.given = true, .fx = camera->fx, .fy = camera->fy, .cx = camera->cx, .cy = camera->cy};
    spec.focus = camera->focus;
    return spec;
}

// ---- A frame.

void frame_clear(Frame *frame) {
    Job *render = &frame->render;
    job_free_columns(render);
    arena_clear(&render->arena);
    arena_clear(&render->pose_arena);
    pool_clear(&render->resident_holds);
    arena_clear(&frame->arena);
    pool_clear(&frame->pool);
    *frame = (Frame){0};
}

bool frame_open(Frame *frame, Job *job, Camerawork *camerawork, uint32_t number, Error *error) {
    frame_clear(frame);
    if (!fit_camera(camerawork, job, number, error)) {
        return false;
    }
    const Framing *framing = &camerawork->framing;
    const double turn = framing->shot.turning ? 360.0 * number / (double)camerawork->params->frames : 0;
    frame->pool = (Pool){.heap = job->pool->heap, .beside = pool_burden(job->pool)};
    frame->spec = &camerawork->spec;
    frame->camera = camera_resolve(&framing->shot, &framing->reach, turn);
    frame->bounds = camerawork->bounds;
    frame->params = *camerawork->params;
    frame->params.frames = 1;
    frame->params.cameras = (CameraList){0};
    frame->params.turn = (Switch){0};
    frame->params.camera = pinned_camera(framing->shot.spec, &frame->camera);
    return true;
}

static bool add_mesh(Frame *frame, DeviceMesh mesh, Asset *asset, const MaterialOverride *material,
                     Stream *stream, Error *error) {
    Job *render = &frame->render;
    Geometry *geometry = &render->geometry;
    if (!mesh.host) {
        return true;
    }
    mesh.asset = asset;
    asset->mesh.bounds = device_mesh_bounds(stream, &mesh);
    Instance *instances = pool_alloc(&frame->pool, geometry->instance_count + 1, sizeof *instances, error);
    if (!instances || !stream_ok(stream, error) || !mesh_finish(&asset->mesh, &frame->pool, error)) {
        return false;
    }
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        instances[index] = geometry->instances[index];
    }
    instances[geometry->instance_count++] =
        (Instance){transform_identity(), .mesh = geometry->mesh_count, .material = material};
    geometry->instances = instances;
    job_set_mesh(render, geometry->mesh_count, (JobMesh){.device = mesh});
    return true;
}

// The render shares the job's meshes and their trees, as they are posed now. What it derives besides is its
// own.
static bool start_render(Frame *frame, const Job *job, Pass pass, Stream *stream, Error *error) {
    Job *render = &frame->render;
    *render = (Job){
        .kind = &render_kind,
        .state = pool_zeroed(&frame->pool, 1, render_kind.state_size, error),
        .pool = &frame->pool,
        .limits = job->limits,
        .has_geometry = job->has_geometry,
        .geometry = job->geometry,
        .own_instance = {.transform = transform_identity(), .color = frame->point_color},
        .result = {&frame->pool, job->limits, render_kind.fields, .format = FORMAT_NPZ,
                   .asked = PASS_BIT(pass)},
        .feeds_job = true,
        .meshes = job->meshes,
        .resident = job->resident,
    };
    render->geometry.up = UP_Z;
    if (!render->state || !job_reserve_meshes(render, 2, error)) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < render->geometry.mesh_count; mesh++) {
        render->meshes[mesh].posed = NULL;
    }
    *(RenderParams *)render->state = frame->params;
    return add_mesh(frame, frame->mesh, &frame->asset, NULL, stream, error) &&
           add_mesh(frame, frame->scenery, &frame->scenery_asset, &SCENERY, stream, error) &&
           render_kind.decode(render, error);
}

bool frame_develop(Frame *frame, Job *job, const Camerawork *camerawork, Stream *stream, Pace *pace,
                   Error *error) {
    const Pass pass = camerawork->pass;
    Job *render = &frame->render;
    if (!frame->pixels.at && !frame->rendered) {
        if (!render->kind && !start_render(frame, job, pass, stream, error)) {
            return false;
        }
        const Step step = render_kind.step(render, stream, error);
        frame->rendered = step == STEP_DONE;
        pace->paused = true;
        return step != STEP_FAILED;
    }
    const RenderSpec *spec = frame->spec;
    uint8_t *values = frame->pixels.at ? (void *)frame->pixels.at : job_column(render, pass).values;
    for (Span span; pace_next(pace, spec->height, spec->width * COST_OF_A_PIXEL, &span);) {
        Film film = {.width = spec->width, .top = (uint32_t)span.first, .rows = span.count};
        film.passes[pass] = values + span.first * spec->width * passes_pixel_size(PASS_BIT(pass));
        if (!picture_add_rows(camerawork->picture, stream,
                              film_pack(&film, stream, pass, (float)frame->params.depth_scale), span.count,
                              error)) {
            return false;
        }
    }
    return pace->paused || stream_wait(stream, error);
}
