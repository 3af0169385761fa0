// POST /v1/render: pictures, passes and turntables. The job takes each of its views (views.h) through the
// renderer a slice at a time, and hands the films that come out to its answer (answer.h).
#include "kernels/base/clock.h"
#include "kernels/device/sides.h"
#include "server/jobs/points.h"
#include "server/jobs/render/annotations.h"
#include "server/jobs/render/answer.h"
#include "server/jobs/render/lights.h"
#include "server/jobs/render/looks.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

// For draw_in_lanes: how many views are under way at a time, and the most that one step starts.
enum { LANES = SIDE_STREAMS, MOST_VIEWS_IN_STEP = 32 };
static const double SECONDS_IN_STEP = 0.01;

typedef struct Render {
    RenderParams params; // first, where RENDER_PARAMS puts them
    RenderSpec spec;
    LightingSpec lighting;
    JobVolume volume;
    Views views;
    Annotations annotations;
    const AnswerKind *answer_kind;
    Answer answer;

    bool has_points, opened, has_lanes;
    RenderScene scene;
    Renderer renderers[LANES];
    uint32_t view; // the one that is being drawn,
    bool started;  // if the renderer has been told of it
} Render;

static const AnswerKind *const ANSWER_KINDS[] = {&PICTURE_ANSWER, &ARCHIVE_ANSWER, &COLUMNS_ANSWER,
                                                 &EXR_ANSWER};

// The passes come first, in their order.
static const Field FIELDS[] = {
    {"color", DTYPE_UINT8, "H,W,4", .help = "sRGB, with straight alpha."},
    {"depth", DTYPE_FLOAT32, "H,W", .help = "Along the view axis; infinite at a miss."},
    {"normal", DTYPE_FLOAT32, "H,W,3",
     .help = "The triangle's own in world space, on the camera's side; zero at a miss."},
    {"instance", DTYPE_INT32, "H,W", .help = "-1 at a miss."},
    {"label", DTYPE_INT32, "H,W", .help = "The instance's; -1 at a miss."},
    {"triangle", DTYPE_INT32, "H,W",
     .help = "Its number in its mesh, or a point's in its cloud; -1 at a miss."},
    {"radiance", DTYPE_FLOAT32, "H,W,3",
     .help = "Linear RGB, before exposure and tone; the sky's at a miss."},
    {"alpha", DTYPE_FLOAT32, "H,W",
     .help = "The share of the background that the geometry or its shadow hides."},
    {"albedo", DTYPE_FLOAT32, "H,W,3", .help = "The base colour, as linear RGB; zero at a miss."},
    {"shading_normal", DTYPE_FLOAT32, "H,W,3",
     .help = "The smooth normal with its normal map, in world space, on the camera's side; zero at a miss."},
    {"uv", DTYPE_FLOAT32, "H,W,2", .help = "Of the first UV set, with v up; zero at a miss."},
    {"value", DTYPE_FLOAT32, "H,W", .help = "A volume's, for volume_mode max or slice; NaN at a miss."},
    {"flow", DTYPE_FLOAT32, "H,W,2",
     .help = "Pixels, right and down, that the point moves by the next view or frame; zero at a miss, and "
             "NaN if the next camera has it behind."},
    {"boxes", DTYPE_INT32, "I,4",
     .help = "Each instance's x0, y0, x1 and y1 in pixels, inclusive; -1 if it is unseen."},
    {"visible_fraction", DTYPE_FLOAT32, "I",
     .help = "Each instance's pixels, as a share of those that it would have alone; 0 if it is unseen."},
    {"pose", DTYPE_FLOAT64, "4,4", .help = "Camera to world, with OpenCV's axes."},
    {"intrinsics", DTYPE_FLOAT32, "3,3", .help = "The matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]."},
    {0},
};

static bool check(const Job *job, Error *error) {
    const RenderParams *params = job->state;
    return render_params_settle(params, job, &(RenderSpec){0}, error) && views_check(job, params, error);
}

static bool decode(Job *job, Error *error) {
    Render *render = job->state;
    if (!render_params_settle(&render->params, job, &render->spec, error) ||
        !job_add_points(job, &render->params.points, &render->params.colors, error) ||
        !volume_plan(&render->volume, job, &render->params, &render->spec, error) ||
        !views_plan(&render->views, job, &render->params, error) ||
        !annotations_plan(&render->annotations, job, &render->views, render->spec.passes, error) ||
        !looks_plan(job, &render->params, error) ||
        !lights_plan(job, &render->params, &render->lighting, error)) {
        return false;
    }
    const RenderSpec drawn = annotations_spec(&render->annotations, &render->spec);
    job->device_estimate += renderer_estimate(&drawn) + mipmaps_estimate(&render->params.background.image);
    for (size_t kind = 0; kind < COUNT_OF(ANSWER_KINDS); kind++) {
        if (ANSWER_KINDS[kind]->formats & FORMAT_BIT(job->result.format)) {
            render->answer_kind = ANSWER_KINDS[kind];
        }
    }
    render->answer = (Answer){.job = job, &render->params, &render->spec, &render->views};
    return render->answer_kind->open(&render->answer, error);
}

// The floor of an animation lies under all its frames.
static void lower_floor(Floor *floor, const Views *views) {
    const DBox box = views->bounds;
    const DVec3 up = vec3_widen(floor->up);
    const DVec3 lowest = dbox_corner_towards(box, dvec3_scale(up, -1));
    const double clearance = 256 * RAY_ROUNDING * dvec3_largest(dvec3_sub(box.max, box.min));
    floor->height = (float)(dvec3_dot(dvec3_sub(lowest, views->top_level.origin), up) - clearance);
}

static bool light_scene(Job *job, Stream *stream, Render *render, Error *error) {
    RenderScene *scene = &render->scene;
    const LitGeometry lit = {&job->geometry, &render->views.top_level, &scene->looks,
                             override_traits(&render->params.material), shot_up(&render->views.framing.shot)};
    lights_follow_pose(job, &render->params, &render->lighting);
    scene->sun = volume_sun(&render->lighting);
    if (!lighting_build(stream, &job->pose_arena, job_pose_pool(job), &render->lighting, &lit,
                        render->spec.style.shading == SHADING_PATH, &scene->lighting, error)) {
        return false;
    }
    if (scene->lighting.floor.present && render->views.duration > 0) {
        lower_floor(&scene->lighting.floor, &render->views);
    }
    return true;
}

static Step open_render(Job *job, Stream *stream, Render *render, Error *error) {
    const RenderParams *params = &render->params;
    const Step taken =
        volume_take(&render->volume, job, stream, &params->volume, &render->scene.volume, error);
    if (taken != STEP_DONE) {
        return taken;
    }
    render->views.framing.volume = render->scene.volume;
    if (!render->has_points && (!job_take_points(job, stream, &params->points, &params->colors, error) ||
                                !job_set_radius(job, params->radius, error))) {
        return STEP_FAILED;
    }
    render->has_points = true;
    const Step opened = views_open(&render->views, job, stream, params, error);
    if (opened != STEP_DONE) {
        return opened;
    }
    if (render->spec.has_only_volume) { // which keeps the cuts' planes precise near it
        render->views.top_level.origin = dbox_centre(render->scene.volume->bounds);
    }
    if (params->background.image.given && render->spec.passes & LIT_PASSES) {
        render->scene.backdrop = mipmaps_of_array(stream, &job->arena, &params->background.image);
    }
    const RenderSpec drawn = annotations_spec(&render->annotations, &render->spec);
    render->has_lanes = render->views.count > LANES && render->views.duration == 0 &&
                        renderer_draws_at_once(&drawn, stream_slice(stream));
    for (uint32_t lane = 0; lane < (render->has_lanes ? LANES : 1); lane++) {
        renderer_open(&render->renderers[lane], stream, &job->arena, &drawn, stream_slice(stream));
    }
    render->opened = true;
    return STEP_DONE;
}

// The looks and the light are made once, or for each frame of an animation.
static bool start_view(Job *job, Stream *stream, Render *render, Error *error) {
    const bool moves = render->views.duration > 0;
    if (!annotations_start(&render->annotations, stream, render->view, error) ||
        (moves && !views_pose(&render->views, job, stream, render->view, error))) {
        return false;
    }
    if ((moves || render->view == 0) &&
        (!job_looks(job, stream, &render->params, &render->spec, &render->views.top_level,
                    &render->scene.looks, error) ||
         (render->spec.passes & LIT_PASSES && !light_scene(job, stream, render, error)))) {
        return false;
    }
    const Camera camera = views_camera(&render->views, render->view);
    render->scene.top_level = render->views.top_level;
    renderer_start(&render->renderers[0], &render->scene, &camera);
    render->started = true;
    return true;
}

// Gives rows of the current view to the answer, and goes on to the next view after its last.
static bool hand_over(Job *job, Stream *stream, const Renderer *renderer, Film film, Error *error) {
    Render *render = job->state;
    if (film.rows > 0) {
        annotations_add(&render->annotations, stream, render->view, &renderer->band, &film);
        job_renumber_triangles(job, stream, film.passes[PASS_TRIANGLE], (size_t)film.rows * film.width);
        if (!render->answer_kind->take(&render->answer, stream, render->view, &film, error)) {
            return false;
        }
    }
    job->progress = (render->view + renderer_progress(renderer)) / render->views.count;
    if (film.top + film.rows == render->spec.height) {
        render->view++;
        render->started = false;
    }
    return true;
}

static bool draw_slice(Job *job, Stream *stream, Render *render, Error *error) {
    Renderer *renderer = &render->renderers[0];
    if (!render->started && !start_view(job, stream, render, error)) {
        return false;
    }
    const WorkMeter meter = job_walk_meter(job, stream, renderer_step_rays(renderer));
    return hand_over(job, stream, renderer, renderer_step(renderer, stream, meter), error);
}

// One small view cannot fill a GPU, and nor can its compression. So each lane draws a view on a side stream,
// while the oldest view is handed over on the urgent one.
static bool draw_in_lanes(Job *job, Stream *stream, Render *render, Error *error) {
    const uint64_t view_rays = renderer_step_rays(&render->renderers[0]);
    const WorkMeter meter = job_walk_meter(job, stream, MOST_VIEWS_IN_STEP * view_rays);
    Stream *taker = stream_urgent_side(stream, error), *sides[LANES];
    bool ok = taker && stream_wait(stream, error);
    for (uint32_t lane = 0; ok && lane < LANES; lane++) {
        sides[lane] = stream_side(stream, lane, error);
        ok = sides[lane] != NULL;
    }
    Film films[LANES];
    const double deadline = clock_now() + SECONDS_IN_STEP;
    uint32_t next = render->view, end = min_u32(next + MOST_VIEWS_IN_STEP, render->views.count);
    while (ok && render->view < end) {
        for (; next < min_u32(render->view + LANES, end); next++) {
            const Camera camera = views_camera(&render->views, next);
            renderer_start(&render->renderers[next % LANES], &render->scene, &camera);
            films[next % LANES] = renderer_step(&render->renderers[next % LANES], sides[next % LANES], meter);
            end = clock_now() < deadline ? end : next + 1;
        }
        const uint32_t lane = render->view % LANES;
        ok = stream_wait(sides[lane], error) &&
             annotations_start(&render->annotations, taker, render->view, error) &&
             hand_over(job, taker, &render->renderers[lane], films[lane], error) &&
             stream_finish(taker, error) && stream_finish(sides[lane], error);
    }
    return ok;
}

static Step step(Job *job, Stream *stream, Error *error) {
    Render *render = job->state;
    const Step opened = render->opened ? STEP_DONE : open_render(job, stream, render, error);
    if (opened != STEP_DONE) {
        return opened;
    }
    // The first view makes the looks and the light, which the lanes share.
    const bool in_lanes = render->has_lanes && render->view > 0;
    if (!(in_lanes ? draw_in_lanes : draw_slice)(job, stream, render, error) ||
        !stream_check_work(stream, error)) {
        return STEP_FAILED;
    }
    return render->view < render->views.count ? STEP_AGAIN : STEP_DONE;
}

static bool encode(Job *job, Error *error) {
    Render *render = job->state;
    return render->answer_kind->finish(&render->answer, error);
}

const JobKind render_kind = {
    .route = "render",
    .summary = "Draw a picture of geometry or of a volume",
    .description = "Gives a PNG, JPEG or WebP of one pass, a turntable as an animation or a zip of PNGs, or "
                   "several passes "
                   "as an EXR or as columns of height x width with the camera that was used.",
    .state_size = sizeof(Render),
    .params = RENDER_PARAMS,
    .body = "volume",
    .geometry = GEOMETRY_REQUIRED,
    .instead_of_geometry = (const char *const[]){"points", "volume", NULL},
    .takes_points = true,
    .shows_one_plate = true,
    .fields = FIELDS,
    .format = FORMAT_PNG,
    .formats = PICTURE_FORMATS | FORMAT_BIT(FORMAT_ZIP) | FORMAT_BIT(FORMAT_EXR) | COLUMN_FORMATS,
    .cacheable = true,
    .check = check,
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(render_kind);
