// Keeps the copy (copy.h) in step with the ledger, one message at a time from the stream's leader.
//
// A stream can go back: NATS syncs its disk only now and then, and may be restored from a backup. It may even
// have grown past our position by the time that we look, so its length proves nothing. The follower therefore
// checks that the newest message it knew is still the same message. It does so after each new connection,
// when it is told to doubt, when news comes after a pause, and a few times a second. If the check fails, it
// reads the whole ledger again.
#pragma once

#include "server/fleet/contact.h"
#include "server/fleet/copy.h"
#include "server/fleet/streams.h"

typedef struct Follower {
    const Streams *streams;
    Contact *contact;
    Copy *copy;

    _Atomic int64_t position;            // the last message that was read
    _Atomic uint64_t reloads, rollbacks; // since the start; each rollback is also a reload
    atomic_bool doubted;                 // set it to have the next catching up check the stream
    atomic_bool must_reload;

    // Under the database's lock.
    int64_t anchor;     // the position when the copy was last current
    int64_t unreadable; // the last message that had to be left out
    uint64_t connection;
    double current_as_of, checked_at, news_at; // by clock_now; the first is 0 while the copy is half made
} Follower;

// As Keeper.catch_up. A failure loses the contact.
bool follower_catch_up(Follower *follower, double since, Error *error);

// The same, but it tries even when the contact is lost.
bool follower_insist(Follower *follower, Error *error);

// As Keeper.names_file. It refuses to answer from a copy that is half made or cut off.
bool follower_names_file(Follower *follower, const char *name, bool *named, Error *error);
