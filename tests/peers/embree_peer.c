#include "tests/peers/embree_peer.h"

#include <stdio.h>

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include "kernels/base/clock.h"
#include "kernels/device/cpu/team.h"

struct Embree {
    const Mesh *mesh;
    RTCDevice device;
    RTCScene scene;
    Team *team;
    double build_seconds;
};

static void release(void *subject) {
    const Embree *embree = subject;
    rtcReleaseScene(embree->scene);
    rtcReleaseDevice(embree->device);
    team_destroy(embree->team);
}

static void add_buffer(RTCGeometry geometry, enum RTCBufferType type, enum RTCFormat format, const void *rows,
                       size_t size, size_t count) {
    void *buffer = rtcSetNewGeometryBuffer(geometry, type, 0, format, size, count);
    if (buffer) {
        memcpy(buffer, rows, size * count);
    }
}

Embree *embree_build(const Mesh *mesh, unsigned threads, bool robust, Pool *pool, Error *error) {
    threads = device_describe_cpu(threads).processors;
    Embree *embree = pool_alloc(pool, 1, sizeof *embree, error);
    Team *team = embree ? team_create(threads, error) : NULL;
    if (!team) {
        return NULL;
    }
    char settings[64];
    snprintf(settings, sizeof settings, "threads=%u,start_threads=1", threads);
    *embree = (Embree){.mesh = mesh, .device = rtcNewDevice(settings), .team = team};
    embree->scene = rtcNewScene(embree->device);
    rtcSetSceneFlags(embree->scene, robust ? RTC_SCENE_FLAG_ROBUST : RTC_SCENE_FLAG_NONE);
    RTCGeometry geometry = rtcNewGeometry(embree->device, RTC_GEOMETRY_TYPE_TRIANGLE);
    add_buffer(geometry, RTC_BUFFER_TYPE_VERTEX, RTC_FORMAT_FLOAT3, mesh->positions, sizeof(Vec3),
               mesh->vertex_count);
    add_buffer(geometry, RTC_BUFFER_TYPE_INDEX, RTC_FORMAT_UINT3, mesh->triangles, sizeof(Triangle),
               mesh->triangle_count);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(embree->scene, geometry);
    rtcReleaseGeometry(geometry);
    const double start = clock_now();
    rtcCommitScene(embree->scene);
    embree->build_seconds = clock_now() - start;
    const enum RTCError failure = rtcGetDeviceError(embree->device);
    const bool ok = pool_defer(pool, release, embree, error) &&
                    (failure == RTC_ERROR_NONE || FAIL(error, ERROR_INTERNAL, "Embree's error %d", failure));
    return ok ? embree : NULL;
}

double embree_build_seconds(const Embree *embree) {
    return embree->build_seconds;
}

typedef struct Batch {
    const Embree *embree;
    const void *input;
    float *reals;
    uint32_t *triangles;
} Batch;

static void cast_one(RTCScene scene, struct RTCRayHit *query) {
#if RTC_VERSION_MAJOR >= 4
    rtcIntersect1(scene, query, NULL);
#else
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    rtcIntersect1(scene, &context, query);
#endif
}

static void cast_some(const void *args, uint32_t begin, uint32_t end) {
    const Batch *batch = args;
    for (size_t index = begin; index < end; index++) {
        const float *row = (const float *)batch->input + 6 * index;
        struct RTCRayHit query = {
            .ray = {row[0], row[1], row[2], .dir_x = row[3], row[4], row[5], .tfar = INFINITY, .mask = ~0U},
            .hit = {.primID = NO_HIT, .geomID = RTC_INVALID_GEOMETRY_ID}};
        cast_one(batch->embree->scene, &query);
        batch->reals[index] = query.ray.tfar;
        batch->triangles[index] = query.hit.primID;
    }
}

void embree_cast(const Embree *embree, const float *rays, uint32_t count, float *t, uint32_t *triangles) {
    team_run(embree->team, cast_some, &(Batch){embree, rays, t, triangles}, count);
}

// Without fmaf, which is a slow call here.
static float dot(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static float square_to_edge(Vec3 from, Vec3 along) {
    const float share = clamp_f32(-dot(from, along) / dot(along, along), 0, 1);
    const Vec3 offset = vec3_add(from, vec3_scale(along, share));
    return dot(offset, offset);
}

// Embree leaves the triangle's distance to its caller. This one is in float32.
static bool measure_triangle(struct RTCPointQueryFunctionArguments *args) {
    const Mesh *mesh = args->userPtr;
    struct RTCPointQuery *query = args->query;
    const uint32_t *corners = mesh->triangles[args->primID].corners;
    const Vec3 point = vec3(query->x, query->y, query->z);
    const Vec3 a = vec3_sub(mesh->positions[corners[0]], point),
               b = vec3_sub(mesh->positions[corners[1]], point),
               c = vec3_sub(mesh->positions[corners[2]], point);
    const Vec3 ab = vec3_sub(b, a), bc = vec3_sub(c, b), ca = vec3_sub(a, c), normal = vec3_cross(ab, bc);
    const bool over = dot(vec3_cross(a, ab), normal) > 0 && dot(vec3_cross(b, bc), normal) > 0 &&
                      dot(vec3_cross(c, ca), normal) > 0;
    const float distance =
        over ? fabsf(dot(a, normal)) / sqrtf(dot(normal, normal))
             : sqrtf(min_f32(min_f32(square_to_edge(a, ab), square_to_edge(b, bc)), square_to_edge(c, ca)));
    const bool nearer = distance < query->radius;
    query->radius = min_f32(distance, query->radius);
    return nearer;
}

static void measure_some(const void *args, uint32_t begin, uint32_t end) {
    const Batch *batch = args;
    for (uint32_t index = begin; index < end; index++) {
        const Vec3 point = ((const Vec3 *)batch->input)[index];
        struct RTCPointQuery query = {point.x, point.y, point.z, .radius = INFINITY};
        struct RTCPointQueryContext context;
        rtcInitPointQueryContext(&context);
        rtcPointQuery(batch->embree->scene, &query, &context, measure_triangle, (void *)batch->embree->mesh);
        batch->reals[index] = query.radius;
    }
}

void embree_nearest(const Embree *embree, const Vec3 *points, uint32_t count, float *distances) {
    team_run(embree->team, measure_some, &(Batch){embree, points, distances, NULL}, count);
}
