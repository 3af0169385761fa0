#include "server/fleet/roster.h"

#include "kernels/base/clock.h"
#include "kernels/maths/maths.h"

static const double SILENCE_OF_THE_GONE = 3; // seconds

bool roster_hear(Roster *roster, Bytes message) {
    json_t *node = message.size ? json_loadb((const char *)message.data, message.size, 0, NULL) : NULL;
    const char *id = json_string_value(json_object_get(node, "id"));
    pthread_mutex_lock(&roster->lock);
    if (id) {
        json_object_set_new(roster->nodes, id, json_pack("[fO]", clock_now(), node));
    }
    json_decref(node);
    pthread_mutex_unlock(&roster->lock);
    return id != NULL;
}

void roster_forget_the_silent(Roster *roster) {
    pthread_mutex_lock(&roster->lock);
    for (void *node = json_object_iter(roster->nodes), *next; node; node = next) {
        next = json_object_iter_next(roster->nodes, node);
        if (json_real_value(json_array_get(json_object_iter_value(node), 0)) <
            clock_now() - SILENCE_OF_THE_GONE) {
            json_object_del(roster->nodes, json_object_iter_key(node));
        }
    }
    pthread_mutex_unlock(&roster->lock);
}

json_t *roster_describe(Roster *roster) {
    json_t *nodes = json_array();
    pthread_mutex_lock(&roster->lock);
    for (void *node = json_object_iter(roster->nodes); node;
         node = json_object_iter_next(roster->nodes, node)) {
        json_array_append_new(nodes, json_deep_copy(json_array_get(json_object_iter_value(node), 1)));
    }
    pthread_mutex_unlock(&roster->lock);
    return nodes;
}

double roster_progress(Roster *roster, const char *job_id) {
    double progress = 0;
    pthread_mutex_lock(&roster->lock);
    for (void *node = json_object_iter(roster->nodes); node;
         node = json_object_iter_next(roster->nodes, node)) {
        const json_t *jobs = json_object_get(json_array_get(json_object_iter_value(node), 1), "jobs");
        progress = max_f64(progress, json_number_value(json_object_get(jobs, job_id)));
    }
    pthread_mutex_unlock(&roster->lock);
    return progress;
}
