#include "server/jobs/render/volume.h"

#include <stdio.h>

#include "server/jobs/render/params.h"
#include "server/jobs/resident.h"

// An array's id is longer than any preset's name, and the name of one in the body has a colon.
enum { LONGEST_WORD = 15 };

static const double DEFAULT_STEP = 0.5;

const char *const VOLUME_MODES[] = {"composite", "max", "slice", NULL};
const char *const VOLUME_LIGHTS[] = {"surface", "shadowed", "soft", NULL};

static bool read_transfer(const ParamReader *reader, json_t *value, const char *path, void *target,
                          Error *error) {
    static const Param BY_NAME = {
        .type = PARAM_CHOICE, .size = sizeof(TransferPreset), .choices = TRANSFER_PRESET_NAMES};
    static const Param AS_ROWS = {
        .type = PARAM_ARRAY, .size = sizeof(Array), .shape = "N,5", .element = AS_FLOAT64};
    TransferChoice *choice = target;
    choice->given = true;
    const char *text = json_is_string(value) ? json_string_value(value) : NULL;
    if (text && strlen(text) <= LONGEST_WORD && !strchr(text, ':')) {
        return param_read(reader, &BY_NAME, value, path, &choice->preset, error);
    }
    return param_read(reader, &AS_ROWS, value, path, &choice->rows, error) &&
           (transfer_check(choice->rows.data, choice->rows.shape[0], error) ||
            FAIL_WITHIN(error, "%s", path));
}

const ParamCustom TRANSFER_PARAM = {
    read_transfer,
    "{\"anyOf\":[{\"type\":\"string\"},{\"type\":\"array\",\"items\":{\"type\":\"array\",\"items\":"
    "{\"type\":\"number\"}}},{\"$ref\":\"#/components/schemas/ArrayJob\"}]}"};

// ---- Planning.

static bool refuse_strays(const RenderParams *params, const RenderSpec *spec, Error *error) {
    const char *stray = params->transfer.given                ? "transfer"
                        : (int)params->volume_mode >= 0       ? "volume_mode"
                        : (int)params->volume_light >= 0      ? "volume_light"
                        : !isnan(params->volume_step)         ? "volume_step"
                        : !isnan(params->window[0])           ? "window"
                        : spec->passes & PASS_BIT(PASS_VALUE) ? "the pass value"
                                                              : volume_placement_given(&params->placement);
    return !stray || FAIL(error, ERROR_INVALID, "%s needs a volume to draw", stray);
}

// The axis that has a single sample, if only one does; or else -1.
static int flat_axis(const DeviceArray *volume) {
    const bool flat[] = {volume->shape[0] == 1, volume->shape[1] == 1, volume->shape[2] == 1};
    return flat[0] + flat[1] + flat[2] == 1 ? flat[1] + 2 * flat[2] : -1;
}

static bool choose_spec(const RenderParams *params, uint32_t passes, VolumeSpec *spec, Error *error) {
    const TransferChoice *transfer = &params->transfer;
    const bool windowed = !isnan(params->window[0]),
               is_image = flat_axis(&params->volume) >= 0 && !transfer->rows.data;
    *spec = (VolumeSpec){.mode = (int)params->volume_mode >= 0 ? params->volume_mode
                                 : is_image                    ? VOLUME_MAX
                                                               : VOLUME_COMPOSITE,
                         .light = params->shading == SHADING_FLAT      ? VOLUME_UNLIT
                                  : (int)params->volume_light >= 0     ? params->volume_light
                                  : transfer->preset == TRANSFER_SMOKE ? VOLUME_SOFT
                                                                       : VOLUME_SURFACE,
                         .step = isnan(params->volume_step) ? DEFAULT_STEP : params->volume_step,
                         .rows = transfer->rows.data,
                         .row_count = (uint32_t)transfer->rows.shape[0],
                         .preset = transfer->preset,
                         .window = {windowed ? params->window[0] : 0, windowed ? params->window[1] : 0}};
    if (spec->mode == VOLUME_COMPOSITE && (windowed || passes & PASS_BIT(PASS_VALUE))) {
        return FAIL(error, ERROR_INVALID, "%s needs volume_mode max or slice",
                    windowed ? "window" : "the pass value");
    }
    if (windowed && spec->rows) {
        return FAIL(error, ERROR_INVALID,
                    "window gives greys, and the rows of transfer give colours; give one of them");
    }
    return !windowed || spec->window[0] < spec->window[1] ||
           FAIL(error, ERROR_INVALID, "window must be [low, high] with low below high, not [%g, %g]",
                spec->window[0], spec->window[1]);
}

// Of length 1, for the planes on which the index along `axis` is constant.
static DVec3 plane_normal(const Transform *to_world, int axis) {
    return dvec3_unit(transform_inverse(to_world).rows[axis]);
}

// Looks straight at a plane of samples, as radiologists do: from the feet, from the front or from the left.
static void face_plane(CameraSpec *camera, const DeviceArray *volume, const Transform *to_world) {
    int axis = flat_axis(volume);
    for (int other = 0; flat_axis(volume) < 0 && other < 3; other++) {
        axis = axis < 0 || fabs(plane_normal(to_world, other).z) > fabs(plane_normal(to_world, axis).z)
                   ? other
                   : axis;
    }
    const DVec3 normal = plane_normal(to_world, axis);
    const double most = dvec3_largest(normal);
    const bool axial = fabs(normal.z) == most;
    const double sense = axial ? normal.z : fabs(normal.y) == most ? -normal.y : normal.x;
    const DVec3 half = transform_direction(
        to_world, dvec3_scale(dvec3((double)volume->shape[0] - 1, (double)volume->shape[1] - 1,
                                    (double)volume->shape[2] - 1),
                              0.5));
    const Transform columns = transform_with_axes(to_world->rows);
    double size = 0;
    for (int side = 0; side < 3; side++) {
        size += dvec3_length(columns.rows[side]) * (double)volume->shape[side];
    }
    camera->given = true;
    camera->projection = PROJECTION_ORTHOGRAPHIC;
    camera->eye = dvec3_add_scaled(dvec3_add(to_world->offset, half), normal, sense > 0 ? -size : size);
    camera->up = dvec3(0, axial, !axial);
}

// A volume that carries an affine is taken for a scan, in which z is up and the face is towards +y.
static void choose_view(Job *job, RenderParams *params, const VolumeSpec *spec) {
    CameraSpec *camera = &params->camera;
    const bool is_scan = params->volume.host.has_affine;
    job->geometry.up = is_scan ? UP_Z : job->geometry.up;
    if (!camera->given && (job->scene_camera || params->cameras.count > 0)) {
        return;
    }
    if (!camera->given && job->geometry.instance_count == 0 &&
        (spec->mode == VOLUME_SLICE || flat_axis(&params->volume) >= 0)) {
        face_plane(camera, &params->volume, &spec->to_world);
    }
    camera->from_behind = is_scan;
}

bool volume_plan(JobVolume *self, Job *job, RenderParams *params, RenderSpec *spec, Error *error) {
    if (!params->volume.given) {
        return refuse_strays(params, spec, error);
    }
    const Array *layout = &params->volume.host;
    Transform placed;
    if (!choose_spec(params, spec->passes, &self->spec, error) ||
        !volume_placement_resolve(&params->placement, layout, &placed, error)) {
        return false;
    }
    self->spec.to_world = transform_then(&placed, &job->own_instance.transform);
    if (!samples_check(layout, error) || !volume_check(&self->spec, layout, error)) {
        return FAIL_WITHIN(error, "volume");
    }
    choose_view(job, params, &self->spec);
    spec->volume_cost = volume_ray_cost(&self->spec, layout);
    spec->has_only_volume = job->geometry.instance_count == 0;
    job->device_estimate += samples_estimate(layout) + volume_estimate(&self->spec, layout);
    return true;
}

// ---- On the device.

// The samples of a stored array stay on the device, for the next picture of it.
static Step take_samples(JobVolume *self, Job *job, Stream *stream, const DeviceArray *array, Error *error) {
    VolumeSamples *samples = &self->samples;
    char key[256];
    snprintf(key, sizeof key, "%sbricks", array->cache_key ? array->cache_key : "");
    if (array->cache_key && !samples->bricks.rows.at &&
        !resident_find(job, key, samples, sizeof *samples, error)) {
        return STEP_FAILED;
    }
    if (samples->complete) {
        return STEP_DONE;
    }
    if (!samples_build(samples, stream, &job->arena, job->pool, array, error)) {
        return STEP_FAILED;
    }
    if (!samples->complete) {
        return STEP_AGAIN;
    }
    if (!array->cache_key) {
        return STEP_DONE;
    }
    const bool kept =
        stream_wait(stream, error) && resident_keep(job, key, &job->arena, samples, sizeof *samples, error);
    arena_clear(&job->arena);
    return kept;
}

Step volume_take(JobVolume *self, Job *job, Stream *stream, const DeviceArray *array, const Volume **volume,
                 Error *error) {
    *volume = array->given ? &self->volume : NULL;
    if (!array->given || self->opened) {
        return STEP_DONE;
    }
    const Step taken = take_samples(self, job, stream, array, error);
    self->opened = taken == STEP_DONE;
    return self->opened ? volume_open(&self->volume, stream, &job->arena, job->pool, &self->samples,
                                      &self->spec, error)
                        : taken;
}

Vec3 volume_sun(const LightingSpec *lighting) {
    for (uint32_t number = 0; number < lighting->lamp_count; number++) {
        const Lamp *lamp = &lighting->lamps[number].lamp;
        if (lamp->kind == LAMP_SUN) {
            return vec3_unit(vec3_scale(lamp->direction, -1));
        }
    }
    return vec3(0, 0, 0);
}
