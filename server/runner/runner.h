// Runs the kinds of job (jobs/job.h) as requests.
#pragma once

#include "server/request/request.h"

// A job that has been read and checked in full, so that bad input is refused at once and not when it runs.
typedef struct CheckedJob {
    const Input *input;
    Keys uses;          // the stored things that it needs
    const Scene *scene; // the one that it names, as it is now; or NULL
    bool has_timeout;   // of its own
    Pool *pool;         // for what is not needed once the job is handed over
} CheckedJob;

// The runner hands a request that has one of these over to it, in place of running the job.
typedef struct Deferral {
    // Sets `found`, and answers, if the same job has been submitted before.
    bool (*find_earlier)(Request *request, const Input *input, bool *found, Error *error);
    // Keeps the job for later, and answers.
    bool (*submit)(Request *request, const CheckedJob *job, Error *error);
} Deferral;

// For the `prepare` of a route that has a `form`: makes the request's task a job.
bool run_prepare(Request *request, Error *error);

// Reads and checks a routed HEAD request on this thread, without the queue. Gives the version of the
// stored scene that it names, if it names one.
bool run_check(Request *request, Digest *scene, Error *error);
