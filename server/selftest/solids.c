#include "server/selftest/case.h"

// Two tetrahedra that share an edge, a triangle that pierces one, another turned over beside it, a doubled
// face and two with no area.
static const char FLAWED[] =
    "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nv -1 0 0\nv 0 -1 0\nv 0.2 0.2 -1\nv 0.3 0.2 2\nv 2 2 0.5\n"
    "v 2 3 0.1\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 11\nf 1 6 5\nf 1 5 4\nf 5 6 4\nf 6 1 4\n"
    "f 7 8 9\nf 8 9 10\nf 1 6 5\nf 5 1 2\nf 4 11 2\n";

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
    {.target = "/v1/slice?format=json&heights=[0,0.3,1]", .text = FLAWED},
    // It collapses no edges, so that the pinned hash does not depend on the version of libmeshoptimizer.
    {.target = "/v1/tessellate/simplify?format=npz&smooth=2&min_shell=0.01",
     .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase SOLIDS = {"solids", SOLID_REQUESTS};
REGISTER_SELFTEST(SOLIDS);
