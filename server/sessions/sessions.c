#include "server/sessions/sessions.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "kernels/base/clock.h"
#include "protocol/text/json.h"

// `state`, `arena` and `turn` are guarded by the queue's turns, and the rest by the lock.
struct Session {
    TAILQ_ENTRY(Session) by_name;
    Sessions *sessions;
    const SessionKind *kind;
    const char *name;
    Turn turn;
    size_t entered;
    json_t *description; // NULL unless it exists
    int device;
    Arena arena;
    size_t device_bytes; // the arena's, as they were counted
    double used;         // by clock_now
    max_align_t state[]; // and then the name
};

struct Sessions {
    const Settings *settings;
    const Devices *devices;
    pthread_mutex_t lock;
    TAILQ_HEAD(, Session) by_name;
    size_t count, bytes_on[MAX_DEVICES]; // of those that exist
    uint64_t stamp;
};

Sessions *sessions_create(const Settings *settings, const Devices *devices, uint64_t seed, Error *error) {
    Sessions *sessions = calloc(1, sizeof *sessions);
    if (!sessions) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    *sessions = (Sessions){settings, devices, PTHREAD_MUTEX_INITIALIZER, .stamp = seed};
    TAILQ_INIT(&sessions->by_name);
    return sessions;
}

// With the lock. Its arena is still to be cleared.
static void strike_off(Session *session) {
    if (session->description) {
        session->sessions->count--;
        session->sessions->bytes_on[session->device] -= session->device_bytes;
        json_decref(session->description);
    }
    session->description = NULL;
    session->device_bytes = 0;
}

static void drop_idle(Sessions *sessions, double used_before) {
    TAILQ_HEAD(, Session) dropped = TAILQ_HEAD_INITIALIZER(dropped);
    pthread_mutex_lock(&sessions->lock);
    for (Session *session = TAILQ_FIRST(&sessions->by_name), *next; session; session = next) {
        next = TAILQ_NEXT(session, by_name);
        if (session->entered == 0 && session->used < used_before) {
            strike_off(session);
            TAILQ_REMOVE(&sessions->by_name, session, by_name);
            TAILQ_INSERT_TAIL(&dropped, session, by_name);
        }
    }
    pthread_mutex_unlock(&sessions->lock);
    for (Session *session = TAILQ_FIRST(&dropped), *next; session; session = next) {
        next = TAILQ_NEXT(session, by_name);
        arena_clear(&session->arena);
        free(session);
    }
}

void sessions_expire(Sessions *sessions) {
    drop_idle(sessions, clock_now() - (double)sessions->settings->session_ttl);
}

void sessions_destroy(Sessions *sessions) {
    if (sessions) {
        drop_idle(sessions, INFINITY);
        free(sessions);
    }
}

// The session itself, or else NULL and the one that would follow it.
static Session *find(Sessions *sessions, const SessionKind *kind, const char *name, Session **following) {
    TAILQ_FOREACH (*following, &sessions->by_name, by_name) {
        const int order = strcmp((*following)->name, name);
        if (order > 0 || (order == 0 && (*following)->kind == kind)) {
            return order == 0 ? *following : NULL;
        }
    }
    return NULL;
}

static Session *add(Sessions *sessions, const SessionKind *kind, const char *name, Session *following) {
    Session *session = calloc(1, sizeof *session + kind->state_size + strlen(name) + 1);
    if (!session) {
        return NULL;
    }
    session->sessions = sessions;
    session->kind = kind;
    session->name = memcpy((char *)session->state + kind->state_size, name, strlen(name) + 1);
    turn_init(&session->turn);
    if (following) {
        TAILQ_INSERT_BEFORE(following, session, by_name);
    } else {
        TAILQ_INSERT_TAIL(&sessions->by_name, session, by_name);
    }
    return session;
}

Session *sessions_enter(Sessions *sessions, const SessionKind *kind, const char *name, Error *error) {
    pthread_mutex_lock(&sessions->lock);
    Session *following, *session = find(sessions, kind, name, &following);
    session = session ? session : add(sessions, kind, name, following);
    if (session) {
        session->entered++;
    } else {
        error_set(error, ERROR_BUSY, "out of host memory");
    }
    pthread_mutex_unlock(&sessions->lock);
    return session;
}

Turn *session_turn(Session *session) {
    return &session->turn;
}

void session_leave(Session *session) {
    Sessions *sessions = session->sessions;
    pthread_mutex_lock(&sessions->lock);
    session->used = clock_now();
    if (--session->entered == 0 && !session->description) {
        TAILQ_REMOVE(&sessions->by_name, session, by_name);
        free(session);
    }
    pthread_mutex_unlock(&sessions->lock);
}

static bool not_found(const SessionKind *kind, const char *name, Error *error) {
    return FAIL(error, ERROR_NOT_FOUND,
                "there is no %s \"%s\"; it may have expired (session-ttl), and none outlasts a restart",
                kind->noun, name);
}

static bool check_count(const Session *session, Error *error) {
    const Sessions *sessions = session->sessions;
    return session->description || sessions->count < sessions->settings->max_sessions ||
           FAIL(error, ERROR_BUSY, "there are %zu worlds and canvases, which is the limit (max-sessions)",
                sessions->count);
}

bool session_lend(Session *session, Job *job, int *device, Error *error) {
    pthread_mutex_lock(&session->sessions->lock);
    const bool ok = (session->description || job->kind->session_use != SESSION_EXISTING ||
                     not_found(session->kind, session->name, error)) &&
                    check_count(session, error);
    job->session_stamp = ++session->sessions->stamp;
    *device = session->description ? session->device : ANY_DEVICE;
    pthread_mutex_unlock(&session->sessions->lock);
    job->draft = ok ? pool_copy(job->pool, session->state, 1, session->kind->state_size, error) : NULL;
    return job->draft != NULL;
}

static bool check_size(const Session *session, size_t bytes, int device, Error *error) {
    const Sessions *sessions = session->sessions;
    const size_t limit = sessions->settings->session_memory
                             ? sessions->settings->session_memory
                             : device_memory_limit(sessions->devices->devices[device]) / 2;
    const size_t others = sessions->bytes_on[device] - session->device_bytes;
    return bytes <= session->device_bytes || others + bytes <= limit ||
           FAIL(error, bytes > limit ? ERROR_MEMORY_LIMIT : ERROR_BUSY,
                "the %s needs %zu bytes; worlds and canvases may hold %zu, and others hold %zu "
                "(session-memory)",
                session->kind->noun, bytes, limit, others);
}

bool session_commit(Session *session, Job *job, int device, bool *made, Error *error) {
    Sessions *sessions = session->sessions;
    pthread_mutex_lock(&sessions->lock);
    *made = !session->description;
    const Arena kept = job->kind->replaces_arena ? job->draft_arena : session->arena;
    Arena replaced = {0};
    const bool ok = check_count(session, error) && check_size(session, kept.bytes, device, error);
    if (ok && job->kind->replaces_arena) {
        replaced = session->arena;
        session->arena = kept;
        job->draft_arena = (Arena){0};
    }
    if (ok) {
        memcpy(session->state, job->draft, session->kind->state_size);
        strike_off(session);
        json_t *description = session->kind->describe(session->state);
        session->description = description ? description : json_null();
        session->device = device;
        session->device_bytes = kept.bytes;
        sessions->bytes_on[device] += session->device_bytes;
        sessions->count++;
    }
    pthread_mutex_unlock(&sessions->lock);
    arena_clear(&replaced);
    return ok;
}

bool session_delete(Session *session, Error *error) {
    pthread_mutex_lock(&session->sessions->lock);
    const bool existed = session->description != NULL;
    strike_off(session);
    pthread_mutex_unlock(&session->sessions->lock);
    arena_clear(&session->arena);
    memset(session->state, 0, session->kind->state_size);
    return existed || not_found(session->kind, session->name, error);
}

static json_t *record_of(const Session *session) {
    const double idle = session->entered ? 0 : clock_now() - session->used;
    json_t *record =
        json_pack("{ss si sI so}", "name", session->name, "device", session->device, "bytes",
                  (json_int_t)session->device_bytes, "expires",
                  json_time(clock_calendar() - idle + (double)session->sessions->settings->session_ttl));
    json_object_update_new(record, json_deep_copy(session->description));
    return record;
}

json_t *sessions_describe(Sessions *sessions, const SessionKind *kind, const char *name, Error *error) {
    pthread_mutex_lock(&sessions->lock);
    Session *following;
    const Session *session = find(sessions, kind, name, &following);
    json_t *record = session && session->description ? record_of(session) : NULL;
    pthread_mutex_unlock(&sessions->lock);
    if (!record) {
        not_found(kind, name, error);
    }
    return record;
}

json_t *sessions_list(Sessions *sessions, const SessionKind *kind) {
    json_t *list = json_array();
    pthread_mutex_lock(&sessions->lock);
    const Session *session;
    TAILQ_FOREACH (session, &sessions->by_name, by_name) {
        if (session->kind == kind && session->description) {
            json_array_append_new(list, record_of(session));
        }
    }
    pthread_mutex_unlock(&sessions->lock);
    return list;
}

size_t sessions_count(Sessions *sessions) {
    pthread_mutex_lock(&sessions->lock);
    const size_t count = sessions->count;
    pthread_mutex_unlock(&sessions->lock);
    return count;
}
