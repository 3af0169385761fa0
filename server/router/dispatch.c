#include "server/router/dispatch.h"

#include <semaphore.h>

#include "server/base/log.h"
#include "server/metrics/metrics.h"

bool request_route(Request *request, const char *method, const char *target, Error *error) {
    const size_t path_length = strcspn(target, "?");
    request->method = method;
    request->target = target;
    request->query = target + path_length + (target[path_length] == '?');
    request->route =
        router_find(&request->service->router, method, target, &request->pool, request->names, error);
    return request->route != NULL;
}

void request_fail(Request *request, const Error *error) {
    if (error->code == ERROR_INTERNAL) {
        log_line(LOG_LEVEL_ERROR, "%s %.200s: %s", request->method, request->target, error->detail);
    }
    request->task.error = *error;
    metrics_note_error(request->service->metrics, error->code);
    request->reply.body.pool = &request->problem_pool;
    reply_problem(&request->reply, error);
    if (error->code == ERROR_METHOD) {
        reply_header(&request->reply, "Allow",
                     pool_format(&request->problem_pool, &(Error){0}, "%s",
                                 router_methods(&request->service->router, request->target).text));
    }
}

bool request_enter_session(Request *request, const SessionKind *kind, Error *error) {
    request->session = check_name(request->names[0], kind->noun, error)
                           ? sessions_enter(request->service->sessions, kind, request->names[0], error)
                           : NULL;
    request->task.turn = request->session ? session_turn(request->session) : NULL;
    return request->session != NULL;
}

static bool find_array(void *context, const char *id, Array *array, Error *error) {
    Request *request = context;
    const Item *item =
        store_hold(&request->service->store, (Key){ARRAYS, id}, request->received, &request->pool, error);
    if (item) {
        *array = item->array;
    }
    return item != NULL;
}

static bool handle(Request *request, Error *error) {
    const Route *route = request->route;
    request->params = pool_zeroed(&request->pool, 1, route->params_size, error);
    const InputSpec spec = {
        .query = request->query,
        .body = route_takes_body(route) ? request->body : (Bytes){0},
        .content_type = request->content_type,
        .groups = &(ParamGroup){route->params, request->params},
        .group_count = 1,
        .main_array = route->main_array,
        .takes_mesh = route->takes_mesh,
        .limits = &request->service->settings->limits,
        .reader = {&request->pool, find_array, .context = request},
    };
    return request->params && input_read(&spec, &request->input, error) && route->handle(request, error);
}

void request_answer(Request *request) {
    Error error;
    if (!handle(request, &error)) {
        request_fail(request, &error);
    }
}

static Executor run_handler(Task *task, Stream *stream) {
    (void)stream;
    Request *request = request_of_task(task);
    Error error;
    if (!handle(request, &error)) {
        task->error = error;
        return EXECUTOR_NONE;
    }
    return request->parks ? EXECUTOR_PARKED : EXECUTOR_NONE;
}

static void end(Task *task) {
    Request *request = request_of_task(task);
    if (request->conclude) {
        request->conclude(request);
    }
    if (request->session) {
        session_leave(request->session);
    }
    if (task->error.code) {
        const Error error = task->error;
        request_fail(request, &error);
    }
    request->done(request);
}

// Only JSON and npy are known to be as small as they look.
static bool is_small(Bytes body) {
    enum { LARGEST_SMALL_JSON = 16 << 10, LARGEST_SMALL_NPY = 1 << 20 };
    return body.size == 0 ||
           (body.size <= LARGEST_SMALL_JSON && (body.data[0] == '{' || body.data[0] == '[') &&
            !memmem(body.data, body.size, "\"asset\"", 7)) || // glTF waits for the importer
           (body.size <= LARGEST_SMALL_NPY && is_npy(body));
}

// Control and small uploads are bounded by the connections, and not by max-queue. A large body takes much
// memory to read, so it waits for a regular thread about as long as it will keep one.
static Executor place(Request *request) {
    enum { LARGEST_SMALL_UPLOAD = 64 << 10, BYTES_READ_A_SECOND = 50 << 20 };
    const Route *route = request->route;
    const Bytes body = request->body;
    const bool downloads = route->executor == EXECUTOR_CONTROL && route->formats && *request->query;
    const bool uploads = route_takes_body(route) && !route->form;
    request->task.uncounted |=
        body.size <= LARGEST_SMALL_UPLOAD && (uploads || (route->executor == EXECUTOR_CONTROL && !downloads));
    request->task.patience = (double)body.size / BYTES_READ_A_SECOND;
    return is_small(body) && !downloads ? route->executor : EXECUTOR_BULK;
}

void request_start(Request *request) {
    const Route *route = request->route;
    Task *task = &request->task;
    task->run = run_handler;
    task->end = end;
    Error error;
    if ((route->prepare && !route->prepare(request, &error)) ||
        !queue_submit(request->service->queue, task, place(request), &error)) {
        task->error = error;
        end(task);
    }
}

static void post(Request *request) {
    sem_post(request->owner);
}

void request_await(Request *request) {
    sem_t answered;
    sem_init(&answered, 0, 0);
    request->done = post;
    request->owner = &answered;
    request_start(request);
    while (sem_wait(&answered) != 0) {
    }
    request->owner = NULL;
    sem_destroy(&answered);
}
