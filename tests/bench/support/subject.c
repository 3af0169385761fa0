#include "tests/bench/support/subject.h"

#include "kernels/device/cpu/team.h"
#include "tests/bench/support/model.h"

static void clear_arena(void *arena) {
    arena_clear(arena);
}

bool subject_top_level(Bench *bench, Subject *subject) {
    // World space is then that of the positions, as it is for the peers.
    subject->mesh.origin = dvec3(0, 0, 0);
    const Mesh *mesh = &subject->mesh;
    const Geometry geometry = {.mesh_count = 1,
                               .instance_count = 1,
                               .meshes = &mesh,
                               .instances = &(Instance){.transform = transform_identity()}};
    return pool_defer(&bench->pool, clear_arena, &subject->arena, &bench->error) &&
           tree_build(bench->stream, &subject->arena, &bench->pool, &(DeviceMesh){.host = mesh}, TREE_WHOLE,
                      &subject->tree, &bench->error) &&
           top_level_build(bench->stream, &subject->arena, &bench->pool, &geometry, &subject->tree,
                           &subject->top_level, &bench->error);
}

bool subject_read_apartment(Bench *bench, Subject *subject) {
    const char *path = pool_format(&bench->pool, &bench->error, "%s/bench/apartment.glb.gz", bench->data_dir);
    subject->name = "apartment";
    return path && bench_read_mesh(bench, path, &subject->mesh);
}

Vec3 random_point_in(Box box, uint64_t seed, uint64_t counter) {
    const Vec3 size = vec3_sub(box.max, box.min);
    return vec3_add(box.min,
                    vec3(size.x * random_unit(seed, 3 * counter), size.y * random_unit(seed, 3 * counter + 1),
                         size.z * random_unit(seed, 3 * counter + 2)));
}

Vec3 random_direction(uint64_t seed, uint64_t counter) {
    for (uint64_t attempt = 0;; attempt++) {
        const Vec3 point = random_point_in((Box){{-1, -1, -1}, {1, 1, 1}}, seed + (attempt << 32), counter);
        if (vec3_dot(point, point) <= 1 && vec3_largest(point) > 0) {
            return vec3_unit(point);
        }
    }
}

static Vec3 box_centre(Box box) {
    return vec3_scale(vec3_add(box.min, box.max), 0.5F);
}

static float box_diagonal(Box box) {
    return vec3_length(vec3_sub(box.max, box.min));
}

typedef struct RayMaking {
    Box box;
    Vec3 *rows;
} RayMaking;

static void make_rays(const void *args, uint32_t begin, uint32_t end) {
    const RayMaking *making = args;
    const Box box = making->box;
    for (size_t ray = begin; ray < end; ray++) {
        const Vec3 origin = vec3_add_scaled(box_centre(box), random_direction(1, ray), box_diagonal(box) / 2);
        making->rows[2 * ray] = origin;
        making->rows[2 * ray + 1] = vec3_unit(vec3_sub(random_point_in(box, 2, ray), origin));
    }
}

float *random_rays(Bench *bench, Box box, uint32_t count) {
    const RayMaking making = {box, pool_alloc(&bench->pool, count, 2 * sizeof(Vec3), &bench->error)};
    Team *team = making.rows ? team_create(device_describe_cpu(0).processors, &bench->error) : NULL;
    if (!team) {
        return NULL;
    }
    team_run(team, make_rays, &making, count);
    team_destroy(team);
    return (float *)making.rows;
}

RaySource primary_rays(Box box) {
    const uint32_t width = 1920, height = 1080;
    const SinCos half = sincos_degrees(20);
    const double focal = height / 2.0 * half.cos / half.sin;
    const Camera camera = {.eye = vec3_widen(vec3_add(box_centre(box), vec3(0, 0, 1.1F * box_diagonal(box)))),
                           .right = {1, 0, 0},
                           .down = {0, -1, 0},
                           .forward = {0, 0, -1},
                           .fx = focal,
                           .fy = focal,
                           .cx = (width - 1) / 2.0,
                           .cy = (height - 1) / 2.0};
    return (RaySource){.kind = SOURCE_CAMERA,
                       .count = width * height,
                       .t_max = INFINITY,
                       .row_length = width,
                       .view = camera_view(&camera, dvec3(0, 0, 0))};
}
