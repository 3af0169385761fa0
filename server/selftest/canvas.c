#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"
#include "server/selftest/case.h"

// A dark, speckled disc on a colourful ground.
static void write_frame(Output *body) {
    enum { WIDTH = 97, HEIGHT = 61 };
    uint8_t *samples = pool_alloc(body->pool, (size_t)WIDTH * HEIGHT, 3, &body->error);
    for (int at = 0; samples && at < WIDTH * HEIGHT * 3; at++) {
        const int x = at / 3 % WIDTH - 40, y = at / 3 / WIDTH - 25;
        samples[at] = (uint8_t)((x * x + y * y < 300 ? 0 : 150) + random_bits(1, at) % 106);
    }
    if (samples) {
        npy_write(&(Array){DTYPE_UINT8, 3, {HEIGHT, WIDTH, 3}, .data = samples}, body, &body->error);
    }
}

static const SelftestRequest REQUESTS[] = {
    {"PUT", "/v1/canvases/selftest?width=131&height=77&particles=3001&lifetime=30", .text = ""},
    {.target = "/v1/canvases/selftest/step?steps=9", .text = ""},
    {.target = "/v1/canvases/selftest/step?steps=40&scale=4", .write_body = write_frame},
    {.target = "/v1/canvases/selftest/step?view=level&scale=3", .write_body = write_frame},
    {.target = "/v1/canvases/selftest/step?view=force&steps=7", .text = ""},
    {.target = "/v1/canvases/selftest/step?view=camera&steps=0", .text = ""},
    {.target = "/v1/canvases/selftest/step?format=npz&fields=level,force,particles,swirl,ages,colors",
     .text = ""},
    // A crowd, whose light is added in no fixed order.
    {"PUT", "/v1/canvases/selftest?width=5&height=3&particles=60000", .text = ""},
    {.target = "/v1/canvases/selftest/step?steps=3", .text = ""},
    {0},
};

static const SelftestCase CANVAS = {"canvas", REQUESTS};
REGISTER_SELFTEST(CANVAS);
