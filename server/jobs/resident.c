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
    max_align_t value[];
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

static const void *derive_own(const Deriving *deriving, Error *error) {
    for (const OwnDerived *own = deriving->mesh->derived; own; own = own->next) {
        if (own->derivation == deriving->derivation) {
            return own->value;
        }
    }
    Job *job = deriving->job;
    const bool posed = deriving->mesh->posed != NULL;
    OwnDerived *own =
        pool_zeroed(posed ? &job->pose_pool : job->pool, 1, sizeof *own + deriving->derivation->size, error);
    if (!own || !build(deriving, posed ? &job->pose_arena : &job->arena, own->value, error)) {
        return NULL;
    }
    own->next = deriving->mesh->derived;
    own->derivation = deriving->derivation;
    deriving->mesh->derived = own;
    return own->value;
}

static const void *derive(Job *job, Stream *stream, const Derivation *derivation, JobMesh *mesh,
                          Error *error) {
    Deriving deriving = {derivation, mesh, stream, job};
    if (!deriving.mesh->cache_key) {
        return derive_own(&deriving, error);
    }
    char key[sizeof(CacheKey) + 128]; // with room for a variant's suffix
    snprintf(key, sizeof key, "%s%p", deriving.mesh->cache_key, (const void *)derivation);
    const CacheMaker maker = {sizeof(Resident) + derivation->size, make_derived, clear_resident, &deriving};
    return hold(job, cache_hold(job->resident, key, &maker, error), error);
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

// ---- Arrays.

typedef struct Offer {
    Arena *arena;
    void *values;
} Offer;

static bool accept_offer(void *context, void *value, Error *error) {
    (void)error;
    const Offer *offer = context;
    Resident *resident = value;
    resident->arena = *offer->arena;
    *offer->arena = (Arena){0};
    memcpy(resident->value, (const void *)&offer->values, sizeof offer->values);
    return true;
}

static bool hold_array(Job *job, CacheEntry *entry, void **values, Error *error) {
    const void *held = hold(job, entry, error);
    return held && memcpy((void *)values, held, sizeof *values);
}

bool resident_find_array(Job *job, const char *key, void **values, Error *error) {
    CacheEntry *entry = cache_hold_present(job->resident, key);
    *values = NULL;
    return !entry || hold_array(job, entry, values, error);
}

bool resident_keep_array(Job *job, const char *key, Arena *arena, void **values, Error *error) {
    Offer offer = {arena, *values};
    const CacheMaker maker = {sizeof(Resident) + sizeof(void *), accept_offer, clear_resident, &offer};
    return hold_array(job, cache_hold(job->resident, key, &maker, error), values, error);
}
