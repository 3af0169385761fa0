#include "server/selftest/case.h"

#define SMALL "/v1/render?width=45&height=34"
#define CORNER "&clip=0.3,0.2,1,0.1,1,0,0,0.9"
// One mirrored, and one squashed, which overlap.
#define RING_COPIES                                                                                          \
    "&transforms=[[[-1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.4,0.3],[0,0.5,0,0.1],[-0.8,0,0.3,0]," \
    "[0,0,0,1]]]"

// One tetrahedron inside another that has a face wound the wrong way, and an open fin.
#define NESTED                                                                                               \
    "v 0 0 0\nv 4 0 0\nv 0 4 0\nv 0 0 4\nv .5 .5 .5\nv 2.5 .5 .5\nv .5 2.5 .5\nv .5 .5 2.5\nv 3 3 0\n"       \
    "f 1 2 3\nf 1 2 4\nf 1 4 3\nf 2 3 4\no core\nf 5 7 6\nf 5 6 8\nf 5 8 7\nf 6 7 8\no fin\nf 2 3 9\nf 3 4 " \
    "9\n"

static const SelftestRequest REQUESTS[] = {
    {.target = SMALL CORNER "&edges=outline&samples=8", .write_body = selftest_write_ring},
    {.target = SMALL CORNER RING_COPIES "&samples=4&format=npz&passes=color,depth,normal,instance,albedo",
     .write_body = selftest_write_ring},
    {.target = SMALL CORNER "&samples=2&split=parts&ground=shadow&material.transmission=0.9",
     .write_body = selftest_write_ring},
    {.target = SMALL CORNER "&shading=path&samples=2&ground=shadow&edges=wireframe&material.emission=0.2,0,0",
     .write_body = selftest_write_ring},
    {.target = SMALL "&clip=0,0,1,1&format=npz&samples=1&passes=color,triangle&scalars=0,1,2,3,4,5,6,7,8",
     .text = NESTED},
    {.target =
         SMALL "&parts=core&scalars=[0,1,2,3,4,5,null,7,8,9]&colormap=turbo&range=8,0&material.roughness=0.3",
     .text = NESTED},
    {.target = SMALL "&points=[[0,0,0],[1,0,0],[0,1,0]]&radius=0.6&scalars=1,2,3&clip=0,0,1,0.2&samples=2"},
    {0},
};
static const SelftestCase SECTION = {"section", REQUESTS};
REGISTER_SELFTEST(SECTION);
