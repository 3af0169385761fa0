// FBX and MS3D, which Assimp parses. scene.c lays the nodes out as one mesh, material.c converts the
// materials, clips.c the animations, and fbx.c makes up for what Assimp does not read. The process's end
// frees all of it.
#pragma once

#include <assimp/scene.h>

#include "protocol/mesh/builder/rigging.h"
#include "protocol/mesh/source/source.h"

// What one of Assimp's materials became.
typedef struct Look {
    bool known;
    uint32_t material; // or NO_MATERIAL
    uint32_t uv_sets;  // how many its textures need
} Look;

// One of Assimp's nodes. It has the rig's node of the same number.
typedef struct SceneNode {
    const struct aiNode *node; // NULL for one that was added for a clip to drive
    Transform world;
    bool moves;
    uint32_t first_target, target_count;
} SceneNode;

typedef struct Import {
    const MeshSource *source;
    MeshBuilder *builder;
    const struct aiScene *scene;
    Look *looks;              // by Assimp's material
    int32_t *embedded_images; // by Assimp's texture: one more than the asset's, -1 if unreadable, or 0
    SceneNode *nodes;
    size_t node_capacity;
    json_t *numbers;  // of the nodes, by name
    json_t *animated; // the names that clips drive
    json_t *weights;  // of an FBX file's blend shapes, by name, where they are not 0
} Import;

// Converts a material when it is first used, so that no unused texture is decoded.
const Look *import_look(Import *import, unsigned material);

bool import_mark_animated(Import *import);
bool import_add_clips(Import *import);

// Refuses versions that Assimp would misread, and gives the file with what it cannot parse put right.
bool fbx_prepare(Import *import, Bytes *file);

// The default weight of a blend shape.
float fbx_shape_weight(const Import *import, const char *name);
