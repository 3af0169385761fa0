#include "server/selftest/case.h"

// The first emitter is inside the ring's tube.
#define EMITTERS                                                                                        \
    "&emitters=[{\"position\":[1,0,0],\"spread\":30,\"rate\":300},{\"position\":[-1,0,1],\"size\":0.4," \
    "\"rate\":900,\"lifetime\":0.6}]"

#define GUTTER "v -1 -2 2\nv -1 2 2\nv 0 -2 0\nv 0 2 0\nv 1 -2 2\nv 1 2 2\nf 1 2 4 3\nf 3 4 6 5\n"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/simulate/particles?format=npz&dt=0.05&steps=8&frames=2&drag=0.3&turbulence=2" EMITTERS,
     .write_body = selftest_write_ring},
    {.target = "/v1/simulate/particles?format=npz&dt=0.1&steps=6&restitution=0" EMITTERS
               "&transforms=[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[1,0,0,0],[0,0,-1,0],[0,2,0,-2],[0,0,"
               "0,1]]]",
     .write_body = selftest_write_ring},
    {.target = "/v1/simulate/particles?dt=0.05&steps=12&restitution=0.2&gravity=0,0.4,-9"
               "&positions=[[0.25,0,0.5],[-0.1,0.3,0.4],[0,-0.5,0.01]]",
     .text = GUTTER},
    {.target = "/v1/simulate/particles?dt=0.5&steps=3&drag=4&positions=[[0,0,0],[1,2,3]]&lifetimes=[1,9]"},
    {.target = "/v1/simulate/particles?format=png&preset=fountain&steps=4&frames=2&width=32&height=40"},
    {.target = "/v1/simulate/particles?format=png&preset=smoke&steps=3&width=32&height=40&radius=0.03"},
    {0},
};
static const SelftestCase PARTICLES = {"particles", REQUESTS};
REGISTER_SELFTEST(PARTICLES);
