#include "server/fleet/contact.h"

#include "server/base/log.h"

void contact_lose(Contact *contact, const Error *trouble) {
    pthread_mutex_lock(&contact->lock);
    const bool is_other_kind = contact->trouble.code && contact->trouble.code != trouble->code;
    contact->trouble = *trouble;
    const bool was_up = atomic_exchange(&contact->up, false);
    pthread_mutex_unlock(&contact->lock);
    if (was_up || is_other_kind) {
        log_line(LOG_LEVEL_WARNING, "cut off from the fleet: %s", trouble->detail);
    }
}

bool contact_check(Contact *contact, Error *error) {
    if (contact->up) {
        return true;
    }
    pthread_mutex_lock(&contact->lock);
    *error = contact->trouble;
    pthread_mutex_unlock(&contact->lock);
    error->code = ERROR_NOT_READY;
    return false;
}
