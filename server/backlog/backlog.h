// Runs the journal's jobs. Each of a few threads takes one, replays it as a request, and records how it
// ended.
//
// A job whose client waits for the answer should not wait for those threads, which long jobs may hold. If
// none has taken it after a moment, a spare thread runs it while it stays queued. Should it be taken later,
// whichever run ends first is recorded, and stops the other.
#pragma once

#include "server/service/service.h"

Backlog *backlog_create(Service *service, Error *error);
bool backlog_start(Backlog *backlog, Error *error);

// Takes no more jobs from the journal.
void backlog_close(Backlog *backlog);

// Records whom a lost device blamed. If the queue has `emptied`, it first waits for the threads.
void backlog_settle(Backlog *backlog, bool emptied);
void backlog_destroy(Backlog *backlog);

// As Keeper.add_job, with the request's file still to be written.
bool backlog_add(Backlog *backlog, JobEntry *entry, const Output *request, const Keys *uses, Pool *pool,
                 Error *error);

// Of a job just added, whose client waits.
void backlog_hasten(Backlog *backlog, const JobEntry *entry);

// Of a job that has not ended.
bool backlog_cancel(Backlog *backlog, const JobEntry *entry, Error *error);

// For a fleet: some node has changed a job, or there may be one to take.
void backlog_notice_change(Backlog *backlog, const char *id, int64_t revision, bool ended);
void backlog_notice_work(Backlog *backlog);

// A new object with the progress of each job that runs here, by id.
json_t *backlog_describe(Backlog *backlog);

// From 0 to 1.
double backlog_progress(Backlog *backlog, const JobEntry *entry);

// As QueueOptions.blame.
void backlog_blame(Backlog *backlog, const char *tag, bool alone);

// Fails the jobs that wait past their deadline, and drops those that ended longer ago than result-ttl.
bool backlog_expire(Backlog *backlog, Error *error);
