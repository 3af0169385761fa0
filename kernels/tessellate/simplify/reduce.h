// Edge collapses, by libmeshoptimizer. A call of the library cannot be stopped, so a step takes at most a
// piece of the mesh. A large mesh is first cut into slabs, whose borders stay in place, and thinned round by
// round in other directions until it is one piece. The slabs of a piece each have a thread.
#pragma once

#include "kernels/tessellate/simplify/wedges.h"

// Less than a second's work.
enum { REDUCTION_PIECE = 1 << 20 };

// What may be given up to reach the target. Each includes those before it.
typedef enum Licence { KEEP_ALL, MOVE_BORDERS, CROSS_SEAMS } Licence;

typedef struct Reduction {
    WedgeMesh *mesh;       // whose triangles it replaces
    const uint8_t *locked; // by vertex
    uint32_t piece, target;
    double error; // the most, by the library's own estimate
    Licence licence;

    bool done;
    uint32_t round, read, written;
} Reduction;

// Does one piece. Its passing memory is taken beside `pool`.
bool reduction_advance(Reduction *reduction, const Pool *pool, Error *error);
