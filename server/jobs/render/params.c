#include "server/jobs/render/params.h"

#include <inttypes.h>

#include "kernels/maths/transcendental.h"
#include "protocol/parameters/camera.h"
#include "server/jobs/points.h"

enum { MOST_IMAGE_PIXELS = 1 << 28 };

static const char *const SHADINGS[] = {"studio", "flat", "path", NULL};
static const char *const EDGES[] = {"none", "outline", "wireframe", NULL};
static const char *const TONES[] = {"neutral", "none", NULL};
static const char *const BACKFACES[] = {"file", "show", NULL};
static const char *const GROUNDS[] = {"none", "shadow", NULL};

static const Param AS_SWITCH = {.type = PARAM_BOOL, .size = sizeof(bool)};

static bool read_switch(const ParamReader *reader, json_t *value, const char *path, void *target,
                        Error *error) {
    Switch *read = target;
    read->given = true;
    return param_read(reader, &AS_SWITCH, value, path, &read->value, error);
}

static const ParamCustom SWITCH_CUSTOM = {read_switch, "{\"type\": \"boolean\"}"};

static bool read_edges(const ParamReader *reader, json_t *value, const char *path, void *target,
                       Error *error) {
    static const Param BY_NAME = {.type = PARAM_CHOICE, .size = sizeof(Edges), .choices = EDGES};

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
    {PARAM(RenderParams, cameras, CUSTOM), .custom = &CAMERAS_PARAM,
     .help = "In place of `camera`: a view for each, up to max-frames. Columns gain a first axis."},
    {PARAM(RenderParams, width, INTEGER), .range = {1, INT32_MAX}, .fallback = "800",
     .help = "In pixels, up to max-image-side."},
    {PARAM(RenderParams, height, INTEGER), .range = {1, INT32_MAX}, .fallback = "600",
     .help = "In pixels, up to max-image-side."},
    {PARAM(RenderParams, shading, CHOICE), .choices = SHADINGS, .fallback = "\"studio\"",
     .help = "`studio` is fast and has no grain: materials, soft shadows and ambient occlusion. `path` "
             "traces all "
             "the light, as a photograph has it. `flat` has one light at the eye and each triangle's own "
             "normal."},
    {PARAM(RenderParams, samples, INTEGER), .range = {1, MAX_PATH_SAMPLES},
     .help = "For `path`, of every pixel: 64 by default. Otherwise 16 by default and at most 256, of a pixel "
             "at an "
             "edge; an even pixel takes about a quarter of them, and above 16 shadows also get more rays."},
    {PARAM(RenderParams, bounces, INTEGER), .range = {0, MAX_BOUNCES}, .fallback = "8",
     .help = "For `path`: how often light may be reflected or refracted. 1 gives direct light alone."},
    {PARAM(RenderParams, seed, INTEGER), .fallback = "0",
     .help = "For `path`: picks the pattern of the noise."},
    {PARAM(RenderParams, denoise, BOOL), .fallback = "true",
     .help = "For `path`: smooths the noise away, in `radiance` too. Without it the light has no bias."},
    {PARAM(RenderParams, material, OBJECT), .members = MATERIAL_PARAMS,
     .help = "Each field replaces that of the file's materials, unless an instance's own `material` has it."},
    {PARAM(RenderParams, variant, TEXT), .help = "The name of one of a glTF file's material variants."},
    {PARAM(RenderParams, backfaces, CHOICE), .choices = BACKFACES, .fallback = "\"file\"",
     .help = "With `file`, glTF's single-sided materials are not seen from behind. `show` draws every face."},
    {PARAM(RenderParams, environment, CUSTOM), .custom = &ENVIRONMENT_PARAM, .shape = IMAGE_SHAPES,
     .takes_color = true,
     .help =
         "The sky: `studio`, `none`, a colour (`ffffff` is a radiance of 1), or an equirectangular array. By "
         "default it is a studio that moves with the camera; once given, it is fixed in the world."},
    {PARAM(RenderParams, environment_strength, NUMBER), .range = {0, 1e12}, .fallback = "1",
     .help = "Multiplies the sky's light."},
    {PARAM(RenderParams, environment_rotation, NUMBER), .range = {-1e9, 1e9},
     .help = "Degrees by which the sky is turned, anticlockwise seen from above."},
    {PARAM(RenderParams, lights, CUSTOM), .custom = &LIGHTS_PARAM,
     .help = "Up to 256 lights beside the sky, or `file` for the model's own."},
    {PARAM(RenderParams, ground, CHOICE), .choices = GROUNDS, .fallback = "\"none\"",
     .help = "`shadow` puts a floor under the geometry that shows only its shadow, in alpha too."},
    {PARAM(RenderParams, background, CUSTOM), .custom = &BACKGROUND_PARAM, .shape = IMAGE_SHAPES,
     .takes_color = true, .fallback = "\"ffffff\"",
     .help = "A colour, `transparent`, `environment`, or an image array that covers the picture."},
    {PARAM(RenderParams, exposure, NUMBER), .range = {-64, 64}, .fallback = "0",
     .help = "In stops: each doubles the light. The background's colour stays."},
    {PARAM(RenderParams, tone, CHOICE), .choices = TONES,
     .help =
         "`neutral` is Khronos PBR Neutral, which keeps colours and rolls highlights off. `none` clamps. By "
         "default `neutral`, but `none` for `flat` and for a `studio` picture with no materials or lights."},
    {PARAM(RenderParams, edges, CUSTOM), .custom = &EDGES_CUSTOM, .fallback = "\"none\"",
     .help = "`outline` (or true) draws outlines and creases; `wireframe` the sides of the mesh's polygons."},
    {PARAM(RenderParams, passes, CHOICES), .choices = PASS_NAMES,
     .help = "What to give for each pixel; `color` by default. More than one need format npz, json, zip or "
             "exr. A PNG has 0 at a miss, and ids plus 1. `boxes` brings `visible_fraction`."},
    {PARAM(RenderParams, depth_scale, NUMBER), .range = {1e-30, 1e30}, .fallback = "1000",
     .help = "What depth is multiplied by in a 16-bit PNG, which stops at 65535."},
    {PARAM(RenderParams, frames, INTEGER), .range = {1, INT32_MAX}, .fallback = "1",
     .help = "Pictures in a full turn of azimuth, or of one play of the animation, up to max-frames: an "
             "animated PNG or WebP, or a zip of PNGs."},
    {PARAM(RenderParams, turn, CUSTOM), .custom = &SWITCH_CUSTOM,
     .help = "Whether the camera goes round during the frames. By default it does unless they play an "
             "animation."},
    {PARAM(RenderParams, fps, NUMBER), .range = {LEAST_FPS, MOST_FPS},
     .help = "Of an animated PNG or WebP. By default an animation plays at its own speed, and a turntable at "
             "24."},
    {PARAM(RenderParams, volume, DEVICE_ARRAY), .shape = "I,J,K", .element = AS_GIVEN, .any_values = true,
     .streamed = true, .help = "Samples on a grid, drawn alone or with the geometry. A NaN is empty."},
    VOLUME_PLACEMENT_PARAMS(RenderParams, placement),
    {PARAM(RenderParams, transfer, CUSTOM), .custom = &TRANSFER_PARAM, .shape = "N,5",
     .help =
         "For a volume: rows of [value, r, g, b, extinction per unit length] in linear RGB, or one of `auto` "
         "(the default, from its histogram), `bone`, `soft_tissue`, `vessels`, `mr`, `labels` and `smoke`."},
    {PARAM(RenderParams, volume_mode, CHOICE), .choices = VOLUME_MODES,
     .help = "`composite` (the default) emits and absorbs light. `max` shows each ray's highest value, and "
             "`slice` "
             "the plane through the camera's target."},
    {PARAM(RenderParams, window, NUMBERS), .range = {-LARGEST_SAMPLE, LARGEST_SAMPLE},
     .help =
         "For `max` and `slice`: the values [low, high] that are black and white. By default the preset's."},
    {PARAM(RenderParams, volume_light, CHOICE), .choices = VOLUME_LIGHTS,
     .help = "`surface` (the default) lights a volume by its gradient, and `shadowed` adds its own shadows. "
             "`soft` "
             "has only the shadows, and is the default for smoke."},
    {PARAM(RenderParams, volume_step, NUMBER), .range = {0.05, 1},
     .help = "How far a ray goes between two looks at a volume, in samples. Default 0.5."},
    {PARAM(RenderParams, points, DEVICE_ARRAY), .shape = "N,3", .range = {-FARTHEST_POINT, FARTHEST_POINT},
     .help = "A point cloud to draw, alone or as one more instance after the geometry's."},
    {PARAM(RenderParams, colors, DEVICE_ARRAY), .shape = "N,3|N,4", .element = AS_GIVEN,
     .help =
         "An sRGB colour for each of `points`: floats from 0 to 1, uint16, or other integers from 0 to 255."},
    RADIUS_PARAM(RenderParams),
    {PARAM(RenderParams, clip, ARRAY), .shape = "N,4|N", .element = AS_FLOAT64,
     .help =
         "Up to 16 planes [a, b, c, d]. What has ax + by + cz > d for any of them is cut away, and closed "
         "solids are capped."},
    {PARAM(RenderParams, scalars, DEVICE_ARRAY), .shape = "N|N,1", .any_values = true,
     .help = "A value for each vertex, triangle or point, drawn as colour. NaN is magenta."},
    {PARAM(RenderParams, colormap, CHOICE), .choices = COLORMAP_NAMES, .fallback = "\"viridis\"",
     .help = "The colours for `scalars`."},
    {PARAM(RenderParams, range, NUMBERS),
     .help =
         "The `scalars` at the two ends of the colour map; by default the least and the greatest that are "
         "finite. Give the greater first to reverse the map."},
    ENCODER_PARAMS(RenderParams),
    {0},
};

static bool check_limit(const char *name, int64_t value, uint64_t limit, const char *setting, Error *error) {
    return (uint64_t)value <= limit ||
           FAIL(error, ERROR_INVALID, "%s is %" PRId64 "; at most %" PRIu64 " is taken (%s)", name, value,
                limit, setting);
}

// `fields` picks among the passes, or stands for them. An EXR's colour is its radiance.
static bool choose_passes(const RenderParams *params, const Result *result, uint32_t *passes, Error *error) {
    const uint32_t named = params->passes | (params->passes & PASS_BIT(PASS_BOXES) ? INSTANCE_PASSES : 0),
                   picked = result->asked & (PASS_BIT(PASS_COUNT) - 1), lacking = picked & ~named;
    *passes = result->asked ? picked : named ? named : PASS_BIT(PASS_COLOR);
    if (result->format == FORMAT_EXR && (*passes & PASS_BIT(PASS_COLOR) || !*passes)) {
        *passes = (*passes & ~PASS_BIT(PASS_COLOR)) | PASS_BIT(PASS_RADIANCE) |
                  (params->background.word == BACKGROUND_TRANSPARENT ? PASS_BIT(PASS_ALPHA) : 0);
    }
    return !named || !lacking ||
           FAIL(error, ERROR_INVALID, "fields names %s, which is not among the passes",
                PASS_NAMES[bit_width_u32(lacking) - 1]);
}

static bool choose_style(const RenderParams *params, const Result *result, Style *style, Error *error) {
    const bool path = params->shading == SHADING_PATH;
    const Surround *background = &params->background;
    const bool transparent = background->word == BACKGROUND_TRANSPARENT;
    *style = (Style){.shading = params->shading,
                     .edges = params->edges,
                     .samples = params->samples != ABSENT_INTEGER ? (uint32_t)params->samples
                                : path                            ? 64
                                                                  : 16,
                     .display = {.gain = (float)pow_f64(2, params->exposure),
                                 .tone = params->tone,
                                 .background = background->color,
                                 .shows_sky = background->word == BACKGROUND_ENVIRONMENT,
                                 .hides_sky = transparent && result->format == FORMAT_EXR},
                     .bounces = (uint32_t)params->bounces,
                     .seed = (uint32_t)random_bits((uint64_t)params->seed, 0),
                     .denoise = params->denoise};
    style->display.background.a = transparent ? 0 : 255;
    return path || style->samples <= MAX_STUDIO_SAMPLES ||
           FAIL(error, ERROR_INVALID, "samples must be from 1 to %d, not %u; shading=path takes up to %d",
                MAX_STUDIO_SAMPLES, style->samples, MAX_PATH_SAMPLES);
}

static bool check_image(const DeviceArray *image, const char *name, Error *error) {
    const uint64_t pixels = image->given ? (uint64_t)image->shape[0] * image->shape[1] : 1;
    return (pixels > 0 && pixels <= MOST_IMAGE_PIXELS) ||
           FAIL(error, ERROR_INVALID, "%s has %" PRIu64 " pixels; it must have from 1 to %d", name, pixels,
                MOST_IMAGE_PIXELS);
}

static bool find_traits(const RenderParams *params, const Geometry *geometry, uint32_t *traits,
                        Error *error) {
    *traits = override_traits(&params->material);
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        *traits |= asset_traits(geometry_asset(geometry, mesh));
    }
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        const MaterialOverride *own = geometry->instances[index].material;
        *traits |= override_traits(own);
        if (own && !check_image(&own->texture, "material.texture", error)) {
            return FAIL_WITHIN(error, "instances[%u]", index);
        }
    }
    *traits &= params->backfaces == BACKFACES_SHOW ? ~(uint32_t)TRAIT_ONE_SIDED : ~0U;
    return true;
}

static bool has_own_light(const RenderParams *params, const Job *job) {
    const CameraSpec *camera =
        !params->camera.given && job->scene_camera ? job->scene_camera : &params->camera;
    bool blurs = params->cameras.count == 0 && camera->aperture > 0;
    for (size_t view = 0; view < params->cameras.count; view++) {
        blurs |= params->cameras.specs[view].aperture > 0;
    }
    return params->environment.given || params->environment_strength != 1 ||
           !isnan(params->environment_rotation) || params->lights.count > 0 || params->lights.of_file ||
           params->ground == GROUND_SHADOW || blurs;
}

bool render_params_settle(const RenderParams *params, const Job *job, RenderSpec *spec, Error *error) {
    const Limits *limits = job->limits;
    *spec = (RenderSpec){.width = (uint32_t)params->width,
                         .height = (uint32_t)params->height,
                         .has_floor = params->ground == GROUND_SHADOW,
                         .has_own_light = has_own_light(params, job)};
    if (!check_limit("width", params->width, limits->max_image_side, "max-image-side", error) ||
        !check_limit("height", params->height, limits->max_image_side, "max-image-side", error) ||
        !check_limit("frames", params->frames, limits->max_frames, "max-frames", error) ||
        !check_image(&params->environment.image, "environment", error) ||
        !check_image(&params->background.image, "background", error) ||
        !check_image(&params->material.texture, "material.texture", error) ||
        !choose_passes(params, &job->result, &spec->passes, error) ||
        !choose_style(params, &job->result, &spec->style, error) ||
        !find_traits(params, &job->geometry, &spec->traits, error)) {
        return false;
    }
    if ((int)params->tone < 0) {
        spec->style.display.tone =
            render_spec_is_lit(spec) && params->shading != SHADING_FLAT ? TONE_NEUTRAL : TONE_NONE;
    }
    return true;
}
