// A job that goes through the journal: it asked to be asynchronous, or it has an idempotency key. It is read
// and checked in full first, so that bad input is refused at once.
#include "kernels/base/clock.h"
#include "server/backlog/answers.h"
#include "server/backlog/backlog.h"
#include "server/backlog/stored_request.h"
#include "server/runner/run.h"

enum { LONGEST_KEY = 255 };

bool request_is_deferred(const Request *request) {
    return (request->respond_async || request->idempotency_key) && route_takes_body(request->route) &&
           !request->route->form->kind->session;
}

bool run_prepare_deferral(Run *run, Error *error) {
    Request *request = run->attempt.request;
    const char *key = request->idempotency_key;
    if (key && run->form->kind->session) {
        return FAIL(error, ERROR_INVALID, "a %s takes no Idempotency-Key: its calls are not journalled",
                    run->form->kind->session->noun);
    }
    if (!request_is_deferred(request)) {
        return true;
    }
    if (key && (!*key || strlen(key) > LONGEST_KEY)) {
        return FAIL(error, ERROR_INVALID, "Idempotency-Key must have from 1 to %d characters", LONGEST_KEY);
    }
    const Bytes key_bytes = bytes_of_text(key ? key : "");
    run->id = key ? digest_shortened(digest_of(&key_bytes, 1)) : digest_random();
    tag_as_waiter(request, run->id.text);
    return true;
}

static Digest fingerprint(const Attempt *attempt) {
    const Bytes fields[] = {bytes_of_text(attempt->request->target), attempt->input.file,
                            attempt->input.params_part};
    return attempt->request->idempotency_key ? digest_of_fields(fields, COUNT_OF(fields)) : (Digest){0};
}

static bool answer(const Run *run, const JobEntry *entry, const Digest *expected, Error *error) {
    Request *request = run->attempt.request;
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

bool run_find_earlier(Run *run, bool *found, Error *error) {
    Request *request = run->attempt.request;
    JobEntry entry = {0};
    if (request->idempotency_key &&
        !journal_get(request->service->store.index, run->id.text, &request->pool, &entry, error)) {
        return false;
    }
    *found = entry.id.text[0];
    const Digest expected = *found ? fingerprint(&run->attempt) : (Digest){0};
    return !*found || answer(run, &entry, &expected, error);
}

bool run_defer(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    Request *request = attempt->request;
    const Keys uses = {pool_alloc(&attempt->pool, attempt->item_count, sizeof(Key), error),
                       attempt->item_count};
    for (size_t item = 0; uses.keys && item < uses.count; item++) {
        uses.keys[item] = attempt->items[item]->record.key;
    }
    const double now = clock_calendar();
    const bool timed = !request->respond_async || !isnan(attempt->common.timeout);
    const Digest expected = fingerprint(attempt);
    JobEntry entry = {
        .id = run->id,
        .fingerprint = expected,
        .kind = run->form->name,
        .priority = request->task.terms.priority,
        .created = now,
        .deadline = timed ? now + request->task.terms.deadline - clock_now() : 0,
    };
    Output stored = {.pool = &attempt->pool};
    return uses.keys && stored_request_write(request, attempt->scene, &stored, error) &&
           backlog_add(request->service->backlog, &entry, &stored, &uses, &request->pool, error) &&
           answer(run, &entry, &expected, error);
}
