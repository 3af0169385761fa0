#include "server/jobs/resident.h"

#include <stdio.h>

#include "server/store/store.h"

// A value of the device's cache.
typedef struct Resident {
    Arena arena;
    max_align_t value[];
} Resident;

static void clear_resident(void *resident) {
    arena_clear(&((Resident *)resident)->arena);
}

static void *hold(Job *job, CacheEntry *entry, Error *error) {
    return entry && pool_defer(&job->resident_holds, cache_release, entry, error)
               ? ((Resident *)cache_value(entry))->value
               : NULL;
}

// ---- Meshes.

typedef struct OwnDerived {
    const struct OwnDerived *next;
    const Derivation *derivation;
    const void *value;
} OwnDerived;

typedef struct Deriving {
    const Derivation *derivation;
    JobMesh *mesh;
    Stream *stream;
    Job *job;
} Deriving;

// It waits, so that other streams may use the value, and so that after a failure its memory may be freed.
static bool build(const Deriving *deriving, Arena *arena, void *value, Error *error) {
    Pool passing = {.heap = deriving->job->pool->heap, .beside = pool_burden(deriving->job->pool)};
    const ScratchMark mark = stream_mark(deriving->stream);
    const bool built =
        deriving->derivation->build(deriving->stream, arena, &passing, &deriving->mesh->device, value, error);
    stream_release(deriving->stream, mark);
    pool_clear(&passing);
    return stream_wait(deriving->stream, error) && built;
}

static bool make_derived(void *deriving, void *value, Error *error) {
    Resident *resident = value;
    return build(deriving, &resident->arena, resident->value, error);
}

static const void *derive_own(const Deriving *deriving, Pool *pool, Error *error) {
    Job *job = deriving->job;
    void *value = pool_zeroed(pool, 1, deriving->derivation->size, error);
    return value && build(deriving, deriving->mesh->posed ? &job->pose_arena : &job->arena, value, error)
               ? value
               : NULL;
}

static const void *derive_shared(Deriving *deriving, Error *error) {
    char key[sizeof(CacheKey) + 128]; // with room for a variant's suffix
    snprintf(key, sizeof key, "%s%p", deriving->mesh->cache_key, (const void *)deriving->derivation);
    const CacheMaker maker = {sizeof(Resident) + deriving->derivation->size, make_derived, clear_resident,
                              deriving};
    return hold(deriving->job, cache_hold(deriving->job->resident, key, &maker, error), error);
}

// The mesh remembers what the job has, so that asking again for each frame takes no more memory.
static const void *derive(Job *job, Stream *stream, const Derivation *derivation, JobMesh *mesh,
                          Error *error) {
    for (const OwnDerived *own = mesh->derived; own; own = own->next) {
        if (own->derivation == derivation) {
            return own->value;
        }
    }
    Pool *pool = mesh->posed ? &job->pose_pool : job->pool;
    Deriving deriving = {derivation, mesh, stream, job};
    const OwnDerived made = {mesh->derived, derivation,
                             mesh->cache_key ? derive_shared(&deriving, error)
                                             : derive_own(&deriving, pool, error)};
    const OwnDerived *own = made.value ? pool_copy(pool, &made, 1, sizeof made, error) : NULL;
    mesh->derived = own ? own : mesh->derived;
    return own ? own->value : NULL;
}

const void *job_derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh, Error *error) {
    return derive(job, stream, derivation, &job->meshes[mesh], error);
}

const void *job_derive_at_rest(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                               Error *error) {
    JobMesh *own = &job->meshes[mesh];
    return derive(job, stream, derivation, own->posed ? own->posed->rest : own, error);
}

static bool upload_mesh(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *uploaded,
                        Error *error) {
    (void)pool;
    *(DeviceMesh *)uploaded = device_mesh_upload(stream, arena, mesh);
    return stream_ok(stream, error);
}

const DeviceMesh *job_mesh(Job *job, Stream *stream, uint32_t mesh, Error *error) {
    static const Derivation UPLOADED = {sizeof(DeviceMesh), upload_mesh};
    DeviceMesh *own = &job->meshes[mesh].device;
    const DeviceMesh *uploaded = own->positions.at ? own : job_derive(job, stream, &UPLOADED, mesh, error);
    if (!uploaded) {
        return NULL;
    }
    // The host's copy that another job uploaded from may have gone since.
    own->positions = uploaded->positions;
    own->triangles = uploaded->triangles;
    return own;
}

// ---- Arrays, and what is derived from them.

typedef struct Offer {
    Arena *arena;
    const void *value;
    size_t size;
} Offer;

static bool accept_offer(void *context, void *value, Error *error) {
    (void)error;
    const Offer *offer = context;
    Resident *resident = value;
    resident->arena = *offer->arena;
    *offer->arena = (Arena){0};
    memcpy(resident->value, offer->value, offer->size);
    return true;
}

static bool hold_copy(Job *job, CacheEntry *entry, void *value, size_t size, Error *error) {
    const void *held = hold(job, entry, error);
    return held && memcpy(value, held, size);
}

bool resident_find(Job *job, const char *key, void *value, size_t size, Error *error) {
    CacheEntry *entry = cache_hold_present(job->resident, key);
    return !entry || hold_copy(job, entry, value, size, error);
}

bool resident_keep(Job *job, const char *key, Arena *arena, void *value, size_t size, Error *error) {
    Offer offer = {arena, value, size};
    const CacheMaker maker = {sizeof(Resident) + size, accept_offer, clear_resident, &offer};
    return hold_copy(job, cache_hold(job->resident, key, &maker, error), value, size, error);
}
