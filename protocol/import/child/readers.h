// The readers that run in an importer, because they rest on a large library.
#pragma once

#include "protocol/mesh/readers.h"

// Each importer has its own, which decode_model calls.
bool importer_read(const MeshSource *source, MeshBuilder *builder, Asset *asset);

// FBX and MS3D.
MeshReader assimp_read;
