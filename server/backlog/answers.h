// What clients are told of the journal's jobs, at once or when the job ends.
#pragma once

#include "server/backlog/waiters.h"

json_t *describe_job(const Service *service, const JobEntry *entry);

// ERROR_NOT_FOUND if there is none.
bool find_job(Request *request, const char *id, JobEntry *entry, Error *error);

// With the bytes or the problem that the job would have answered; ERROR_CONFLICT if it has not ended.
bool answer_with_result(Request *request, const JobEntry *entry, Error *error);

// For the handler of a tagged request. Each answers now if the job has ended, and else parks the request.
bool answer_with_result_when_ended(Request *request, const JobEntry *entry, Error *error);
bool answer_with_record_when_ended(Request *request, const JobEntry *entry, double seconds, Error *error);
