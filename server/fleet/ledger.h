// Writing to the ledger, a stream that keeps only the last message on each subject. A write says which
// message it replaces, so of two that race, one fails.
#pragma once

#include "server/fleet/follower.h"

// From the copy. `kind` is a collection's name, or "jobs".
bool ledger_get(const Follower *follower, const char *kind, const char *name, Pool *pool, LedgerEntry *entry,
                Error *error);

// Writes the entry with `changes`, whose reference it takes, unless another write came first.
bool ledger_put(Follower *follower, LedgerEntry *entry, json_t *changes, Pool *pool, bool *stale,
                Error *error);
