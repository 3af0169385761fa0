// The index's keeper in a fleet.
//
// The work queue only says who should try a job; the ledger decides. A node takes a job by writing "running",
// and its claim is that message's number. It can end the job only while no later message stands, so a node
// that was thought dead cannot overwrite anything. A delivery is acknowledged only when the ledger shows that
// the job has ended.
#pragma once

#include "server/fleet/follower.h"
#include "server/fleet/work_queue.h"

typedef struct FleetIndex {
    Index index;
    Follower *follower;
    WorkQueue *queue;
} FleetIndex;

// For the index of a FleetIndex, whose owner closes it.
Keeper fleet_keeper(void (*close)(Index *index));
