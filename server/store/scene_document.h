// Reads a stored scene. Its record's document is {"instances": count, "camera": C or null, "moves": {"index":
// T, ...}}.
#pragma once

#include "protocol/parameters/scene.h"
#include "server/store/index.h"

json_t *scene_document_read(const Record *record, Pool *pool, Error *error);

// Gives a scene that was read from its file the document's camera and moves.
bool scene_document_apply(json_t *document, Pool *pool, Scene *scene, Error *error);

bool scene_load(const Record *record, Bytes file, Pool *pool, Scene *scene, Error *error);
