// tessellate/heightfield: an adaptive mesh of a raster or a formula.
#include "kernels/tessellate/heightfield/heightfield.h"
#include "protocol/parameters/formula.h"
#include "protocol/text/number.h"
#include "server/jobs/columns.h"
#include "server/jobs/made_mesh.h"

enum { DEFAULT_RESOLUTION = 513 };

// In widths of the field. A picture of a higher relief would show a needle, so it is drawn flattened.
static const double STEEPEST_DRAWN = 20, FLATTENED_RELIEF = 0.5;

typedef struct Nodata {
    bool given;
    double value;
} Nodata;

// What is not finite is a hole anyway, but rasters' headers name it as their nodata.
static bool read_nodata(const ParamReader *reader, json_t *value, const char *path, void *target,
                        Error *error) {
    Nodata *nodata = target;
    const char *text = json_string_value(value), *end = text ? text + json_string_length(value) : NULL;
    nodata->given = true;
    if (text && number_parse(text, end, &nodata->value) == end && !isfinite(nodata->value)) {
        nodata->value = NAN;
        return true;
    }
    return param_read(reader, &(Param){.type = PARAM_NUMBER, .size = sizeof(double)}, value, path,
                      &nodata->value, error);
}

static const ParamCustom NODATA_PARAM = {read_nodata, "{\"type\": [\"number\", \"string\"]}"};

typedef struct HeightfieldJob {
    DeviceArray heights;
    double spacing[2], origin[2];
    Nodata nodata;
    int encoding;
    const char *formula;
    double domain[4], resolution[2];
    double z_scale, tolerance, base;
    enum { ERROR_IS_ABSOLUTE, ERROR_IS_RELATIVE } error;
    int64_t max_triangles;
    bool lock_border;

    Formula program;
    Heightfield field;
} HeightfieldJob;

static const Param PARAMS[] = {
    {PARAM(HeightfieldJob, heights, DEVICE_ARRAY), .streamed = true, .shape = "H,W|H,W,C",
     .element = AS_GIVEN, .any_values = true,
     .help = "A raster with north up, at least 2 x 2. NaN, infinity and transparent pixels are holes."},
    {PARAM(HeightfieldJob, spacing, NUMBERS), .spread = true, .positive = true,
     .help = "Between a raster's samples along x and y, or one for both. Default: a GeoTIFF's own, or 1."},
    {PARAM(HeightfieldJob, origin, NUMBERS), .range = {-LARGEST_HEIGHT, LARGEST_HEIGHT},
     .help = "The x and y of the first sample of a raster's last row. Default: a GeoTIFF's own, or [0, 0]."},
    {PARAM(HeightfieldJob, nodata, CUSTOM), .custom = &NODATA_PARAM,
     .help = "The height that marks a hole in a raster, before z_scale. It may be \"nan\"."},
    {PARAM(HeightfieldJob, encoding, CHOICE),
     .choices = (const char *const[]){"terrain-rgb", "terrarium", NULL},
     .help = "How a colour image holds heights."},
    {PARAM(HeightfieldJob, formula, TEXT),
     .help = "In x and y, in place of a raster. Where it is not finite is a hole."},
    {PARAM(HeightfieldJob, domain, NUMBERS), .range = {-LARGEST_HEIGHT, LARGEST_HEIGHT},
     .help = "Where a formula is sampled: [x0, y0, x1, y1]."},
    {PARAM(HeightfieldJob, resolution, NUMBERS), .spread = true, .range = {2, GRID_MAX_SIDE},
     .help = "A formula's samples along x and y, both ends included, or one for both. Default 513."},
    {PARAM(HeightfieldJob, z_scale, NUMBER), .fallback = "1",
     .help = "Multiplies the heights. tolerance and base apply after it."},
    {PARAM(HeightfieldJob, tolerance, NUMBER), .range = {0, LARGEST_HEIGHT},
     .help = "The most error at any sample. Default: 0.001 of the range of heights, or a relative 0.001; a "
             "thousandth of that with max_triangles."},
    {PARAM(HeightfieldJob, error, CHOICE), .choices = (const char *const[]){"absolute", "relative", NULL},
     .fallback = "\"absolute\"", .help = "relative is |mesh - true| / (|true| + 1)."},
    {PARAM(HeightfieldJob, max_triangles, INTEGER), .range = {2, 1e15},
     .help = "Stop here even if the tolerance is not met. The base's triangles count."},
    {PARAM(HeightfieldJob, lock_border, BOOL),
     .help = "Keep every sample of the border, so that tiles which share it meet."},
    {PARAM(HeightfieldJob, base, NUMBER), .positive = true, .range = {0, LARGEST_HEIGHT},
     .help = "Close the mesh into a solid, this thick under the lowest sample."},
    {0},
};

static const Field FIELDS[] = {
    {.name = "max_error",
     .dtype = DTYPE_FLOAT64,
     .shape = "",
     .help = "The largest error at any sample. For a file or a stored mesh, a bound that includes its "
             "rounding to "
             "float32."},
    {.name = "warning",
     .shape = "",
     .is_text = true,
     .help = "Given if STL's rounding takes the error past the tolerance."},
    {0},
};

// ---- Decoding

static double given_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

static bool check_size(const char *name, double columns, double rows, Error *error) {
    if (columns < 2 || rows < 2) {
        return FAIL(error, ERROR_INVALID,
                    "%s: %.0f rows of %.0f samples have no area; at least 2 of 2 are needed", name, rows,
                    columns);
    }
    if (columns > GRID_MAX_SIDE || rows > GRID_MAX_SIDE || columns * rows > GRID_MAX_SAMPLES) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "%s: %.0f rows of %.0f samples are too many; the limits are %d a side and %d in all",
                    name, rows, columns, GRID_MAX_SIDE, GRID_MAX_SAMPLES);
    }
    return true;
}

// The samples must stay apart, in float64 where they lie and in float32 as offsets.
static bool check_axis(const char *names, const GridAxis *axis, Error *error) {
    const double reach = max_f64(fabs(axis->first), fabs(axis->last));
    if (reach > LARGEST_HEIGHT || axis->step < max_f64(reach * 0x1p-48, 1 / LARGEST_HEIGHT)) {
        return FAIL(error, ERROR_INVALID,
                    "%s: samples %g apart out to %g are too close to tell apart, or too far out", names,
                    axis->step, reach);
    }
    return true;
}

// An image that was saved in colour but is grey needs no encoding. The device checks too, as it reads one.
static bool check_grey(const Array *image, Error *error) {
    const size_t channels = image->shape[2], count = array_count(image);
    for (size_t at = 0; image->data && channels >= 3 && at < count; at += channels) {
        const double red = array_get(image, at);
        if (array_get(image, at + 1) != red || array_get(image, at + 2) != red) {
            return heightfield_refuse_colors(error);
        }
    }
    return true;
}

static bool prepare_pixels(HeightfieldJob *self, Pool *pool, Error *error) {
    DeviceArray *raster = &self->heights;
    const size_t channels = raster->rank == 3 ? raster->shape[2] : 1;
    if (channels < 1 || channels > 4) {
        return FAIL(error, ERROR_INVALID, "heights: %zu channels; give rows x columns, or an image of 1 to 4",
                    channels);
    }
    if (self->encoding >= 0) {
        if (channels < 3) {
            return FAIL(error, ERROR_INVALID,
                        "encoding: is for RGB images, and heights is grey; leave it out");
        }
        return device_array_convert(raster, DTYPE_UINT8, pool, error) ||
               FAIL_WITHIN(error, "heights, as 8-bit colour");
    }
    return (channels == 1 || check_grey(&raster->host, error)) &&
           device_array_convert(raster, raster_dtype(raster->dtype), pool, error);
}

// A raster that has a place supplies whichever of spacing and origin was not given.
static bool take_place(const HeightfieldJob *self, double spacing[2], double origin[2], Error *error) {
    const Array *raster = &self->heights.host;
    if (!raster->has_affine) {
        return true;
    }
    const DVec3 *rows = raster->affine.rows;
    if (rows[0].x != 0 || rows[1].y != 0 || !(rows[0].y > 0 && rows[1].x < 0)) {
        return !isnan(self->spacing[0]) ||
               FAIL(error, ERROR_INVALID,
                    "heights: its affine is turned or mirrored, and a height field must have north up; give "
                    "spacing to mesh it as it is stored");
    }
    const DVec3 corner = transform_point(&raster->affine, dvec3((double)raster->shape[0] - 1, 0, 0));
    spacing[0] = rows[0].y;
    spacing[1] = -rows[1].x;
    origin[0] = corner.x;
    origin[1] = corner.y;
    return true;
}

static bool read_raster(HeightfieldJob *self, Pool *pool, HeightfieldSpec *spec, Error *error) {
    if (!isnan(self->domain[0]) || !isnan(self->resolution[0])) {
        return FAIL(error, ERROR_INVALID, "%s: goes with a formula; heights takes spacing and origin",
                    isnan(self->domain[0]) ? "resolution" : "domain");
    }
    const size_t *shape = self->heights.shape;
    double spacing[] = {1, 1}, origin[] = {0, 0};
    if (!check_size("heights", (double)shape[1], (double)shape[0], error) ||
        !take_place(self, spacing, origin, error) || !prepare_pixels(self, pool, error)) {
        return false;
    }
    spec->encoding = self->encoding < 0 ? HEIGHTS_PLAIN : (HeightEncoding)self->encoding;
    spec->nodata = self->nodata.given ? self->nodata.value : NAN;
    GridAxis *axes[] = {&spec->x, &spec->y};
    for (int at = 0; at < 2; at++) {
        const uint32_t count = (uint32_t)shape[1 - at];
        const double first = given_or(self->origin[at], origin[at]),
                     step = given_or(self->spacing[at], spacing[at]);
        *axes[at] =
            (GridAxis){.count = count, .first = first, .last = first + (count - 1) * step, .step = step};
        if (!check_axis("origin and spacing", axes[at], error)) {
            return false;
        }
    }
    return true;
}

static bool read_domain(const HeightfieldJob *self, HeightfieldSpec *spec, Error *error) {
    GridAxis *axes[] = {&spec->x, &spec->y};
    for (int at = 0; at < 2; at++) {
        const double first = self->domain[at], last = self->domain[at + 2];
        const double count = given_or(self->resolution[at], DEFAULT_RESOLUTION);
        if (!(first < last)) {
            return FAIL(error, ERROR_INVALID,
                        "domain: a formula needs [x0, y0, x1, y1], with %c0 less than %c1", "xy"[at],
                        "xy"[at]);
        }
        if (count != floor(count)) {
            return FAIL(error, ERROR_INVALID, "resolution: %g is not a whole number", count);
        }
        *axes[at] = (GridAxis){
            .count = (uint32_t)count, .first = first, .last = last, .step = (last - first) / (count - 1)};
        if (!check_axis("domain and resolution", axes[at], error)) {
            return false;
        }
    }
    return check_size("resolution", spec->x.count, spec->y.count, error);
}

static bool read_formula(HeightfieldJob *self, HeightfieldSpec *spec, Error *error) {
    const char *stray = !isnan(self->spacing[0])  ? "spacing"
                        : !isnan(self->origin[0]) ? "origin"
                        : self->nodata.given      ? "nodata"
                        : self->encoding >= 0     ? "encoding"
                                                  : NULL;
    if (stray) {
        return FAIL(error, ERROR_INVALID, "%s: goes with heights; a formula takes domain and resolution",
                    stray);
    }
    if (!formula_parse(self->formula, (const char *const[]){"x", "y", NULL}, &self->program, error)) {
        return FAIL_WITHIN(error, "formula");
    }
    spec->formula = &self->program;
    return read_domain(self, spec, error);
}

// Far from zero, float32's steps are as large as the grid's, and triangles collapse.
static bool check_stl_axis(const GridAxis *axis, Error *error) {
    const double reach = max_f64(fabs(axis->first), fabs(axis->last)), rounding = ldexp(1, ilogb(reach) - 23);
    return rounding <= axis->step / 2 || reach <= axis->last - axis->first ||
           FAIL(error, ERROR_INVALID,
                "format: STL has only float32, whose steps at %.9g are %g, and the samples are %g apart; ask "
                "for "
                "PLY or GLB, or move the field nearer to zero",
                reach, rounding, axis->step);
}

static bool decode(Job *job, Error *error) {
    HeightfieldJob *self = job->state;
    if (!self->heights.given == !self->formula) {
        return FAIL(error, ERROR_INVALID, "give either heights or formula%s",
                    self->formula ? ", not both" : "");
    }
    HeightfieldSpec spec = {
        .z_scale = self->z_scale,
        .tolerance = self->tolerance,
        .relative = self->error == ERROR_IS_RELATIVE,
        .lock_border = self->lock_border,
        .without_origin = job->result.format == FORMAT_STL,
        .base = given_or(self->base, 0),
        .budget = self->max_triangles == ABSENT_INTEGER ? 0 : (uint64_t)self->max_triangles,
        .limit = job->limits->max_triangles,
    };
    if (self->formula ? !read_formula(self, &spec, error) : !read_raster(self, job->pool, &spec, error)) {
        return false;
    }
    if (spec.without_origin && !(check_stl_axis(&spec.x, error) && check_stl_axis(&spec.y, error))) {
        return false;
    }
    self->field = (Heightfield){.spec = spec, .arena = &job->arena};
    job->device_estimate = heightfield_estimate(&spec);
    return true;
}

// ---- Running

static void flatten_if_steep(const Heightfield *field, Stream *stream, HeightfieldMesh *mesh) {
    const HeightfieldSpec *spec = &field->spec;
    const double width = max_f64(spec->x.last - spec->x.first, spec->y.last - spec->y.first);
    if (field->highest - (field->lowest - spec->base) > STEEPEST_DRAWN * width) {
        heightfield_flatten(field, stream, FLATTENED_RELIEF, width, mesh);
    }
}

// The column `vertices` has the positions before they are rounded to float32.
static bool deliver(Job *job, Stream *stream, const Heightfield *field, Error *error) {
    const bool as_columns = job->mesh_use == MESH_AS_COLUMNS;
    HeightfieldMesh made;
    if (!heightfield_assemble(field, stream, as_columns, &made, error) ||
        !job_give(job, stream, "vertices",
                  DEVICE_ARRAY(made.vertices.at, DTYPE_FLOAT64, made.vertex_count, 3), error)) {
        return false;
    }
    if (job->mesh_use == MESH_DRAWN) {
        flatten_if_steep(field, stream, &made);
    }
    if (field->spec.without_origin && made.max_error <= field->tolerance &&
        made.rounded_error > field->tolerance &&
        !result_text(&job->result, "warning",
                     "STL rounds to float32, which takes the error past the tolerance", error)) {
        return false;
    }
    const Mesh mesh = {made.origin, made.vertex_count, made.triangle_count, .up = UP_Z};
    return job_give_mesh(job, stream, (DeviceMesh){&mesh, .positions = made.positions, made.triangles},
                         error) &&
           result_number(&job->result, "max_error", as_columns ? made.max_error : made.rounded_error, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    HeightfieldJob *self = job->state;
    Heightfield *field = &self->field;
    field->spec.raster = self->heights;
    if (field->stage == HEIGHTFIELD_REFINED) {
        return deliver(job, stream, field, error);
    }
    const bool ok = heightfield_advance(field, stream, error);
    job->progress = field->progress;
    return ok ? STEP_AGAIN : STEP_FAILED;
}

static const JobKind HEIGHTFIELD = {
    .route = "tessellate/heightfield",
    .summary = "Mesh a raster or a formula with as few triangles as a tolerance allows",
    .description = "Refines a Delaunay triangulation of the samples until none is further from it than the "
                   "tolerance, or until max_triangles.",
    .state_size = sizeof(HeightfieldJob),
    .params = PARAMS,
    .body = "heights",
    .instead_of_body = "formula",
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .makes_mesh = true,
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(HEIGHTFIELD);
