// Whether this node is in touch with its fleet. While it is not, requests fail at once, and only the fleet's
// own thread tries NATS.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/base/error.h"

typedef struct Contact {
    atomic_bool up;
    pthread_mutex_t lock;
    Error trouble; // why it is not up; under the lock
} Contact;

void contact_lose(Contact *contact, const Error *trouble);

// ERROR_NOT_READY, with the reason, unless it is up.
bool contact_check(Contact *contact, Error *error);
