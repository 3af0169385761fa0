// /v1/scenes
#include "server/store/scenes.h"

#include <stdlib.h>

#include "server/routes/records.h"

typedef struct ScenePut {
    Layout instances;
    CameraSpec camera;
} ScenePut;

static const Param SCENE_PUT[] = {
    {PARAM(ScenePut, instances, CUSTOM), .custom = &LAYOUT_PARAM, .required = true,
     .help = "Stored meshes, and where each stands."},
    {PARAM(ScenePut, camera, OBJECT), .members = CAMERA_PARAMS, .help = "For jobs that give none."},
    {0},
};

// A misspelt animation is refused now, and not by every job on the scene.
static bool check_poses(Request *request, const Layout *layout, Error *error) {
    if (!layout->poses) {
        return true;
    }
    const Item **items = pool_zeroed(&request->pool, layout->mesh_count, sizeof(Item *), error);
    for (uint32_t index = 0; items && index < layout->instance_count; index++) {
        const uint32_t mesh = layout->instances[index].mesh;
        if (!layout->poses[index].animation.given) {
            continue;
        }
        if (!items[mesh]) {
            items[mesh] = store_hold(&request->service->store, (Key){MESHES, layout->mesh_ids[mesh]},
                                     request->received, &request->pool, error);
        }
        if (!items[mesh] ||
            !pose_choice_find(&layout->poses[index], &items[mesh]->asset, &(Moment){0}, error)) {
            return FAIL_WITHIN(error, "instances[%u]", index);
        }
    }
    return items != NULL;
}

static bool put(Request *request, Error *error) {
    Scene scene = {.layout = ((const ScenePut *)request->params)->instances};
    Record record;
    return check_name(request->names[0], "scene", error) &&
           check_instance_count(scene.layout.instance_count, &request->service->settings->limits, error) &&
           check_poses(request, &scene.layout, error) &&
           scene_set_camera(&scene, json_object_get(request->input.params, "camera"), &request->pool,
                            error) &&
           scene_put(&request->service->store, request->names[0], request_precondition(request), &scene,
                     &request->pool, &record, error) &&
           reply_edited(&request->reply, &record, NULL, error);
}

static bool get(Request *request, Error *error) {
    const Item *item =
        store_hold(&request->service->store, request_key(request), request->received, &request->pool, error);
    Reply *reply = &request->reply;
    if (!item || !precondition_check((Precondition){.if_match = request->if_match}, &item->record, error) ||
        !reply_tag(reply, &item->record, error)) {
        return false;
    }
    if (tags_include(request->if_none_match, record_tag(&item->record).text, true)) {
        reply->status = 304;
        return true;
    }
    return scene_write_json(&item->scene, &reply->body, error) && reply_written_json(reply, 200, error);
}

static bool put_camera(Request *request, Error *error) {
    Record record;
    return scene_put_camera(&request->service->store, request->names[0], request_precondition(request),
                            request->input.params, &request->pool, &record, error) &&
           reply_edited(&request->reply, &record, NULL, error);
}

static bool put_transform(Request *request, Error *error) {
    const char *index = request->names[1];
    if (strspn(index, "0123456789") != strlen(index)) {
        return FAIL(error, ERROR_INVALID,
                    "an instance is named by its number, counted from 0, not by \"%.40s\"", index);
    }
    Record record;
    return scene_put_transform(&request->service->store, request->names[0], request_precondition(request),
                               strtoull(index, NULL, 10), request->input.params, &request->pool, &record,
                               error) &&
           reply_edited(&request->reply, &record, NULL, error);
}

static const Route ROUTES[] = {
    {"GET", "/v1/scenes", ROLE_RUN, "list_scenes", "List the scenes, by name", .executor = EXECUTOR_CONTROL,
     .handle = list_records, ROUTE_PARAMS(PAGE, Page), .statuses = {200}, .schema = "Scenes",
     .collection = SCENES},
    {"PUT", "/v1/scenes/{name}", ROLE_RUN, "put_scene", "Make or replace a scene", .executor = EXECUTOR_BULK,
     .handle = put, ROUTE_PARAMS(SCENE_PUT, ScenePut), .statuses = {200, 201}, .schema = "SceneSummary",
     .collection = SCENES},
    {"GET", "/v1/scenes/{name}", ROLE_RUN, "get_scene", "Fetch a scene", "In the form that PUT takes.",
     EXECUTOR_BULK, .handle = get, .statuses = {200, 304}, .schema = "Scene", .collection = SCENES},
    {"DELETE", "/v1/scenes/{name}", ROLE_ADMIN, "delete_scene", "Delete a scene", "Its meshes stay.",
     EXECUTOR_CONTROL, .handle = delete_record, .statuses = {204}, .collection = SCENES},
    {"PUT", "/v1/scenes/{name}/camera", ROLE_RUN, "put_scene_camera", "Set a scene's camera",
     .executor = EXECUTOR_BULK, .handle = put_camera, ROUTE_PARAMS(CAMERA_PARAMS, CameraSpec),
     .statuses = {200}, .schema = "SceneSummary", .collection = SCENES},
    {"PUT", "/v1/scenes/{name}/instances/{i}/transform", ROLE_RUN, "put_instance_transform",
     "Move or rotate one instance", "The transform replaces the one that it had.", EXECUTOR_BULK,
     .handle = put_transform, ROUTE_PARAMS(TRANSFORM_STEPS, TransformSteps), .statuses = {200},
     .schema = "SceneSummary", .collection = SCENES},
    {0},
};
REGISTER_ROUTES(ROUTES);
