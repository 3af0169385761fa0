// What a kind of job is, and what it may use. A kind is one file in this folder that registers a JobKind;
// its route, query-string form, errors, formats, asynchronous mode, metrics and OpenAPI entry follow.
//
// A job's life, with never two threads at once:
//
//     parameters and geometry are read   host thread
//     decode                             host thread: checks, slow host work, the estimate
//     step, step, ...                    a worker of one device; other jobs run in between
//     encode                             host thread
//     commit                             a session takes the job's draft, only when all has succeeded
//
// A job may be run again from the start, from the bytes of its request, after a lack of device memory or a
// restart. So nothing before `commit` changes anything outside the job.
#pragma once

#include "kernels/device/stream.h"
#include "kernels/geometry/geometry.h"
#include "protocol/parameters/params.h"
#include "protocol/results/result.h"

typedef struct Job Job;
typedef struct Derivation Derivation;

typedef enum Step {
    STEP_FAILED, // false, so that FAIL(...) can be returned
    STEP_DONE,   // true
    STEP_AGAIN,
} Step;

typedef enum GeometryUse {
    GEOMETRY_NONE,
    GEOMETRY_OPTIONAL,
    GEOMETRY_REQUIRED,
    GEOMETRY_ONE_MESH, // `mesh`, or a mesh as the body, with no placement
} GeometryUse;

// Named state that lives in memory between jobs: a world, a canvas. The server orders the jobs on each
// (one at a time, from decode to commit), keeps them on one device, expires and bounds them, and serves
// GET /v1/{collection}, and GET and DELETE /v1/{collection}/{name}.
//
// A session owns its state and an arena. A job works on a draft, which starts as a copy of the state and
// takes its place at the commit. So a job must not write to device memory that the committed state still
// reads.
typedef struct SessionKind {
    const char *collection; // "worlds"
    const char *noun;       // "world"
    size_t state_size;      // of plain data, which owns nothing: it may point into the session's arena
    json_t *(*describe)(const void *state); // a new object for its record
    const char *schema;                     // of that object: JSON Schema `properties`, as text
} SessionKind;

typedef enum SessionUse {
    SESSION_EXISTING, // 404 unless there is one
    SESSION_ANY,      // the state is all zeros if there is none; it exists once a job commits
    SESSION_PUT,      // the same, by PUT, and answered with the session's record
} SessionUse;

typedef struct JobKind {
    const char *route; // after /v1/: "render", "worlds/{name}/step"
    const char *summary, *description;

    // The state starts as zeros, and the parameters are read into it. Every job also has `format`, `fields`,
    // `priority` and `timeout`, and those of its geometry.
    size_t state_size;
    const Param *params;
    const char *body; // the array parameter that an npy or an image as the body stands for
    GeometryUse geometry;

    const Field *fields;
    Format format;    // the default
    uint32_t formats; // FORMAT_BITs besides it
    // The answer is job->made_mesh, beside any scalars. The server adds `store`, `ttl`, the columns
    // `vertices` and `faces`, the mesh files, and the picture with the parameters of render.
    bool makes_mesh;
    bool cacheable; // also by GET, with an ETag

    const SessionKind *session;
    SessionUse session_use;
    // All the draft's device memory is new, in job->draft_arena, which replaces the session's at the commit.
    // Otherwise the session's arena stays as it is.
    bool replaces_arena;

    bool (*decode)(Job *job, Error *error);
    // Does a slice of the work: about stream_slice's worth. Scratch memory is freed after each, and the
    // stream's error is looked at. What must last goes in job->arena.
    Step (*step)(Job *job, Stream *stream, Error *error);
    bool (*encode)(Job *job, Error *error); // optional
} JobKind;

#define REGISTER_JOB_KIND(kind) REGISTER(job_kinds, JobKind, kind)
REGISTRY(job_kinds, JobKind);

struct Job {
    const JobKind *kind;
    void *state;
    Pool *pool;  // host memory, until the reply is sent
    Arena arena; // device memory, until the job ends
    const Limits *limits;
    const void *(*derive)(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                          Error *error); // see job_derive

    bool has_geometry;
    Geometry geometry;
    const struct CameraSpec *scene_camera; // the named scene's own, or NULL
    void *draft;                           // of the session's state
    Arena draft_arena;                     // see JobKind.replaces_arena
    uint64_t session_stamp;                // differs for every job on a session, also across restarts

    // Set by decode: about the most device memory that the job will hold at once, its meshes aside. More than
    // the device has is a 422, and a job waits until this much is free of other jobs' claims.
    size_t device_estimate;
    bool slow_encode; // set by decode if encode takes over a millisecond, the size of `result` aside
    double progress;  // 0 to 1, kept up by step

    // The answer. For FORMAT_JSON and FORMAT_NPZ, add columns to `result`. For a format of the kind's own,
    // write to `output`, in a step or in encode.
    Result result;
    Output output;
    const Spool *spool;         // for output_allow_spooling
    Mesh made_mesh;             // in `pool`; the server calls mesh_finish, after encode
    const DVec3 *made_vertices; // optional: its positions in full, for the column `vertices`
    bool stores_mesh;           // known before decode: it will be kept, and answered with its record
};

// Data that a device derives from a mesh, such as its tree. It is kept, least recently used out first.
struct Derivation {
    size_t size; // of the host struct that describes it
    // Fills that struct, with all lasting device memory in `arena`. `pool` is for passing host memory.
    bool (*build)(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, void *derived, Error *error);
};

// What `derivation` makes of mesh number `mesh` of the job's geometry, built now if the device does not have
// it. It stays until the job ends.
static inline const void *job_derive(Job *job, Stream *stream, const Derivation *derivation, uint32_t mesh,
                                     Error *error) {
    return job->derive(job, stream, derivation, mesh, error);
}
