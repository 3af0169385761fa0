// Takes a job into the journal if it asked to be asynchronous, or has an idempotency key. The runner reads
// and checks it first.
#pragma once

#include "server/request/request.h"

// Before a job's request is queued: if it is for the journal, sets its `deferral` and chooses its id.
bool submit_prepare(Request *request, Error *error);
