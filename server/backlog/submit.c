#include "server/backlog/submit.h"

#include "kernels/base/clock.h"
#include "server/backlog/answers.h"
#include "server/backlog/backlog.h"
#include "server/backlog/stored_request.h"
#include "server/runner/form.h"
#include "server/runner/runner.h"

enum { LONGEST_KEY = 255 };

static Digest fingerprint(const Request *request, const Input *input) {
    const Bytes fields[] = {bytes_of_text(request->target), input->file, input->params_part};
    return request->idempotency_key ? digest_of_fields(fields, COUNT_OF(fields)) : (Digest){0};
}

static bool answer(Request *request, const JobEntry *entry, const Digest *expected, Error *error) {
    if (strcmp(entry->fingerprint.text, expected->text) != 0) {
        return FAIL(error, ERROR_KEY_REUSED,
                    "this Idempotency-Key was used for job %s, which had other input", entry->id.text);
    }
    if (!request->respond_async) {
        return answer_with_result_when_ended(request, entry, error);
    }
    reply_header(&request->reply, "Preference-Applied", "respond-async");
    return reply_header(&request->reply, "Location",
                        pool_format(&request->pool, error, "/v1/jobs/%s", entry->id.text)) &&
           reply_json(&request->reply, 202, describe_job(request->service, entry), error);
}

static bool find_earlier(Request *request, const Input *input, bool *found, Error *error) {
    JobEntry entry = {0};
    if (request->idempotency_key &&
        !journal_get(request->service->store.index, request->job_id.text, &request->pool, &entry, error)) {
        return false;
    }
    *found = entry.id.text[0];
    const Digest expected = *found ? fingerprint(request, input) : (Digest){0};
    return !*found || answer(request, &entry, &expected, error);
}

static bool submit(Request *request, const CheckedJob *job, Error *error) {
    const double now = clock_calendar();
    const bool timed = !request->respond_async || job->has_timeout;
    const Digest expected = fingerprint(request, job->input);
    JobEntry entry = {
        .id = request->job_id,
        .fingerprint = expected,
        .kind = request->route->form->name,
        .priority = request->task.terms.priority,
        .created = now,
        .deadline = timed ? now + request->task.terms.deadline - clock_now() : 0,
    };
    Output stored = {.pool = job->pool};
    Backlog *backlog = request->service->backlog;
    if (!stored_request_write(request, job->scene, &stored, error) ||
        !backlog_add(backlog, &entry, &stored, &job->uses, &request->pool, error)) {
        return false;
    }
    if (!request->respond_async) {
        backlog_hasten(backlog, &entry);
    }
    return answer(request, &entry, &expected, error);
}

bool submit_prepare(Request *request, Error *error) {
    static const Deferral TO_JOURNAL = {find_earlier, submit};
    const char *key = request->idempotency_key;
    const SessionKind *session = request->route->form->kind->session;
    if (session) {
        return !key || FAIL(error, ERROR_INVALID,
                            "a %s takes no Idempotency-Key: its calls are not journalled", session->noun);
    }
    if (!(request->respond_async || key) || !route_takes_body(request->route)) {
        return true;
    }
    request->deferral = &TO_JOURNAL;
    if (key && (!*key || strlen(key) > LONGEST_KEY)) {
        return FAIL(error, ERROR_INVALID, "Idempotency-Key must have from 1 to %d characters", LONGEST_KEY);
    }
    const Bytes key_bytes = bytes_of_text(key ? key : "");
    request->job_id = key ? digest_shortened(digest_of(&key_bytes, 1)) : digest_random();
    tag_as_waiter(request, request->job_id.text);
    return true;
}
