// Checks a request's links, and runs them one after another.
//
// A link is decoded before the chain goes to a device if all that its decode looks at is known by then.
// Otherwise it is decoded on the device's worker when its turn comes, so that the chain keeps its claim.
#include "server/jobs/columns.h"
#include "server/jobs/variants.h"
#include "server/runner/run.h"

// ---- Before it runs.

bool chain_place(Attempt *attempt, Error *error) {
    for (uint32_t index = 0; index < attempt->link_count; index++) {
        if (!link_place(attempt->links[index], error)) {
            return link_fail(attempt->links[index], error);
        }
    }
    return !attempt->input.file_is_mesh || attempt->body_taker ||
           FAIL(error, ERROR_UNSUPPORTED,
                "the body is no array, and no job in this request takes it as its mesh");
}

static bool decode(Link *link, Error *error) {
    link->decoded = true;
    return link->job.kind->decode(&link->job, error) || link_fail(link, error);
}

static bool plan(Link *link, Error *error) {
    const JobKind *kind = link->job.kind;
    bool arrays_known;
    if (!link_describe_arrays(link, &arrays_known, error)) {
        return false;
    }
    if (!arrays_known) {
        return true;
    }
    if (!(link->takes_made_mesh || link->job.has_poses) ||
        (kind->decode_ignores_meshes && !geometry_names_parts(&link->geometry))) {
        return decode(link, error);
    }
    return !kind->check || kind->check(&link->job, error) || link_fail(link, error);
}

static size_t own_estimate(const Link *link) {
    return link->job.device_estimate + link_arrays_estimate(link);
}

bool chain_plan(Attempt *attempt, size_t *estimate, Error *error) {
    size_t waiting = 0; // the results that no link has used yet
    *estimate = 0;
    for (uint32_t index = 0; index < attempt->link_count; index++) {
        Link *link = attempt->links[index];
        if (!plan(link, error)) {
            return false;
        }
        waiting += job_columns_estimate(&link->job);
        *estimate = max_u64(*estimate, waiting + own_estimate(link));
        for (uint32_t before = 0; before < index; before++) {
            const Link *maker = attempt->links[before];
            waiting -= maker->consumer == link ? job_columns_estimate(&maker->job) : 0;
        }
    }
    return true;
}

// ---- Device memory.

static void free_work(Link *link) {
    arena_clear(&link->job.arena);
    arena_clear(&link->job.pose_arena);
    pool_clear(&link->job.resident_holds);
    for (size_t input = 0; input < link->array_count; input++) {
        arena_clear(&link->arrays[input].arena);
    }
}

static void free_results(Link *link) {
    job_free_columns(&link->job);
    arena_clear(&link->job.made_arena);
}

void chain_leave_device(Attempt *attempt) {
    for (uint32_t index = 0; index < attempt->link_count; index++) {
        free_work(attempt->links[index]);
        free_results(attempt->links[index]);
    }
}

// ---- Running.

static bool read_again(Link *link, Stream *stream, Error *error) {
    link->attempt->stream = stream;
    const bool ok = link_read(link, error);
    link->attempt->stream = NULL;
    return ok;
}

// The results of earlier links that are still on the device.
static size_t bytes_waiting(const Link *link) {
    size_t bytes = 0;
    for (uint32_t index = 0; index < link->attempt->links_done; index++) {
        const Link *maker = link->attempt->links[index];
        if (maker->consumer == link || !maker->consumer->started) {
            bytes += job_columns_estimate(&maker->job) + maker->job.made_arena.bytes;
        }
    }
    return bytes;
}

// For a link that was decoded late. The chain does not wait for the memory, but new jobs now leave it free.
static bool raise_claim(const Link *link, Error *error) {
    const size_t needed = own_estimate(link), limit = device_memory_limit(attempt_device(link->attempt));
    TaskTerms *terms = &link->attempt->request->task.terms;
    terms->claim = max_u64(terms->claim, needed + job_columns_estimate(&link->job) + bytes_waiting(link));
    return needed <= limit || refuse_estimate(needed, limit, error) || link_fail(link, error);
}

// Its makers have run.
static bool start(Link *link, Stream *stream, Error *error) {
    const Request *request = link->attempt->request;
    link->started = true;
    link->job.resident = request->service->derived[request->task.terms.device];
    if (link->reads_made_array && !read_again(link, stream, error)) {
        return false;
    }
    if ((link->reads_made_array && !link_place(link, error)) ||
        (link->takes_made_mesh && !link_take_meshes(link, stream, error)) ||
        (link->job.has_poses && !job_pose(&link->job, stream, 0, error))) {
        return link_fail(link, error);
    }
    bool known;
    return link->decoded ||
           (link_describe_arrays(link, &known, error) && decode(link, error) && raise_claim(link, error));
}

static bool check_results(const Link *link, Error *error) {
    const Job *job = &link->job;
    if (job->mesh_use == MESH_WHOLE && job->made.mesh.vertex_count == 0) {
        return FAIL(error, ERROR_INVALID, "the job made a mesh with no triangles, which cannot be an input");
    }
    for (uint32_t field = 0; job->mesh_use == MESH_AS_COLUMNS && link->form->fields[field].name; field++) {
        if (job->result.asked >> field & 1 && !job_column(job, field).given) {
            return FAIL(error, ERROR_INVALID, "field: with these parameters %s gives no %s", link->form->name,
                        link->form->fields[field].name);
        }
    }
    return true;
}

// Of a link that feeds another, after its last step.
static bool finish(Link *link, Error *error) {
    Attempt *attempt = link->attempt;
    Job *job = &link->job;
    free_work(link);
    for (uint32_t index = 0; index < attempt->links_done; index++) {
        if (attempt->links[index]->consumer == link) {
            free_results(attempt->links[index]);
        }
    }
    attempt->links_done++;
    return ((!job->kind->encode || job->kind->encode(job, error)) && check_results(link, error) &&
            (job->mesh_use == MESH_AS_COLUMNS || mesh_finish(&job->made.mesh, job->pool, error))) ||
           link_fail(link, error);
}

static Step advance(Link *link, Stream *stream, Error *error) {
    if (!link->started && !start(link, stream, error)) {
        return STEP_FAILED;
    }
    const Step brought = link_bring_arrays(link, stream, error);
    if (brought != STEP_DONE) {
        return brought;
    }
    const Step step = link->job.kind->step(&link->job, stream, error);
    return step == STEP_FAILED ? link_fail(link, error) : step;
}

Step chain_step(Attempt *attempt, Stream *stream, Error *error) {
    Link *link = attempt->links[attempt->links_done];
    const Step step = advance(link, stream, error);
    if (!stream_finish(stream, error)) {
        return link_fail(link, error);
    }
    if (step != STEP_DONE || !link->consumer) {
        return step;
    }
    return finish(link, error) ? STEP_AGAIN : STEP_FAILED;
}

double chain_progress(const Attempt *attempt) {
    return (attempt->links_done + attempt->links[attempt->links_done]->job.progress) / attempt->link_count;
}

bool refuse_estimate(size_t needed, size_t limit, Error *error) {
    return FAIL(error, ERROR_MEMORY_LIMIT,
                "the job needs about %zu bytes of device memory; the limit is %zu (device-memory)", needed,
                limit);
}
