// tessellate/subdivision: a mesh as the cage of a subdivision surface.
#include <inttypes.h>
#include <stdio.h>

#include "kernels/tessellate/subdivision/mesh.h"
#include "protocol/parameters/formula.h"
#include "server/jobs/made_mesh.h"
#include "server/jobs/resident.h"

enum { ID_DIGITS = 64 };

typedef struct DisplacementParam {
    Formula formula;
    DeviceArray image;
} DisplacementParam;

typedef struct SubdivisionJob {
    Scheme scheme;
    int64_t levels;
    Array creases;
    bool limit, weld;
    DisplacementParam displacement;
    double displacement_scale, displacement_midlevel;

    SubdivisionSpec spec;
    Subdivision subdivision;
    const uint32_t *first_made; // if the answer has more than vertices and faces
} SubdivisionJob;

static const char IMAGE_SHAPE[] = "H,W|H,W,C";

// An id is hexadecimal, and an array in the body has a colon in its name. No formula is like either.
static bool names_array(const char *text) {
    return strspn(text, "0123456789abcdefABCDEF") == ID_DIGITS || strncmp(text, "body:", 5) == 0;
}

static bool read_displacement(const ParamReader *reader, json_t *value, const char *path, void *target,
                              Error *error) {
    DisplacementParam *displacement = target;
    char number[32];
    snprintf(number, sizeof number, "%.17g", json_number_value(value));
    const char *text = json_is_number(value) ? number : json_string_value(value);
    if (text && !names_array(text)) {
        return formula_parse(text, (const char *const[]){"x", "y", "z", NULL}, &displacement->formula,
                             error) ||
               FAIL_WITHIN(error, "%s", path);
    }
    const Param image = {PARAM(DisplacementParam, image, DEVICE_ARRAY), .shape = IMAGE_SHAPE,
                         .element = AS_GIVEN};
    return param_read(reader, &image, value, path, &displacement->image, error);
}

static const ParamCustom DISPLACEMENT_PARAM = {
    .read = read_displacement,
    .schema = "{\"anyOf\": [{\"type\": \"number\"}, {\"$ref\": \"#/components/schemas/ArrayValue\"}]}",
};

static const Param PARAMS[] = {
    {PARAM(SubdivisionJob, scheme, CHOICE),
     .choices = (const char *const[]){"catmull-clark", "loop", "bilinear", NULL},
     .fallback = "\"catmull-clark\"",
     .help =
         "catmull-clark and bilinear split the file's own polygons into quads; loop splits its triangles."},
    {PARAM(SubdivisionJob, levels, INTEGER), .range = {1, 30}, .fallback = "1",
     .help = "Each makes four times as many faces."},
    {PARAM(SubdivisionJob, creases, ARRAY), .shape = "N,3", .element = AS_FLOAT64, .any_values = true,
     .help = "Rows of an edge's two vertices and its sharpness: the levels that it stays sharp for, from 0. "
             "10 or more is for ever."},
    {PARAM(SubdivisionJob, limit, BOOL), .help = "Move the last level's vertices onto the limit surface."},
    {PARAM(SubdivisionJob, weld, BOOL), .fallback = "true",
     .help = "First join the vertices of open edges that lie at the same place, as an STL file's do."},
    {PARAM(SubdivisionJob, displacement, CUSTOM), .custom = &DISPLACEMENT_PARAM, .shape = IMAGE_SHAPE,
     .help =
         "How far each vertex moves along its normal: a formula in x, y and z, or an image (an array) that "
         "is read through the mesh's UVs. 8- and 16-bit images run from 0 to 1."},
    {PARAM(SubdivisionJob, displacement_scale, NUMBER), .fallback = "1",
     .help = "Multiplies the displacement."},
    {PARAM(SubdivisionJob, displacement_midlevel, NUMBER), .fallback = "0",
     .help = "The value that leaves a vertex where it is; taken off before the scale."},
    {0},
};

// ---- Decoding

static bool read_crease(const double row[3], uint32_t vertex_count, Crease *crease, Error *error) {
    for (int end = 0; end < 2; end++) {
        if (!(row[end] >= 0 && row[end] < vertex_count && row[end] == floor(row[end]))) {
            return FAIL(error, ERROR_INVALID, "there is no vertex %.15g; the mesh has 0 to %u", row[end],
                        vertex_count - 1);
        }
    }
    if (!(row[2] >= 0)) {
        return FAIL(error, ERROR_INVALID, "the sharpness must be 0 or more, not %g", row[2]);
    }
    *crease = (Crease){(uint32_t)row[0], (uint32_t)row[1], fabsf((float)min_f64(row[2], INFINITELY_SHARP))};
    return true;
}

static bool read_creases(const Array *rows, Pool *pool, CageSpec *cage, Error *error) {
    cage->crease_count = rows->data ? (uint32_t)rows->shape[0] : 0;
    Crease *creases = pool_alloc(pool, cage->crease_count, sizeof *creases, error);
    for (size_t row = 0; creases && row < cage->crease_count; row++) {
        if (!read_crease((const double *)rows->data + 3 * row, cage->vertex_count, &creases[row], error)) {
            return FAIL_WITHIN(error, "creases: row %zu", row);
        }
    }
    cage->creases = creases;
    return creases != NULL;
}

static bool check_image(const DeviceArray *image, const DeviceMesh *mesh, Error *error) {
    if (!mesh->host->uvs && !mesh->uvs.at) {
        return FAIL(error, ERROR_INVALID,
                    "displacement: an image needs a mesh with UVs; this one takes a formula");
    }
    const size_t channels = image->rank == 3 ? image->shape[2] : 1, count = image->shape[0] * image->shape[1];
    if (count == 0 || channels < 1 || channels > 4) {
        return FAIL(error, ERROR_INVALID,
                    "displacement: an image needs at least one pixel, of 1 to 4 channels");
    }
    return count <= INT32_MAX ||
           FAIL(error, ERROR_WORK_LIMIT, "displacement: the image has %zu pixels; the limit is %d", count,
                INT32_MAX);
}

static bool check_size(const Job *job, const SubdivisionSpec *spec, Error *error) {
    SubdivisionSpec once = *spec;
    once.levels = 1;
    const double triangles = ldexp((double)subdivision_triangles(&once, cage_corner_count(&spec->cage)),
                                   2 * ((int)spec->levels - 1));
    const uint64_t limit = min_u64(job->limits->max_triangles, SUBDIVISION_MAX_TRIANGLES);
    return triangles <= (double)limit ||
           FAIL(error, ERROR_WORK_LIMIT,
                "levels: %u would make %.0f triangles; the limit is %" PRIu64 " (max-triangles)",
                spec->levels, triangles, limit);
}

static bool decode(Job *job, Error *error) {
    SubdivisionJob *self = job->state;
    const DeviceMesh *mesh = &job->meshes[0].device;
    const DeviceArray *image = self->displacement.image.given ? &self->displacement.image : NULL;
    SubdivisionSpec *spec = &self->spec;
    *spec = (SubdivisionSpec){
        .cage = {.weld = self->weld},
        .scheme = self->scheme,
        .levels = (uint32_t)self->levels,
        .limit = self->limit,
        .displacement = {.formula =
                             self->displacement.formula.step_count ? &self->displacement.formula : NULL,
                         .image = image,
                         .scale = self->displacement_scale,
                         .midlevel = self->displacement_midlevel},
    };
    subdivision_take_faces(spec, mesh->host);
    if ((image && !check_image(image, mesh, error)) || !check_size(job, spec, error) ||
        !cage_check(&spec->cage, error) || !read_creases(&self->creases, job->pool, &spec->cage, error) ||
        ((image || job->mesh_use != MESH_AS_COLUMNS) &&
         !subdivision_take_looks(spec, mesh, job->pool, error))) {
        return false;
    }
    job->device_estimate = subdivision_estimate(spec);
    return true;
}

// ---- Running

static bool deliver(Job *job, Stream *stream, Error *error) {
    SubdivisionJob *self = job->state;
    const Subdivision *subdivision = &self->subdivision;
    const DeviceMesh *cage = self->spec.cage.mesh;
    Mesh host = {.origin = cage->host->origin, subdivision->vertex_count, subdivision->triangle_count};
    DeviceMesh mesh = {&host, cage->asset, .positions = subdivision->positions, subdivision->triangles};
    if (!subdivision_end(subdivision, stream, error)) {
        return false;
    }
    if (job->mesh_use != MESH_AS_COLUMNS) {
        mesh.polygon_vertices = subdivision_list_quads(subdivision, &self->spec, stream, &host);
        mesh.vertex_colors = subdivision->colors;
        mesh.uvs = subdivision->uvs;
        self->first_made = subdivision_first_triangles(subdivision, &self->spec, stream, job->pool, error);
        if (!self->first_made) {
            return false;
        }
    }
    return job_give_mesh(job, stream, mesh, error);
}

static Step step(Job *job, Stream *stream, Error *error) {
    SubdivisionJob *self = job->state;
    Subdivision *subdivision = &self->subdivision;
    if (subdivision->pass_count == 0) {
        self->spec.cage.mesh = job_mesh(job, stream, 0, error);
        if (!self->spec.cage.mesh ||
            !subdivision_begin(subdivision, &self->spec, stream, &job->arena, error)) {
            return STEP_FAILED;
        }
    }
    if (subdivision_advance(subdivision, stream)) {
        return deliver(job, stream, error);
    }
    job->progress = (double)subdivision->cost_done / (double)subdivision->cost;
    return STEP_AGAIN;
}

static bool encode(Job *job, Error *error) {
    const SubdivisionJob *self = job->state;
    return !self->first_made || subdivision_dress_mesh(&self->spec, job->geometry.meshes[0], self->first_made,
                                                       job->pool, &job->made.mesh, error);
}

static const JobKind SUBDIVISION = {
    .route = "tessellate/subdivision",
    .summary = "Subdivide a mesh by Catmull-Clark, Loop or bilinear rules",
    .description =
        "Follows OpenSubdiv, with its edge-only boundaries. Edges of more than two faces stay sharp. "
        "Parts, colours, materials and UVs carry over.",
    .state_size = sizeof(SubdivisionJob),
    .params = PARAMS,
    .geometry = GEOMETRY_ONE_MESH,
    .body = "displacement",
    .fields = (const Field[]){{0}},
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .makes_mesh = true,
    .decode = decode,
    .step = step,
    .encode = encode,
};
REGISTER_JOB_KIND(SUBDIVISION);
