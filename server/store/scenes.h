// Scenes in the store. The file holds the instances. The record holds the camera and the latest moves, so
// that a small change to a large scene is a small write.
#pragma once

#include "server/base/digest.h"
#include "server/store/store.h"

// Each gives the record as store_edit does.
bool scene_put(Store *store, const char *name, Precondition precondition, const Scene *scene, Pool *pool,
               Record *record, Error *error);
bool scene_put_camera(Store *store, const char *name, Precondition precondition, json_t *camera, Pool *pool,
                      Record *record, Error *error);
bool scene_put_transform(Store *store, const char *name, Precondition precondition, uint64_t instance,
                         json_t *transform, Pool *pool, Record *record, Error *error);

// It changes with every edit, but unlike the ETag it stays when an equal scene is put in the scene's place.
Digest scene_version(const Record *record);

// What clients see of the record.
bool scene_write_summary(const Record *record, Output *output, Error *error);
