// The stream that says who should try a job. It has a message for each job that has not ended, and a consumer
// for each priority. A node that runs a job holds its delivery as a lease, and keeps renewing it.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "server/fleet/streams.h"
#include "server/store/journal.h"

typedef struct WorkQueue {
    const Streams *streams;
    pthread_mutex_t lock;
    LIST_HEAD(, Lease) leases; // under the lock
} WorkQueue;

void work_queue_close(WorkQueue *queue);

bool work_queue_add(const WorkQueue *queue, const JobEntry *job, Pool *pool, Error *error);

// Adds the job only if its priority has no message at all, which shows that the job's own was lost.
bool work_queue_add_if_empty(const WorkQueue *queue, const JobEntry *job, Pool *pool, bool *added,
                             Error *error);

bool work_queue_pull(const WorkQueue *queue, int priority, Pool *pool, Delivery *delivery, Error *error);

// What becomes of a delivery: a number of seconds after which it comes again, or one of these.
#define DELIVERY_DONE (-1.0)
#define DELIVERY_NOT_OURS (-2.0) // nothing is said, since it is another node's now

void work_queue_answer(const WorkQueue *queue, const Delivery *delivery, double fate);

// `epoch` counts the ledger's rollbacks. After one, an older lease's receipt may stand for another job's
// message, so that lease ends in silence.
bool work_queue_hold(WorkQueue *queue, const Delivery *delivery, const JobEntry *job, uint64_t epoch,
                     Error *error);
void work_queue_release(WorkQueue *queue, const JobEntry *job, uint64_t epoch, double fate);

// Says that this node's jobs are still running. Returns how many they are.
size_t work_queue_renew(WorkQueue *queue);
