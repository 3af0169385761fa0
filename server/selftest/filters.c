#include "server/selftest/case.h"

#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

// Noise on steps, in rows that end within a run. Floats have a few values that are not finite, or not normal.
static void write_noise(Output *body, DType dtype, size_t layers, size_t rows, size_t channels) {
    Array array = {DTYPE_FLOAT32, 3, {layers, rows, channels}, .data = NULL};
    float *values = pool_alloc(body->pool, array_count(&array), sizeof *values, &body->error);
    for (size_t at = 0; values && at < array_count(&array); at++) {
        const float odd[] = {NAN, INFINITY, -INFINITY, 0x1p-140F, -0.0F};
        const float value = (float)(random_bits(2, at) % 56 + at / channels % rows / 6 % 2 * 200);
        values[at] = dtype == DTYPE_FLOAT32 && at % 499 == 0 ? odd[at % 5]
                     : dtype == DTYPE_INT16                  ? value * 100 - 9000
                                                             : value;
    }
    array.data = values;
    if (values && array_convert(&array, dtype, body->pool, &body->error)) {
        npy_write(&array, body, &body->error);
    }
}

static void write_rgba(Output *body) {
    write_noise(body, DTYPE_UINT8, 91, 93, 4);
}

static void write_rgb(Output *body) {
    write_noise(body, DTYPE_UINT8, 13, 21, 3);
}

static void write_shorts(Output *body) {
    write_noise(body, DTYPE_INT16, 10, 13, 19);
}

static void write_floats(Output *body) {
    write_noise(body, DTYPE_FLOAT32, 19, 27, 6);
}

static void write_doubles(Output *body) {
    write_noise(body, DTYPE_FLOAT64, 9, 11, 2);
}

#define FILTER "/v1/filter?format=npz&kind="
#define HISTOGRAM "/v1/histogram?format=npz"

static const SelftestRequest REQUESTS[] = {
    {.target = "/v1/filter?format=png&sigma=2.3", .write_body = write_rgba},
    {.target = FILTER "gaussian&volume=true&sigma=0.7,9,1.5", .write_body = write_shorts},
    {.target = FILTER "gaussian&sigma=0.6", .write_body = write_floats},
    {.target = FILTER "sobel", .write_body = write_rgb},
    {.target = FILTER "sobel&volume=true", .write_body = write_floats},
    {.target = "/v1/filter?format=png&kind=sobel", .write_body = write_doubles},
    {.target = FILTER "bilateral&sigma=3&radius=2,5&sigma_value=20", .write_body = write_rgba},
    {.target = FILTER "bilateral", .write_body = write_rgb},
    {.target = FILTER "bilateral&sigma=3&radius=1,1", .write_body = write_rgba},
    {.target = FILTER "bilateral&sigma=3&radius=1,3", .write_body = write_rgba},
    {.target = FILTER "bilateral&sigma=3&radius=1,4", .write_body = write_rgba},
    {.target = FILTER "bilateral&sigma=3&radius=1,9", .write_body = write_rgba},
    {.target = FILTER "bilateral&sigma_value=40", .write_body = write_floats},
    {.target = FILTER "bilateral&volume=true&sigma_value=2000", .write_body = write_shorts},
    {.target = FILTER "median&radius=2", .write_body = write_rgb},
    {.target = FILTER "median&volume=true", .write_body = write_shorts},
    {.target = FILTER "median", .write_body = write_floats},
    {.target = FILTER "median", .write_body = write_doubles},
    {.target = HISTOGRAM, .write_body = write_rgba},
    {.target = HISTOGRAM, .write_body = write_rgb},
    {.target = HISTOGRAM "&bins=1000", .write_body = write_shorts},
    {.target = HISTOGRAM "&bins=9000&range=0,250", .write_body = write_floats},
    {.target = HISTOGRAM "&bins=17", .write_body = write_doubles},
    {0},
};
static const SelftestCase FILTERS = {"filters", REQUESTS};
REGISTER_SELFTEST(FILTERS);
