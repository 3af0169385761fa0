#include "kernels/base/threads.h"

#include <pthread.h>
#include <stdbool.h>

void run_at_once(void *(*work)(void *item), void *items, size_t count, size_t size) {
    pthread_t threads[MOST_AT_ONCE];
    bool started[MOST_AT_ONCE] = {false};
    for (size_t index = 1; index < count; index++) {
        started[index] = pthread_create(&threads[index], NULL, work, (char *)items + index * size) == 0;
    }
    for (size_t index = 0; index < count; index++) {
        if (started[index]) {
            pthread_join(threads[index], NULL);
        } else {
            work((char *)items + index * size);
        }
    }
}
