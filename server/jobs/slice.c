// POST /v1/slice: the outlines in which parallel planes cut the geometry.
#include "kernels/solids/slice.h"

#include "protocol/results/svg.h"
#include "server/jobs/bodies.h"
#include "server/jobs/columns.h"

typedef struct SliceJob {
    DVec3 normal;
    Array heights;
    Slicer slicer;
    bool started;
    const char *doubt;
} SliceJob;

static const Param PARAMS[] = {
    {PARAM(SliceJob, normal, VECTOR), .fallback = "[0, 0, 1]",
     .help = "Of the planes. Its length does not matter."},
    {PARAM(SliceJob, heights, ARRAY), .shape = "N", .element = AS_FLOAT64, .required = true,
     .help = "Each plane's distance from zero along the normal, in any order."},
    {0},
};

enum { POINTS, LOOP_STARTS, LOOP_PLANE, CLOSED, AREA, WARNING };

static const Field FIELDS[] = {
    [POINTS] = {"points", DTYPE_FLOAT64, "P,3",
                .help = "Loop after loop. Seen from where the normal points, outlines run anticlockwise and "
                        "holes clockwise."},
    [LOOP_STARTS] = {"loop_starts", DTYPE_INT32, "S",
                     .help = "Each loop's first point, and then the number of points."},
    [LOOP_PLANE] = {"loop_plane", DTYPE_INT32, "L", .help = "Each loop's place in `heights`, rising."},
    [CLOSED] = {"closed", DTYPE_BOOL, "L",
                .help = "Whether its last point leads back to its first, which is not repeated."},
    [AREA] = {"area", DTYPE_FLOAT64, "N", .help = "Within each plane's closed loops, with holes taken off."},
    [WARNING] = {"warning", .shape = "", .is_text = true,
                 .help = "Given if areas and directions cannot be trusted, with the reason."},
    {0},
};

static bool decode(Job *job, Error *error) {
    SliceJob *self = job->state;
    const Geometry *geometry = &job->geometry;
    uint64_t triangles;
    if (dvec3_largest(self->normal) == 0) {
        return FAIL(error, ERROR_INVALID, "normal must not be zero");
    }
    if (!job_count_triangles(job, &triangles, error)) {
        return false;
    }
    self->slicer = (Slicer){.normal = dvec3_unit(self->normal),
                            .heights = self->heights.data,
                            .plane_count = (uint32_t)self->heights.shape[0],
                            .most_cuts = job->limits->max_triangles,
                            .arena = &job->arena,
                            .pool = job->pool};
    if (geometry->instance_count > 0 && geometry->meshes[geometry->instances->mesh]->triangle_count > 0) {
        const DBox bounds = mesh_world_bounds(geometry->meshes[geometry->instances->mesh]);
        self->slicer.centre = transform_point(&geometry->instances->transform, dbox_centre(bounds));
    }
    job->device_estimate = slicer_estimate(triangles) + geometry->instance_count * sizeof(Body);
    if (job->result.format == FORMAT_SVG) {
        job->result.asked = 0;
        job->slow_encode = true;
    }
    return job_declare(job, "area", ARRAY_LAYOUT(DTYPE_FLOAT64, self->heights.shape[0]), error);
}

static bool start(Job *job, Stream *stream, Error *error) {
    SliceJob *self = job->state;
    self->started = true;
    if (!job_bodies(job, stream, true, &self->slicer.bodies, error)) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count && !self->doubt; mesh++) {
        const Topology *topology = job_topology(job, stream, mesh, error);
        if (!topology) {
            return false;
        }
        self->doubt = topology_doubt(topology);
        self->slicer.may_overlap |= job->geometry.instance_count > 1 || topology->counts[COUNT_SHELLS] > 1;
    }
    return true;
}

static const char *warning_of(const SliceJob *self) {
    return self->slicer.flaws[FLAW_OPEN_LOOPS]       ? "some loops are open, and add nothing to the areas"
           : self->doubt                             ? self->doubt
           : self->slicer.flaws[FLAW_NEGATIVE_AREAS] ? "some areas are negative, because faces point inwards"
           : self->slicer.flaws[FLAW_OVERLAPS]
               ? "some bodies overlap, and the overlap counts twice in the areas"
               : NULL;
}

static bool deliver(Job *job, Stream *stream, Error *error) {
    const SliceJob *self = job->state;
    const Slicer *slicer = &self->slicer;
    if (!job_declare(job, "points", ARRAY_LAYOUT(DTYPE_FLOAT64, slicer->point_count, 3), error) ||
        !job_declare(job, "loop_starts", ARRAY_LAYOUT(DTYPE_INT32, slicer->loop_count + 1), error) ||
        !job_declare(job, "loop_plane", ARRAY_LAYOUT(DTYPE_INT32, slicer->loop_count), error) ||
        !job_declare(job, "closed", ARRAY_LAYOUT(DTYPE_BOOL, slicer->loop_count), error)) {
        return false;
    }
    for (const SliceBatch *batch = slicer->first; batch; batch = batch->next) {
        job_append(job, stream, "points", batch->points.at, 3 * (size_t)batch->point_count);
        job_append(job, stream, "loop_starts", batch->loop_starts.at, batch->loop_count);
        job_append(job, stream, "loop_plane", batch->loop_planes.at, batch->loop_count);
        job_append(job, stream, "closed", batch->closed.at, batch->loop_count);
        job_append(job, stream, "area", batch->areas.at, batch->plane_count);
    }
    DeviceU32 total;
    SCRATCH_NEW(stream, total, 1);
    UPLOAD(stream, total, &slicer->point_count, 1);
    job_append(job, stream, "loop_starts", total.at, 1);
    return !warning_of(self) || result_text(&job->result, "warning", warning_of(self), error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    SliceJob *self = job->state;
    Slicer *slicer = &self->slicer;
    if (slicer->plane_count > 0 &&
        ((!self->started && !start(job, stream, error)) || !slicer_advance(slicer, stream, error))) {
        return STEP_FAILED;
    }
    if (slicer->planes_done == slicer->plane_count) {
        return deliver(job, stream, error);
    }
    job->progress = (double)slicer->planes_done / slicer->plane_count;
    return STEP_AGAIN;
}

static bool encode(Job *job, Error *error) {
    const SliceJob *self = job->state;
    if (job->result.format != FORMAT_SVG) {
        return true;
    }
    const Outlines outlines = {.normal = self->slicer.normal,
                               .heights = self->heights.data,
                               .plane_count = self->slicer.plane_count,
                               .loop_count = self->slicer.loop_count,
                               .points = job_column(job, POINTS).host.data,
                               .loop_starts = job_column(job, LOOP_STARTS).host.data,
                               .loop_planes = job_column(job, LOOP_PLANE).host.data,
                               .closed = job_column(job, CLOSED).host.data,
                               .warning = warning_of(self)};
    output_allow_spooling(&job->output, job->spool);
    svg_write(&outlines, &job->output);
    return output_ok(&job->output, error);
}

static const JobKind SLICE = {
    .route = "slice",
    .summary = "Cut the geometry with parallel planes",
    .description = "A closed mesh gives closed loops, also through vertices and along flat faces, where the "
                   "cut is the one just above the plane.",
    .state_size = sizeof(SliceJob),
    .params = PARAMS,
    .body = "heights",
    .geometry = GEOMETRY_REQUIRED,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ) | FORMAT_BIT(FORMAT_SVG),
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(SLICE);
