// Trees and the like: kept on the device for stored meshes, and in the job's own memory for any other.
#include "server/runner/run.h"

typedef struct Derived {
    Arena arena;
    max_align_t value[];
} Derived;

typedef struct OwnDerived {
    const struct OwnDerived *next;
    const Derivation *derivation;
    max_align_t value[];
} OwnDerived;

typedef struct Deriving {
    const Derivation *derivation;
    Asset asset;
    Stream *stream;
    const Pool *job_pool;
} Deriving;

// It waits, so that other streams may use the value, and so that after a failure its memory may be freed.
static bool build(const Deriving *deriving, Arena *arena, void *value, Error *error) {
    Pool passing = {.heap = deriving->job_pool->heap, .beside = pool_burden(deriving->job_pool)};
    const ScratchMark mark = stream_mark(deriving->stream);
    const bool built =
        deriving->derivation->build(deriving->stream, arena, &passing, &deriving->asset, value, error);
    stream_release(deriving->stream, mark);
    pool_clear(&passing);
    return stream_wait(deriving->stream, error) && built;
}

static bool make_derived(void *deriving, void *value, Error *error) {
    Derived *derived = value;
    return build(deriving, &derived->arena, derived->value, error);
}

static void clear_derived(void *value) {
    arena_clear(&((Derived *)value)->arena);
}

static const void *derive_own(Attempt *attempt, const Deriving *deriving, Error *error) {
    for (const OwnDerived *own = attempt->own_derived; own; own = own->next) {
        if (own->derivation == deriving->derivation) {
            return own->value;
        }
    }
    OwnDerived *own = pool_zeroed(&attempt->pool, 1, sizeof *own + deriving->derivation->size, error);
    if (!own || !build(deriving, &attempt->job.arena, own->value, error)) {
        return NULL;
    }
    own->next = attempt->own_derived;
    own->derivation = deriving->derivation;
    attempt->own_derived = own;
    return own->value;
}

const void *attempt_derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                           Error *error) {
    Attempt *attempt = CONTAINER_OF(job, Attempt, job);
    const Request *request = attempt->request;
    Deriving deriving = {derivation,
                         asset_of_mesh(job->geometry.meshes[mesh], geometry_asset(&job->geometry, mesh)),
                         stream, &attempt->pool};
    const Item *item = attempt->mesh_items ? attempt->mesh_items[mesh] : NULL;
    if (!item) {
        return derive_own(attempt, &deriving, error);
    }
    char key[sizeof(CacheKey) + 32];
    snprintf(key, sizeof key, "%s%p", item->cache_key.text, (const void *)derivation);
    const CacheMaker maker = {sizeof(Derived) + derivation->size, make_derived, clear_derived, &deriving};
    CacheEntry *entry = cache_hold(request->service->derived[request->task.terms.device], key, &maker, error);
    return entry && pool_defer(&attempt->derived_holds, cache_release, entry, error)
               ? ((Derived *)cache_value(entry))->value
               : NULL;
}
