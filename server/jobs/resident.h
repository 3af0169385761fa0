// What a device keeps of stored things between jobs: their arrays and meshes, and what is derived from those,
// such as trees. The least recently used goes first. For a mesh that is not stored the same calls use the
// job's own memory, so a job does not ask where its meshes came from.
#pragma once

#include "server/jobs/job.h"

typedef struct Derivation {
    size_t size; // of the host struct that describes it
    // Fills that struct, with all lasting device memory in `arena`. `pool` is for passing host memory. The
    // mesh may not be on the device yet: upload it into scratch memory, and keep no pointer into it.
    bool (*build)(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *derived,
                  Error *error);
} Derivation;

// What `derivation` makes of mesh number `mesh` of the job's geometry, built now if the device does not have
// it. It stays until the job ends, or if it follows a pose, until the next job_pose.
const void *job_derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh, Error *error);

// The same for what does not depend on positions or normals, which a posed mesh shares with the mesh at rest.
const void *job_derive_at_rest(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                               Error *error);

// That mesh with its positions and triangles on the device, until the job ends.
const DeviceMesh *job_mesh(Job *job, Stream *stream, uint32_t mesh, Error *error);

// Copies the `size` bytes that describe what the device keeps under this key, which then stays until the job
// ends. It leaves `value` as it is if the device has nothing there.
bool resident_find(Job *job, const char *key, void *value, size_t size, Error *error);

// Offers the device what `value` describes, which is all that `arena` holds and has been waited for. It sets
// `value` as above, which may be to another job's copy. The caller then clears what is left of the arena.
bool resident_keep(Job *job, const char *key, Arena *arena, void *value, size_t size, Error *error);
