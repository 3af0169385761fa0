#include "kernels/device/cpu/team.h"

#include <pthread.h>
#include <stdlib.h>

enum { RANGES_PER_THREAD = 16, LONGEST_RANGE = 16384 };

typedef struct Task {
    struct Task *next;
    KernelLoop *loop;
    const void *args;
    uint32_t count, range;
    uint64_t taken;   // atomic
    unsigned helpers; // threads of the team that are inside it
} Task;

struct Team {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    Task *tasks;
    bool stopping;
    unsigned size;
    pthread_t threads[];
};

static void work_on(Task *task) {
    for (uint64_t begin; (begin = atomic_add_u64(&task->taken, task->range)) < task->count;) {
        task->loop(task->args, (uint32_t)begin, (uint32_t)min_u64(begin + task->range, task->count));
    }
}

static void *serve(void *argument) {
    Team *team = argument;
    pthread_mutex_lock(&team->lock);
    while (!team->stopping) {
        Task *task = team->tasks;
        while (task && atomic_load_u64(&task->taken) >= task->count) {
            task = task->next;
        }
        if (!task) {
            pthread_cond_wait(&team->posted, &team->lock);
            continue;
        }
        task->helpers++;
        pthread_mutex_unlock(&team->lock);
        work_on(task);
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
    if (team->size == 0 || count == 1) {
        loop(args, 0, count);
        return;
    }
    const uint64_t even = divide_up(count, (uint64_t)(team->size + 1) * RANGES_PER_THREAD);
    Task task = {.loop = loop, .args = args, .count = count, .range = (uint32_t)min_u64(even, LONGEST_RANGE)};
    pthread_mutex_lock(&team->lock);
    task.next = team->tasks;
    team->tasks = &task;
    pthread_cond_broadcast(&team->posted);
    pthread_mutex_unlock(&team->lock);

    work_on(&task);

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
