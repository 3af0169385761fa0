// filter: smooths an image or a volume, or finds its edges.
#include "kernels/filters/filter.h"
#include "kernels/filters/list.h"
#include "kernels/histogram/extremes.h"
#include "server/jobs/columns.h"
#include "server/jobs/picture.h"

enum { MOST_SIGMA = 10000, MOST_IMAGE_RADIUS = 64, MOST_VOLUME_RADIUS = 12, MOST_BILATERAL_CHANNELS = 64 };

// In sigmas, and in levels of an 8-bit image.
static const double USUAL_REACH = 2, USUAL_SIGMA_VALUE = 25;

// One number for all the axes, or one for each.
typedef struct AxisNumbers {
    size_t count; // 0 if it was not given
    double values[FILTER_AXES];
} AxisNumbers;

typedef struct OptionalBool {
    bool given, value;
} OptionalBool;

typedef struct FilterJob {
    DeviceArray array;
    FilterKind kind;
    OptionalBool volume;
    AxisNumbers sigma, radius;
    double sigma_value;
    double range[2];
    Compression compression;
    int64_t quality;

    Filter filter;
    bool started;
    Picture *picture; // or NULL
    Levels levels;
    double white; // the value that is opaque, and by default white; 0 until the input's extremes are known
    Extremes extremes;
} FilterJob;

static bool read_axis_numbers(const ParamReader *reader, json_t *value, const char *path, void *target,
                              Error *error) {
    AxisNumbers *numbers = target;
    numbers->count = json_is_array(value) ? json_array_size(value) : 1;
    if (numbers->count < 1 || numbers->count > FILTER_AXES) {
        return FAIL(error, ERROR_INVALID, "%s must be a number, or a list with one for each axis", path);
    }
    const Param list = {.type = PARAM_NUMBERS, .size = numbers->count * sizeof(double), .spread = true};
    return param_read(reader, &list, value, path, numbers->values, error);
}

// A name alone in a query string is true, as for any flag.
static bool read_optional_bool(const ParamReader *reader, json_t *value, const char *path, void *target,
                               Error *error) {
    OptionalBool *flag = target;
    flag->given = flag->value = true;
    return (json_is_string(value) && json_string_length(value) == 0) ||
           param_read(reader, &(Param){.type = PARAM_BOOL, .size = sizeof(bool)}, value, path, &flag->value,
                      error);
}

static const ParamCustom AXIS_NUMBERS = {
    read_axis_numbers, "{\"anyOf\": [{\"type\": \"number\"}, {\"type\": \"array\", \"items\": {\"type\": "
                       "\"number\"}, \"minItems\": 1, \"maxItems\": 3}]}"};
static const ParamCustom OPTIONAL_BOOL = {read_optional_bool, "{\"type\": \"boolean\"}"};
static const char *const KIND_NAMES[] = {"gaussian", "sobel", "bilateral", "median", NULL};

static const Param PARAMS[] = {
    {PARAM(FilterJob, array, DEVICE_ARRAY), .shape = "H,W|H,W,C|I,J,K,C", .element = AS_GIVEN,
     .any_values = true, .required = true, .help = "An image or a volume, with any number of channels."},
    {PARAM(FilterJob, kind, CHOICE), .choices = KIND_NAMES, .fallback = "\"gaussian\"",
     .help =
         "sobel gives the length of each channel's gradient, unscaled. bilateral smooths and keeps edges."},
    {PARAM(FilterJob, volume, CUSTOM), .custom = &OPTIONAL_BOOL,
     .help = "Whether an array of three axes is a volume, and not an image with channels. By default it is "
             "if it carries an affine."},
    {PARAM(FilterJob, sigma, CUSTOM), .custom = &AXIS_NUMBERS,
     .help = "Of gaussian and bilateral, in samples: one for all axes, or one for each. From 0 to 10000. "
             "Default 1."},
    {PARAM(FilterJob, sigma_value, NUMBER), .range = {1e-15, 1e15},
     .help = "Of bilateral, in the array's own units: smaller differences are smoothed away. Default 25 for "
             "uint8, and needed for other types."},
    {PARAM(FilterJob, radius, CUSTOM), .custom = &AXIS_NUMBERS,
     .help =
         "The window reaches this many samples to each side: one for all axes, or one for each. Up to 64 in "
         "an image and 12 in a volume. Default 1 for median, and twice sigma, rounded up, for bilateral."},
    {PARAM(FilterJob, range, NUMBERS),
     .help = "The results that are black and white in a picture. By default 0, and 255 for uint8, 65535 for "
             "uint16, or else the input's highest value and at least 1."},
    ENCODER_PARAMS(FilterJob),
    {0},
};

static const Field FIELDS[] = {
    {"array", DTYPE_FLOAT32, "...",
     .help = "It has the input's shape and affine. A median has its type too."},
    {0},
};

// ---- Decoding.

static bool wants_picture(const Job *job) {
    return FORMAT_BIT(job->result.format) & PICTURE_FORMATS;
}

static bool check_strays(const Job *job, Error *error) {
    const FilterJob *self = job->state;
    const bool bilateral = self->kind == FILTER_BILATERAL;
    const char *stray = self->sigma.count && !bilateral && self->kind != FILTER_GAUSSIAN  ? "sigma"
                        : self->radius.count && !bilateral && self->kind != FILTER_MEDIAN ? "radius"
                        : !isnan(self->sigma_value) && !bilateral                         ? "sigma_value"
                                                                                          : NULL;
    if (stray) {
        return FAIL(error, ERROR_INVALID, "%s: kind=%s takes none", stray, KIND_NAMES[self->kind]);
    }
    return isnan(self->range[0]) || wants_picture(job) ||
           FAIL(error, ERROR_INVALID,
                "range: it sets the black and white of a picture, so it needs a picture's format");
}

// A colour GeoTIFF has an affine too, with north up and nothing along z, but its last axis is not in space.
static bool is_color_raster(const Array *array) {
    const DVec3 *rows = array->affine.rows;
    return array->shape[2] <= 4 && rows[0].x == 0 && rows[0].y > 0 && rows[1].x < 0 && rows[1].y == 0 &&
           rows[2].z == 1 && array->affine.offset.z == 0;
}

static bool read_shape(const FilterJob *self, FilterSpec *spec, Error *error) {
    const Array *array = &self->array.host;
    char shape[ARRAY_SHAPE_TEXT_SIZE];
    array_shape_text(array, shape);
    spec->is_volume = self->volume.given ? self->volume.value
                                         : array->rank == 4 || (array->rank == 3 && array->has_affine &&
                                                                !is_color_raster(array));
    if (array->rank == (spec->is_volume ? 2U : 4U)) {
        return FAIL(error, ERROR_INVALID, "volume: an array of shape %s cannot be %s", shape,
                    spec->is_volume ? "a volume" : "an image");
    }
    if (array_count(array) == 0) {
        return FAIL(error, ERROR_INVALID, "array: it is empty, with the shape %s", shape);
    }
    return array_count(array) <= INT32_MAX ||
           FAIL(error, ERROR_WORK_LIMIT, "array: it has %zu values; a filter takes at most %d",
                array_count(array), INT32_MAX);
}

static double number_for_axis(const AxisNumbers *numbers, size_t axis, double fallback) {
    return numbers->count == 0 ? fallback : numbers->values[numbers->count == 1 ? 0 : axis];
}

static bool check_radius(const FilterJob *self, bool is_volume, double radius, Error *error) {
    const int most = is_volume ? MOST_VOLUME_RADIUS : MOST_IMAGE_RADIUS;
    if (radius < 0 || radius != floor(radius)) {
        return FAIL(error, ERROR_INVALID, "radius must be a whole number from 0, not %.15g", radius);
    }
    return radius <= most ||
           FAIL(error, ERROR_WORK_LIMIT, "radius: it is %.15g%s; the limit in %s is %d", radius,
                self->radius.count ? "" : ", from sigma", is_volume ? "a volume" : "an image", most);
}

static bool read_window(const FilterJob *self, FilterSpec *spec, Error *error) {
    const size_t axes = spec->is_volume ? 3 : 2;
    const AxisNumbers *wrong =
        self->sigma.count > 1 && self->sigma.count != axes ? &self->sigma : &self->radius;
    if (wrong->count > 1 && wrong->count != axes) {
        return FAIL(error, ERROR_INVALID, "%s: %s takes one number or %zu, not %zu",
                    wrong == &self->sigma ? "sigma" : "radius",
                    spec->is_volume ? "a volume" : "an image (see `volume`)", axes, wrong->count);
    }
    for (size_t axis = 0; axis < axes; axis++) {
        const double sigma = spec->sigma[axis] = number_for_axis(&self->sigma, axis, 1);
        const double radius = number_for_axis(&self->radius, axis,
                                              self->kind == FILTER_BILATERAL ? ceil(USUAL_REACH * sigma) : 1);
        if (sigma < 0 || sigma > MOST_SIGMA) {
            return FAIL(error, sigma < 0 ? ERROR_INVALID : ERROR_WORK_LIMIT,
                        "sigma must be from 0 to %d, not %.15g", MOST_SIGMA, sigma);
        }
        if (!check_radius(self, spec->is_volume, radius, error)) {
            return false;
        }
        spec->radius[axis] = (uint32_t)radius;
    }
    return true;
}

static bool read_bilateral(const FilterJob *self, FilterSpec *spec, Error *error) {
    const DeviceArray *array = &self->array;
    const size_t channels = array->rank > (spec->is_volume ? 3U : 2U) ? array->shape[array->rank - 1] : 1;
    if (channels > MOST_BILATERAL_CHANNELS) {
        return FAIL(error, ERROR_WORK_LIMIT, "array: it has %zu channels, and bilateral takes at most %d%s",
                    channels, MOST_BILATERAL_CHANNELS,
                    spec->is_volume ? "" : "; if it is a volume, give volume=true");
    }
    spec->sigma_value = isnan(self->sigma_value) ? USUAL_SIGMA_VALUE : self->sigma_value;
    return !isnan(self->sigma_value) || array->dtype == DTYPE_UINT8 ||
           FAIL(error, ERROR_INVALID,
                "sigma_value is needed for an array of %s: differences smaller than it are smoothed away",
                dtype_name(array->dtype));
}

// The gradient of an opaque image's alpha is 0, so Sobel's pictures leave it out. So does JPEG, which has
// none.
static PixelType pixel_type(const Job *job, DType given) {
    const FilterJob *self = job->state;
    const uint32_t channels = self->filter.samples.channels;
    if (channels % 2 == 0 && self->kind != FILTER_SOBEL && job->result.format != FORMAT_JPEG) {
        return PIXEL_RGBA;
    }
    return channels >= 3 ? PIXEL_RGB : given == DTYPE_UINT16 ? PIXEL_GREY16 : PIXEL_GREY8;
}

static bool open_picture(Job *job, DType given, Error *error) {
    FilterJob *self = job->state;
    const Samples *samples = &self->filter.samples;
    if (self->filter.spec.is_volume || samples->channels > 4) {
        return FAIL(error, ERROR_INVALID, "format: a picture needs an image of up to 4 channels; %s",
                    self->filter.spec.is_volume ? "to see a volume, make this job the `volume` of a render, "
                                                  "or if it is an image give volume=false"
                                                : "use npz");
    }
    if (max_u32(samples->layers, samples->columns) > job->limits->max_image_side) {
        return FAIL(
            error, ERROR_WORK_LIMIT,
            "format: the picture would be %u x %u, and the limit is %zu a side (max-image-side); use npz",
            samples->columns, samples->layers, (size_t)job->limits->max_image_side);
    }
    if (self->range[0] == self->range[1]) {
        return FAIL(error, ERROR_INVALID, "range: black and white must differ");
    }
    self->white = given == DTYPE_UINT8 ? UINT8_MAX : given == DTYPE_UINT16 ? UINT16_MAX : 0;
    self->levels =
        (Levels){.dtype = self->filter.dtype, .channels = samples->channels, .type = pixel_type(job, given)};
    const PictureSpec spec = {.shape = {samples->columns, samples->layers, self->levels.type},
                              .compression = self->compression,
                              .quality = self->quality};
    self->picture = picture_open(job, &spec, error);
    return self->picture != NULL;
}

static bool decode(Job *job, Error *error) {
    FilterJob *self = job->state;
    FilterSpec spec = {.array = &self->array, .kind = self->kind};
    const DType given = self->array.dtype;
    if (!check_strays(job, error) || !read_shape(self, &spec, error) || !read_window(self, &spec, error) ||
        (self->kind == FILTER_BILATERAL && !read_bilateral(self, &spec, error)) ||
        !device_array_convert(&self->array, filter_input_dtype(self->kind, given), job->pool, error) ||
        !filter_prepare(&self->filter, &spec, job->pool, error)) {
        return false;
    }
    job->device_estimate = filter_estimate(&self->filter);
    Array layout = self->array.host;
    layout.dtype = self->filter.dtype;
    return wants_picture(job) ? open_picture(job, given, error) : job_declare(job, "array", layout, error);
}

// ---- Running.

static bool draw_band(FilterJob *self, Stream *stream, Error *error) {
    const Filter *filter = &self->filter;
    const uint32_t pixels = filter->band.layers * filter->samples.columns;
    const bool has_range = !isnan(self->range[0]);
    Levels *levels = &self->levels;
    levels->values.at = (uint8_t *)filter->results;
    levels->black = has_range ? self->range[0] : 0;
    levels->gain = 1 / (has_range ? self->range[1] - self->range[0] : self->white);
    levels->alpha_gain = 1 / self->white;
    SCRATCH_NEW(stream, levels->pixels, (size_t)pixels * pixel_size_in_memory(levels->type));
    launch_pack_levels(stream, pixels, levels);
    return picture_add_rows(self->picture, stream, levels->pixels.at, filter->band.layers, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    FilterJob *self = job->state;
    Filter *filter = &self->filter;
    if (self->picture && self->white == 0) {
        self->white =
            extremes_advance(&self->extremes, stream, &self->array) ? max_f64(self->extremes.highest, 1) : 0;
        return STEP_AGAIN;
    }
    if (!self->started) {
        self->started = true;
        filter_start(filter, stream, &job->arena);
    }
    const bool has_band = filter_advance(filter, stream);
    job->progress = filter_progress(filter);
    if (has_band && self->picture && !draw_band(self, stream, error)) {
        return STEP_FAILED;
    }
    if (has_band && !self->picture) {
        job_append(job, stream, "array", filter->results, filter_band_values(filter));
    }
    return has_band && filter_is_at_last_band(filter) ? STEP_DONE : STEP_AGAIN;
}

static bool encode(Job *job, Error *error) {
    const FilterJob *self = job->state;
    return !self->picture || picture_finish(self->picture, error);
}

static const JobKind FILTER = {
    .route = "filter",
    .summary = "Smooth an image or a volume, or find its edges",
    .description = "Follows scipy.ndimage with mode=\"mirror\". A NaN spreads to every result whose window "
                   "holds it, except in a median, where it counts as the highest value.",
    .state_size = sizeof(FilterJob),
    .params = PARAMS,
    .body = "array",
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ) | PICTURE_FORMATS,
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(FILTER);
