#include "server/selftest/case.h"

#define SMALL "/v1/render?width=83&height=61"
// One mirrored, and one squashed.
#define RING_COPIES                                                                                          \
    "&transforms=[[[-1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.4,0.3],[0,0.5,0,0.1],[-0.8,0,0.3,0]," \
    "[0,0,0,1]]]"
#define ALL_PASSES "&format=npz&passes=color,depth,normal,instance,label,triangle"

// Warped, with a colour at each vertex.
#define TINTED_QUAD "v 0 0 0 1 0 0\nv 1 0 0.2 0 0.5 1\nv 1 1 0 1 1 1\nv 0 1 0.2 0 0 0\nf 1 2 3 4\n"

static const SelftestRequest REQUESTS[] = {
    {.target = SMALL, .write_body = selftest_write_ring},
    {.target = SMALL "&shading=flat&samples=1&camera.azimuth=10", .write_body = selftest_write_ring},
    {.target = SMALL "&edges=outline&background=transparent" RING_COPIES, .write_body = selftest_write_ring},
    {.target = SMALL "&edges=wireframe&samples=20&camera.projection=orthographic",
     .write_body = selftest_write_ring},
    {.target = SMALL "&samples=4&split=parts" ALL_PASSES, .write_body = selftest_write_ring},
    {.target = SMALL "&shading=flat&frames=3&camera.distance=1000&camera.fov=0.2",
     .write_body = selftest_write_ring},
    {.target = SMALL "&passes=depth", .write_body = selftest_write_ring},
    {.target = SMALL "&passes=normal" RING_COPIES, .write_body = selftest_write_ring},
    {.target = SMALL "&passes=triangle", .write_body = selftest_write_ring},
    {.target = SMALL "&passes=instance&split=parts", .write_body = selftest_write_ring},
    {.target = SMALL "&edges=wireframe", .text = TINTED_QUAD},
    {0},
};
static const SelftestCase RENDER = {"render", REQUESTS};
REGISTER_SELFTEST(RENDER);
