#include "server/store/scene_document.h"

#include <stdlib.h>

#include "protocol/text/json.h"

json_t *scene_document_read(const Record *record, Pool *pool, Error *error) {
    return record->revision || key_not_found(record->key, error)
               ? json_read(bytes_of_text(record->document), pool, error)
               : NULL;
}

bool scene_document_apply(json_t *document, Pool *pool, Scene *scene, Error *error) {
    json_t *moves = json_object_get(document, "moves");
    for (void *move = json_object_iter(moves); move; move = json_object_iter_next(moves, move)) {
        const unsigned long index = strtoul(json_object_iter_key(move), NULL, 10);
        if (index >= scene->layout.instance_count) {
            return FAIL(error, ERROR_INTERNAL, "its record moves an instance that its file lacks");
        }
        if (!scene_move_instance(scene, (uint32_t)index, json_object_iter_value(move), pool, error)) {
            return false;
        }
    }
    return scene_set_camera(scene, json_object_get(document, "camera"), pool, error);
}

bool scene_load(const Record *record, Bytes file, Pool *pool, Scene *scene, Error *error) {
    json_t *document = scene_document_read(record, pool, error);
    return document && stored_scene_read(file, pool, scene, error) &&
           scene_document_apply(document, pool, scene, error);
}
