#include "server/selftest/case.h"

#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

// Noise, so that every pattern of a cell occurs, in rows that end within their second strip.
static void write_volume(Output *body, DType dtype) {
    enum { LAYERS = 14, ROWS = 17, COLUMNS = 45, COUNT = LAYERS * ROWS * COLUMNS };
    float *samples = pool_alloc(body->pool, COUNT, sizeof *samples, &body->error);
    for (uint32_t at = 0; samples && at < COUNT; at++) {
        const float odd[] = {NAN, INFINITY, -INFINITY, 0x1p-140F};
        samples[at] = dtype == DTYPE_FLOAT32 && at % 23 == 0 ? odd[at % 4] : (float)(random_bits(1, at) % 16);
    }
    Array volume = {DTYPE_FLOAT32, 3, {LAYERS, ROWS, COLUMNS}, .data = samples};
    if (samples && array_convert(&volume, dtype, body->pool, &body->error)) {
        npy_write(&volume, body, &body->error);
    }
}

static void write_floats(Output *body) {
    write_volume(body, DTYPE_FLOAT32);
}

static void write_bytes(Output *body) {
    write_volume(body, DTYPE_UINT8);
}

static void write_shorts(Output *body) {
    write_volume(body, DTYPE_INT16);
}

#define ISOSURFACE "/v1/tessellate/isosurface?format=npz"

static const SelftestRequest ISOSURFACE_REQUESTS[] = {
    {.target = ISOSURFACE "&level=7.3&spacing=0.1,0.2,0.3&origin=500000,4000000,300",
     .write_body = write_floats},
    {.target = ISOSURFACE "&level=8&axes=zyx&inside=above", .write_body = write_bytes},
    {.target = ISOSURFACE "&level=8&affine=[[0,2,0.5,7],[1,0,0,8],[0,0.3,3,9],[0,0,0,1]]",
     .write_body = write_bytes},
    {.target = ISOSURFACE "&level=6.5", .write_body = write_shorts},
    {.target = ISOSURFACE "&level=6.5&inside=above&close=true", .write_body = write_shorts},
    {.target = ISOSURFACE,
     .text = "{\"formula\": \"sin(x) * cos(y) + sin(y) * cos(z) + sin(z) * cos(x) + log(x + 3) / 9\", "
             "\"domain\": [-4, -4, -4, 4, 4, 4], \"resolution\": [40, 30, 20]}"},
    {0},
};
static const SelftestCase ISOSURFACES = {"isosurface", ISOSURFACE_REQUESTS};
REGISTER_SELFTEST(ISOSURFACES);

// A coloured prism with UVs. One wall is loose and turned over; a fin stands on an edge, a triangle hangs
// from a vertex, and one face has collapsed.
static const char CAGE[] =
    "v 1 0 0 1 0 0\nv 0.3 0.9 0 0 1 0\nv -0.8 0.6 0 0 0 1\nv -0.8 -0.6 0 1 1 0\nv 0.3 -0.9 0 0 1 1\n"
    "v 1 0 1 1 0 1\nv 0.3 0.9 1.1 1 1 1\nv -0.8 0.6 1\nv -0.8 -0.6 1.2\nv 0.3 -0.9 1\n"
    "v 1 0 0\nv 0.3 -0.9 1\nv 2 1 0.5\nv -2 0 2\nv -2 1 2\n"
    "vt 0 0\nvt 1 0\nvt 1.5 1\nvt 0.3 0.8\nvt -0.2 0.5\n"
    "f 5/5 4/4 3/3 2/2 1/1\nf 6/1 7/2 8/3 9/4 10/5\nf 1/1 2/2 7/3 6/4\nf 2/1 3/2 8/3 7/4\nf 3/1 4/2 9/3 8/4\n"
    "f 4/1 5/2 10/3 9/4\nf 12/1 6/2 11/3 5/4\no extras\nf 1/1 2/2 13/3\nf 9/1 14/2 15/3\nf 1 11 2\n";

#define SUBDIVISION "/v1/tessellate/subdivision?"
#define CREASES "&creases=[[5,6,1.5],[6,7,0.25],[6,1,2.75],[2,3,10]]"

static const SelftestRequest SUBDIVISION_REQUESTS[] = {
    {.target = SUBDIVISION "format=npz&levels=2&limit=true&displacement=sin(9*x)*z/5",
     .write_body = selftest_write_ring},
    {.target = SUBDIVISION "format=glb&levels=4&limit=true" CREASES, .text = CAGE},
    {.target = SUBDIVISION "format=glb&levels=4&limit=true&scheme=loop" CREASES, .text = CAGE},
    {.target =
         SUBDIVISION "format=obj&levels=3&scheme=bilinear&weld=false&displacement=[[0,0.1,0.3],[0.2,0,0.1]]",
     .text = CAGE},
    {0},
};
static const SelftestCase SUBDIVISIONS = {"subdivision", SUBDIVISION_REQUESTS};
REGISTER_SELFTEST(SUBDIVISIONS);
