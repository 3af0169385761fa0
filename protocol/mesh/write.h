// Mesh files out.
#pragma once

#include "kernels/values/mesh.h"
#include "protocol/format.h"
#include "protocol/output.h"

// `format` is one of MESH_FILE_FORMATS. The mesh must last as long as the output.
bool mesh_write(const Mesh *mesh, Format format, Output *output, Error *error);
