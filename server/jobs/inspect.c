// POST /v1/inspect: whether a mesh is a sound solid, and its mass properties.
#include <inttypes.h>

#include "kernels/solids/list.h"
#include "kernels/solids/self_intersections.h"
#include "server/jobs/bodies.h"
#include "server/jobs/columns.h"
#include "server/jobs/top_level.h"
#include "server/jobs/variants.h"

typedef struct InspectJob {
    const Topology *topology;
    TopLevel top_level;
    SelfIntersections crossings;
    uint32_t enclosed_shells;
} InspectJob;

static const Field FIELDS[] = {
    {"watertight", DTYPE_BOOL, "", .help = "There are faces, and every edge has exactly two."},
    {"oriented", DTYPE_BOOL, "", .help = "No edge is miswound."},
    {"shells", DTYPE_INT64, "", .help = "Groups of triangles that edges join."},
    {"boundary_edges", DTYPE_INT64, "", .help = "Edges with one face."},
    {"nonmanifold_edges", DTYPE_INT64, "", .help = "Edges with more than two faces."},
    {"miswound_edges", DTYPE_INT64, "", .help = "Edges whose faces disagree about which side is out."},
    {"degenerate", DTYPE_INT64, "", .help = "Triangles with no area."},
    {"self_intersections", DTYPE_INT64, "",
     .help = "Pairs of triangles that meet other than at the corners and edges that they share."},
    {"area", DTYPE_FLOAT64, "", .help = "Of all the faces."},
    {"volume", DTYPE_FLOAT64, "", .help = "Negative if the mesh is inside out."},
    {"centroid", DTYPE_FLOAT64, "3", .help = "The centre of mass; NaN if the volume is 0."},
    {"inertia", DTYPE_FLOAT64, "3,3", .help = "The tensor about the centroid, at a density of 1."},
    {"warning", .shape = "", .is_text = true,
     .help = "Given if volume, centroid and inertia cannot be trusted, with the reason."},
    {"edges", DTYPE_INT32, "E,2", .on_request = true,
     .help = "The vertices of each boundary, non-manifold or miswound edge."},
    {"pairs", DTYPE_INT32, "P,2", .on_request = true,
     .help = "The triangles of each self-intersection, sorted."},
    {0},
};

static bool decode(Job *job, Error *error) {
    job->device_estimate = topology_estimate(job->geometry.meshes[0]);
    return job_declare(job, "centroid", ARRAY_LAYOUT(DTYPE_FLOAT64, 3), error) &&
           job_declare(job, "inertia", ARRAY_LAYOUT(DTYPE_FLOAT64, 3, 3), error);
}

static const char *warning_of(const InspectJob *self) {
    const Topology *topology = self->topology;
    return topology->counts[COUNT_BOUNDARY_EDGES]
               ? "the mesh is open, so volume, centroid and inertia have no meaning"
           : topology_doubt(topology)         ? topology_doubt(topology)
           : topology_is_inside_out(topology) ? "the mesh is inside out, so volume and inertia are negative"
           : topology->moments.volume == 0    ? "the mesh encloses nothing"
           : self->crossings.count            ? "the mesh meets itself, and whatever overlaps counts twice"
           : self->enclosed_shells ? "some shells lie inside others that face the same way, and count twice"
                                   : NULL;
}

// It is asked only of a mesh that gives no other cause for a warning.
static bool find_enclosed_shells(Job *job, Stream *stream, Error *error) {
    InspectJob *self = job->state;
    if (self->topology->counts[COUNT_SHELLS] < 2 || warning_of(self)) {
        return true;
    }
    Nesting nesting = {self->top_level, self->topology->shells,
                       .meter = stream_work_meter(stream, job->limits->max_work)};
    SCRATCH_NEW(stream, nesting.count, 1);
    DEVICE_FILL(stream, nesting.count, 0, 1);
    launch_count_enclosed_shells(stream, self->topology->triangle_count, &nesting);
    self->enclosed_shells = stream_read_u32(stream, nesting.count, 0);
    return stream_check_work(stream, error);
}

static bool give_scalars(Job *job, Error *error) {
    const InspectJob *self = job->state;
    const uint32_t *counts = self->topology->counts;
    const struct {
        const char *name;
        double value;
    } scalars[] = {
        {"watertight",
         counts[COUNT_SHELLS] && !counts[COUNT_BOUNDARY_EDGES] && !counts[COUNT_NONMANIFOLD_EDGES]},
        {"oriented", !counts[COUNT_MISWOUND_EDGES]},
        {"shells", counts[COUNT_SHELLS]},
        {"boundary_edges", counts[COUNT_BOUNDARY_EDGES]},
        {"nonmanifold_edges", counts[COUNT_NONMANIFOLD_EDGES]},
        {"miswound_edges", counts[COUNT_MISWOUND_EDGES]},
        {"degenerate", counts[COUNT_DEGENERATE]},
        {"self_intersections", (double)self->crossings.count},
        {"area", self->topology->moments.area},
        {"volume", self->topology->moments.volume},
    };
    for (size_t at = 0; at < COUNT_OF(scalars); at++) {
        if (!result_number(&job->result, scalars[at].name, scalars[at].value, error)) {
            return false;
        }
    }
    return !warning_of(self) || result_text(&job->result, "warning", warning_of(self), error);
}

static bool give_mass(Job *job, Stream *stream, const Topology *topology, Error *error) {
    const Moments *moments = &topology->moments;
    const double per_volume = moments->volume != 0 ? 1 / moments->volume : NAN;
    double centroid[3], inertia[3][3], trace = 0;
    for (int row = 0; row < 3; row++) {
        centroid[row] = dvec3_axis(job->geometry.meshes[0]->origin, row) +
                        (dvec3_axis(topology->centre, row) + moments->first[row] * per_volume);
        for (int column = 0; column < 3; column++) {
            inertia[row][column] =
                moments->first[row] * moments->first[column] * per_volume - moments->second[row][column];
        }
        trace -= inertia[row][row];
    }
    for (int axis = 0; axis < 3; axis++) {
        inertia[axis][axis] += trace;
    }
    return job_give(job, stream, "centroid",
                    device_array_of((Array){DTYPE_FLOAT64, 1, {3}, .data = centroid}), error) &&
           job_give(job, stream, "inertia",
                    device_array_of((Array){DTYPE_FLOAT64, 2, {3, 3}, .data = inertia}), error);
}

static bool deliver(Job *job, Stream *stream, Error *error) {
    const InspectJob *self = job->state;
    uint32_t edge_count = 0;
    const DeviceU32 edges = result_wants(&job->result, "edges")
                                ? topology_flawed_edges(stream, self->topology, &edge_count)
                                : NO_VALUES;
    const DeviceU32 pairs =
        self->crossings.search.pairs.at ? self_intersections_pairs(&self->crossings, stream) : NO_VALUES;
    job_renumber_triangles(job, stream, pairs.at, 2 * self->crossings.count);
    return find_enclosed_shells(job, stream, error) && give_scalars(job, error) &&
           give_mass(job, stream, self->topology, error) &&
           job_give(job, stream, "edges", DEVICE_ARRAY(edges.at, DTYPE_INT32, edge_count, 2), error) &&
           job_give(job, stream, "pairs", DEVICE_ARRAY(pairs.at, DTYPE_INT32, self->crossings.count, 2),
                    error);
}

static bool start(Job *job, Stream *stream, Error *error) {
    InspectJob *self = job->state;
    self->topology = job_mesh(job, stream, 0, error) ? job_topology(job, stream, 0, error) : NULL;
    if (!self->topology || !job_top_level(job, stream, &self->top_level, error)) {
        return false;
    }
    const Tree tree = {self->top_level.lone.nodes, self->top_level.lone.leaves,
                       .leaf_count = self->topology->triangle_count};
    self->crossings = self_intersections_start(stream, &job->arena, &tree, self->topology);
    return true;
}

static Step step(Job *job, Stream *stream, Error *error) {
    InspectJob *self = job->state;
    SelfIntersections *crossings = &self->crossings;
    if ((!self->topology && !start(job, stream, error)) ||
        !self_intersections_advance(crossings, stream, job->limits->max_work, error)) {
        return STEP_FAILED;
    }
    if (!self_intersections_done(crossings)) {
        job->progress =
            max_f64(job->progress, (double)crossings->search.first_leaf / crossings->search.tree.leaf_count);
        return STEP_AGAIN;
    }
    if (crossings->count == 0 || crossings->search.pairs.at || !result_wants(&job->result, "pairs")) {
        return deliver(job, stream, error);
    }
    if (crossings->count > job->limits->max_pairs) {
        return FAIL(error, ERROR_WORK_LIMIT,
                    "pairs: there are %" PRIu64 "; the limit is %" PRIu64 " (max-pairs)", crossings->count,
                    job->limits->max_pairs);
    }
    self_intersections_list(crossings, stream, &job->arena);
    return job_declare(job, "pairs", ARRAY_LAYOUT(DTYPE_INT32, crossings->count, 2), error) ? STEP_AGAIN
                                                                                            : STEP_FAILED;
}

static const JobKind INSPECT = {
    .route = "inspect",
    .summary = "Check whether a mesh is a sound solid, and measure it",
    .description = "Vertices at exactly the same position are welded first. Every count is exact.",
    .state_size = sizeof(InspectJob),
    .params = (const Param[]){{0}},
    .geometry = GEOMETRY_ONE_MESH,
    .fields = FIELDS,
    .format = FORMAT_JSON,
    .formats = FORMAT_BIT(FORMAT_NPZ),
    .decode = decode,
    .step = step,
};
REGISTER_JOB_KIND(INSPECT);
