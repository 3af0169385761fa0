#include "server/jobs/render/section.h"

#include "server/jobs/resident.h"

bool section_plan(Job *job, const Array *clip, Error *error) {
    const size_t count = clip->data ? array_count(clip) : 0;
    if (count % 4 != 0) {
        return FAIL(error, ERROR_INVALID, "clip has %zu numbers; each plane takes four: a, b, c and d",
                    count);
    }
    if (count / 4 > MOST_PLANES) {
        return FAIL(error, ERROR_INVALID, "clip has %zu planes; at most %d are taken", count / 4,
                    MOST_PLANES);
    }
    for (size_t plane = 0; plane < count / 4; plane++) {
        const double *row = (const double *)clip->data + 4 * plane;
        if (dvec3_largest(dvec3(row[0], row[1], row[2])) == 0) {
            return FAIL(error, ERROR_INVALID, "clip[%zu] is no plane: its a, b and c are all 0", plane);
        }
    }
    size_t building = 0;
    for (uint32_t mesh = 0; count > 0 && mesh < job->geometry.mesh_count; mesh++) {
        building = max_u64(closed_shells_estimate(job->geometry.meshes[mesh]), building);
        job->device_estimate += job->geometry.meshes[mesh]->triangle_count * sizeof(uint64_t);
    }
    job->device_estimate += building;
    return true;
}

static Plane plane_from(const double row[4], DVec3 origin) {
    const double largest = dvec3_largest(dvec3(row[0], row[1], row[2]));
    const DVec3 scaled = {row[0] / largest, row[1] / largest, row[2] / largest};
    const double length = dvec3_length(scaled),
                 offset = (row[3] / largest - dvec3_dot(scaled, origin)) / length;
    return (Plane){dvec3_narrow(dvec3_scale(scaled, 1 / length)),
                   (float)clamp_f64(offset, -16 * FARTHEST_POINT, 16 * FARTHEST_POINT)};
}

static bool build_whole(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *shells,
                        Error *error) {
    return closed_shells_build(stream, arena, pool, mesh, false, shells, error);
}

static bool build_by_parts(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *shells,
                           Error *error) {
    return closed_shells_build(stream, arena, pool, mesh, true, shells, error);
}

static bool instances_move_together(const Geometry *geometry) {
    for (uint32_t index = 1; index < geometry->instance_count; index++) {
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): copies of one matrix have the same bits
        if (memcmp(&geometry->instances[index].transform, &geometry->instances[0].transform,
                   sizeof(Transform)) != 0) {
            return false;
        }
    }
    return true;
}

static bool upload_part_starts(Job *job, Stream *stream, Section *section, Error *error) {
    const Geometry *geometry = &job->geometry;
    uint32_t *starts = pool_alloc(job->pool, geometry->instance_count, sizeof *starts, error);
    if (!starts) {
        return false;
    }
    for (uint32_t index = 0; index < geometry->instance_count; index++) {
        starts[index] = instance_part(geometry, &geometry->instances[index]).first_triangle;
    }
    UPLOAD_NEW(stream, &job->pose_arena, section->part_starts, starts, geometry->instance_count);
    pool_free(job->pool, starts);
    return true;
}

bool job_section(Job *job, Stream *stream, const Array *clip, const TopLevel *top_level, Look *each,
                 Looks *looks, Error *error) {
    static const Derivation WHOLE = {sizeof(ClosedShells), build_whole},
                            BY_PARTS = {sizeof(ClosedShells), build_by_parts};
    const Geometry *geometry = &job->geometry;
    Section *section = &looks->section;
    *section =
        (Section){.plane_count = (uint32_t)(array_count(clip) / 4), .reach = top_level_reach(top_level)};
    looks->traits |= TRAIT_SECTION;
    Plane planes[MOST_PLANES];
    for (size_t plane = 0; plane < section->plane_count; plane++) {
        planes[plane] = plane_from((const double *)clip->data + 4 * plane, top_level->origin);
    }
    ARENA_NEW(stream, &job->pose_arena, section->planes, section->plane_count);
    UPLOAD(stream, section->planes, planes, section->plane_count);

    const bool exploded = geometry->by_parts && !instances_move_together(geometry);
    for (uint32_t mesh = 0; mesh < geometry->mesh_count; mesh++) {
        const ClosedShells *shells = job_derive(job, stream, exploded ? &BY_PARTS : &WHOLE, mesh, error);
        if (!shells) {
            return false;
        }
        each[mesh].shells = *shells;
        section->has_solids |= shells->marks.at || mesh_is_point_cloud(geometry->meshes[mesh]);
    }
    return !geometry->by_parts || exploded || upload_part_starts(job, stream, section, error);
}
