#include "server/jobs/variants.h"

#include <stdlib.h>

#include "kernels/asset/edit.h"
#include "kernels/geometry/list.h"
#include "server/base/digest.h"
#include "server/jobs/resident.h"

static void *grown(const void *items, size_t count, size_t more, size_t size, Pool *pool, Error *error) {
    void *copy = pool_zeroed(pool, count + more, size, error);
    return copy && count > 0 ? memcpy(copy, items, count * size) : copy;
}

bool job_reserve_meshes(Job *job, uint32_t count, Error *error) {
    Geometry *geometry = &job->geometry;
    const uint32_t present = geometry->mesh_count;
    geometry->meshes =
        grown((const void *)geometry->meshes, present, count, sizeof(Mesh *), job->pool, error);
    geometry->assets =
        grown((const void *)geometry->assets, present, count, sizeof(Asset *), job->pool, error);
    job->meshes = grown(job->meshes, present, count, sizeof(JobMesh), job->pool, error);
    return geometry->meshes && geometry->assets && job->meshes;
}

void job_set_mesh(Job *job, uint32_t mesh, JobMesh value) {
    job->geometry.meshes[mesh] = value.device.host;
    job->geometry.assets[mesh] = value.device.asset;
    job->geometry.mesh_count = max_u32(job->geometry.mesh_count, mesh + 1);
    job->meshes[mesh] = value;
}

// ---- Parts.

static bool list_kept_runs(Job *job, const Mesh *whole, const bool *kept, Error *error) {
    job->kept_run_count = 0;
    job->kept_runs = pool_alloc(job->pool, (size_t)whole->part_count + 1, sizeof(KeptRun), error);
    uint32_t first = 0;
    for (uint32_t part = 0; job->kept_runs && part < whole->part_count; part++) {
        if (kept[part] && (part == 0 || !kept[part - 1])) {
            job->kept_runs[job->kept_run_count++] =
                (KeptRun){first, whole->parts[part].first_triangle - first};
        }
        first += kept[part] ? whole->parts[part].triangle_count : 0;
    }
    // An empty run, which is not counted, stands for the end of the file's triangles.
    if (job->kept_runs) {
        job->kept_runs[job->kept_run_count] = (KeptRun){first, whole->triangle_count - first};
    }
    return job->kept_runs != NULL;
}

bool job_keep_parts(Job *job, const PartChoice *choice, Error *error) {
    const Asset *whole = job->geometry.assets[0];
    const char *key = job->meshes[0].cache_key;
    bool *kept;
    if (!part_choice_find(choice, whole, job->kind->shows_one_plate, job->pool, &kept, error)) {
        return false;
    }
    if (!kept) {
        return true;
    }
    Asset *cut = pool_copy(job->pool, whole, 1, sizeof *cut, error);
    if (!cut || !asset_keep_parts(cut, kept, job->pool, error) ||
        !list_kept_runs(job, &whole->mesh, kept, error)) {
        return false;
    }
    const Bytes flags = bytes_of(kept, whole->mesh.part_count * sizeof *kept);
    const char *cut_key =
        key ? pool_format(job->pool, error, "%sparts %s ", key, digest_of(&flags, 1).text) : NULL;
    job_set_mesh(job, 0, (JobMesh){.device = {.host = &cut->mesh, .asset = cut}, .cache_key = cut_key});
    return cut_key || !key;
}

void job_renumber_triangles(const Job *job, Stream *stream, void *numbers, size_t count) {
    if (job->kept_run_count > 0 && numbers) {
        TriangleRenumbering args = {.run_count = job->kept_run_count, .numbers = {numbers}};
        UPLOAD_NEW(stream, stream_scratch(stream), args.runs, job->kept_runs, job->kept_run_count);
        launch_renumber_triangles(stream, (uint32_t)count, &args);
    }
}

int64_t job_last_triangle(const Job *job, uint32_t mesh) {
    const Mesh *own = job->geometry.meshes[mesh];
    const uint32_t skipped = job->kept_run_count > 0 ? job->kept_runs[job->kept_run_count - 1].skipped : 0;
    return (int64_t)(mesh_is_point_cloud(own) ? own->vertex_count : own->triangle_count) + skipped - 1;
}

uint32_t job_file_triangle_count(const Job *job, uint32_t mesh) {
    return job->geometry.meshes[mesh]->triangle_count +
           (job->kept_run_count > 0 ? job->kept_runs[job->kept_run_count].skipped : 0);
}

// ---- Choosing poses.

typedef struct Posture {
    uint32_t mesh, instance;
    Moment moment;
} Posture;

static int compare_postures(const void *first, const void *second) {
    const Posture *a = first, *b = second;
    if (a->mesh != b->mesh) {
        return a->mesh < b->mesh ? -1 : 1;
    }
    if (a->moment.clip != b->moment.clip) {
        return a->moment.clip < b->moment.clip ? -1 : 1;
    }
    return (a->moment.time > b->moment.time) - (a->moment.time < b->moment.time);
}

// Until job_pose it has the counts and the bounds of the mesh at rest.
static bool set_posed_mesh(Job *job, uint32_t mesh, JobMesh *rest, Moment moment, Error *error) {
    const PosedMesh value = {.rest = rest, .moment = moment, .asset = *rest->device.asset};
    PosedMesh *posed = pool_copy(job->pool, &value, 1, sizeof value, error);
    if (posed) {
        job_set_mesh(
            job, mesh,
            (JobMesh){.device = {.host = &posed->asset.mesh, .asset = &posed->asset}, .posed = posed});
        job->has_poses = true;
    }
    return posed != NULL;
}

// The first of a mesh's poses takes its place in the geometry, and the others come after all the meshes.
static bool share_poses(Job *job, const Posture *postures, uint32_t count, Instance *instances,
                        Error *error) {
    JobMesh *rests = job->meshes;
    uint32_t added = 0;
    for (uint32_t at = 1; at < count; at++) {
        added += postures[at].mesh == postures[at - 1].mesh &&
                 compare_postures(&postures[at], &postures[at - 1]) != 0;
    }
    if (!job_reserve_meshes(job, added, error)) {
        return false;
    }
    for (uint32_t at = 0, mesh = 0; at < count; at++) {
        const Posture *posture = &postures[at];
        if (at == 0 || compare_postures(posture, posture - 1) != 0) {
            mesh = at > 0 && posture->mesh == posture[-1].mesh ? job->geometry.mesh_count : posture->mesh;
            if (posture->moment.clip != NO_CLIP &&
                !set_posed_mesh(job, mesh, &rests[posture->mesh], posture->moment, error)) {
                return false;
            }
        }
        instances[posture->instance].mesh = mesh;
    }
    return true;
}

static void clear_pool(void *pool) {
    pool_clear(pool);
}

bool job_choose_poses(Job *job, const Moment *moments, uint32_t count, Error *error) {
    Geometry *geometry = &job->geometry;
    count = min_u32(count, geometry->instance_count);
    Instance *instances =
        pool_copy(job->pool, geometry->instances, geometry->instance_count, sizeof *instances, error);
    Posture *postures = pool_alloc(job->pool, count, sizeof *postures, error);
    if (!instances || !postures) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        postures[index] = (Posture){instances[index].mesh, index, moments[index]};
    }
    qsort(postures, count, sizeof *postures, compare_postures);
    geometry->instances = instances;
    job->pose_pool.heap = job->pool->heap;
    const bool ok = pool_defer(job->pool, clear_pool, &job->pose_pool, error) &&
                    share_poses(job, postures, count, instances, error);
    pool_free(job->pool, postures);
    return ok;
}

double job_clip_duration(const Job *job) {
    double longest = 0;
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        const PosedMesh *posed = job->meshes[mesh].posed;
        if (posed) {
            longest = max_f64(longest, posed->rest->device.asset->rig.clips[posed->moment.clip].duration);
        }
    }
    return longest;
}

// ---- Posing.

static bool build_skin(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *skin,
                       Error *error) {
    (void)pool;
    *(Skin *)skin = skin_upload(stream, arena, mesh->asset);
    return stream_ok(stream, error);
}

static bool pose_mesh(Job *job, Stream *stream, uint32_t mesh, double elapsed, Error *error) {
    static const Derivation SKIN = {sizeof(Skin), build_skin};
    JobMesh *own = &job->meshes[mesh];
    Asset *posed = &own->posed->asset;
    const Asset *rest = own->posed->rest->device.asset;
    const double duration = rest->rig.clips[own->posed->moment.clip].duration;
    Moment moment = own->posed->moment;
    moment.time += elapsed;
    if (elapsed > 0 && duration > 0) {
        moment.time = fmod(moment.time, duration);
    }
    own->derived = NULL;
    const Skin *skin = job_derive_at_rest(job, stream, &SKIN, mesh, error);
    // The boxes of parts are found on the host.
    const bool read_on_host = job->kind->reads_meshes_on_host || job->geometry.by_parts;
    return skin &&
           asset_pose_on_device(stream, &job->pose_arena, &job->pose_pool, rest, skin, moment, posed,
                                &own->device, error) &&
           (!read_on_host ||
            device_mesh_download(stream, &own->device, &job->pose_pool, &posed->mesh, error));
}

bool job_pose(Job *job, Stream *stream, double elapsed, Error *error) {
    arena_clear(&job->pose_arena);
    pool_clear(&job->pose_pool);
    job->pose_pool.beside = pool_burden(job->pool);
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        if (job->meshes[mesh].posed && !pose_mesh(job, stream, mesh, elapsed, error)) {
            return false;
        }
    }
    return true;
}
