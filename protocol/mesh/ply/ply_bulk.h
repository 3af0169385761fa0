// The quick way through a little-endian PLY's rows, for the layouts that scanners and most programs write.
#pragma once

#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/ply/ply_header.h"

// Takes rows from the element's start for as long as they are plain and sound, perhaps none. The general
// reader goes on from there, and is the one to explain a bad row. The builder has room for them.
bool ply_take_bulk(const PlyHeader *header, const PlyElement *element, Scanner *scanner, MeshBuilder *builder,
                   uint64_t *taken);
