// /v1/jobs
#include "server/backlog/answers.h"
#include "server/backlog/backlog.h"
#include "server/routes/records.h"

typedef struct JobPage {
    Page page;
    int state;
} JobPage;

typedef struct Poll {
    double wait;
} Poll;

static const Param JOB_PAGE[] = {
    PAGE_PARAMS,
    {PARAM(JobPage, state, CHOICE), .choices = JOB_STATE_NAMES, .help = "Only the jobs in this state."},
    {0},
};

static const Param POLL[] = {
    {PARAM(Poll, wait, NUMBER), .range = {0, 86400}, .fallback = "0",
     .help = "Hold the reply until the job ends, for at most this many seconds."},
    {0},
};

static bool list(Request *request, Error *error) {
    const JobPage *asked = request->params;
    const size_t most = (size_t)asked->page.limit;
    JobEntries found;
    if (!journal_list(request->service->store.index, asked->state, asked->page.after, most + 1,
                      &request->pool, &found, error)) {
        return false;
    }
    json_t *jobs = json_array();
    for (size_t index = 0; index < found.count && index < most; index++) {
        json_array_append_new(jobs, describe_job(request->service, &found.entries[index]));
    }
    return reply_json(&request->reply, 200,
                      json_pack("{so ss?}", "jobs", jobs, "next",
                                found.count > most ? found.entries[most - 1].cursor : NULL),
                      error);
}

static bool prepare_poll(Request *request, Error *error) {
    (void)error;
    tag_as_waiter(request, request->names[0]);
    return true;
}

static bool get(Request *request, Error *error) {
    JobEntry entry;
    return find_job(request, request->names[0], &entry, error) &&
           answer_with_record_when_ended(request, &entry, ((const Poll *)request->params)->wait, error);
}

static bool get_result(Request *request, Error *error) {
    JobEntry entry;
    return find_job(request, request->names[0], &entry, error) && answer_with_result(request, &entry, error);
}

static bool cancel_or_drop(Request *request, Error *error) {
    JobEntry entry;
    Index *index = request->service->store.index;
    request->reply.status = 204;
    return find_job(request, request->names[0], &entry, error) &&
           (job_has_ended(&entry) ? index->keeper->remove_job(index, &entry, error)
                                  : backlog_cancel(request->service->backlog, &entry, error));
}

static const Route ROUTES[] = {
    {"GET", "/v1/jobs", ROLE_RUN, "list_jobs", "List the asynchronous jobs, newest first",
     .executor = EXECUTOR_CONTROL, .handle = list, ROUTE_PARAMS(JOB_PAGE, JobPage), .statuses = {200},
     .schema = "Jobs"},
    {"GET", "/v1/jobs/{id}", ROLE_RUN, "get_job", "Describe a job, or wait for it",
     .executor = EXECUTOR_CONTROL, .prepare = prepare_poll, .handle = get, ROUTE_PARAMS(POLL, Poll),
     .statuses = {200}, .schema = "Job"},
    {"GET", "/v1/jobs/{id}/result", ROLE_RUN, "get_job_result", "Fetch what the job would have answered",
     "That is its problem document if it failed, and 409 until it ends.", EXECUTOR_CONTROL,
     .handle = get_result, .statuses = {200, 201}, .media_type = "*/*"},
    {"DELETE", "/v1/jobs/{id}", ROLE_RUN, "delete_job", "Cancel a job, or drop one that has ended",
     .executor = EXECUTOR_CONTROL, .handle = cancel_or_drop, .statuses = {204}},
    {0},
};
REGISTER_ROUTES(ROUTES);
