// tessellate/isosurface: the surface on which a volume or a formula equals a level.
#include "kernels/tessellate/isosurface/isosurface.h"
#include "protocol/parameters/formula.h"
#include "server/jobs/grid.h"
#include "server/jobs/made_mesh.h"
#include "server/jobs/volume_placement.h"

enum { INSIDE_BELOW, INSIDE_ABOVE };

typedef struct IsosurfaceJob {
    DeviceArray volume;
    VolumePlacement placement;
    const char *formula;
    double domain[6], resolution[3];
    double level;
    int inside;
    bool close;

    Transform to_world;
    Isosurface surface;
} IsosurfaceJob;

static const Param PARAMS[] = {
    {PARAM(IsosurfaceJob, volume, DEVICE_ARRAY), .shape = "I,J,K", .element = AS_GIVEN, .any_values = true,
     .help = "Samples on a grid, at least 2 along each axis. A NaN is outside."},
    VOLUME_PLACEMENT_PARAMS(IsosurfaceJob, placement),
    {PARAM(IsosurfaceJob, formula, TEXT), .help = "In x, y and z, in place of a volume."},
    {PARAM(IsosurfaceJob, domain, NUMBERS), .help = "Where a formula is sampled: [x0, y0, z0, x1, y1, z1]."},
    {PARAM(IsosurfaceJob, resolution, NUMBERS), .spread = true, .range = {2, 65536},
     .help = "A formula's samples along x, y and z, both ends included; or one for all. Default 128."},
    {PARAM(IsosurfaceJob, level, NUMBER), .fallback = "0", .help = "The value on the surface."},
    {PARAM(IsosurfaceJob, inside, CHOICE), .choices = (const char *const[]){"below", "above", NULL},
     .fallback = "\"below\"",
     .help =
         "The side of the level that the faces turn away from: below for distances, above for densities."},
    {PARAM(IsosurfaceJob, close, BOOL), .fallback = "false",
     .help = "Caps the surface where it leaves the grid, half a step beyond the outer samples."},
    {0},
};

static bool read_volume(IsosurfaceJob *self, Pool *pool, IsosurfaceSpec *spec, Error *error) {
    if (!isnan(self->domain[0]) || !isnan(self->resolution[0])) {
        return FAIL(error, ERROR_INVALID, "%s: goes with a formula; a volume takes spacing and origin",
                    isnan(self->domain[0]) ? "resolution" : "domain");
    }
    spec->volume = &self->volume;
    if (!volume_placement_resolve(&self->placement, &self->volume.host, &self->to_world, error)) {
        return false;
    }
    // The kernels follow a stack of images as it lies, which saves turning the mesh afterwards.
    const DVec3 *rows = self->to_world.rows;
    spec->zyx = self->placement.axes == AXES_ZYX;
    if (spec->zyx) {
        spec->spacing = dvec3(rows[0].z, rows[1].y, rows[2].x);
        spec->origin = self->to_world.offset;
    } else {
        spec->affine = &self->to_world;
    }
    return device_array_convert(&self->volume, isosurface_dtype(self->volume.dtype), pool, error);
}

static bool read_domain(const IsosurfaceJob *self, IsosurfaceSpec *spec, Error *error) {
    const char *stray = volume_placement_given(&self->placement);
    if (stray) {
        return FAIL(error, ERROR_INVALID, "%s: goes with a volume; a formula takes domain and resolution",
                    stray);
    }
    PointGrid grid;
    if (!grid_from_domain(self->domain, self->resolution, "a formula", &grid, error)) {
        return false;
    }
    spec->origin = grid.origin;
    spec->spacing = grid.spacing;
    memcpy(spec->resolution, grid.resolution, sizeof grid.resolution);
    return true;
}

static bool read_formula(const IsosurfaceJob *self, Formula *formula, IsosurfaceSpec *spec, Error *error) {
    spec->formula = formula;
    if (!formula_parse(self->formula, (const char *const[]){"x", "y", "z", NULL}, formula, error)) {
        return FAIL_WITHIN(error, "formula");
    }
    return read_domain(self, spec, error);
}

static bool decode(Job *job, Error *error) {
    IsosurfaceJob *self = job->state;
    if (!self->volume.given == !self->formula) {
        return FAIL(error, ERROR_INVALID, "give either volume or formula%s",
                    self->formula ? ", not both" : "");
    }
    Formula formula;
    IsosurfaceSpec spec = {
        .level = self->level, .inside_above = self->inside == INSIDE_ABOVE, .close = self->close};
    if (self->formula ? !read_formula(self, &formula, &spec, error)
                      : !read_volume(self, job->pool, &spec, error)) {
        return false;
    }
    if (!isosurface_prepare(&self->surface, &spec, error)) {
        return FAIL_WITHIN(error, "%s", self->formula ? "domain and resolution" : "volume");
    }
    job->device_estimate = isosurface_estimate(&self->surface);
    return true;
}

static Step step(Job *job, Stream *stream, Error *error) {
    Isosurface *surface = &((IsosurfaceJob *)job->state)->surface;
    const bool counted = isosurface_count(surface, stream, &job->arena);
    if (counted && !made_mesh_check_size(job, surface->triangle_count, error)) {
        return STEP_FAILED;
    }
    if (!counted || !isosurface_build(surface, stream, &job->arena)) {
        job->progress = isosurface_progress(surface);
        return STEP_AGAIN;
    }
    const Mesh mesh = {surface->origin, surface->vertex_count, (uint32_t)surface->triangle_count, .up = UP_Z};
    return job_give_mesh(
        job, stream,
        (DeviceMesh){&mesh, .positions = surface->marching.positions, surface->marching.triangles}, error);
}

static const JobKind ISOSURFACE = {
    .route = "tessellate/isosurface",
    .summary = "Mesh the surface on which a volume or a formula equals a level",
    .description =
        "Marching cubes, with shared vertices and outward faces. The mesh is open only where the "
        "surface leaves the grid, unless `close` is given, and empty if the level is never crossed.",
    .state_size = sizeof(IsosurfaceJob),
    .params = PARAMS,
    .body = "volume",
    .instead_of_body = "formula",
    .fields = (const Field[]){{0}},
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .makes_mesh = true,
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(ISOSURFACE);
