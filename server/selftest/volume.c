#include "server/selftest/case.h"

#include "kernels/arrays/elements.h"
#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

enum { SIDE_I = 29, SIDE_J = 22, SIDE_K = 35, SAMPLE_COUNT = SIDE_I * SIDE_J * SIDE_K };

#define SMALL "/v1/render?width=45&height=37"
#define SHEARED "&affine=[[-1,0.2,0,9],[0,1.1,0.3,-4],[0.1,0,0.8,2],[0,0,0,1]]"
#define PLATE "&mesh.job=tessellate/heightfield&mesh.heights=[[0.1,0.2],[0.4,0.6]]&spacing=0.03"

// A grainy ball with empty space around it, from 0 to `highest`.
static void write_ball(Output *body, DType dtype, double highest, double offset) {
    void *values = pool_alloc(body->pool, SAMPLE_COUNT, dtype_size(dtype), &body->error);
    if (!values) {
        return;
    }
    for (uint32_t index = 0; index < SAMPLE_COUNT; index++) {
        const uint32_t i = index / (SIDE_J * SIDE_K), j = index / SIDE_K % SIDE_J, k = index % SIDE_K;
        const double depth = 1 - dvec3_length(dvec3(i - 17.0, j - 8.0, k - 22.0)) / 11;
        const double value = max_f64(depth, 0) * (0.9 + 0.1 * random_unit(1, index)) * highest;
        element_store(values, dtype, index,
                      dtype != DTYPE_FLOAT32 ? floor(value) + offset
                      : i == 20 && k > 24    ? NAN
                                             : value);
    }
    npy_write(&(Array){dtype, 3, {SIDE_I, SIDE_J, SIDE_K}, .data = values}, body, &body->error);
}

static void write_bytes(Output *body) {
    write_ball(body, DTYPE_UINT8, 255, 0);
}

static void write_ct(Output *body) {
    write_ball(body, DTYPE_INT16, 3000, -1000);
}

static void write_floats(Output *body) {
    write_ball(body, DTYPE_FLOAT32, 1, 0);
}

static void write_labels(Output *body) {
    write_ball(body, DTYPE_INT32, 4, 0);
}

static const SelftestRequest REQUESTS[] = {
    {.target = SMALL "&background=transparent", .write_body = write_bytes},
    {.target = SMALL "&format=npz&passes=color,depth,normal,albedo&volume_light=shadowed" SHEARED,
     .write_body = write_ct},
    {.target = SMALL "&transfer=smoke&format=npz&passes=radiance,alpha&samples=1",
     .write_body = write_floats},
    {.target = SMALL "&transfer=labels&clip=0,-1,1,14", .write_body = write_labels},
    {.target = SMALL "&samples=2&transfer=[[0,0,0,1,0.5],[0.3,0,1,0,0],[0.6,1,0,0,9]]" PLATE,
     .write_body = write_floats},
    {.target = SMALL "&format=npz&passes=radiance&transfer=[[0,0,0,1,0.01],[255,1,0,0,0.1]]",
     .write_body = write_bytes},
    {.target = SMALL "&volume_mode=max&format=npz&passes=color,value" SHEARED, .write_body = write_floats},
    {.target = SMALL "&volume_mode=slice&passes=value", .write_body = write_ct},
    {0},
};
static const SelftestCase VOLUME = {"volume", REQUESTS};
REGISTER_SELFTEST(VOLUME);
