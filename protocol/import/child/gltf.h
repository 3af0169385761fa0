// What is read from a glTF document directly. Assimp rounds node transforms to float32, which would move a
// model at survey coordinates, gets texture transforms wrong, and returns nonsense for extensions that it
// does not know.
#pragma once

#include "kernels/maths/transform.h"
#include "protocol/import/child/model.h"

// Sets `gltf`, and refuses what Assimp would misread.
bool gltf_open(Model *model);

// The node that Assimp makes its root: the scene's only one, or else one that has them all as children.
const json_t *gltf_root(const json_t *gltf);

// NULL past the last.
const json_t *gltf_child(const json_t *gltf, const json_t *node, size_t index);

Transform gltf_transform(const json_t *node);

// KHR_texture_transform for a primitive of the node's mesh, as a map of (u, v, 0) from the bottom left.
Transform gltf_uv_transform(const json_t *gltf, const json_t *node, size_t primitive);

// The node's name, or else its mesh's, or "".
const char *gltf_name(const json_t *gltf, const json_t *node);
