// Takes the place of team_run, so that ThreadSanitizer finds a race within a kernel on every run. The real
// team often finishes a small launch on one thread, where no race can show. Here, neighbouring indices always
// go to different threads.
#include <pthread.h>

#include "kernels/device/cpu/team.h"

// A prime, so that indices that are a row or a triangle apart seldom share a thread.
enum { THREADS = 7 };

// Under the linker's name for what --wrap calls.
void run_interleaved(Team *team, KernelLoop *loop, const void *args,
                     uint32_t count) __asm__("__wrap_team_run");

typedef struct Share {
    KernelLoop *loop;
    const void *args;
    const Stop *stop;
    uint32_t first, count;
    pthread_t thread;
} Share;

static void *run_share(void *argument) {
    const Share *share = argument;
    stop_heeded = share->stop;
    for (uint64_t index = share->first; index < share->count; index += THREADS) {
        share->loop(share->args, (uint32_t)index, (uint32_t)index + 1);
    }
    return NULL;
}

void run_interleaved(Team *team, KernelLoop *loop, const void *args, uint32_t count) {
    (void)team;
    Share shares[THREADS];
    uint32_t started = 0;
    // The caller takes the last share, and any for which a thread could not be started.
    for (uint32_t first = 0, end = min_u32(count, THREADS); first < end; first++) {
        Share *share = &shares[started];
        *share = (Share){.loop = loop, .args = args, .stop = stop_heeded, .first = first, .count = count};
        if (first + 1 < end && pthread_create(&share->thread, NULL, run_share, share) == 0) {
            started++;
        } else {
            run_share(share);
        }
    }
    while (started > 0) {
        pthread_join(shares[--started].thread, NULL);
    }
}
