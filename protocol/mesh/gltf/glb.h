// A GLB file while it is written: glb_write.c adds the geometry, and glb_materials.c the rest.
#pragma once

#include <jansson.h>

#include "protocol/mesh/writers.h"

typedef struct Glb {
    const Asset *asset;
    Pool *scratch;
    Error *error;
    json_t *document;
    bool json_failed;
    Output binary; // in the reply's pool, so that its pieces can be lent
} Glb;

// Takes `item`, and returns its index in the document's list of that name.
static inline int glb_append(Glb *glb, const char *name, json_t *item) {
    if (!json_object_get(glb->document, name)) {
        json_object_set_new(glb->document, name, json_array());
    }
    json_t *list = json_object_get(glb->document, name);
    glb->json_failed |= json_array_append_new(list, item) != 0;
    return (int)json_array_size(list) - 1;
}

static inline void glb_set(Glb *glb, json_t *object, const char *key, json_t *value) {
    glb->json_failed |= json_object_set_new(object, key, value) != 0;
}

// A view of what has been written since `start`. `target` may be 0.
static inline int glb_end_view(Glb *glb, size_t start, int target) {
    json_t *view = json_pack("{si sI sI}", "buffer", 0, "byteOffset", (json_int_t)start, "byteLength",
                             (json_int_t)(glb->binary.size - start));
    if (target) {
        glb_set(glb, view, "target", json_integer(target));
    }
    output_write(&glb->binary, "\0\0\0", -glb->binary.size % 4);
    return glb_append(glb, "bufferViews", view);
}

static inline json_t *glb_triple(DVec3 v) {
    return json_pack("[fff]", v.x, v.y, v.z);
}

// Images, materials, the names of variants, and lights, whose nodes are added to `roots`.
bool glb_add_materials(Glb *glb, json_t *roots);

// Gives a primitive its material, and that material's variants.
void glb_dress_primitive(Glb *glb, json_t *primitive, uint32_t material);
