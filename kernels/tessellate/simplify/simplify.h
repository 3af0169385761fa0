// Simplifying a mesh: small shells are dropped, the rest is smoothed, edges are collapsed, and the result is
// measured against what was kept. The library only estimates its error. So under a tolerance, the vertices
// near any point that is too far off are locked, and the collapses are made again.
//
//     Simplifier simplifier = {.spec = spec, .arena = &arena, .pool = &pool};
//     while (simplifier.stage != SIMPLIFY_DONE) { simplifier_advance(&simplifier, stream, error); }
#pragma once

#include "kernels/tessellate/simplify/deviation.h"
#include "kernels/tessellate/simplify/reduce.h"
#include "kernels/tessellate/simplify/smooth.h"

typedef struct SimplifySpec {
    const Mesh *mesh; // in host memory
    const Topology *topology;
    uint32_t max_triangles; // 0 for no limit. It comes before the tolerance
    double tolerance;       // 0 for none
    uint32_t smooth;
    double min_shell;
    uint32_t piece; // REDUCTION_PIECE, but for tests
    uint64_t most_work;
} SimplifySpec;

typedef enum SimplifyStage {
    SIMPLIFY_EXTRACTING,
    SIMPLIFY_SMOOTHING,
    SIMPLIFY_REDUCING,
    SIMPLIFY_ASSEMBLING,
    SIMPLIFY_MEASURING,
    SIMPLIFY_DONE,
} SimplifyStage;

typedef struct Simplifier {
    SimplifySpec spec;
    Arena *arena;
    Pool *pool;
    SimplifyStage stage;

    Surface surface;
    WedgeMesh wedges;
    Triangle *unreduced;
    uint8_t *locked;
    Smoother smoother;
    Reduction reduction;
    bool by_tolerance; // the reduction's aim; or else max_triangles
    uint32_t attempts;
    Deviation deviation;

    // The result, with deviation.distance and reduction.licence. Its pool is cleared with `pool`, so the
    // simplifier must last as long as that.
    Mesh made;
    Pool made_pool;
} Simplifier;

bool simplifier_advance(Simplifier *self, Stream *stream, Error *error);
