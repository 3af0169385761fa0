// OpenCASCADE behind a C interface: it reads a STEP file, tessellates the solids, and hands over their faces.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/error.h"
#include "kernels/geometry/mesh.h"

BEGIN_C

// One face of a solid, placed in the assembly and in the file's unit.
typedef struct CadFace {
    const DVec3 *positions;
    const Vec3 *normals;       // zero where the surface has none, as at a cone's tip
    const Triangle *triangles; // they face outwards
    uint32_t vertex_count, triangle_count;
    Color color; // or none
} CadFace;

// Either call ends the reading by setting the error and returning false.
typedef struct CadSink {
    void *context;
    bool (*begin_part)(void *context, const char *name);
    bool (*add_face)(void *context, const CadFace *face);
} CadSink;

typedef struct CadReport {
    const char *unit;
    size_t failed_faces, hidden_parts, damaged_entities;
    bool has_curves;
} CadReport;

// `tolerance` is how far a triangle may lie from its surface, in the file's unit. With 0, each part gets one
// from its own size.
bool cascade_read(Bytes file, double tolerance, uint64_t max_instances, const CadSink *sink,
                  CadReport *report, Error *error);

END_C
