#include "server/backlog/waiters.h"

static const char WAITER[] = "waiter:";

static void write_tag(const char *id, char tag[TASK_TAG_SIZE]) {
    snprintf(tag, TASK_TAG_SIZE, "%s%.*s", WAITER, RANDOM_NAME_LENGTH + 1, id);
}

void tag_as_waiter(Request *request, const char *id) {
    write_tag(id, request->task.tag);
}

void wake_waiters(const Service *service, const char *id) {
    char tag[TASK_TAG_SIZE];
    write_tag(id, tag);
    queue_wake(service->queue, tag);
}

const char *awaited_job(const Request *request) {
    return request->task.tag + strlen(WAITER);
}
