// Mesh files out.
#pragma once

#include "kernels/asset/asset.h"
#include "protocol/results/format.h"
#include "protocol/results/output.h"

// `format` is one of MESH_FILE_FORMATS. The asset must last as long as the output.
bool mesh_write(const Asset *asset, Format format, Output *output, Error *error);
