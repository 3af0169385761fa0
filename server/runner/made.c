// A mesh that a job made, as columns, a file, a stored mesh or a picture.
#include "protocol/mesh/columns.h"
#include "protocol/mesh/write.h"
#include "server/request/record.h"
#include "server/runner/run.h"
#include "server/store/uploads.h"

bool attempt_check_mesh_params(const Attempt *attempt, Error *error) {
    const CommonParams *common = &attempt->common;
    if (common->store && attempt->job.result.format != FORMAT_JSON) {
        return FAIL(error, ERROR_INVALID,
                    "store=true is answered with the mesh's record, so format must be json");
    }
    return common->store || isnan(common->ttl) || FAIL(error, ERROR_INVALID, "ttl needs store=true");
}

// The job's scalars, as a JSON object.
static const char *scalars_text(Attempt *attempt, Error *error) {
    Result scalars = attempt->job.result;
    scalars.format = FORMAT_JSON;
    Output output = {.pool = &attempt->pool};
    Bytes text;
    return result_write(&scalars, &output, error) && output_join(&output, &text, error)
               ? pool_text(&attempt->pool, (const char *)text.data, text.size - 1, error)
               : NULL;
}

// A mesh that was made from another keeps that one's materials.
static Asset made_asset(const Job *job) {
    return asset_of_mesh(&job->made_mesh,
                         job->geometry.mesh_count ? geometry_asset(&job->geometry, 0) : NULL);
}

static const void *given_asset(void *asset, Error *error) {
    (void)error;
    return asset;
}

static bool keep(Attempt *attempt, const char *scalars, Error *error) {
    if (attempt->job.made_mesh.triangle_count == 0) {
        return FAIL(error, ERROR_INVALID, "store: the mesh has no triangles, so there is nothing to keep");
    }
    Request *request = attempt->request;
    Asset asset = made_asset(&attempt->job);
    const Upload upload = {MESHES, .ttl = attempt->common.ttl, .read = given_asset, .context = &asset};
    Record record;
    return upload_keep(&request->service->store, &upload, &attempt->pool, &record, error) &&
           reply_edited(&request->reply, &record, scalars, error);
}

static bool show_edges_by_default(Attempt *attempt, Error *error) {
    const Param *edges = params_find(&(ParamGroup){render_kind.params, NULL}, 1, "edges");
    const json_t *given = json_object_get(attempt->input.params, edges->name);
    json_t *wireframe = json_keep(&attempt->pool, json_string("wireframe"), error);
    return wireframe && ((given && !json_is_null(given)) ||
                         param_read(&(ParamReader){.pool = &attempt->pool}, edges, wireframe, edges->name,
                                    (char *)attempt->picture_state + edges->offset, error));
}

static bool become_render(Attempt *attempt, Error *error) {
    Job *job = &attempt->job;
    const Mesh *mesh = &job->made_mesh;
    const Mesh **meshes = pool_copy(job->pool, &mesh, 1, sizeof(Mesh *), error);
    const Instance *instance =
        pool_copy(job->pool, &(Instance){.transform = transform_identity()}, 1, sizeof *instance, error);
    const uint32_t count = mesh->triangle_count > 0;
    arena_clear(&job->arena);
    attempt->mesh_items = NULL;
    attempt->own_derived = NULL;
    job->kind = &render_kind;
    job->state = attempt->picture_state;
    job->has_geometry = true;
    job->geometry =
        (Geometry){count, count, meshes, instance, .up = mesh->up, .assets = job->geometry.assets};
    job->result = (Result){job->pool, job->limits, render_kind.fields, .format = FORMAT_PNG};
    job->device_estimate = 0;
    return meshes && instance && show_edges_by_default(attempt, error) && render_kind.decode(job, error);
}

Step attempt_answer_mesh(Attempt *attempt, Error *error) {
    Job *job = &attempt->job;
    const Format format = job->result.format;
    if (FORMAT_BIT(format) & COLUMN_FORMATS && !job->stores_mesh) {
        return mesh_add_columns(&job->made_mesh, job->made_vertices, &job->result, error);
    }
    const char *scalars = scalars_text(attempt, error);
    if (!scalars || !mesh_finish(&job->made_mesh, job->pool, error)) {
        return STEP_FAILED;
    }
    if (job->stores_mesh) {
        return keep(attempt, scalars, error);
    }
    if (job->result.column_count > 0) {
        reply_header(&attempt->request->reply, "Facetd-Result", scalars);
    }
    if (format == FORMAT_PNG) {
        return become_render(attempt, error) ? STEP_AGAIN : STEP_FAILED;
    }
    const Asset asset = made_asset(job);
    return mesh_write(&asset, format, &job->output, error);
}
