// A file that Assimp has read, on its way to being one mesh. The process's end frees all of it.
#pragma once

#include <assimp/scene.h>
#include <jansson.h>

#include "protocol/mesh/source/source.h"

// What one of Assimp's materials became.
typedef struct Look {
    bool known;
    uint32_t material; // or NO_MATERIAL
    unsigned uv_set;   // that its texture uses
} Look;

typedef struct Model {
    const MeshSource *source;
    MeshBuilder *builder;
    const json_t *gltf; // the document, or NULL for other formats
    const struct aiScene *scene;
    Look *looks;                // by Assimp's material
    int32_t *embedded_textures; // by Assimp's texture: one more than the mesh's, -1 if unreadable, or 0
    bool ignores_textures;
} Model;

// Runs Assimp, which sees no files but the source and its companions. Sets `scene`.
bool model_load(Model *model);

// Materials are converted when first used, so that no unused texture is decoded.
const Look *model_look(Model *model, unsigned material);

// glTF gives colours as linear light, and the others as they are shown.
Color model_color(const Model *model, struct aiColor4D color);
