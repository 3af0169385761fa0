#include "server/selftest/case.h"

// Two tetrahedra that share an edge, a triangle that pierces one, another turned over beside it, a doubled
// face and two with no area.
static const char FLAWED[] =
    "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv -1 0 0\nv 0 -1 0\nv 0.2 0.2 -1\nv 0.3 0.2 2\nv 2 2 0.5\n"
    "v 2 3 0.1\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 11\nf 1 6 5\nf 1 5 4\nf 5 6 4\nf 6 1 4\n"
    "f 7 8 9\nf 8 9 10\nf 1 6 5\nf 5 1 2\nf 4 11 2\n";

// A tetrahedron inside another, and a third beside them.
static const char NESTED[] =
    "v 0 0 0\nv 9 0 0\nv 0 9 0\nv 0 0 9\nv 1 1 1\nv 3 1 1\nv 1 3 1\nv 1 1 3\nv -3 0 1\nv -1 0 1\nv -3 2 1\n"
    "v -3 0 3\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\nf 5 7 6\nf 5 6 8\nf 6 7 8\nf 7 5 8\nf 9 11 10\nf 9 10 12\n"
    "f 10 11 12\nf 11 9 12\n";

#define TWO_RINGS                                                                                            \
    "&transforms=[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[-1.2,0,0.8,0.3],[0,1,0,4],[1.6,0,0.6,0],[0,0," \
    "0,1]]]"

static const SelftestRequest SOLID_REQUESTS[] = {
    {.target = "/v1/inspect?format=npz", .write_body = selftest_write_ring},
    {.target = "/v1/inspect?fields=centroid,inertia,edges,pairs", .text = FLAWED},
    {.target = "/v1/sample?format=npz&count=5000&seed=7" TWO_RINGS, .write_body = selftest_write_ring},
    {.target = "/v1/slice?format=npz&heights=[0.2,0,-0.31,9,0.2]" TWO_RINGS,
     .write_body = selftest_write_ring},
    {.target = "/v1/slice?format=npz&heights=[-0.5,0.1,1]&normal=1,2,3&split=parts",
     .write_body = selftest_write_ring},
    {.target = "/v1/slice?format=svg&heights=[0,0.3,1]", .text = FLAWED},
    {.target = "/v1/inspect?format=json", .text = NESTED},
    {.target = "/v1/slice?format=json&heights=[0.5,2]", .text = NESTED},
    // It collapses no edges, so that the pinned hash does not depend on the version of libmeshoptimizer.
    {.target = "/v1/tessellate/simplify?format=npz&smooth=2&min_shell=0.01",
     .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase SOLIDS = {"solids", SOLID_REQUESTS};
REGISTER_SELFTEST(SOLIDS);
