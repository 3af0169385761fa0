// An asset's materials and lights, as readers add them. Each takes the next number: the asset's count of them
// before the call.
#pragma once

#include "protocol/mesh/builder/builder.h"

// A reader may go on changing it. builder_finish brings its numbers within their ranges.
bool builder_add_material(MeshBuilder *builder, Material material);

bool builder_add_light(MeshBuilder *builder, PunctualLight light);

// Brings its factors within their ranges.
void material_hold_in_range(Material *m);

// For builder_finish. It also drops the textures of a mesh that has no UVs.
void materials_finish(Asset *asset);
