// The geometry that a link's parameters name: stored meshes, the body, a scene, or meshes that other links
// make.
#include "protocol/mesh/read.h"
#include "server/jobs/variants.h"
#include "server/runner/run.h"
#include "server/store/scenes.h"

// ---- Meshes.

static bool make_room_for_meshes(Link *link, uint32_t count, Error *error) {
    Job *job = &link->job;
    job->geometry.mesh_count = 0;

    link->mesh_makers = pool_zeroed(job->pool, link->takes_made_mesh ? count : 0, sizeof(Link *), error);
    return link->mesh_makers && job_reserve_meshes(job, count, error);
}

static bool set_mesh(Link *link, uint32_t mesh, const Asset *asset, const char *cache_key, Error *error) {
    job_set_mesh(&link->job, mesh,
                 (JobMesh){.device = {.host = &asset->mesh, .asset = asset}, .cache_key = cache_key});
    return link->job.kind->takes_points || !mesh_is_point_cloud(&asset->mesh) ||
           FAIL(error, ERROR_INVALID, "the geometry has a point cloud, and %s needs triangles",
                link->form->name);
}

// A made mesh goes by its link's path.
static Link *maker_named(const Link *link, const char *name) {
    for (uint32_t index = 0; link->takes_made_mesh && index < link->attempt->link_count; index++) {
        Link *maker = link->attempt->links[index];
        if (maker->consumer == link && maker->job.mesh_use != MESH_AS_COLUMNS &&
            strcmp(maker->path, name) == 0) {
            return maker;
        }
    }
    return NULL;
}

static bool fetch_meshes(Link *link, const char *const *names, uint32_t count, Error *error) {
    if (!make_room_for_meshes(link, count, error)) {
        return false;
    }
    for (uint32_t mesh = 0; mesh < count; mesh++) {
        Link *maker = maker_named(link, names[mesh]);
        const Item *item = maker ? NULL : attempt_use(link->attempt, (Key){MESHES, names[mesh]}, error);
        if (maker) {
            link->mesh_makers[mesh] = maker;
        }
        if (maker ? !set_mesh(link, mesh, &maker->job.made, NULL, error)
                  : !item || !set_mesh(link, mesh, &item->asset, item->cache_key.text, error)) {
            return false;
        }
    }
    return true;
}

static bool read_body_mesh(Link *link, Error *error) {
    Attempt *attempt = link->attempt;
    if (!attempt->body_taker) {
        attempt->body_taker = link;
        if (!mesh_read(attempt->input.file, link->job.limits, &attempt->pool, &attempt->body_asset, error)) {
            return false;
        }
    }
    return make_room_for_meshes(link, 1, error) && set_mesh(link, 0, &attempt->body_asset, NULL, error);
}

// ---- Instances.

static size_t matrices_per_pose(const Array *transforms) {
    return transforms->shape[transforms->rank - 3];
}

// Gives each instance its row of `transforms`, after its own transform or in place of it. A batch is left to
// the job.
static bool apply_transforms(Job *job, const Array *transforms, Instance *instances, uint32_t count,
                             bool after_own, Error *error) {
    if (transforms->rank == 4 && !job->kind->takes_batch) {
        return FAIL(error, ERROR_INVALID,
                    "transforms: must be N x 4 x 4; only collide takes a batch of poses");
    }
    if (matrices_per_pose(transforms) != count) {
        return FAIL(error, ERROR_INVALID,
                    "transforms has %zu matrices; it needs one for each of the %u instances",
                    matrices_per_pose(transforms), count);
    }
    if (transforms->rank == 4) {
        job->batch = *transforms;
        for (uint32_t row = 0; row < count && !after_own; row++) {
            instances[row].transform = transform_identity();
        }
        return true;
    }
    for (size_t row = 0; row < count; row++) {
        Transform transform;
        if (!transform_from_matrix((const double *)transforms->data + 16 * row, &transform, error)) {
            return FAIL_WITHIN(error, "transforms, row %zu", row);
        }
        instances[row].transform =
            after_own ? transform_then(&instances[row].transform, &transform) : transform;
    }
    return true;
}

static Instance single_instance(const GeometryParams *given) {
    return (Instance){given->transform.given ? given->transform.value : transform_identity(),
                      .color = given->color};
}

// Once its parts are known.
static bool arrange_one_mesh(Link *link, Error *error) {
    const GeometryParams *given = &link->geometry;
    Job *job = &link->job;
    Geometry *geometry = &job->geometry;
    Moment moment;
    if (!pose_choice_find(&given->pose, geometry->assets[0], &moment, error) ||
        !job_keep_parts(job, &given->kept, error)) {
        return false;
    }
    if (geometry->by_parts && mesh_is_point_cloud(geometry->meshes[0])) {
        return FAIL(error, ERROR_INVALID, "split: a point cloud has no parts");
    }
    const size_t count = geometry->by_parts       ? geometry->meshes[0]->part_count
                         : given->transforms.data ? matrices_per_pose(&given->transforms)
                                                  : 1;
    Instance *instances = check_instance_count(count, job->limits, error)
                              ? pool_alloc(job->pool, count, sizeof *instances, error)
                              : NULL;
    if (!instances) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        instances[index] = single_instance(given);
        instances[index].part = geometry->by_parts ? index : 0;
    }
    geometry->instances = instances;
    geometry->instance_count = (uint32_t)count;
    geometry->mesh_count = count > 0;
    return (!given->transforms.data ||
            apply_transforms(job, &given->transforms, instances, geometry->instance_count,
                             given->transform.given, error)) &&
           (moment.clip == NO_CLIP || job_choose_poses(job, &moment, 1, error));
}

static bool place_one_mesh(Link *link, Error *error) {
    const GeometryParams *given = &link->geometry;
    link->job.geometry.by_parts = given->split >= 0;

    return (given->mesh ? fetch_meshes(link, &given->mesh, 1, error) : read_body_mesh(link, error)) &&
           ((link->takes_made_mesh && geometry_names_parts(given)) || arrange_one_mesh(link, error));
}

// The request's `time` is added to each instance's own.
static bool choose_poses(Link *link, const Layout *layout, Error *error) {
    Job *job = &link->job;
    const double later = isnan(link->geometry.pose.time) ? 0 : link->geometry.pose.time;
    Moment *moments = pool_alloc(job->pool, layout->instance_count, sizeof *moments, error);
    for (uint32_t index = 0; moments && index < layout->instance_count; index++) {
        PoseChoice pose = layout->poses[index];
        pose.time = !pose.animation.given ? NAN : isnan(pose.time) ? later : pose.time + later;
        if (!pose_choice_find(&pose, job->geometry.assets[layout->instances[index].mesh], &moments[index],
                              error)) {
            return FAIL_WITHIN(error, "instances[%u]", index);
        }
    }
    return moments && job_choose_poses(job, moments, layout->instance_count, error);
}

static bool place_layout(Link *link, const Layout *layout, Error *error) {
    const GeometryParams *given = &link->geometry;
    Geometry *geometry = &link->job.geometry;
    geometry->instances = layout->instances;
    geometry->instance_count = layout->instance_count;
    if (!fetch_meshes(link, layout->mesh_ids, layout->mesh_count, error)) {
        return false;
    }
    if (given->transforms.data) {
        Instance *moved =
            pool_copy(link->job.pool, layout->instances, layout->instance_count, sizeof *moved, error);
        geometry->instances = moved;
        if (!moved ||
            !apply_transforms(&link->job, &given->transforms, moved, layout->instance_count, false, error)) {
            return false;
        }
    }
    return layout->poses ? choose_poses(link, layout, error)
                         : isnan(given->pose.time) ||
                               FAIL(error, ERROR_INVALID, "time needs an instance that has an animation");
}

// A signed link gives one picture, and not whatever is later stored under its scene's name.
static bool check_scene_version(const Request *request, const Item *item, Error *error) {
    return request->link_expires == 0 ||
           strcmp(scene_version(&item->record).text, request->link_scene.text) == 0 ||
           FAIL(error, ERROR_FORBIDDEN, "the scene has changed since the link was made");
}

// The chain has its own view of the scene, so it does not stand in the way of a change or a deletion. The
// journal keeps a copy of one scene with a job.
static bool find_scene(Attempt *attempt, const char *name, Error *error) {
    if (attempt->scene) {
        return strcmp(name, attempt->scene_name) == 0 ||
               FAIL(error, ERROR_INVALID,
                    "scene: the jobs of one request can name only one stored scene; give "
                    "any other as instances");
    }
    attempt->scene_name = name;
    attempt->scene = attempt->request->frozen_scene;
    if (!attempt->scene) {
        attempt->scene_item = store_hold(&attempt->request->service->store, (Key){SCENES, name},
                                         attempt->request->received, &attempt->pool, error);
        if (attempt->scene_item && check_scene_version(attempt->request, attempt->scene_item, error)) {
            attempt->scene = &attempt->scene_item->scene;
        }
    }
    return attempt->scene != NULL;
}

static bool place_scene(Link *link, Error *error) {
    if (!find_scene(link->attempt, link->geometry.scene, error)) {
        return false;
    }
    const Scene *scene = link->attempt->scene;
    link->job.scene_camera = scene->camera_text ? &scene->camera : NULL;
    const Item *item = link->attempt->scene_item;
    if (item && !scene->layout.poses) {
        link->job.stored_instances = scene->layout.instances;
        link->job.stored_instances_key =
            pool_format(link->job.pool, error, "%s%s %lld ", item->cache_key.text, item->record.file.text,
                        (long long)item->record.revision);
        if (!link->job.stored_instances_key) {
            return false;
        }
    }
    return place_layout(link, &scene->layout, error);
}

static bool has_stand_in(const Link *link) {
    for (const char *const *name = link->job.kind->instead_of_geometry; name && *name; name++) {
        const json_t *value = json_object_get(link->params, *name);
        if (value && !json_is_null(value)) {
            return true;
        }
    }
    return false;
}

static bool needs_geometry(const Link *link) {
    const GeometryUse use = link->job.kind->geometry;
    return (use == GEOMETRY_REQUIRED || use == GEOMETRY_ONE_MESH) && !has_stand_in(link);
}

// A mesh file as the body goes to the first job within the parameters that needs geometry and names none. If
// there is no such job, it is the route's own.
static bool takes_body(const Link *link, int named_sources) {
    const Attempt *attempt = link->attempt;
    if (!attempt->input.file_is_mesh || attempt->body_taker) {
        return attempt->body_taker == link;
    }
    return link == attempt->root ? link->job.kind->geometry != GEOMETRY_NONE
                                 : link->depth > 0 && needs_geometry(link) && named_sources == 0;
}

static bool check_sources(const Link *link, int sources, bool single, Error *error) {
    const GeometryParams *given = &link->geometry;
    if (sources > 1 || (sources == 0 && needs_geometry(link))) {
        return FAIL(error, ERROR_INVALID, "%s: give %s",
                    sources ? "there is more than one geometry" : "there is no geometry",
                    link->job.kind->geometry == GEOMETRY_ONE_MESH
                        ? "mesh, or a mesh file as the body"
                        : "one of mesh, a mesh file as the body, scene or instances");
    }
    const bool stands_in = sources == 0 && has_stand_in(link);
    const char *stray = given->transform.given && !stands_in       ? "transform"
                        : given->color.a && !stands_in             ? "color"
                        : given->split >= 0                        ? "split"
                        : given->kept.parts.items                  ? "parts"
                        : given->kept.plate.given                  ? "plate"
                        : given->pose.animation.given              ? "animation"
                        : sources == 0 && !isnan(given->pose.time) ? "time"
                                                                   : NULL;
    if (stray && !single) {
        return FAIL(error, ERROR_INVALID, "%s is for a single mesh, given as mesh or as the body", stray);
    }
    return sources > 0 || !given->transforms.data ||
           FAIL(error, ERROR_INVALID, "transforms needs a mesh or a scene to pose");
}

static void choose_up(Geometry *geometry) {
    geometry->up = geometry->mesh_count > 0 ? geometry->meshes[0]->up : UP_Z;
}

bool link_place(Link *link, Error *error) {
    const GeometryParams *given = &link->geometry;
    Job *job = &link->job;
    const int named = (given->mesh != NULL) + (given->scene != NULL) + given->instances.given;
    const bool from_body = takes_body(link, named), single = given->mesh || from_body;
    if (link->form->tables[GEOMETRY_PARAMS] && !check_sources(link, named + from_body, single, error)) {
        return false;
    }
    job->has_geometry = named + from_body > 0;
    job->own_instance = single_instance(job->has_geometry ? &(GeometryParams){0} : given);
    const bool ok = single ? place_one_mesh(link, error)
                    : given->scene
                        ? place_scene(link, error)
                        : !given->instances.given ||
                              (check_instance_count(given->instances.instance_count, job->limits, error) &&
                               place_layout(link, &given->instances, error));
    if (ok) {
        choose_up(&job->geometry);
    }

    return ok;
}

// ---- Made meshes.

// Parts are cut out on the host, and a decode that looks at split ones finds their boxes there.
static bool is_read_on_host(const Link *link) {
    const JobKind *kind = link->job.kind;
    return kind->reads_meshes_on_host || link->geometry.kept.parts.items ||
           (link->geometry.split >= 0 && !kind->decode_ignores_meshes);
}

bool link_take_meshes(Link *link, Stream *stream, Error *error) {
    Job *job = &link->job;
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        Job *maker =
            !job->meshes[mesh].posed && link->mesh_makers[mesh] ? &link->mesh_makers[mesh]->job : NULL;
        if (!maker) {
            continue;
        }
        job->meshes[mesh].device = maker->made_on_device;
        if (is_read_on_host(link) &&
            !device_mesh_download(stream, &maker->made_on_device, job->pool, &maker->made.mesh, error)) {
            return false;
        }
    }
    if (geometry_names_parts(&link->geometry) && !arrange_one_mesh(link, error)) {
        return false;
    }
    choose_up(&job->geometry);
    // Only a picture gets an empty mesh, and draws nothing.
    if (link->subject && link->subject->job.made.mesh.vertex_count == 0) {
        job->geometry.mesh_count = job->geometry.instance_count = 0;
    }
    return true;
}
