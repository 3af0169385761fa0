// What each node of the fleet last said of itself. Nothing here waits.
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "kernels/base/bytes.h"

typedef struct Roster {
    pthread_mutex_t lock;
    json_t *nodes; // by id: [when it was heard, by clock_now; what it said]
} Roster;

// False if the message is no node's description.
bool roster_hear(Roster *roster, Bytes message);
void roster_forget_the_silent(Roster *roster);

// A new list of the descriptions.
json_t *roster_describe(Roster *roster);

// 0 if no node runs the job.
double roster_progress(Roster *roster, const char *job_id);
