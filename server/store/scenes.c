#include "server/store/scenes.h"

#include <inttypes.h>

#include "protocol/text/json.h"
#include "server/store/scene_document.h"

enum { MOST_MOVES = 128 };

typedef struct Change {
    Store *store;
    Precondition precondition;
    const Scene *scene;
    json_t *value;
    uint64_t instance;
} Change;

static bool set_document(Edit *edit, const json_t *document, Pool *pool, Error *error) {
    edit->record.document = json_text(document, pool, error);
    return edit->record.document != NULL;
}

static bool rewrite(Edit *edit, const Scene *scene, Pool *pool, Error *error) {
    Output *content = pool_copy(pool, &(Output){.pool = pool}, 1, sizeof *content, error);
    edit->content = content;
    edit->record.document =
        pool_format(pool, error, "{\"instances\":%" PRIu32 ",\"camera\":%s,\"moves\":{}}",
                    scene->layout.instance_count, scene->camera_text ? scene->camera_text : "null");
    return content && edit->record.document && stored_scene_write(scene, content, error);
}

static bool edit_whole(void *context, Edit *edit, Pool *pool, Error *error) {
    const Change *change = context;
    if (!precondition_check(change->precondition, &edit->record, error)) {
        return false;
    }
    const Scene *scene = change->scene;
    const Layout *layout = &scene->layout;
    Key *meshes = pool_alloc(pool, layout->mesh_count, sizeof *meshes, error);
    for (uint32_t mesh = 0; meshes && mesh < layout->mesh_count; mesh++) {
        meshes[mesh] = (Key){MESHES, layout->mesh_ids[mesh]};
    }
    edit->uses = meshes ? pool_copy(pool, &(Keys){meshes, layout->mesh_count}, 1, sizeof(Keys), error) : NULL;
    return edit->uses && rewrite(edit, scene, pool, error);
}

bool scene_put(Store *store, const char *name, Precondition precondition, const Scene *scene, Pool *pool,
               Record *record, Error *error) {
    return store_edit(store, (Key){SCENES, name}, edit_whole, &(Change){store, precondition, .scene = scene},
                      pool, record, error);
}

static bool set_member(json_t *object, const char *name, json_t *value, Error *error) {
    return json_object_set(object, name, value) == 0 || FAIL(error, ERROR_BUSY, "out of host memory");
}

static bool edit_camera(void *context, Edit *edit, Pool *pool, Error *error) {
    const Change *change = context;
    json_t *document = scene_document_read(&edit->record, pool, error);
    return document && precondition_check(change->precondition, &edit->record, error) &&
           set_member(document, "camera", change->value, error) && set_document(edit, document, pool, error);
}

bool scene_put_camera(Store *store, const char *name, Precondition precondition, json_t *camera, Pool *pool,
                      Record *record, Error *error) {
    return scene_set_camera(&(Scene){0}, camera, pool, error) &&
           store_edit(store, (Key){SCENES, name}, edit_camera,
                      &(Change){store, precondition, .value = camera}, pool, record, error);
}

static bool edit_transform(void *context, Edit *edit, Pool *pool, Error *error) {
    const Change *change = context;
    json_t *document = scene_document_read(&edit->record, pool, error);
    if (!document || !precondition_check(change->precondition, &edit->record, error)) {
        return false;
    }
    const uint64_t count = (uint64_t)json_integer_value(json_object_get(document, "instances"));
    if (change->instance >= count) {
        return FAIL(error, ERROR_NOT_FOUND,
                    "there is no instance %" PRIu64 "; the scene has %" PRIu64 ", counted from 0",
                    change->instance, count);
    }
    char index[24];
    snprintf(index, sizeof index, "%" PRIu64, change->instance);
    json_t *moves = json_object_get(document, "moves");
    if (!set_member(moves, index, change->value, error)) {
        return false;
    }
    // If the file cannot be read, another change has come first or a later one will fold the moves in.
    Bytes file;
    Scene scene;
    if (json_object_size(moves) <= MOST_MOVES ||
        !files_read(change->store->index->files, &edit->record.file, pool, &file, &(Error){0})) {
        return set_document(edit, document, pool, error);
    }
    return stored_scene_read(file, pool, &scene, error) &&
           scene_document_apply(document, pool, &scene, error) && rewrite(edit, &scene, pool, error);
}

bool scene_put_transform(Store *store, const char *name, Precondition precondition, uint64_t instance,
                         json_t *transform, Pool *pool, Record *record, Error *error) {
    return TRANSFORM_PARAM.read(&(ParamReader){.pool = pool}, transform, "transform", &(TransformParam){0},
                                error) &&
           store_edit(store, (Key){SCENES, name}, edit_transform,
                      &(Change){store, precondition, .value = transform, .instance = instance}, pool, record,
                      error);
}

Digest scene_version(const Record *record) {
    const Bytes fields[] = {file_fingerprint(&record->file), bytes_of_text(record->document)};
    return digest_shortened(digest_of_fields(fields, COUNT_OF(fields)));
}

bool scene_write_summary(const Record *record, Output *output, Error *error) {
    Pool pool = {.heap = output->pool->heap};
    const json_t *document = json_read(bytes_of_text(record->document), &pool, error);
    if (document) {
        json_write_new(json_pack("{ss sO sO sI so}", "name", record->key.name, "instance_count",
                                 json_object_get(document, "instances"), "camera",
                                 json_object_get(document, "camera"), "bytes",
                                 (json_int_t)file_size(&record->file), "created", json_time(record->created)),
                       output);
    }
    pool_clear(&pool);
    return document && output_ok(output, error);
}
