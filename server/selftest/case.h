// A case of `facetd selftest`: requests that run on two devices, whose replies must be the same bytes.
// Together the cases must launch every kernel. Each should take well under a second on one core.
#pragma once

#include "protocol/results/output.h"

typedef struct SelftestRequest {
    const char *method; // NULL for POST
    const char *target; // "/v1/render?width=64"
    const char *text;   // the body; or
    void (*write_body)(Output *body);
    bool unpinned; // a system library encodes its reply, so no hash of it is kept
} SelftestRequest;

typedef struct SelftestCase {
    const char *name;
    const SelftestRequest *requests; // in order, ending with {0}
} SelftestCase;

#define REGISTER_SELFTEST(selftest) REGISTER(selftests, SelftestCase, selftest)
REGISTRY(selftests, SelftestCase);

// A body for any case: a closed, bumpy ring of some thousands of quads in three named parts, as OBJ. It lies
// around the z axis, within [-1.5, 1.5] in x and y and [-0.5, 0.5] in z.
void selftest_write_ring(Output *body);
