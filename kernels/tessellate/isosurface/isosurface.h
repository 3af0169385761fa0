// The surface on which a field equals a level, as an oriented manifold that can be open only where the grid
// ends.
//
// Prepare, count, and then, if the count is acceptable, build. The last two each do a slice of their work and
// return whether it is finished. They leave any error in the stream.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/tessellate/isosurface/march.h"

BEGIN_C

typedef struct IsosurfaceSpec {
    // A volume of a type that isosurface_dtype gives, or a formula in x, y and z. The volume must last,
    // and is uploaded at once if it is not on the device when counting begins.
    const DeviceArray *volume;
    const Formula *formula;
    uint32_t resolution[3]; // of a formula: samples along x, y and z
    bool zyx;               // of a volume: its first index is z, not x

    DVec3 origin, spacing;
    const Transform *affine; // of a volume, in place of those two and `zyx`: from an index to the world
    double level;
    bool inside_above;
    bool close; // caps the surface half a step beyond the outer samples
} IsosurfaceSpec;

typedef enum IsosurfaceStage {
    ISOSURFACE_CLASSIFYING,
    ISOSURFACE_COUNTING,
    ISOSURFACE_SUMMING,
    ISOSURFACE_PLACING,
    ISOSURFACE_CONNECTING,
    ISOSURFACE_BUILT,
} IsosurfaceStage;

typedef struct Isosurface {
    DVec3 origin;            // which the positions are offsets from
    uint64_t triangle_count; // once counted
    uint32_t vertex_count;
    Marching marching; // its positions and triangles, once built

    bool is_oblique;        // it is meshed along the grid's axes, and then moved
    Transform to_positions; // by this

    const DeviceArray *volume;
    uint32_t strip_count;
    IsosurfaceStage stage;
    size_t done; // strips of this stage
} Isosurface;

// The narrowest type that the kernels read and that holds the values of this one.
DType isosurface_dtype(DType dtype);

// Checks the grid. It takes no memory.
bool isosurface_prepare(Isosurface *surface, const IsosurfaceSpec *spec, Error *error);

// About the device memory that it will take besides the volume, if the surface is not unusually intricate.
size_t isosurface_estimate(const Isosurface *surface);

bool isosurface_count(Isosurface *surface, Stream *stream, Arena *arena);
bool isosurface_build(Isosurface *surface, Stream *stream, Arena *arena);

// From 0 to 1.
double isosurface_progress(const Isosurface *surface);

END_C
