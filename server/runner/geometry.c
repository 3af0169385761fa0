// The geometry that a link's parameters name: stored meshes, the body, a scene, or meshes that other links
// make.
#include "protocol/mesh/read.h"
#include "server/runner/run.h"

// ---- Meshes.

static bool make_room_for_meshes(Link *link, uint32_t count, Error *error) {
    Job *job = &link->job;
    job->geometry.mesh_count = count;
    job->geometry.meshes = pool_alloc(job->pool, count, sizeof(Mesh *), error);
    job->geometry.assets = pool_alloc(job->pool, count, sizeof(Asset *), error);
    job->meshes = pool_zeroed(job->pool, count, sizeof(JobMesh), error);
    link->mesh_makers = pool_zeroed(job->pool, link->takes_made_mesh ? count : 0, sizeof(Link *), error);
    return job->geometry.meshes && job->geometry.assets && job->meshes && link->mesh_makers;
}

static void set_mesh(Job *job, uint32_t mesh, const Asset *asset) {
    job->geometry.meshes[mesh] = &asset->mesh;
    job->geometry.assets[mesh] = asset;
    job->meshes[mesh].device = (DeviceMesh){.host = &asset->mesh, .asset = asset};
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
            set_mesh(&link->job, mesh, &maker->job.made);
            link->mesh_makers[mesh] = maker;
        } else if (item) {
            set_mesh(&link->job, mesh, &item->asset);
            link->job.meshes[mesh].cache_key = item->cache_key.text;
        } else {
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
    if (!make_room_for_meshes(link, 1, error)) {
        return false;
    }
    set_mesh(&link->job, 0, &attempt->body_asset);
    return true;
}

// ---- Instances.

// Gives each instance its row of `transforms`, after its own transform or in place of it.
static bool pose(const Array *transforms, Instance *instances, uint32_t count, bool after_own, Error *error) {
    if (transforms->shape[0] != count) {
        return FAIL(error, ERROR_INVALID,
                    "transforms has %zu matrices; it needs one for each of the %u instances",
                    transforms->shape[0], count);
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

static bool place_one_mesh(Link *link, Error *error) {
    const GeometryParams *given = &link->geometry;
    Job *job = &link->job;
    Geometry *geometry = &job->geometry;
    if (!(given->mesh ? fetch_meshes(link, &given->mesh, 1, error) : read_body_mesh(link, error))) {
        return false;
    }
    geometry->by_parts = given->split >= 0;
    if (geometry->by_parts && link->takes_made_mesh && !link->started) {
        return true; // its parts are not known yet
    }
    const size_t count = geometry->by_parts       ? geometry->meshes[0]->part_count
                         : given->transforms.data ? given->transforms.shape[0]
                                                  : 1;
    Instance *instances = check_instance_count(count, job->limits, error)
                              ? pool_alloc(job->pool, count, sizeof *instances, error)
                              : NULL;
    if (!instances) {
        return false;
    }
    for (uint32_t index = 0; index < count; index++) {
        instances[index] = (Instance){given->transform.given ? given->transform.value : transform_identity(),
                                      .part = geometry->by_parts ? index : 0, .color = given->color};
    }
    geometry->instances = instances;
    geometry->instance_count = (uint32_t)count;
    geometry->mesh_count = count > 0;
    return !given->transforms.data ||
           pose(&given->transforms, instances, geometry->instance_count, given->transform.given, error);
}

static bool place_layout(Link *link, const Layout *layout, Error *error) {
    const GeometryParams *given = &link->geometry;
    Geometry *geometry = &link->job.geometry;
    geometry->instances = layout->instances;
    geometry->instance_count = layout->instance_count;
    if (!fetch_meshes(link, layout->mesh_ids, layout->mesh_count, error)) {
        return false;
    }
    if (!given->transforms.data) {
        return true;
    }
    Instance *posed =
        pool_copy(link->job.pool, layout->instances, layout->instance_count, sizeof *posed, error);
    geometry->instances = posed;
    return posed && pose(&given->transforms, posed, layout->instance_count, false, error);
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
        attempt->scene = attempt->scene_item ? &attempt->scene_item->scene : NULL;
    }
    return attempt->scene != NULL;
}

static bool place_scene(Link *link, Error *error) {
    if (!find_scene(link->attempt, link->geometry.scene, error)) {
        return false;
    }
    const Scene *scene = link->attempt->scene;
    link->job.scene_camera = scene->camera_text ? &scene->camera : NULL;
    return place_layout(link, &scene->layout, error);
}

static bool needs_geometry(const Link *link) {
    return link->job.kind->geometry == GEOMETRY_REQUIRED || link->job.kind->geometry == GEOMETRY_ONE_MESH;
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
    const char *stray = given->transform.given ? "transform"
                        : given->color.a       ? "color"
                        : given->split >= 0    ? "split"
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
    if (!check_sources(link, named + from_body, single, error)) {
        return false;
    }
    job->has_geometry = named + from_body > 0;
    const bool ok = single ? place_one_mesh(link, error)
                    : given->scene
                        ? place_scene(link, error)
                        : !given->instances.given ||
                              (check_instance_count(given->instances.instance_count, job->limits, error) &&
                               place_layout(link, &given->instances, error));
    if (ok) {
        choose_up(&job->geometry);
    }
    for (uint32_t mesh = 0; ok && mesh < job->geometry.mesh_count; mesh++) {
        if (!link->mesh_makers[mesh] && mesh_is_point_cloud(job->geometry.meshes[mesh])) {
            return FAIL(error, ERROR_INVALID, "the geometry has a point cloud, and this job needs triangles");
        }
    }
    return ok;
}

// ---- Made meshes.

// The boxes of parts are found on the host, and colours and UVs are read there with their triangles.
static bool is_read_on_host(const Link *link, const Mesh *mesh) {
    return link->job.kind->reads_meshes_on_host || link->job.geometry.by_parts || mesh->vertex_colors ||
           mesh->uvs;
}

bool link_take_meshes(Link *link, Stream *stream, Error *error) {
    Job *job = &link->job;
    for (uint32_t mesh = 0; mesh < job->geometry.mesh_count; mesh++) {
        Job *maker = link->mesh_makers[mesh] ? &link->mesh_makers[mesh]->job : NULL;
        if (!maker) {
            continue;
        }
        job->meshes[mesh].device = maker->made_on_device;
        if (is_read_on_host(link, &maker->made.mesh) &&
            !device_mesh_download(stream, &maker->made_on_device, job->pool, &maker->made.mesh, error)) {
            return false;
        }
    }
    choose_up(&job->geometry);
    // Only a picture gets an empty mesh, and draws nothing.
    if (link->subject && link->subject->job.made.mesh.vertex_count == 0) {
        job->geometry.mesh_count = job->geometry.instance_count = 0;
    }
    return true;
}
