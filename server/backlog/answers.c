#include "server/backlog/answers.h"

#include "protocol/results/problem.h"
#include "server/backlog/backlog.h"
#include "server/backlog/stored_request.h"

json_t *describe_job(const Service *service, const JobEntry *entry) {
    const double expires = job_has_ended(entry) ? entry->finished + (double)service->settings->result_ttl : 0;
    return json_pack("{ss ss ss si sf so so so so so}", "id", entry->id.text, "kind", entry->kind, "state",
                     JOB_STATE_NAMES[entry->state], "priority", entry->priority, "progress",
                     floor(backlog_progress(service->backlog, entry) * 1024) / 1024, "created",
                     json_time(entry->created), "started", json_time(entry->started), "finished",
                     json_time(entry->finished), "expires", json_time(expires), "error",
                     entry->state == JOB_FAILED ? problem_document(&entry->error) : json_null());
}

bool find_job(Request *request, const char *id, JobEntry *entry, Error *error) {
    return journal_get(request->service->store.index, id, &request->pool, entry, error) &&
           (entry->id.text[0] ||
            FAIL(error, ERROR_NOT_FOUND, "there is no job \"%.80s\"; it may have expired (result-ttl)", id));
}

bool answer_with_result(Request *request, const JobEntry *entry, Error *error) {
    if (!job_has_ended(entry)) {
        return FAIL(error, ERROR_CONFLICT, "the job is %s; wait for it with /v1/jobs/%s?wait=SECONDS",
                    JOB_STATE_NAMES[entry->state], entry->id.text);
    }
    if (entry->state != JOB_DONE) {
        *error = entry->error;
        return false;
    }
    return (files_lend(request->service->store.index->files, &entry->result, &request->reply.body, error) ||
            FAIL_WITHIN(error, "the job's result")) &&
           stored_reply_read(entry->reply, &request->pool, &request->reply, error);
}

static void answer_on_waking(Request *request, bool with_result) {
    Error *outcome = &request->task.error, error;
    if (outcome->code == ERROR_CANCELLED) {
        return;
    }
    JobEntry entry;
    bool ok = find_job(request, awaited_job(request), &entry, &error);
    if (ok && with_result && !job_has_ended(&entry) && outcome->code) {
        error_wrap(outcome, "job %s goes on, and the same request will find it", entry.id.text);
        return;
    }
    ok = ok &&
         (with_result ? answer_with_result(request, &entry, &error)
                      : reply_json(&request->reply, 200, describe_job(request->service, &entry), &error));
    *outcome = ok ? (Error){0} : error;
}

static void conclude_with_result(Request *request) {
    answer_on_waking(request, true);
}

static void conclude_with_record(Request *request) {
    answer_on_waking(request, false);
}

bool answer_with_result_when_ended(Request *request, const JobEntry *entry, Error *error) {
    if (job_has_ended(entry)) {
        return answer_with_result(request, entry, error);
    }
    request->parks = true;
    request->conclude = conclude_with_result;
    request->task.terms.deadline = 0; // the job has it now
    return true;
}

bool answer_with_record_when_ended(Request *request, const JobEntry *entry, double seconds, Error *error) {
    if (job_has_ended(entry) || seconds == 0) {
        return reply_json(&request->reply, 200, describe_job(request->service, entry), error);
    }
    request->parks = true;
    request->conclude = conclude_with_record;
    request->task.terms.deadline = request->received + seconds;
    return true;
}
