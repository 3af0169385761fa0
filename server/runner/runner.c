#include "server/runner/runner.h"

#include "kernels/base/clock.h"
#include "protocol/parameters/query.h"
#include "server/metrics/metrics.h"
#include "server/router/dispatch.h"
#include "server/runner/run.h"
#include "server/store/scenes.h"

typedef enum Phase { PHASE_DECODE, PHASE_COMPUTE, PHASE_ENCODE } Phase;

typedef struct Run {
    Attempt attempt;
    const JobForm *form;
    Phase phase;
    const char *entity;   // its ETag, or NULL
    bool spared;          // it needed no job: its picture was in the cache, or it is a HEAD
    double waiting_since; // by clock_now
} Run;

// Writing this many values takes about as long as handing a job to another thread; and about a millisecond.
enum { INSTANT_JSON = 256, LIGHT_JSON = 16 << 10, BINARY_PER_JSON = 64 };

enum { INSTANT_COPY = 1 << 20 }; // bytes that a worker puts in the cache itself

static bool is_head(const Request *request) {
    return strcmp(request->method, "HEAD") == 0;
}

// ---- Attempts.

// The draft too, unless its session has taken it.
static void discard_device_work(Attempt *attempt) {
    chain_leave_device(attempt);
    if (attempt->root) {
        arena_clear(&attempt->root->job.draft_arena);
    }
}

static void clear_attempt(void *untyped) {
    Attempt *attempt = untyped;
    discard_device_work(attempt);
    attempt_let_go(attempt);
    pool_clear(&attempt->pool);
    attempt->input.warnings = NULL;
    attempt->root = NULL;
    attempt->link_count = 0;
}

static void start_attempt(Run *run, Request *request) {
    Attempt *attempt = &run->attempt;
    *attempt = (Attempt){
        .request = request,
        .pool = {.heap = request->service->heap, .passing = true, .beside = pool_burden(&request->pool)},
        .segment_device = ANY_DEVICE,
    };
    request->reply = (Reply){.body = {.pool = &request->pool}};
    run->phase = PHASE_DECODE;
}

// ---- Decoding.

static void set_terms(Request *request, double priority, double timeout) {
    if (!request->replayed) {
        TaskTerms *terms = &request->task.terms;
        const int asked = priority >= 0 && priority < PRIORITY_COUNT ? (int)priority : DEFAULT_PRIORITY;
        terms->priority = min_i32(asked, request->max_priority);
        terms->deadline =
            request->received + (timeout > 0 ? timeout : (double)request->service->settings->job_timeout);
    }
}

static bool claim_device(const Attempt *attempt, size_t estimate, Error *error) {
    const Devices *devices = &attempt->request->service->devices;
    TaskTerms *terms = &attempt->request->task.terms;
    terms->device = terms->device == ANY_DEVICE ? attempt->segment_device : terms->device;
    size_t most = 0;
    for (size_t device = 0; device < devices->count; device++) {
        if (terms->device == ANY_DEVICE || terms->device == (int)device) {
            most = max_u64(most, device_memory_limit(devices->devices[device]));
        }
    }
    terms->claim = estimate;
    return estimate <= most || refuse_estimate(estimate, most, error);
}

static bool read_job(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    if (!attempt_read(attempt, run->form, error) || !attempt_plan_delivery(attempt, error)) {
        return false;
    }
    set_terms(attempt->request, (double)attempt->root->common.priority, attempt->root->common.timeout);
    return true;
}

// Each stage of decoding gives STEP_DONE if it has answered the request, and STEP_AGAIN to go on.

// A repeated submission is the same job even if an array that it names has gone since.
static Step read_unless_repeated(Run *run, Error *error) {
    Request *request = run->attempt.request;
    const bool read = read_job(run, error);
    bool found = false;
    Error failure;
    if (request->deferral && (read || error->code == ERROR_NOT_FOUND) &&
        !request->deferral->find_earlier(request, &run->attempt.input, &found, &failure)) {
        *error = failure;
        return STEP_FAILED;
    }
    return found ? STEP_DONE : read ? STEP_AGAIN : STEP_FAILED;
}

static Step place_unless_cached(Run *run, Error *error) {
    Request *request = run->attempt.request;
    if (!chain_place(&run->attempt, error)) {
        return STEP_FAILED;
    }
    if (route_takes_body(request->route)) {
        return STEP_AGAIN;
    }
    run->entity = attempt_etag(&run->attempt, error);
    if (!run->entity) {
        return STEP_FAILED;
    }
    if (tags_include(request->if_none_match, run->entity, true)) {
        request->reply.status = 304;
        return STEP_DONE;
    }
    run->spared = request_uses_cache(request) && answer_from_cache(request, run->entity);
    return run->spared ? output_ok(&request->reply.body, error) : STEP_AGAIN;
}

static Step plan(Run *run, Error *error) {
    Request *request = run->attempt.request;
    Job *job = &run->attempt.root->job;
    size_t estimate;
    return (!request->session || session_lend(request->session, job, &request->task.terms.device, error)) &&
                   chain_plan(&run->attempt, &estimate, error) && claim_device(&run->attempt, estimate, error)
               ? STEP_AGAIN
               : STEP_FAILED;
}

static Step answer_if_head(Run *run) {
    Request *request = run->attempt.request;
    if (!is_head(request)) {
        return STEP_AGAIN;
    }
    request->reply.status = 200;
    request->reply.media_type = FORMAT_MEDIA_TYPES[attempt_last_job(&run->attempt)->result.format];
    request->reply.unsized = run->spared = true;
    return STEP_DONE;
}

static Step hand_over_if_deferred(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    Request *request = attempt->request;
    if (!request->deferral) {
        return STEP_AGAIN;
    }
    const Keys uses = {pool_alloc(&attempt->pool, attempt->item_count, sizeof(Key), error),
                       attempt->item_count};
    for (size_t item = 0; uses.keys && item < uses.count; item++) {
        uses.keys[item] = attempt->items[item]->record.key;
    }
    const CheckedJob job = {&attempt->input, uses, attempt->scene, !isnan(attempt->root->common.timeout),
                            &attempt->pool};
    return uses.keys && request->deferral->submit(request, &job, error);
}

// STEP_DONE if the request is answered with no work on a device.
static Step decode(Run *run, Error *error) {
    Step step = read_unless_repeated(run, error);
    step = step == STEP_AGAIN ? place_unless_cached(run, error) : step;
    step = step == STEP_AGAIN ? plan(run, error) : step;
    step = step == STEP_AGAIN ? answer_if_head(run) : step;
    return step == STEP_AGAIN ? hand_over_if_deferred(run, error) : step;
}

// ---- Encoding.

static bool check_deadline(const Request *request, Error *error) {
    const double deadline = request->task.terms.deadline;
    return deadline == 0 || clock_now() <= deadline ||
           FAIL(error, ERROR_DEADLINE, "the job did not end within its timeout");
}

static bool commit(Attempt *attempt, Error *error) {
    Request *request = attempt->request;
    const JobKind *kind = attempt->root->job.kind;
    bool made;
    if (!session_commit(request->session, &attempt->root->job, request->device, &made, error)) {
        return false;
    }
    if (kind->session_use != SESSION_PUT) {
        return true;
    }
    json_t *record = sessions_describe(request->service->sessions, kind->session, request->names[0], error);
    return record && reply_json(&request->reply, made ? 201 : 200, record, error);
}

static bool encode(Attempt *attempt, Error *error) {
    Job *job = attempt_last_job(attempt);
    Request *request = attempt->request;
    const bool answers_with_session = request->session && job->kind->session_use == SESSION_PUT;
    return check_deadline(request, error) &&
           (!job->kind->encode || attempt->delivers || job->kind->encode(job, error)) &&
           (answers_with_session || attempt_answer(attempt, error)) &&
           (!request->session || commit(attempt, error));
}

// EXECUTOR_DEVICE if the worker should do it on the spot.
static Executor executor_for_encoding(const Attempt *attempt) {
    const Job *job = attempt_last_job(attempt);
    const uint64_t cost = job->result.value_count / (job->result.format == FORMAT_JSON ? 1 : BINARY_PER_JSON);
    const bool slow_copy = request_uses_cache(attempt->request) && job->output.size > INSTANT_COPY;
    return job->slow_encode || slow_copy || job->mesh_use == MESH_WHOLE || attempt->root->common.store ||
                   cost > LIGHT_JSON
               ? EXECUTOR_BULK
           : cost > INSTANT_JSON ? EXECUTOR_LIGHT
                                 : EXECUTOR_DEVICE;
}

// ---- The task.

static void charge(Run *run, double *account) {
    const double now = clock_now();
    *account += now - run->waiting_since;
    run->waiting_since = now;
}

static Executor run_on_host(Run *run, Error *error) {
    Request *request = run->attempt.request;
    const bool decoding = run->phase == PHASE_DECODE;
    const Step step = decoding ? decode(run, error) : encode(&run->attempt, error);
    // Before the task ends, since its turn then passes to the next equal request.
    if (!decoding && step == STEP_DONE && request_uses_cache(request)) {
        keep_in_cache(&run->attempt, run->entity);
    }
    charge(run, decoding ? &request->timing.decode : &request->timing.encode);
    if (step == STEP_FAILED) {
        request->task.error = *error;
    }
    run->phase = PHASE_COMPUTE;
    return step == STEP_AGAIN                    ? EXECUTOR_DEVICE
           : step == STEP_DONE && request->parks ? EXECUTOR_PARKED
                                                 : EXECUTOR_NONE;
}

// A job that finds no device memory starts again with the device to itself. If it finds none then, it never
// will.
static Executor after_failure(Run *run, Error *error) {
    Request *request = run->attempt.request;
    TaskTerms *terms = &request->task.terms;
    if (error->code == ERROR_DEVICE_MEMORY && !terms->alone) {
        terms->alone = true;
        clear_attempt(&run->attempt);
        start_attempt(run, request);
        return EXECUTOR_BULK;
    }
    error->code = error->code == ERROR_DEVICE_MEMORY ? ERROR_MEMORY_LIMIT : error->code;
    request->task.error = *error;
    // Now, since the next job may be let in before this one has been ended.
    discard_device_work(&run->attempt);
    return EXECUTOR_NONE;
}

static Executor run_on_device(Run *run, Stream *stream, Error *error) {
    Request *request = run->attempt.request;
    request->device = request->task.terms.device;
    Step step = chain_step(&run->attempt, stream, error);
    step = step == STEP_DONE && run->attempt.delivers ? attempt_deliver(&run->attempt, stream, error) : step;
    charge(run, &request->timing.compute);
    request->task.terms.progress = chain_progress(&run->attempt);
    if (step == STEP_FAILED) {
        return after_failure(run, error);
    }
    if (step == STEP_AGAIN) {
        return EXECUTOR_DEVICE;
    }
    chain_leave_device(&run->attempt);
    run->phase = PHASE_ENCODE;
    const Executor executor = executor_for_encoding(&run->attempt);
    return executor == EXECUTOR_DEVICE ? run_on_host(run, error) : executor;
}

static Executor run_burst(Task *task, Stream *stream) {
    Request *request = request_of_task(task);
    Run *run = request->state;
    Error error = {ERROR_INTERNAL, "the job failed and gave no reason"};
    charge(run, &request->timing.queue);
    const Executor next = stream ? run_on_device(run, stream, &error) : run_on_host(run, &error);
    if (next == EXECUTOR_PARKED) {
        // The journal has the request now, and the run that this one waits for may need the room.
        clear_attempt(&run->attempt);
        pool_free(&request->pool, (void *)request->body.data);
        request->body = (Bytes){0};
    }
    return next;
}

// What the reader of an array in the body left out. These warnings never quote the file.
static void add_warnings(const Input *input, Request *request) {
    const char *all = NULL;
    for (const char *const *warning = input->warnings; warning && *warning; warning++) {
        all = pool_format(&request->problem_pool, &(Error){0}, "%s%s%s", all ? all : "", all ? " | " : "",
                          *warning);
    }
    reply_header(&request->reply, "Facetd-Warnings", all);
}

static bool add_headers(const Run *run, Request *request, Error *error) {
    Reply *reply = &request->reply;
    const Timing *timing = &request->timing;
    if (run->entity && !request->replayed) {
        reply_header(reply, "ETag", run->entity);
        reply_header(reply, "Cache-Control", attempt_cache_control(&run->attempt));
    }
    add_warnings(&run->attempt.input, request);
    if (request->device != ANY_DEVICE) {
        reply_header(reply, "Facetd-Device",
                     device_info(request->service->devices.devices[request->device])->name);
    }
    return reply_header(reply, "Server-Timing",
                        pool_format(&request->problem_pool, error,
                                    "queue;dur=%.3f, decode;dur=%.3f, compute;dur=%.3f, encode;dur=%.3f",
                                    timing->queue * 1e3, timing->decode * 1e3, timing->compute * 1e3,
                                    timing->encode * 1e3));
}

static void conclude(Request *request) {
    Run *run = request->state;
    discard_device_work(&run->attempt);
    attempt_let_go(&run->attempt);
    if (!request->task.error.code && !request->deferral) {
        add_headers(run, request, &(Error){0});
    }
    if (!request->deferral && !run->spared) {
        metrics_note_job(request->service->metrics, request);
    }
}

bool run_prepare(Request *request, Error *error) {
    Run *run = request->state = pool_zeroed(&request->pool, 1, sizeof *run, error);
    if (!run) {
        return false;
    }
    run->form = request->route->form;
    run->waiting_since = request->received;
    start_attempt(run, request);
    request->task.run = run_burst;
    request->conclude = conclude;
    // The query is honoured from the start, while the job waits to be read.
    set_terms(request, query_peek_number(request->query, "priority"),
              query_peek_number(request->query, "timeout"));
    if (request_uses_cache(request) && !is_head(request)) {
        request->task.turn =
            picture_cache_turn(request->service->pictures, request->target, &request->pool, error);
        if (!request->task.turn) {
            return false;
        }
    }
    const SessionKind *session = run->form->kind->session;
    return pool_defer(&request->pool, clear_attempt, &run->attempt, error) &&
           (!session || request_enter_session(request, session, error));
}

bool run_check(Request *request, Digest *scene, Error *error) {
    request->skips_cache = true;
    if (!run_prepare(request, error) || decode(request->state, error) == STEP_FAILED) {
        return false;
    }
    const Item *item = ((const Run *)request->state)->attempt.scene_item;
    *scene = item ? scene_version(&item->record) : (Digest){0};
    return true;
}
