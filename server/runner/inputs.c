// A job's parameters, and the geometry that they name.
#include "protocol/mesh/read.h"
#include "server/runner/run.h"

// The journal does so for its own jobs, and only until they end: a cancelled one may take a moment to stop.
static bool holds_off_deletion(const Attempt *attempt) {
    return !attempt->request->replayed;
}

static const Item *use(Attempt *attempt, Key key, Error *error) {
    Item *item =
        store_hold(&attempt->request->service->store, key, attempt->request->received, &attempt->pool, error);
    if (!item || !POOL_RESERVE(&attempt->pool, attempt->items, attempt->item_capacity,
                               attempt->item_count + 1, error)) {
        return NULL;
    }
    attempt->items[attempt->item_count++] = item;
    item->jobs += holds_off_deletion(attempt);
    return item;
}

void attempt_let_go(Attempt *attempt) {
    while (attempt->item_count > 0) {
        attempt->items[--attempt->item_count]->jobs -= holds_off_deletion(attempt);
    }
}

static bool find_array(void *attempt, const char *id, Array *array, Error *error) {
    const Item *item = use(attempt, (Key){ARRAYS, id}, error);
    if (item) {
        *array = item->array;
    }
    return item != NULL;
}

bool attempt_read(Attempt *attempt, const JobForm *form, Error *error) {
    const Request *request = attempt->request;
    const JobKind *kind = form->kind;
    attempt->job.state = pool_zeroed(&attempt->pool, 1, kind->state_size, error);
    attempt->picture_state = pool_zeroed(&attempt->pool, kind->makes_mesh, render_kind.state_size, error);
    attempt->geometry.split = -1;
    const ParamGroup groups[FORM_TABLES] = {
        {form->tables[OWN_PARAMS], attempt->job.state},
        {form->tables[GEOMETRY_PARAMS], &attempt->geometry},
        {form->tables[COMMON_PARAMS], &attempt->common},
        {form->tables[PICTURE_PARAMS], attempt->picture_state},
    };
    const InputSpec spec = {
        .query = request->query,
        .body = route_takes_body(request->route) ? request->body : (Bytes){0},
        .content_type = request->content_type,
        .groups = groups,
        .group_count = FORM_TABLES,
        .main_array = kind->body,
        .takes_mesh = kind->geometry != GEOMETRY_NONE,
        .limits = attempt->job.limits,
        .reader = {&attempt->pool, find_array, attempt},
    };
    return attempt->job.state && attempt->picture_state && input_read(&spec, &attempt->input, error);
}

static bool make_room_for_meshes(Attempt *attempt, uint32_t count, Error *error) {
    Geometry *geometry = &attempt->job.geometry;
    geometry->mesh_count = count;
    geometry->meshes = pool_alloc(&attempt->pool, count, sizeof(Mesh *), error);
    geometry->assets = pool_alloc(&attempt->pool, count, sizeof(Asset *), error);
    attempt->mesh_items = pool_zeroed(&attempt->pool, count, sizeof(Item *), error);
    return geometry->meshes && geometry->assets && attempt->mesh_items;
}

static bool fetch_meshes(Attempt *attempt, const char *const *ids, uint32_t count, Error *error) {
    bool ok = make_room_for_meshes(attempt, count, error);
    for (uint32_t mesh = 0; ok && mesh < count; mesh++) {
        const Item *item = attempt->mesh_items[mesh] = use(attempt, (Key){MESHES, ids[mesh]}, error);
        attempt->job.geometry.meshes[mesh] = item ? &item->asset.mesh : NULL;
        attempt->job.geometry.assets[mesh] = item ? &item->asset : NULL;
        ok = item != NULL;
    }
    return ok;
}

static bool read_body_mesh(Attempt *attempt, Error *error) {
    Asset *asset = pool_alloc(&attempt->pool, 1, sizeof *asset, error);
    if (!asset || !make_room_for_meshes(attempt, 1, error)) {
        return false;
    }
    attempt->job.geometry.meshes[0] = &asset->mesh;
    attempt->job.geometry.assets[0] = asset;
    return mesh_read(attempt->input.file, attempt->job.limits, &attempt->pool, asset, error);
}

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

static bool place_one_mesh(Attempt *attempt, Error *error) {
    const GeometryParams *given = &attempt->geometry;
    Geometry *geometry = &attempt->job.geometry;
    if (!(given->mesh ? fetch_meshes(attempt, &given->mesh, 1, error) : read_body_mesh(attempt, error))) {
        return false;
    }
    geometry->by_parts = given->split >= 0;
    const size_t count = geometry->by_parts       ? geometry->meshes[0]->part_count
                         : given->transforms.data ? given->transforms.shape[0]
                                                  : 1;
    Instance *instances = check_instance_count(count, attempt->job.limits, error)
                              ? pool_alloc(&attempt->pool, count, sizeof *instances, error)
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

static bool place_layout(Attempt *attempt, const Layout *layout, Error *error) {
    const GeometryParams *given = &attempt->geometry;
    Geometry *geometry = &attempt->job.geometry;
    geometry->instances = layout->instances;
    geometry->instance_count = layout->instance_count;
    if (!fetch_meshes(attempt, layout->mesh_ids, layout->mesh_count, error)) {
        return false;
    }
    if (!given->transforms.data) {
        return true;
    }
    Instance *posed =
        pool_copy(&attempt->pool, layout->instances, layout->instance_count, sizeof *posed, error);
    geometry->instances = posed;
    return posed && pose(&given->transforms, posed, layout->instance_count, false, error);
}

static bool place_scene(Attempt *attempt, Error *error) {
    attempt->scene = attempt->request->frozen_scene;
    if (!attempt->scene) {
        // The job has its own view of the scene, so it does not stand in the way of a change or a deletion.
        attempt->scene_item =
            store_hold(&attempt->request->service->store, (Key){SCENES, attempt->geometry.scene},
                       attempt->request->received, &attempt->pool, error);
        if (!attempt->scene_item) {
            return false;
        }
        attempt->scene = &attempt->scene_item->scene;
    }
    attempt->job.scene_camera = attempt->scene->camera_text ? &attempt->scene->camera : NULL;
    return place_layout(attempt, &attempt->scene->layout, error);
}

static bool check_sources(const Attempt *attempt, Error *error) {
    const GeometryParams *given = &attempt->geometry;
    const GeometryUse use = attempt->job.kind->geometry;
    const bool single = given->mesh || attempt->input.file_is_mesh;
    const int sources =
        (given->mesh != NULL) + attempt->input.file_is_mesh + (given->scene != NULL) + given->instances.given;
    if (sources > 1 || (sources == 0 && (use == GEOMETRY_REQUIRED || use == GEOMETRY_ONE_MESH))) {
        return FAIL(error, ERROR_INVALID, "%s: give %s",
                    sources ? "there is more than one geometry" : "there is no geometry",
                    use == GEOMETRY_ONE_MESH ? "mesh, or a mesh file as the body"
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

bool attempt_place(Attempt *attempt, Error *error) {
    const GeometryParams *given = &attempt->geometry;
    Job *job = &attempt->job;
    if (!check_sources(attempt, error)) {
        return false;
    }
    bool ok = true;
    if (given->mesh || attempt->input.file_is_mesh) {
        ok = place_one_mesh(attempt, error);
    } else if (given->scene) {
        ok = place_scene(attempt, error);
    } else if (given->instances.given) {
        ok = check_instance_count(given->instances.instance_count, job->limits, error) &&
             place_layout(attempt, &given->instances, error);
    }
    job->has_geometry = job->geometry.meshes != NULL;
    job->geometry.up =
        ok && job->geometry.meshes && job->geometry.mesh_count > 0 ? job->geometry.meshes[0]->up : UP_Z;
    return ok;
}
