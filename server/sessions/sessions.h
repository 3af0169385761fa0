// Worlds and canvases: named state in memory, bounded in number and size, that expires when idle.
#pragma once

#include "server/jobs/job.h"
#include "server/queue/queue.h"

typedef struct Sessions Sessions;
typedef struct Session Session;

Sessions *sessions_create(const Settings *settings, const Devices *devices, uint64_t seed, Error *error);

// When none is entered.
void sessions_destroy(Sessions *sessions);

// A place to wait for the session of that name, whether or not there is one yet. It never blocks for long.
Session *sessions_enter(Sessions *sessions, const SessionKind *kind, const char *name, Error *error);
Turn *session_turn(Session *session);
void session_leave(Session *session);

// ---- For whoever has the session's turn.

// Gives the job its draft and stamp, and `device` where it must run. ERROR_NOT_FOUND, or ERROR_BUSY for one
// too many.
bool session_lend(Session *session, Job *job, int *device, Error *error);

// Makes the job's draft the session's state, unless it is past the bounds. `made` tells whether the session
// is new.
bool session_commit(Session *session, Job *job, int device, bool *made, Error *error);

bool session_delete(Session *session, Error *error);

// ---- For anyone.

// A new reference to a session's record, or NULL with ERROR_NOT_FOUND.
json_t *sessions_describe(Sessions *sessions, const SessionKind *kind, const char *name, Error *error);

// A new list of records, by name.
json_t *sessions_list(Sessions *sessions, const SessionKind *kind);

size_t sessions_count(Sessions *sessions);
void sessions_expire(Sessions *sessions);
