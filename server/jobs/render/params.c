#include "server/jobs/render/params.h"

#include <inttypes.h>

#include "kernels/maths/transcendental.h"
#include "protocol/parameters/camera.h"

static const char *const SHADINGS[] = {"studio", "flat", NULL};
static const char *const EDGES[] = {"none", "outline", "wireframe", NULL};
static const char *const TONES[] = {"neutral", "none", NULL};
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

const Param RENDER_PARAMS[] = {
    {PARAM(RenderParams, camera, OBJECT), .members = CAMERA_PARAMS,
     .help = "By default the scene's own, or else a three-quarter view that fits the geometry."},
    {PARAM(RenderParams, width, INTEGER), .range = {1, INT32_MAX}, .fallback = "800",
     .help = "In pixels, up to max-image-side."},
    {PARAM(RenderParams, height, INTEGER), .range = {1, INT32_MAX}, .fallback = "600",
     .help = "In pixels, up to max-image-side."},
    {PARAM(RenderParams, shading, CHOICE), .choices = SHADINGS, .fallback = "\"studio\"",
     .help =
         "`studio` has soft lights, shadows, ambient occlusion and smooth normals. `flat` has one light at "
         "the eye and each triangle's own normal."},
    {PARAM(RenderParams, samples, INTEGER), .range = {1, MAX_STUDIO_SAMPLES}, .fallback = "16",
     .help = "Of a pixel at an edge; an even pixel takes about a quarter of them. Above 16, shadows also get "
             "more rays."},
    {PARAM(RenderParams, background, COLOR), .choices = TRANSPARENT, .fallback = "\"ffffff\"",
     .help = "A colour, or `transparent`."},
    {PARAM(RenderParams, exposure, NUMBER), .range = {-64, 64}, .fallback = "0",
     .help = "In stops: each doubles the light. The background's colour stays."},
    {PARAM(RenderParams, tone, CHOICE), .choices = TONES,
     .help =
         "`neutral` is Khronos PBR Neutral, which keeps colours and rolls highlights off. `none` clamps."},
    {PARAM(RenderParams, edges, CUSTOM), .custom = &EDGES_CUSTOM, .fallback = "\"none\"",
     .help = "`outline` (or true) draws outlines and creases; `wireframe` the sides of the mesh's polygons."},
    {PARAM(RenderParams, passes, CHOICES), .choices = PASS_NAMES,
     .help = "What to give for each pixel; `color` by default. More than one need format npz or json. A PNG "
             "has 0 at a miss, and ids plus 1."},
    {PARAM(RenderParams, depth_scale, NUMBER), .range = {1e-30, 1e30}, .fallback = "1000",
     .help = "What depth is multiplied by in a 16-bit PNG, which stops at 65535."},
    {PARAM(RenderParams, frames, INTEGER), .range = {1, INT32_MAX}, .fallback = "1",
     .help = "Pictures in a full turn of azimuth, up to max-frames: an animated PNG, or a zip of PNGs."},
    {PARAM(RenderParams, fps, NUMBER), .range = {0.01, 1000}, .fallback = "24",
     .help = "Of an animated PNG."},
    {PARAM(RenderParams, compression, CHOICE), .choices = COMPRESSION_NAMES, .fallback = "\"fast\"",
     .help = "`best` makes a smaller PNG, far more slowly."},
    {0},
};

static bool check_limit(const char *name, int64_t value, uint64_t limit, const char *setting, Error *error) {
    return (uint64_t)value <= limit ||
           FAIL(error, ERROR_INVALID, "%s is %" PRId64 "; at most %" PRIu64 " is taken (%s)", name, value,
                limit, setting);
}

// `fields` picks among the passes, or stands for them.
static bool choose_passes(uint32_t named, uint32_t fields, uint32_t *passes, Error *error) {
    const uint32_t picked = fields & (PASS_BIT(PASS_COUNT) - 1), lacking = picked & ~named;
    *passes = fields ? picked : named ? named : PASS_BIT(PASS_COLOR);
    return !named || !lacking ||
           FAIL(error, ERROR_INVALID, "fields names %s, which is not among the passes",
                PASS_NAMES[bit_width_u32(lacking) - 1]);
}

bool render_params_settle(const RenderParams *params, const Job *job, RenderSpec *spec, Error *error) {
    const Limits *limits = job->limits;
    const Display display = {.gain = (float)pow_f64(2, params->exposure),
                             .tone = (int)params->tone < 0 ? TONE_NONE : params->tone,
                             .background = params->background};
    *spec = (RenderSpec){.style = {params->shading, params->edges, (uint32_t)params->samples, display},
                         .width = (uint32_t)params->width,
                         .height = (uint32_t)params->height};
    return check_limit("width", params->width, limits->max_image_side, "max-image-side", error) &&
           check_limit("height", params->height, limits->max_image_side, "max-image-side", error) &&
           check_limit("frames", params->frames, limits->max_frames, "max-frames", error) &&
           choose_passes(params->passes, job->result.asked, &spec->passes, error);
}
