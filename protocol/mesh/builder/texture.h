// The images of textures. One that is missing or unreadable costs a warning, not the model: its number is
// NO_IMAGE.
#pragma once

#include "protocol/mesh/source/source.h"

// Adds an image whose texels the caller fills, with a copy of `file`. The pointer is good until the next.
Image *builder_add_image(MeshBuilder *builder, uint32_t width, uint32_t height, Bytes file);

// Adds an image file to the asset. `name` is for the warning.
bool texture_decode(MeshBuilder *builder, Bytes image, Bytes name, int32_t *texture);

// The same for the file that the member called `beside` names. Each is decoded once.
bool texture_load(MeshBuilder *builder, const MeshSource *source, const char *beside, Bytes name,
                  int32_t *texture);
