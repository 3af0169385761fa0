// Uniform subdivision of a cage, with limit positions and displacement.
//
// Begin, advance until it is done, and end. A Subdivision points into itself, so it must stay where it is.
#pragma once

#include "kernels/arrays/device_array.h"
#include "kernels/tessellate/subdivision/cage.h"
#include "kernels/tessellate/subdivision/displace.h"
#include "kernels/tessellate/subdivision/rules.h"

BEGIN_C

enum { SUBDIVISION_MAX_LEVELS = 13, PASSES_PER_LEVEL = 5 };

// The most triangles whose corners have 32-bit numbers.
#define SUBDIVISION_MAX_TRIANGLES (UINT32_MAX / 3 - 1)

typedef struct Displacement {
    const Formula *formula;   // in x, y and z; or
    const DeviceArray *image; // not empty and of 1 to 4 channels, for a cage with UVs; or neither
    double scale, midlevel;
    DVec3 origin; // of the cage's positions
} Displacement;

typedef struct SubdivisionSpec {
    CageSpec cage; // of triangles, for Loop
    Scheme scheme;
    uint32_t levels; // from 1
    bool limit;
    Displacement displacement;
} SubdivisionSpec;

// A kernel over `count` items. Its arguments start with the first item of a launch.
typedef struct SubdivisionPass {
    const Kernel *kernel;
    uint32_t *args;
    uint32_t count, cost;
} SubdivisionPass;

typedef struct Subdivision {
    Cage cage;
    uint32_t vertex_count, triangle_count;
    DeviceVec3 positions;
    DeviceColors colors;       // if the cage has them
    DeviceTriangles triangles; // in the order of the cage's sides, which each make as many
    DeviceVec2 uvs;            // likewise; three for each triangle

    Refining refinings[SUBDIVISION_MAX_LEVELS];
    Settling settling;
    ImageFlattening flattening;
    Displacing displacing;
    SubdivisionPass passes[(SUBDIVISION_MAX_LEVELS + 1) * PASSES_PER_LEVEL];
    uint32_t pass_count, pass, done_in_pass;
    uint64_t cost, cost_done;
} Subdivision;

// How many triangles this many of the cage's sides make.
uint64_t subdivision_triangles(const SubdivisionSpec *spec, uint64_t sides);

// About the most device memory that it takes.
size_t subdivision_estimate(const SubdivisionSpec *spec);

// Builds the cage, and takes all the memory. It may make at most SUBDIVISION_MAX_TRIANGLES.
bool subdivision_begin(Subdivision *subdivision, const SubdivisionSpec *spec, Stream *stream, Arena *arena,
                       Error *error);

// Does a slice of the work, and returns whether it is all done. It leaves any error in the stream.
bool subdivision_advance(Subdivision *subdivision, Stream *stream);

// Says whether the result is sound.
bool subdivision_end(const Subdivision *subdivision, Stream *stream, Error *error);

END_C
