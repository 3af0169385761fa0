#include "server/selftest/case.h"

#include <stdio.h>

#include "kernels/maths/maths.h"

// A rough slope in survey coordinates, as XYZ with colours. The count is no multiple of three.
static void write_survey(Output *body) {
    for (uint32_t point = 0; point < 2000; point++) {
        const int x = (int)(random_bits(1, point) % 4000), y = (int)(random_bits(2, point) % 4000);
        const int z = x / 3 + (int)(random_bits(3, point) % 200);
        char line[96];
        snprintf(line, sizeof line, "%d.%02d %d.%02d %d.%02d %d %d 90\n", 665000 + x / 100, x % 100,
                 5648000 + y / 100, y % 100, 230 + z / 100, z % 100, x / 16, y / 16);
        output_text(body, line);
    }
}

#define VIEW "format=npz&width=48&height=40&camera.azimuth=20"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/intersect?" VIEW "&fields=t,triangle,point,normal", .write_body = write_survey},
    {.target = "/v1/intersect?" VIEW "&mode=all&radius=1.5", .write_body = write_survey},
    {.target = "/v1/nearest?format=npz&points=[[665010,5648020,240],[665100,5647000,0]]",
     .write_body = write_survey},
    {.target =
         "/v1/visibility?format=npz&points=[[665010,5648020,200]]&directions=[[0,0,1],[0.1,0,1],[1,0,0]]",
     .write_body = write_survey},
    {.target = "/v1/render?width=48&height=40&edges=wireframe", .write_body = write_survey},
    {.target = "/v1/"
               "render?width=40&height=30&shading=path&samples=2&radius=0.3&points=[[0,0,0.6],[1,1,0.7]]&"
               "colors=[[255,0,0],[0,90,255]]",
     .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase POINT_CLOUD = {"point_cloud", REQUESTS};
REGISTER_SELFTEST(POINT_CLOUD);
