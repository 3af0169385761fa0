// Adaptive meshes of height fields, by greedy insertion into a Delaunay triangulation: Garland and Heckbert,
// "Fast Polygonal Approximation of Terrains and Height Fields", 1995. Where they insert the one worst sample
// at a time, each round here inserts every sample that is the worst in its neighbourhood.
//
//     Heightfield field = {.spec = spec, .arena = &arena};
//     while (field.stage != HEIGHTFIELD_REFINED) { heightfield_advance(&field, stream, error); }
//     heightfield_assemble(&field, stream, true, &mesh, error);
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/tessellate/heightfield/faces.h"
#include "kernels/tessellate/heightfield/sample_kernels.h"

typedef struct HeightfieldSpec {
    GridAxis x, y;

    const Formula *formula; // in x and y; or NULL, and then:
    DeviceArray raster;     // rows x columns, perhaps x channels, of a raster_dtype
    HeightEncoding encoding;
    double nodata; // NaN for none
    double z_scale;

    double tolerance; // NaN for a default that suits the heights
    bool relative, lock_border;
    bool without_origin; // the mesh's positions are world coordinates, as STL has them
    double base;         // 0 for none
    uint64_t budget;     // of triangles: refinement stops there. 0 for none
    uint64_t limit;      // of triangles: more is an error
} HeightfieldSpec;

typedef enum HeightfieldStage {
    HEIGHTFIELD_SAMPLING,
    HEIGHTFIELD_SKETCHING, // a head start for the inside of a locked border
    HEIGHTFIELD_OUTLINING, // inserting the required samples
    HEIGHTFIELD_REFINING,
    HEIGHTFIELD_REFINED,
} HeightfieldStage;

typedef struct Heightfield {
    HeightfieldSpec spec;
    Arena *arena; // for what lasts from one call to the next
    HeightfieldStage stage;
    double progress; // 0 to 1, roughly

    Grid grid;
    uint32_t sampled;
    double lowest, highest, tolerance;

    DeviceFaces faces;
    uint32_t face_count, face_capacity;
    uint64_t triangle_count; // of the mesh, once it is outlined
    uint32_t rounds;
    uint64_t bar;   // under a budget: bids below it have no chance yet, and sit the round out
    double calmest; // near a budget's end: the lowest grade that the best bid has had
} Heightfield;

// In scratch memory.
typedef struct HeightfieldMesh {
    uint32_t vertex_count, triangle_count;
    DVec3 origin;
    DeviceVec3 positions;
    DeviceDVec3 vertices; // the same before rounding, if asked for
    DeviceTriangles triangles;
    double max_error;     // of `vertices`, at any sample
    double rounded_error; // a bound on that of `positions`
} HeightfieldMesh;

// About the most device memory that it will take.
size_t heightfield_estimate(const HeightfieldSpec *spec);

// Always false, with the error for a raster that has colours and no encoding.
bool heightfield_refuse_colors(Error *error);

// Does a slice of the work.
bool heightfield_advance(Heightfield *field, Stream *stream, Error *error);

// For a picture: moves the mesh's heights to run from 0 up to `share` of `width`.
void heightfield_flatten(const Heightfield *field, Stream *stream, double share, double width,
                         HeightfieldMesh *mesh);

bool heightfield_assemble(const Heightfield *field, Stream *stream, bool with_vertices, HeightfieldMesh *mesh,
                          Error *error);
