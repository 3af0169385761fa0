#include "protocol/parameters/scene.h"

#include <stdio.h>

#include "protocol/arrays/stored_columns.h"
#include "protocol/parameters/appearance.h"
#include "protocol/text/json.h"

enum { MESH, MATRIX, COLOR, LABEL, MESH_IDS, TRANSFORMS, CAMERA, MATERIALS, POSES, COLUMN_COUNT };

// A matrix is its three rows and then its offset. Each text is followed by a NUL.
static const StoredColumn COLUMNS[COLUMN_COUNT] = {
    [MESH] = {"mesh", .dtype = DTYPE_UINT32},
    [MATRIX] = {"matrix", .dtype = DTYPE_FLOAT64},
    [COLOR] = {"color", .dtype = DTYPE_UINT8},
    [LABEL] = {"label", .dtype = DTYPE_INT32},
    [MESH_IDS] = {"mesh_ids", .dtype = DTYPE_UINT8},
    [TRANSFORMS] = {"transforms", .dtype = DTYPE_UINT8},
    [CAMERA] = {"camera", .dtype = DTYPE_UINT8},
    [MATERIALS] = {"materials", .dtype = DTYPE_UINT8, .optional = true},
    [POSES] = {"poses", .dtype = DTYPE_UINT8, .optional = true},
};

bool scene_set_camera(Scene *scene, json_t *camera, Pool *pool, Error *error) {
    scene->camera_text = NULL;
    if (!camera || json_is_null(camera)) {
        return true;
    }
    scene->camera.given = true;
    scene->camera_text = json_text(camera, pool, error);
    return scene->camera_text &&
           params_read(&(ParamReader){.pool = pool}, CAMERA_PARAMS, camera, "camera", &scene->camera,
                       error) &&
           camera_check(&scene->camera, error);
}

bool scene_move_instance(Scene *scene, uint32_t index, json_t *transform, Pool *pool, Error *error) {
    TransformParam read;
    if (!TRANSFORM_PARAM.read(&(ParamReader){.pool = pool}, transform, "transform", &read, error)) {
        return false;
    }
    scene->layout.instances[index].transform = read.value;
    scene->layout.transform_texts[index] = json_text(transform, pool, error);
    return scene->layout.transform_texts[index] != NULL;
}

static void write_member(const char *start, const char *json, Output *output) {
    if (json) {
        output_text(output, start);
        output_text(output, json);
    }
}

// As members of an instance's object, with no braces. It writes nothing for an instance without an animation.
static void write_pose(const Layout *layout, size_t index, const char *start, Output *output) {
    const PoseChoice *pose = layout->poses ? &layout->poses[index] : NULL;
    if (!pose || !pose->animation.given) {
        return;
    }
    output_text(output, start);
    output_text(output, "\"animation\":");
    json_write_new(pose->animation.name ? json_string(pose->animation.name)
                                        : json_integer(pose->animation.number),
                   output);
    if (!isnan(pose->time)) {
        output_text(output, ",\"time\":");
        json_write_new(json_real(pose->time), output);
    }
}

bool scene_write_json(const Scene *scene, Output *output, Error *error) {
    const Layout *layout = &scene->layout;
    output_text(output, "{\"instances\":[");
    for (uint32_t index = 0; index < layout->instance_count; index++) {
        const Instance *instance = &layout->instances[index];
        char text[128];
        snprintf(text, sizeof text, "%s{\"mesh\":\"%s\",\"label\":%d", index ? "," : "",
                 layout->mesh_ids[instance->mesh], instance->label);
        output_text(output, text);
        snprintf(text, sizeof text, "\"%02x%02x%02x\"", instance->color.r, instance->color.g,
                 instance->color.b);
        write_member(",\"color\":", instance->color.a ? text : NULL, output);
        write_member(",\"transform\":", layout->transform_texts[index], output);
        write_pose(layout, index, ",", output);
        write_member(",\"material\":", layout->material_texts[index], output);
        output_text(output, "}");
    }
    output_text(output, "]");
    write_member(",\"camera\":", scene->camera_text, output);
    output_text(output, "}");
    return output_ok(output, error);
}

static bool join_texts(const char *const *texts, size_t count, Pool *pool, Bytes *joined, Error *error) {
    Output output = {.pool = pool};
    for (size_t index = 0; index < count; index++) {
        const char *text = texts[index] ? texts[index] : "";
        output_write(&output, text, strlen(text) + 1);
    }
    return output_join(&output, joined, error);
}

// An empty text becomes NULL. Returns how many it found, up to `most`.
static uint32_t split_texts(Bytes joined, const char **texts, uint32_t most) {
    uint32_t count = 0;
    for (const uint8_t *end; count < most && (end = memchr(joined.data, 0, joined.size)); count++) {
        texts[count] = end > joined.data ? (const char *)joined.data : NULL;
        joined = bytes_of(end + 1, joined.size - (size_t)(end + 1 - joined.data));
    }
    return count;
}

// A JSON object for each instance.
static bool join_poses(const Layout *layout, Pool *pool, Bytes *joined, Error *error) {
    Output output = {.pool = pool};
    for (size_t index = 0; index < layout->instance_count; index++) {
        output_text(&output, "{");
        write_pose(layout, index, "", &output);
        output_write(&output, "}", sizeof "}");
    }
    return output_join(&output, joined, error);
}

static bool split_poses(Bytes joined, Layout *layout, Pool *pool, Error *error) {
    typedef struct Stored {
        PoseChoice pose;
    } Stored;
    static const Param PARAMS[] = {POSE_PARAMS(Stored), {0}};
    bool ok = true;
    const char *text;
    for (size_t index = 0;
         ok && index < layout->instance_count && joined.size > 0 && split_texts(joined, &text, 1) && text;
         index++) {
        Pool passing = {.heap = pool->heap};
        json_t *object = json_read(bytes_of_text(text), &passing, error);
        Stored stored;
        ok = object && params_read(&(ParamReader){.pool = &passing}, PARAMS, object, "", &stored, error) &&
             layout_set_pose(layout, index, stored.pose, pool, error);
        pool_clear(&passing);
        joined = bytes_of(joined.data + strlen(text) + 1, joined.size - strlen(text) - 1);
    }
    return ok;
}

bool stored_scene_write(const Scene *scene, Output *output, Error *error) {
    const Layout *layout = &scene->layout;
    const size_t count = layout->instance_count;
    Pool *pool = output->pool;
    uint32_t *meshes = pool_alloc(pool, count, sizeof *meshes, error);
    Transform *matrices = pool_alloc(pool, count, sizeof *matrices, error);
    Color *colors = pool_alloc(pool, count, sizeof *colors, error);
    int32_t *labels = pool_alloc(pool, count, sizeof *labels, error);
    if (!meshes || !matrices || !colors || !labels) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        meshes[index] = layout->instances[index].mesh;
        matrices[index] = layout->instances[index].transform;
        colors[index] = layout->instances[index].color;
        labels[index] = layout->instances[index].label;
    }
    Bytes data[COLUMN_COUNT] = {
        [MESH] = bytes_of(meshes, count * sizeof *meshes),
        [MATRIX] = bytes_of(matrices, count * sizeof *matrices),
        [COLOR] = bytes_of(colors, count * sizeof *colors),
        [LABEL] = bytes_of(labels, count * sizeof *labels),
    };
    return join_texts(layout->mesh_ids, layout->mesh_count, pool, &data[MESH_IDS], error) &&
           join_texts(layout->transform_texts, count, pool, &data[TRANSFORMS], error) &&
           join_texts(&scene->camera_text, 1, pool, &data[CAMERA], error) &&
           join_texts(layout->material_texts, count, pool, &data[MATERIALS], error) &&
           (!layout->poses || join_poses(layout, pool, &data[POSES], error)) &&
           stored_columns_write(COLUMNS, data, COLUMN_COUNT, output, error);
}

static bool read_materials(Bytes texts, Pool *pool, Layout *layout, Error *error) {
    split_texts(texts, layout->material_texts, texts.size > 0 ? layout->instance_count : 0);
    bool ok = true;
    for (uint32_t index = 0; ok && index < layout->instance_count; index++) {
        if (layout->material_texts[index]) {
            Pool passing = {.heap = pool->heap};
            json_t *material = json_read(bytes_of_text(layout->material_texts[index]), &passing, error);
            layout->instances[index].material =
                material ? material_read(&(ParamReader){.pool = pool}, material, "material", error) : NULL;
            ok = layout->instances[index].material != NULL;
            pool_clear(&passing);
        }
    }
    return ok;
}

bool stored_scene_read(Bytes file, Pool *pool, Scene *scene, Error *error) {
    Bytes data[COLUMN_COUNT];
    Layout *layout = &scene->layout;
    if (!stored_columns_read(file, COLUMNS, COLUMN_COUNT, pool, data, error) ||
        !layout_create(layout, data[MESH].size / sizeof(uint32_t), pool, error)) {
        return false;
    }
    const uint32_t count = layout->instance_count;
    const char *camera_text = NULL;
    split_texts(data[CAMERA], &camera_text, 1);
    layout->mesh_count = split_texts(data[MESH_IDS], layout->mesh_ids, count);
    bool whole = data[MATRIX].size == count * sizeof(Transform) &&
                 data[COLOR].size == count * sizeof(Color) && data[LABEL].size == count * sizeof(int32_t) &&
                 split_texts(data[TRANSFORMS], layout->transform_texts, count) == count;
    for (uint32_t index = 0; whole && index < count; index++) {
        Instance *instance = &layout->instances[index];
        instance->mesh = ((const uint32_t *)data[MESH].data)[index];
        instance->label = ((const int32_t *)data[LABEL].data)[index];
        memcpy(&instance->transform, data[MATRIX].data + index * sizeof(Transform), sizeof(Transform));
        memcpy(&instance->color, data[COLOR].data + index * sizeof(Color), sizeof(Color));
        whole = instance->mesh < layout->mesh_count && layout->mesh_ids[instance->mesh];
    }
    if (!whole) {
        return FAIL(error, ERROR_INTERNAL, "the stored scene's columns do not agree");
    }
    json_t *camera = camera_text ? json_read(bytes_of_text(camera_text), pool, error) : NULL;
    return (camera || !camera_text) && split_poses(data[POSES], layout, pool, error) &&
           scene_set_camera(scene, camera, pool, error) &&
           read_materials(data[MATERIALS], pool, layout, error);
}
