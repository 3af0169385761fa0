// Scanners write NaN where they saw nothing. A reader that sets `allows_gaps` may add such vertices, and must
// call this before builder_finish. It leaves out the faces that use one, or in a point cloud the points
// themselves, and warns. It is for files of one part, whose normals go by vertex.
#pragma once

#include "protocol/mesh/builder/builder.h"

void builder_close_gaps(MeshBuilder *builder);
