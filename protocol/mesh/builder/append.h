#pragma once

#include "protocol/mesh/builder/builder.h"

// Adds one of several models, as it stands. `name` names its part, or goes before its parts' own names. The
// builder keeps normals by corner for meshes, and by vertex for point clouds, which cannot be mixed.
bool builder_append(MeshBuilder *builder, const Asset *asset, Bytes name);
