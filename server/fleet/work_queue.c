#include "server/fleet/work_queue.h"

#include <stdlib.h>

#include "kernels/base/clock.h"

typedef struct Lease {
    LIST_ENTRY(Lease) among_all;
    FileName request;
    int64_t claim;
    uint64_t epoch;
    Delivery delivery; // its receipt
} Lease;

void work_queue_close(WorkQueue *queue) {
    for (Lease *lease = LIST_FIRST(&queue->leases), *next; lease; lease = next) {
        next = LIST_NEXT(lease, among_all);
        free(lease);
    }
}

static FleetText subject_of(const WorkQueue *queue, const JobEntry *job) {
    return fleet_text("%s.queue.%d", queue->streams->settings->fleet, job->priority);
}

static const char *message_of(const JobEntry *job, Pool *pool, Error *error) {
    return pool_format(pool, error, "{\"id\":\"%s\",\"request\":\"%s\",\"sent\":%.0f}", job->id.text,
                       job->request.text, clock_calendar());
}

bool work_queue_add(const WorkQueue *queue, const JobEntry *job, Pool *pool, Error *error) {
    const char *message = message_of(job, pool, error);
    return message &&
           bus_ask(queue->streams->bus, subject_of(queue, job).text, message, pool, &(BusAnswer){0}, error);
}

bool work_queue_add_if_empty(const WorkQueue *queue, const JobEntry *job, Pool *pool, bool *added,
                             Error *error) {
    const Streams *streams = queue->streams;
    const FleetText subject = subject_of(queue, job);
    BusAnswer answer;
    *added = false;
    if (bus_call(streams->bus, "STREAM.MSG.GET", streams->queue.text,
                 json_pack("{ss}", "last_by_subj", subject.text), pool, &answer, error)) {
        return true;
    }
    const char *message = answer.refusal == JETSTREAM_NO_MESSAGE ? message_of(job, pool, error) : NULL;
    *added = message && bus_replace(streams->bus, subject.text, message, 0, 0, pool, &answer, error);
    return *added || answer.refusal == JETSTREAM_WRONG_SEQUENCE;
}

bool work_queue_pull(const WorkQueue *queue, int priority, Pool *pool, Delivery *delivery, Error *error) {
    return bus_pull(queue->streams->bus,
                    fleet_text("%s.priority-%d", queue->streams->queue.text, priority).text, pool, delivery,
                    error);
}

void work_queue_answer(const WorkQueue *queue, const Delivery *delivery, double fate) {
    if (fate != DELIVERY_NOT_OURS) {
        bus_tell(queue->streams->bus, delivery->receipt,
                 fate == DELIVERY_DONE ? "+ACK"
                 : fate == 0           ? "-NAK"
                                       : fleet_text("-NAK {\"delay\":%.0f}", fate * 1e9).text);
    }
}

bool work_queue_hold(WorkQueue *queue, const Delivery *delivery, const JobEntry *job, uint64_t epoch,
                     Error *error) {
    Lease *lease = malloc(sizeof *lease);
    if (!lease) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    *lease = (Lease){.request = job->request, .claim = job->claim, .epoch = epoch, .delivery = *delivery};
    pthread_mutex_lock(&queue->lock);
    LIST_INSERT_HEAD(&queue->leases, lease, among_all);
    pthread_mutex_unlock(&queue->lock);
    return true;
}

void work_queue_release(WorkQueue *queue, const JobEntry *job, uint64_t epoch, double fate) {
    pthread_mutex_lock(&queue->lock);
    Lease *lease = LIST_FIRST(&queue->leases);
    while (lease && (lease->claim != job->claim || strcmp(lease->request.text, job->request.text) != 0)) {
        lease = LIST_NEXT(lease, among_all);
    }
    if (lease) {
        LIST_REMOVE(lease, among_all);
    }
    pthread_mutex_unlock(&queue->lock);
    if (lease && lease->epoch == epoch) {
        work_queue_answer(queue, &lease->delivery, fate);
    }
    free(lease);
}

size_t work_queue_renew(WorkQueue *queue) {
    size_t count = 0;
    pthread_mutex_lock(&queue->lock);
    const Lease *lease;
    LIST_FOREACH(lease, &queue->leases, among_all) {
        bus_tell(queue->streams->bus, lease->delivery.receipt, "+WPI");
        count++;
    }
    pthread_mutex_unlock(&queue->lock);
    return count;
}
