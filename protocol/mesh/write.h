// Mesh files out.
#pragma once

#include "kernels/geometry/mesh.h"
#include "protocol/results/format.h"
#include "protocol/results/output.h"

// `format` is one of MESH_FILE_FORMATS. The mesh must last as long as the output.
bool mesh_write(const Mesh *mesh, Format format, Output *output, Error *error);
