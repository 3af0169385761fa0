#include "kernels/device/cpu/team.h"

#include <pthread.h>
#include <stdlib.h>

enum { RANGES_PER_THREAD = 16, LONGEST_RANGE = 16384 };

typedef struct Task {
    struct Task *next;
    KernelLoop *loop;
    const void *args;
    const Stop *stop;
    uint32_t count, range;
    uint64_t taken;   // atomic
    unsigned helpers; // threads of the team that are inside it
} Task;

struct Team {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    Task *tasks;
    uint64_t posted_count; // atomic
    bool stopping;
    unsigned size;
    pthread_t threads[];
};

// False once nothing is left to begin.
static bool run_range(Task *task) {
    if (stop_is_asked(stop_heeded)) {
        atomic_max_u64(&task->taken, task->count);
    }
    const uint64_t begin = atomic_add_u64(&task->taken, task->range);
    if (begin < task->count) {
        task->loop(task->args, (uint32_t)begin, (uint32_t)min_u64(begin + task->range, task->count));
    }
    return begin + task->range < task->count;
}

static Task *least_helped(const Team *team) {
    Task *least = NULL;
    for (Task *task = team->tasks; task; task = task->next) {
        if (atomic_load_u64(&task->taken) < task->count && (!least || task->helpers < least->helpers)) {
            least = task;
        }
    }
    return least;
}

static void *serve(void *argument) {
    Team *team = argument;
    pthread_mutex_lock(&team->lock);
    while (!team->stopping) {
        Task *task = least_helped(team);
        if (!task) {
            pthread_cond_wait(&team->posted, &team->lock);
            continue;
        }
        task->helpers++;
        const uint64_t known = atomic_load_u64(&team->posted_count);
        pthread_mutex_unlock(&team->lock);
        stop_heeded = task->stop;
        while (run_range(task) && atomic_load_u64(&team->posted_count) == known) {
        }
        pthread_mutex_lock(&team->lock);
        if (--task->helpers == 0) {
            pthread_cond_broadcast(&team->left);
        }
    }
    pthread_mutex_unlock(&team->lock);
    return NULL;
}

Team *team_create(unsigned threads, Error *error) {
    Team *team = calloc(1, sizeof *team + threads * sizeof(pthread_t));
    if (!team) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->posted, NULL);
    pthread_cond_init(&team->left, NULL);
    for (; team->size + 1 < threads; team->size++) {
        const int failure = pthread_create(&team->threads[team->size], NULL, serve, team);
        if (failure) {
            error_set(error, ERROR_INTERNAL, "cannot start %u threads: %s", threads, strerror(failure));
            team_destroy(team);
            return NULL;
        }
    }
    return team;
}

void team_destroy(Team *team) {
    if (!team) {
        return;
    }
    pthread_mutex_lock(&team->lock);
    team->stopping = true;
    pthread_cond_broadcast(&team->posted);
    pthread_mutex_unlock(&team->lock);
    for (unsigned thread = 0; thread < team->size; thread++) {
        pthread_join(team->threads[thread], NULL);
    }
    free(team);
}

void team_run(Team *team, KernelLoop *loop, const void *args, uint32_t count) {
    const uint64_t even = divide_up(count, (uint64_t)(team->size + 1) * RANGES_PER_THREAD);
    Task task = {.loop = loop,
                 .args = args,
                 .stop = stop_heeded,
                 .count = count,
                 .range = (uint32_t)min_u64(even, LONGEST_RANGE)};
    if (team->size == 0 || count == 1) {
        while (run_range(&task)) {
        }
        return;
    }
    pthread_mutex_lock(&team->lock);
    task.next = team->tasks;
    team->tasks = &task;
    atomic_add_u64(&team->posted_count, 1);
    pthread_cond_broadcast(&team->posted);
    pthread_mutex_unlock(&team->lock);

    while (run_range(&task)) {
    }

    pthread_mutex_lock(&team->lock);
    Task **link = &team->tasks;
    while (*link != &task) {
        link = &(*link)->next;
    }
    *link = task.next;
    while (task.helpers > 0) {
        pthread_cond_wait(&team->left, &team->lock);
    }
    pthread_mutex_unlock(&team->lock);
}
