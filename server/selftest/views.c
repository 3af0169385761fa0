#include "server/selftest/case.h"

#define SMALL "?width=43&height=31"
#define LENS "&camera.distortion=-0.3,0.1,0.004,-0.003,0.02&camera.intrinsics=45,0,21,0,44,16,0,0,1"
#define CAMERAS \
    "&cameras=[{\"elevation\":15},{\"eye\":[3,-3,1],\"distortion\":[0.2,0,0.01,0]},{\"azimuth\":50}]"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/render" SMALL CAMERAS "&samples=2&split=parts&passes=color,label,flow,boxes&format=npz",
     .write_body = selftest_write_ring},
    {.target = "/v1/render" SMALL LENS "&samples=2&frames=6&passes=color,depth,flow,boxes&format=zip",
     .write_body = selftest_write_ring},
    {.target = "/v1/render" SMALL LENS "&shading=path&samples=2", .write_body = selftest_write_ring},
    {.target = "/v1/render" SMALL "&clip=0,0,1,0.1,0,0,-1,0.1&passes=boxes&format=npz"
               "&transforms=[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[1,0,0,0.2],[0,1,0,0],[0,0,1,0],[0,0,"
               "0,1]]]",
     .write_body = selftest_write_ring},
    {.target = "/v1/intersect" SMALL LENS "&format=npz", .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase VIEWS = {"views", REQUESTS};
REGISTER_SELFTEST(VIEWS);
