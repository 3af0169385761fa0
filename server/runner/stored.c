// The stored meshes and arrays that a chain names.
#include "server/runner/run.h"

// The journal does so for its own jobs, and only until they end: a cancelled one may take a moment to stop.
static bool holds_off_deletion(const Attempt *attempt) {
    return !attempt->request->replayed;
}

const Item *attempt_use(Attempt *attempt, Key key, Error *error) {
    Item *item =
        store_hold(&attempt->request->service->store, key, attempt->request->received, &attempt->pool, error);
    if (!item || !POOL_RESERVE(&attempt->pool, attempt->items, attempt->item_capacity,
                               attempt->item_count + 1, error)) {
        return NULL;
    }
    attempt->items[attempt->item_count++] = item;
    item->jobs += holds_off_deletion(attempt);
    return item;
}

void attempt_let_go(Attempt *attempt) {
    while (attempt->item_count > 0) {
        attempt->items[--attempt->item_count]->jobs -= holds_off_deletion(attempt);
    }
}
