// Base-colour textures. One that is missing or unreadable costs a warning, not the model: its number is -1.
#pragma once

#include "protocol/mesh/source.h"

// Adds a PNG or JPEG to the mesh. `name` is for the warning.
bool texture_decode(MeshBuilder *builder, Bytes image, Bytes name, int32_t *texture);

// The same for the file that the member called `beside` names. Each is decoded once.
bool texture_load(MeshBuilder *builder, const MeshSource *source, const char *beside, Bytes name,
                  int32_t *texture);
