// Runs the kinds of job (jobs/job.h) as requests.
#pragma once

#include "server/routes/route.h"

bool add_job_routes(Router *router, const JobKind *kind, Pool *pool, Error *error);
