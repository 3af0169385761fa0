#include "server/selftest/case.h"

#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

enum { BOX_COUNT = 5000 };

// Small boxes around one that holds them all, and some far away, so that the order takes a second round and a
// search is cut into ranges. A tenth of them move with `time`.
static double box_side(uint32_t row, uint32_t column, uint32_t time) {
    const double centre =
        row % 100 == 1 ? 1e12 : 20.0 * random_unit(row % 10 ? 0 : time, 3 * row + column % 3);
    const double half = row == 0 ? 30 : random_unit(100, row);
    return column < 3 ? centre - half : centre + half;
}

static void write_boxes(Output *body, DType dtype, uint32_t time) {
    double *sides = pool_alloc(body->pool, BOX_COUNT, 6 * sizeof *sides, &body->error);
    uint32_t *numbers = sides ? pool_alloc(body->pool, BOX_COUNT, sizeof *numbers, &body->error) : NULL;
    if (!numbers) {
        return;
    }
    for (uint32_t row = 0; row < BOX_COUNT; row++) {
        numbers[row] = row * 0x9E3779B1U | (row == 0 ? INT32_MAX : 0);
        for (uint32_t column = 0; column < 6; column++) {
            sides[6 * row + column] = box_side(row, column, time);
        }
    }
    Column columns[] = {
        {.name = "boxes", .array = {DTYPE_FLOAT64, 2, {BOX_COUNT, 6}, .data = sides}},
        {.name = "ids", .array = {DTYPE_INT32, 1, {BOX_COUNT}, .data = numbers}},
        {.name = "groups", .array = {DTYPE_UINT32, 1, {BOX_COUNT}, .data = numbers}},
        {.name = "masks", .array = {DTYPE_UINT32, 1, {BOX_COUNT}, .data = numbers}},
    };
    if (array_convert(&columns[0].array, dtype, body->pool, &body->error)) {
        npz_write(columns, COUNT_OF(columns), body, &body->error);
    }
}

static void write_boxes_before(Output *body) {
    write_boxes(body, DTYPE_FLOAT32, 0);
}

static void write_boxes_after(Output *body) {
    write_boxes(body, DTYPE_FLOAT64, 1);
}

static const SelftestRequest BROADPHASE_REQUESTS[] = {
    {.target = "/v1/broadphase?format=npz", .write_body = write_boxes_before},
    {.target = "/v1/broadphase?format=npz&margin=0.5", .write_body = write_boxes_after},
    {.target = "/v1/broadphase",
     .text = "{\"boxes\": [[\"-inf\", \"-inf\", -1, \"inf\", \"inf\", 0], [0, 0, -0.0, 0, 0, 1], [0, 0, 1, "
             "0, 0, 1]]}"},
    {0},
};
static const SelftestCase BROADPHASE = {"broadphase", BROADPHASE_REQUESTS};
REGISTER_SELFTEST(BROADPHASE);

static const SelftestRequest WORLD_REQUESTS[] = {
    {.target = "/v1/worlds/selftest/step?format=npz", .write_body = write_boxes_before},
    {.target = "/v1/worlds/selftest/step?format=npz&since=w0000000000000001",
     .write_body = write_boxes_after},
    {0},
};
static const SelftestCase WORLD = {"world", WORLD_REQUESTS};
REGISTER_SELFTEST(WORLD);

// The ring's parts share their rims, so they touch exactly. Its copies cross, or pass close by.
#define RING_COPIES                                                                                          \
    "&transforms=[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.8,0.3],[0,1,0,0.1],[-0.8,0,0.6,0],[0," \
    "0,0,1]],"                                                                                               \
    "[[0.8,-0.6,0,0],[0.6,0.8,0,0],[0,0,1,1.1],[0,0,0,1]]]"

// The rings cross in the first pose, are apart in the second, and one is inside the other in the third.
#define RING_POSES                                                                                           \
    "&transforms=[[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.8,0.3],[0,1,0,0.1],[-0.8,0,0.6,0],["  \
    "0,0,0,1]]],"                                                                                            \
    "[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.8,-0.6,0,0.4],[0.6,0.8,0.2,0],[0,0,-1,1.4],[0,0,0,1]]]," \
    "[[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.05,0,0,1],[0,0.05,0,0],[0,0,0.05,0],[0,0,0,1]]]]"

static const SelftestRequest COLLIDE_REQUESTS[] = {
    {.target = "/v1/collide?format=npz&mode=any" RING_POSES, .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz&mode=distance&solid=true" RING_POSES,
     .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz&solid=true&overlap=true&precision=0.1" RING_POSES,
     .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz&fields=pairs&clearance=0.4&ignore=[[1,0]]" RING_COPIES,
     .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz&split=parts", .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz" RING_COPIES, .write_body = selftest_write_ring},
    {.target = "/v1/collide?format=npz&clearance=0.4" RING_COPIES, .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase COLLIDE = {"collide", COLLIDE_REQUESTS};
REGISTER_SELFTEST(COLLIDE);
