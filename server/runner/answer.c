// The reply to a chain that has run: columns, a file, a picture, or the record of what it stored.
#include "protocol/mesh/write.h"
#include "server/jobs/columns.h"
#include "server/request/record.h"
#include "server/runner/run.h"
#include "server/store/uploads.h"

// The job's scalars, as a JSON object.
static const char *scalars_text(const Job *job, Error *error) {
    Column columns[RESULT_MAX_FIELDS];
    Result scalars = {.fields = job->result.fields, .format = FORMAT_JSON, .columns = columns};
    for (size_t index = 0; index < job->result.column_count; index++) {
        if (job->result.columns[index].array.rank == 0) {
            columns[scalars.column_count++] = job->result.columns[index];
        }
    }
    Output output = {.pool = job->pool};
    Bytes text;
    return result_write(&scalars, &output, error) && output_join(&output, &text, error)
               ? pool_text(job->pool, (const char *)text.data, text.size - 1, error)
               : NULL;
}

static const void *as_given(void *value, Error *error) {
    (void)error;
    return value;
}

static bool keep(Attempt *attempt, Error *error) {
    Job *job = &attempt->root->job;
    Upload upload = {MESHES, .ttl = attempt->root->common.ttl, .read = as_given, .context = &job->made};
    DeviceArray column;
    if (attempt->stores_array) {
        column = job_column(job, attempt->stored_field);
        upload.collection = ARRAYS;
        upload.context = &column.host;
        if (!column.given) {
            return FAIL(error, ERROR_INVALID, "store: with these parameters the job gives no %s",
                        job->result.fields[attempt->stored_field].name);
        }
    } else if (job->made.mesh.vertex_count == 0) {
        return FAIL(error, ERROR_INVALID, "store: the mesh has no triangles, so there is nothing to keep");
    }
    Request *request = attempt->request;
    const char *scalars = scalars_text(job, error);
    Record record;
    return scalars && upload_keep(&request->service->store, &upload, &attempt->pool, &record, error) &&
           reply_edited(&request->reply, &record, scalars, error);
}

// A file or a picture has no room for them. The names of columns in a segment are easier to read here than in
// npz.
static bool add_scalars_header(Attempt *attempt, Error *error) {
    const char *scalars = scalars_text(&attempt->root->job, error);
    return scalars &&
           (strcmp(scalars, "{}") == 0 || reply_header(&attempt->request->reply, "Facetd-Result", scalars));
}

bool attempt_answer(Attempt *attempt, Error *error) {
    Job *job = attempt_last_job(attempt);
    const Format format = job->result.format;
    if (job->mesh_use == MESH_WHOLE && !mesh_finish(&job->made.mesh, job->pool, error)) {
        return false;
    }
    if (attempt->root->common.store) {
        return keep(attempt, error);
    }
    if ((job->mesh_use == MESH_WHOLE || attempt->root->consumer || attempt->delivers) &&
        !add_scalars_header(attempt, error)) {
        return false;
    }
    if ((job->mesh_use == MESH_WHOLE && !mesh_write(&job->made, format, &job->output, error)) ||
        (FORMAT_BIT(format) & COLUMN_FORMATS && !job->output.spooled &&
         !result_write(&job->result, &job->output, error)) ||
        !output_ok(&job->output, error)) {
        return false;
    }
    Reply *reply = &attempt->request->reply;
    reply->status = 200;
    reply->media_type = FORMAT_MEDIA_TYPES[format];
    reply->body = job->output;
    return true;
}
