// POST /v1/render: pictures, passes and turntables.
#include <inttypes.h>

#include "kernels/render/renderer.h"
#include "protocol/parameters/camera.h"
#include "server/jobs/camera.h"
#include "server/jobs/picture.h"
#include "server/jobs/top_level.h"

enum {
    // A band never has more pixels than this, so that its memory is known before its device is.
    MOST_BAND_PIXELS = 1 << 21,
    // Few pixels take all the rays that they may.
    RAYS_PER_SLICE_ITEM = 4,
    PASS_BYTES = sizeof(float) + sizeof(Vec3) + 3 * sizeof(int32_t),
};

typedef struct Render {
    CameraSpec camera;
    int64_t width, height, samples, frames;
    Shading shading;
    Color background;
    Edges edges;
    uint32_t passes;
    double depth_scale, fps;
    Compression compression;

    Style style;
    Picture *picture;             // the answer is this,
    uint8_t *columns[PASS_COUNT]; // or these

    TopLevel top_level;
    Framing framing;
    Renderer renderer;
    uint32_t band_rows; // 0 until the first step
    uint32_t frame, row;
} Render;

static const char *const SHADINGS[] = {"studio", "flat", NULL};
static const char *const EDGES[] = {"none", "outline", "wireframe", NULL};
static const char *const PASSES[] = {"color", "depth", "normal", "instance", "label", "triangle", NULL};
static const char *const TRANSPARENT[] = {"transparent", NULL};

static bool read_edges(const ParamReader *reader, json_t *value, const char *path, void *target,
                       Error *error) {
    static const Param BY_NAME = {.type = PARAM_CHOICE, .size = sizeof(Edges), .choices = EDGES};
    static const Param AS_SWITCH = {.type = PARAM_BOOL, .size = sizeof(bool)};
    bool on = false;
    Error not_a_switch;
    if (param_read(reader, &AS_SWITCH, value, path, &on, &not_a_switch)) {
        *(Edges *)target = on ? EDGES_OUTLINE : EDGES_NONE;
        return true;
    }
    return param_read(reader, &BY_NAME, value, path, target, error);
}

static const ParamCustom EDGES_CUSTOM = {read_edges,
                                         "{\"enum\": [\"none\", \"outline\", \"wireframe\", true, false]}"};

static const Param PARAMS[] = {
    {PARAM(Render, camera, OBJECT), .members = CAMERA_PARAMS,
     .help = "By default the scene's own, or else a three-quarter view that fits the geometry."},
    {PARAM(Render, width, INTEGER), .range = {1, INT32_MAX}, .fallback = "800",
     .help = "In pixels, up to max-image-side."},
    {PARAM(Render, height, INTEGER), .range = {1, INT32_MAX}, .fallback = "600",
     .help = "In pixels, up to max-image-side."},
    {PARAM(Render, shading, CHOICE), .choices = SHADINGS, .fallback = "\"studio\"",
     .help =
         "`studio` has soft lights, shadows, ambient occlusion and smooth normals. `flat` has one light at "
         "the eye and each triangle's own normal."},
    {PARAM(Render, samples, INTEGER), .range = {1, MAX_SAMPLES}, .fallback = "16",
     .help = "Of a pixel at an edge; an even pixel takes about a quarter of them. Above 16, shadows also get "
             "more rays."},
    {PARAM(Render, background, COLOR), .choices = TRANSPARENT, .fallback = "\"ffffff\"",
     .help = "A colour, or `transparent`."},
    {PARAM(Render, edges, CUSTOM), .custom = &EDGES_CUSTOM, .fallback = "\"none\"",
     .help = "`outline` (or true) draws outlines and creases; `wireframe` the sides of the mesh's polygons."},
    {PARAM(Render, passes, CHOICES), .choices = PASSES,
     .help = "What to give for each pixel; `color` by default. More than one need format npz or json. A PNG "
             "has 0 at a miss, and ids plus 1."},
    {PARAM(Render, depth_scale, NUMBER), .range = {1e-30, 1e30}, .fallback = "1000",
     .help = "What depth is multiplied by in a 16-bit PNG, which stops at 65535."},
    {PARAM(Render, frames, INTEGER), .range = {1, INT32_MAX}, .fallback = "1",
     .help = "Pictures in a full turn of azimuth, up to max-frames: an animated PNG, or a zip of PNGs."},
    {PARAM(Render, fps, NUMBER), .range = {0.01, 1000}, .fallback = "24", .help = "Of an animated PNG."},
    {PARAM(Render, compression, CHOICE), .choices = COMPRESSION_NAMES, .fallback = "\"fast\"",
     .help = "`best` makes a smaller PNG, far more slowly."},
    {0},
};

// The passes come first, in their order.
static const Field FIELDS[] = {
    {"color", DTYPE_UINT8, "H,W,4", .help = "sRGB, with straight alpha."},
    {"depth", DTYPE_FLOAT32, "H,W", .help = "Along the view axis; infinite at a miss."},
    {"normal", DTYPE_FLOAT32, "H,W,3",
     .help = "The triangle's own in world space, on the camera's side; zero at a miss."},
    {"instance", DTYPE_INT32, "H,W", .help = "-1 at a miss."},
    {"label", DTYPE_INT32, "H,W", .help = "The instance's; -1 at a miss."},
    {"triangle", DTYPE_INT32, "H,W", .help = "Its number in its mesh; -1 at a miss."},
    {"pose", DTYPE_FLOAT64, "4,4", .help = "Camera to world, with OpenCV's axes."},
    {"intrinsics", DTYPE_FLOAT32, "3,3", .help = "The matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]."},
    {0},
};
static const size_t CHANNELS[PASS_COUNT] = {[PASS_COLOR] = 4, [PASS_NORMAL] = 3};

static bool wants(const Render *render, Pass pass) {
    return render->passes >> pass & 1;
}

// Of a picture.
static Pass only_pass(const Render *render) {
    Pass pass = PASS_COLOR;
    while (pass < PASS_TRIANGLE && !wants(render, pass)) {
        pass++;
    }
    return pass;
}

// ---- Decoding.

static bool check_limit(const char *name, int64_t value, uint64_t limit, const char *setting, Error *error) {
    return (uint64_t)value <= limit ||
           FAIL(error, ERROR_INVALID, "%s is %" PRId64 "; at most %" PRIu64 " is taken (%s)", name, value,
                limit, setting);
}

static bool check_ids_fit(const Geometry *geometry, Pass pass, Error *error) {
    const int64_t most = pass == PASS_TRIANGLE ? (1 << 24) - 2 : UINT16_MAX - 1;
    for (uint32_t index = 0; index < geometry->instance_count && pass >= PASS_INSTANCE; index++) {
        const Instance *instance = &geometry->instances[index];
        const int64_t id = pass == PASS_INSTANCE ? (int64_t)index
                           : pass == PASS_LABEL
                               ? instance->label
                               : (int64_t)geometry->meshes[instance->mesh]->triangle_count - 1;
        if (id < -1 || id > most) {
            return FAIL(error, ERROR_INVALID,
                        "passes: %s %" PRId64 " does not fit a PNG, which holds 0 to %" PRId64
                        "; use format=npz",
                        PASSES[pass], id, most);
        }
    }
    return true;
}

static bool open_picture(Job *job, Render *render, Error *error) {
    if (count_ones(render->passes) != 1) {
        return FAIL(error, ERROR_INVALID, "passes: a PNG holds one pass; use format=npz for several");
    }
    const Pass pass = only_pass(render);
    const PixelType color_type = render->background.a ? PIXEL_RGB : PIXEL_RGBA;
    const PictureSpec spec = {.shape = {(uint32_t)render->width, (uint32_t)render->height,
                                        pass == PASS_COLOR ? color_type : pass_pixel_type(pass)},
                              .compression = render->compression,
                              .frames = (uint32_t)render->frames,
                              .fps = render->fps};
    render->picture = check_ids_fit(&job->geometry, pass, error) ? picture_open(job, &spec, error) : NULL;
    return render->picture != NULL;
}

static bool open_columns(Job *job, Render *render, Error *error) {
    if (render->frames > 1) {
        return FAIL(error, ERROR_INVALID, "frames needs format png or zip");
    }
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        const size_t shape[] = {(size_t)render->height, (size_t)render->width, CHANNELS[pass]};
        if (wants(render, pass)) {
            render->columns[pass] = result_column(&job->result, PASSES[pass], shape[2] ? 3 : 2, shape, error);
            if (!render->columns[pass]) {
                return false;
            }
        }
    }
    return true;
}

// `fields` picks among the passes, or stands for them.
static bool choose_passes(Render *render, uint32_t fields, Error *error) {
    const uint32_t picked = fields & ((1U << PASS_COUNT) - 1), lacking = picked & ~render->passes;
    if (render->passes && lacking) {
        return FAIL(error, ERROR_INVALID, "fields names %s, which is not among the passes",
                    PASSES[bit_width_u32(lacking) - 1]);
    }
    render->passes = fields ? picked : render->passes ? render->passes : 1U << PASS_COLOR;
    return true;
}

static uint32_t most_band_rows(const Render *render) {
    return (uint32_t)min_u64(max_u64(MOST_BAND_PIXELS / render->width, TILE_HEIGHT), render->height);
}

static bool decode(Job *job, Error *error) {
    Render *render = job->state;
    const Limits *limits = job->limits;
    if (!check_limit("width", render->width, limits->max_image_side, "max-image-side", error) ||
        !check_limit("height", render->height, limits->max_image_side, "max-image-side", error) ||
        !check_limit("frames", render->frames, limits->max_frames, "max-frames", error) ||
        !camera_check(&render->camera, error) || !choose_passes(render, job->result.asked, error)) {
        return false;
    }
    render->style = (Style){render->shading, render->edges, (uint32_t)render->samples, render->background};
    // Bands shrink with the device's memory, down to a row of tiles.
    job->device_estimate = top_level_estimate(&job->geometry) +
                           (size_t)render->width * TILE_HEIGHT * PASS_BYTES +
                           renderer_estimate(&render->style, (uint32_t)render->width, TILE_HEIGHT);
    return FORMAT_BIT(job->result.format) & COLUMN_FORMATS ? open_columns(job, render, error)
                                                           : open_picture(job, render, error);
}

// ---- Drawing.

static bool build_corners(Stream *stream, Arena *arena, Pool *pool, const Mesh *mesh, void *corners,
                          Error *error) {
    (void)pool;
    return corners_build(stream, arena, mesh, corners, error);
}

static bool build_paint(Stream *stream, Arena *arena, Pool *pool, const Mesh *mesh, void *paint,
                        Error *error) {
    return paint_build(stream, arena, pool, mesh, paint, error);
}

// Copies what is derived into `target`.
static bool derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh, void *target,
                   Error *error) {
    const void *derived = job_derive(job, stream, derivation, mesh, error);
    return derived && memcpy(target, derived, derivation->size);
}

static bool open_renderer(Job *job, Stream *stream, Render *render, Error *error) {
    static const Derivation CORNERS = {sizeof(DeviceU32), build_corners},
                            PAINT = {sizeof(Paint), build_paint};
    const Geometry *geometry = &job->geometry;
    Look *looks = pool_zeroed(job->pool, geometry->mesh_count, sizeof *looks, error);
    if (!looks) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        if ((style_needs_corners(&render->style) &&
             !derive(job, stream, &CORNERS, mesh, &looks[mesh].corners, error)) ||
            (mesh_has_paint(geometry->meshes[mesh]) &&
             !derive(job, stream, &PAINT, mesh, &looks[mesh].paint, error))) {
            return false;
        }
    }
    renderer_open(&render->renderer, stream, &job->arena, &render->style, looks, geometry->mesh_count,
                  (uint32_t)render->width, render->band_rows);
    return true;
}

static uint32_t pixel_rays(const Render *render) {
    return (wants(render, PASS_COLOR) ? style_rays(&render->style) : 0) +
           (render->passes != 1U << PASS_COLOR);
}

static bool start(Job *job, Stream *stream, Render *render, Error *error) {
    const uint64_t pixels = stream_slice(stream) / divide_up(pixel_rays(render), RAYS_PER_SLICE_ITEM);
    const uint64_t rows = max_u64(pixels / render->width / TILE_HEIGHT, 1) * TILE_HEIGHT;
    render->band_rows = (uint32_t)min_u64(rows, most_band_rows(render));
    return job_top_level(job, stream, &render->top_level, error) &&
           job_frame(job, stream, &render->top_level, &render->camera, (uint32_t)render->width,
                     (uint32_t)render->height, render->frames > 1, &render->framing, error) &&
           (!wants(render, PASS_COLOR) || open_renderer(job, stream, render, error));
}

static Camera frame_camera(const Render *render, uint32_t frame) {
    return camera_resolve(&render->framing.shot, &render->framing.reach,
                          360.0 * frame / (double)render->frames);
}

static void fill_columns(Render *render, Stream *stream, const Band *band, const Camera *camera) {
    const DeviceColors colors = wants(render, PASS_COLOR)
                                    ? renderer_draw(&render->renderer, stream, band, camera)
                                    : (DeviceColors){NULL};
    const Passes passes =
        render->passes >> PASS_DEPTH ? render_passes(stream, band, render->passes) : (Passes){0};
    const void *const sources[PASS_COUNT] = {colors.at,           passes.depths.at, passes.normals.at,
                                             passes.instances.at, passes.labels.at, passes.triangles.at};
    for (Pass pass = 0; pass < PASS_COUNT; pass++) {
        const size_t row_size =
            (size_t)band->width * max_u64(CHANNELS[pass], 1) * dtype_size(FIELDS[pass].dtype);
        if (wants(render, pass)) {
            stream_download(stream, render->columns[pass] + band->top * row_size, sources[pass],
                            (band->bottom - band->top) * row_size);
        }
    }
}

static Step step(Job *job, Stream *stream, Error *error) {
    Render *render = job->state;
    if (render->band_rows == 0 && !start(job, stream, render, error)) {
        return STEP_FAILED;
    }
    const uint32_t rows = min_u32(render->band_rows, (uint32_t)render->height - render->row);
    const Camera camera = frame_camera(render, render->frame);
    const Band band = {.top_level = render->top_level,
                       .meter =
                           job_walk_meter(job, stream, (uint64_t)render->width * rows * pixel_rays(render)),
                       .view = top_level_view(&render->top_level, &camera),
                       .width = (int32_t)render->width,
                       .height = (int32_t)render->height,
                       .top = (int32_t)render->row,
                       .bottom = (int32_t)(render->row + rows)};
    if (render->picture) {
        const void *pixels =
            wants(render, PASS_COLOR)
                ? renderer_draw(&render->renderer, stream, &band, &camera).at
                : render_pass_pixels(stream, &band, only_pass(render), (float)render->depth_scale);
        if (!picture_add_rows(render->picture, stream, pixels, rows, error)) {
            return STEP_FAILED;
        }
    } else {
        fill_columns(render, stream, &band, &camera);
    }
    if (!stream_check_work(stream, error)) {
        return STEP_FAILED;
    }
    render->row = band.bottom < band.height ? (uint32_t)band.bottom : 0;
    render->frame += render->row == 0;
    job->progress = (render->frame + (double)render->row / band.height) / (double)render->frames;
    return render->frame < render->frames ? STEP_AGAIN : STEP_DONE;
}

// ---- The answer.

static bool add_matrix(Result *result, const char *name, size_t side, const void *values, size_t size,
                       Error *error) {
    if (!result_wants(result, name)) {
        return true;
    }
    void *column = RESULT_COLUMN(result, name, error, side, side);
    return column && memcpy(column, values, size);
}

static bool encode(Job *job, Error *error) {
    const Render *render = job->state;
    if (render->picture) {
        return picture_finish(render->picture, error);
    }
    const Camera camera = frame_camera(render, 0);
    const DVec3 x = camera.right, y = camera.down, z = camera.forward, eye = camera.eye;
    const double pose[4][4] = {
        {x.x, y.x, z.x, eye.x}, {x.y, y.y, z.y, eye.y}, {x.z, y.z, z.z, eye.z}, {0, 0, 0, 1}};
    const float intrinsics[3][3] = {
        {(float)camera.fx, 0, (float)camera.cx}, {0, (float)camera.fy, (float)camera.cy}, {0, 0, 1}};
    return add_matrix(&job->result, "pose", 4, pose, sizeof pose, error) &&
           add_matrix(&job->result, "intrinsics", 3, intrinsics, sizeof intrinsics, error);
}

const JobKind render_kind = {
    .route = "render",
    .summary = "Draw a picture of the geometry",
    .description =
        "Gives a PNG of one pass, a turntable as an animated PNG or a zip of PNGs, or several passes "
        "as columns of height x width with the camera that was used.",
    .state_size = sizeof(Render),
    .params = PARAMS,
    .geometry = GEOMETRY_REQUIRED,
    .fields = FIELDS,
    .format = FORMAT_PNG,
    .formats = FORMAT_BIT(FORMAT_ZIP) | COLUMN_FORMATS,
    .cacheable = true,
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(render_kind);
