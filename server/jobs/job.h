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
// A job may be one of a chain, whose inputs other jobs make and whose result another takes. It need not know:
// arrays come as PARAM_DEVICE_ARRAY and meshes through resident.h, and results leave through columns.h and
// made_mesh.h. When decode runs, its inputs' types, shapes, counts and bounds are known, but their values may
// be only on the device. So in a chain, decode and encode may run on the device's worker.
//
// A job may be run again from the start, from the bytes of its request, after a lack of device memory or a
// restart. So nothing before `commit` changes anything outside the job.
#pragma once

#include "kernels/asset/posing.h"
#include "kernels/geometry/geometry.h"
#include "protocol/parameters/params.h"
#include "protocol/results/result.h"

typedef struct Job Job;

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

// What becomes of the mesh that a job makes.
typedef enum MeshUse {
    MESH_AS_COLUMNS, // `vertices` and `faces`, if those are wanted; and for a job that makes none
    MESH_WHOLE,      // with its parts and looks: a file, a stored mesh, or another job's input
    MESH_DRAWN,      // the same, for the picture that the job's own format asks for
} MeshUse;

typedef struct JobKind {
    const char *route; // after /v1/: "render", "worlds/{name}/step"
    const char *summary, *description;

    // The state starts as zeros, and the parameters are read into it. Every job also has `format`, `fields`,
    // `priority` and `timeout`, and those of its geometry.
    size_t state_size;
    const Param *params;
    const char *body; // the array parameter that an npy or an image as the body stands for
    // A parameter that it takes in place of `body`. In a chain, a job with neither gets the request's body.
    const char *instead_of_body;
    GeometryUse geometry;
    // Parameters of its own that it can take without any geometry, ending with NULL; or NULL.
    const char *const *instead_of_geometry;
    bool takes_points;         // a point cloud may stand for a mesh; see points.h
    bool takes_batch;          // `transforms` may be B x N x 4 x 4; see Job.batch
    bool shows_one_plate;      // of a slicer's project, unless `plate` or `parts` says otherwise
    bool reads_meshes_on_host; // so a mesh that is posed, or that another job made, is downloaded first
    // decode looks at no mesh, so it can run, and refuse a chain, before other jobs have made them.
    bool decode_ignores_meshes;

    const Field *fields;
    Format format;    // the default
    uint32_t formats; // FORMAT_BITs besides it
    // It calls job_give_mesh. The server adds the columns `vertices` and `faces`, the mesh files, and the
    // picture with the parameters of render.
    bool makes_mesh;
    // It draws its own pictures. Its state starts with a RenderParams, which has those of the parameters of
    // render whose names it does not use itself.
    bool draws_itself;
    bool cacheable; // also by GET, with an ETag

    // JSON objects of what a request need not give: for each choice of its parameter `preset`, and after
    // that for every request. Each may be NULL.
    const char *const *presets;
    const char *defaults;

    const SessionKind *session;
    SessionUse session_use;
    // All the draft's device memory is new, in job->draft_arena, which replaces the session's at the commit.
    // Otherwise the session's arena stays as it is.
    bool replaces_arena;

    // Optional, and called only if decode has to wait for a mesh: those of its checks that need none.
    bool (*check)(const Job *job, Error *error);
    bool (*decode)(Job *job, Error *error);
    // Does a slice of the work: about stream_slice's worth. Scratch memory is freed after each, and the
    // stream's error is looked at. What must last goes in job->arena.
    Step (*step)(Job *job, Stream *stream, Error *error);
    bool (*encode)(Job *job, Error *error); // optional
} JobKind;

#define REGISTER_JOB_KIND(kind) REGISTER(job_kinds, JobKind, kind)
REGISTRY(job_kinds, JobKind);

// One of the geometry's meshes, for resident.h.
typedef struct JobMesh {
    DeviceMesh device;
    const char *cache_key; // NULL unless it is stored
    const struct OwnDerived *derived;
    struct PosedMesh *posed; // or NULL
} JobMesh;

// See variants.h.
typedef struct PosedMesh {
    JobMesh *rest; // that it is a pose of
    Moment moment;
    Asset asset;
} PosedMesh;

struct Job {
    const JobKind *kind;
    void *state;
    Pool *pool;  // host memory, until the reply is sent
    Arena arena; // device memory, until the job ends
    const Limits *limits;

    bool has_geometry;
    Geometry geometry;
    Array batch;           // those B x N matrices, each of which follows its instance's transform; or no data
    Instance own_instance; // has `transform` and `color` for what stands instead of geometry
    // For what depends on the meshes' poses, such as the top level. It lasts until the next job_pose.
    bool has_poses;
    Arena pose_arena;
    Pool pose_pool;
    const struct CameraSpec *scene_camera; // the named scene's own, or NULL
    void *draft;                           // of the session's state
    Arena draft_arena;                     // see JobKind.replaces_arena
    uint64_t session_stamp;                // differs for every job on a session, also across restarts

    // Set by decode: about the most device memory that the job will hold at once, its inputs aside. More than
    // the device has is a 422, and a job waits until this much is free of other jobs' claims.
    size_t device_estimate;
    bool slow_encode; // set by decode if encode takes over a millisecond, the size of `result` aside
    double progress;  // 0 to 1, kept up by step

    // The answer. For FORMAT_JSON and FORMAT_NPZ, add columns through columns.h, or to `result` from the
    // host. For a format of the kind's own, write to `output`, in a step or in encode.
    Result result;
    Output output;
    const Spool *spool; // for output_allow_spooling; NULL if the columns go to another job or the store
    MeshUse mesh_use;   // known before decode
    Asset made;         // see job_give_mesh

    // The rest is for columns.c, made_mesh.c, resident.c, variants.c and the runner.
    bool feeds_job; // its results stay on the device, for another job
    struct JobColumn *columns[RESULT_MAX_FIELDS + 1];
    DeviceMesh made_on_device;
    Arena made_arena;
    JobMesh *meshes;
    struct KeptRun *kept_runs; // of a mesh that was cut down to some of its parts
    uint32_t kept_run_count;
    // A stored scene's instances, and a name for that version of them; or NULL. See top_level.c.
    const Instance *stored_instances;
    const char *stored_instances_key;
    struct Cache *resident; // the device's
    Pool resident_holds;    // let go when the job ends
};
