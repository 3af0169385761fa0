// The fleet's two streams, and their tie to the shared directory. A ledger must never be taken for that of
// another directory, so each bears the other's mark.
#pragma once

#include "server/base/digest.h"
#include "server/fleet/bus.h"
#include "server/store/files.h"

// Nothing here changes once the fleet is open.
typedef struct Streams {
    const Settings *settings;
    Bus *bus;
    Files *files;
    Digest node;
    FleetText ledger, queue; // the streams' names
    FleetText news; // the subject of an empty message when the ledger has grown, and of nodes' descriptions
} Streams;

// Makes sure of the streams, and that they belong with the shared directory. ERROR_NOT_READY may pass.
bool streams_ensure(const Streams *streams, Error *error);
