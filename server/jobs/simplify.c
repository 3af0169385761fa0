// tessellate/simplify: fewer triangles, a smoother surface, and no specks.
#include "kernels/tessellate/simplify/simplify.h"

#include "server/jobs/bodies.h"
#include "server/jobs/made_mesh.h"

// Besides its topology: the original and the result, each with its tree.
enum { DEVICE_BYTES_PER_TRIANGLE = 200 };

typedef struct SimplifyJob {
    int64_t max_triangles, smooth;
    double tolerance, min_shell;
    Simplifier simplifier;
} SimplifyJob;

static const Param PARAMS[] = {
    {PARAM(SimplifyJob, max_triangles, INTEGER), .range = {2, 1e15},
     .help = "The most triangles that the result may have. It comes before tolerance."},
    {PARAM(SimplifyJob, tolerance, NUMBER), .positive = true,
     .help = "The most that max_error may be, in the mesh's units."},
    {PARAM(SimplifyJob, smooth, INTEGER), .range = {0, 1000}, .fallback = "0",
     .help = "Passes of smoothing, which keep each shell's volume."},
    {PARAM(SimplifyJob, min_shell, NUMBER), .range = {0, 1}, .fallback = "0",
     .help = "Drop the shells that have less than this share of the area."},
    {0},
};

static const Field FIELDS[] = {
    {"max_error", DTYPE_FLOAT64, "",
     .help = "The largest distance found from the result to the shells that were kept, or from those to it."},
    {"dropped_shells", DTYPE_INT64, "", .help = "By min_shell."},
    {"warning", .shape = "", .is_text = true, .help = "Given if something had to yield to max_triangles."},
    {0},
};

static bool check(const Job *job, Error *error) {
    const SimplifyJob *self = job->state;
    return self->max_triangles != ABSENT_INTEGER || !isnan(self->tolerance) || self->smooth > 0 ||
           self->min_shell > 0 ||
           FAIL(error, ERROR_INVALID,
                "there is nothing to do: give max_triangles, tolerance, smooth or min_shell");
}

static bool decode(Job *job, Error *error) {
    SimplifyJob *self = job->state;
    const Mesh *mesh = job->geometry.meshes[0];
    const SimplifySpec spec = {
        .max_triangles =
            self->max_triangles == ABSENT_INTEGER ? 0 : (uint32_t)min_u64(self->max_triangles, UINT32_MAX),
        .tolerance = isnan(self->tolerance) ? 0 : self->tolerance,
        .smooth = (uint32_t)self->smooth,
        .min_shell = self->min_shell,
        .piece = REDUCTION_PIECE,
        .most_work = job->limits->max_work,
    };
    self->simplifier = (Simplifier){.spec = spec, .arena = &job->arena, .pool = job->pool};
    job->device_estimate = topology_estimate(mesh) + (size_t)mesh->triangle_count * DEVICE_BYTES_PER_TRIANGLE;
    return check(job, error);
}

static const char *warning_of(const Simplifier *simplifier) {
    const Licence licence = simplifier->reduction.licence;
    const double tolerance = simplifier->spec.tolerance;
    return licence == CROSS_SEAMS ? "to reach max_triangles, open borders, knife edges and the boundaries of "
                                    "parts, colours and UVs were simplified too"
           : licence == MOVE_BORDERS ? "to reach max_triangles, open borders were simplified too"
           : tolerance > 0 && simplifier->deviation.distance > tolerance
               ? "the tolerance needs more than max_triangles"
               : NULL;
}

static Step step(Job *job, Stream *stream, Error *error) {
    Simplifier *simplifier = &((SimplifyJob *)job->state)->simplifier;
    if (!simplifier->spec.topology) {
        simplifier->spec.mesh = job->geometry.meshes[0];
        simplifier->spec.topology = job_topology(job, stream, 0, error);
        return simplifier->spec.topology ? STEP_AGAIN : STEP_FAILED;
    }
    if (!simplifier_advance(simplifier, stream, error)) {
        return STEP_FAILED;
    }
    if (simplifier->stage != SIMPLIFY_DONE) {
        job->progress = max_f64(job->progress, (double)simplifier->stage / SIMPLIFY_DONE);
        return STEP_AGAIN;
    }
    const char *warning = warning_of(simplifier);
    return job_give_mesh(job, stream,
                         (DeviceMesh){.host = &simplifier->made, .asset = geometry_asset(&job->geometry, 0)},
                         error) &&
           result_number(&job->result, "max_error", simplifier->deviation.distance, error) &&
           result_number(&job->result, "dropped_shells", simplifier->surface.dropped_shells, error) &&
           (!warning || result_text(&job->result, "warning", warning, error));
}

static const JobKind SIMPLIFY = {
    .route = "tessellate/simplify",
    .summary = "Reduce a mesh's triangles, smooth it, or drop its small shells",
    .description = "A closed mesh stays closed. Open borders, parts, colours, materials and UVs are kept, "
                   "and the error is measured both ways.",
    .state_size = sizeof(SimplifyJob),
    .params = PARAMS,
    .geometry = GEOMETRY_ONE_MESH,
    .reads_meshes_on_host = true,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .makes_mesh = true,
    .check = check,
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(SIMPLIFY);
