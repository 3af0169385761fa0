#include "server/selftest/case.h"

#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

enum { ROWS = 75, COLUMNS = 190, NO_DATA = 255 };

// Rough hills of whole numbers from 0 to 250, with a few holes.
static double hill(uint32_t row, uint32_t column, uint32_t channel) {
    if (random_unit(0, row * COLUMNS + column) < 0.001F) {
        return NO_DATA;
    }
    const double swell = sincos_degrees(3.0 * column).sin * sincos_degrees(7.0 * row).cos;
    return floor(120 + 120 * swell + 10 * random_unit(1 + channel, row * COLUMNS + column));
}

static void write_hills(Output *body, DType dtype, uint32_t channels) {
    Array raster = {DTYPE_FLOAT64, channels == 1 ? 2 : 3, {ROWS, COLUMNS, channels}, .data = NULL};
    double *heights = pool_alloc(body->pool, array_count(&raster), sizeof *heights, &body->error);
    for (uint32_t at = 0; heights && at < array_count(&raster); at++) {
        heights[at] = hill(at / channels / COLUMNS, at / channels % COLUMNS, at % channels);
    }
    raster.data = heights;
    if (heights && array_convert(&raster, dtype, body->pool, &body->error)) {
        npy_write(&raster, body, &body->error);
    }
}

static void write_float_hills(Output *body) {
    write_hills(body, DTYPE_FLOAT32, 1);
}

static void write_whole_hills(Output *body) {
    write_hills(body, DTYPE_INT16, 1);
}

static void write_colored_hills(Output *body) {
    write_hills(body, DTYPE_UINT8, 4);
}

#define ROUTE "/v1/tessellate/heightfield"

static const SelftestRequest RASTER_REQUESTS[] = {
    {.target = ROUTE "?format=npz&tolerance=6&base=3", .write_body = write_float_hills},
    {.target = ROUTE "?format=npz&tolerance=8&nodata=255&lock_border=true&base=1",
     .write_body = write_whole_hills},
    {.target = ROUTE "?format=ply&max_triangles=1500&z_scale=0.37&origin=500000.1,4000000.7&spacing=30.1,0.3",
     .write_body = write_whole_hills},
    {.target = ROUTE "?format=npz&encoding=terrain-rgb&tolerance=60000", .write_body = write_colored_hills},
    {0},
};
static const SelftestCase RASTER = {"heightfield", RASTER_REQUESTS};
REGISTER_SELFTEST(RASTER);

// With no tolerance nearly every sample is a vertex, so that all the formula's values are compared.
#define EVERY_SAMPLE ROUTE "?format=npz&tolerance=0&resolution=33&domain=-3.1,-2.3,2.9,1.7&formula="

static const SelftestRequest FORMULA_REQUESTS[] = {
    {.target = ROUTE "?format=npz&error=relative&tolerance=0.01&domain=0,0,2048,2048&resolution=257",
     .text = "{\"formula\": \"(x+512)^2 + (y+512)^4 * (x+512)\"}"},
    {.target = EVERY_SAMPLE "sin(x*1e15)*cos(y*99)-tan(x*y)"},
    {.target = EVERY_SAMPLE "exp(x*y)*log(x)-abs(x)^y*sqrt(2-y)/x^-3"},
    {.target = EVERY_SAMPLE "asin(x/3)*acos(y/3)-atan(x*y)*atan2(y,x)-tanh(x*y)"},
    {.target = EVERY_SAMPLE "mod(x*1e9,y)-min(x,y)*max(x*x,y,0.5)-floor(x)*ceil(y)*sign(x*y)"},
    {0},
};
static const SelftestCase FORMULA = {"formula", FORMULA_REQUESTS};
REGISTER_SELFTEST(FORMULA);
