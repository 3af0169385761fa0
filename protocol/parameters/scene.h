// A scene, as clients write it and as the store keeps it.
#pragma once

#include "protocol/parameters/camera.h"
#include "protocol/parameters/placement.h"
#include "protocol/results/output.h"

typedef struct Scene {
    Layout layout;
    const char *camera_text; // the JSON that it was given in, or NULL
    CameraSpec camera;
} Scene;

// Each checks the JSON, and keeps its text in `pool`. A camera may be NULL or null.
bool scene_set_camera(Scene *scene, json_t *camera, Pool *pool, Error *error);
bool scene_move_instance(Scene *scene, uint32_t index, json_t *transform, Pool *pool, Error *error);

// What a PUT would take to make it again.
bool scene_write_json(const Scene *scene, Output *output, Error *error);

// The stored form is an npz, with a row for each instance.
bool stored_scene_write(const Scene *scene, Output *output, Error *error);

// The scene points into `file` and `pool`.
bool stored_scene_read(Bytes file, Pool *pool, Scene *scene, Error *error);
