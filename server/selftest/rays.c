// Trees and every query of them: through one level and two, with few items and with many, which a GPU takes
// in different ways.
#include "server/selftest/case.h"

#include <stdio.h>

#include "kernels/maths/maths.h"
#include "protocol/arrays/npy.h"

enum { MANY_RAYS = 20000, MANY_POINTS = 4500, NEEDLES = 400 };

// Random rows within 2 of zero. A quarter are made of round numbers, to meet corners and edges.
static void write_rows(Output *body, size_t rows, size_t length) {
    float *values = pool_alloc(body->pool, rows * length, sizeof *values, &body->error);
    if (!values) {
        return;
    }
    for (size_t at = 0; at < rows * length; at++) {
        const float value = 4 * random_unit(length, at) - 2;
        values[at] = at / length % 4 != 0 ? value : rintf(value) + (at % length == 3 ? 0.5F : 0);
    }
    npy_write(&(Array){DTYPE_FLOAT32, 2, {rows, length}, .data = values}, body, &body->error);
}

static void write_rays(Output *body) {
    write_rows(body, MANY_RAYS, 6);
}

static void write_points(Output *body) {
    write_rows(body, MANY_POINTS, 3);
}

// Long, thin triangles across the axes, in two parts.
static void write_needles(Output *body) {
    char line[160];
    for (uint32_t needle = 0; needle < NEEDLES; needle++) {
        float at[6];
        for (uint32_t number = 0; number < COUNT_OF(at); number++) {
            at[number] = random_unit(needle, number);
        }
        snprintf(line, sizeof line,
                 "o half-%u\nv %.4f %.4f %.4f\nv %.4f %.4f %.4f\nv %.4f %.4f %.4f\nf -3 -2 -1\n",
                 2 * needle / NEEDLES, at[0], at[1], at[2], at[3], at[4], at[5], at[3] + 0.01, at[4], at[5]);
        output_text(body, line);
    }
}

// It is stored, so that a body can hold rays. Its id is the SHA-256 of the text.
#define OCTAHEDRON_FILE                                         \
    "v 1 0 0\nv -1 0 0\nv 0 1 0\nv 0 -1 0\nv 0 0 1\nv 0 0 -1\n" \
    "f 1 3 5\nf 3 2 5\nf 2 4 5\nf 4 1 5\nf 3 1 6\nf 2 3 6\nf 4 2 6\nf 1 4 6\n"
#define OCTAHEDRON "format=npz&mesh=2a27acab7a77119198a0ed27151eea270298a25572df489b5d768ad6161be77b"

// Stretched, sheared and mirrored.
#define COPIES                                                                                               \
    "&transforms=[[[1,0,0,0],[0,2,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.8,0.3],[0,-1,0.5,0.1],[-0.8,0,0.6,0]," \
    "[0,0,0,1]]]"
#define ALL_OF_A_HIT "&fields=t,triangle,instance,label,uv,point,normal"
#define LIDAR \
    "&lidar.poses=[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]&lidar.elevations=-20,-9,0,5,15&lidar.steps=500"
#define SIX_AIMS "[[0,0,1],[1,0,0],[0,-1,0],[1,2,3],[-3,1,0.5],[0.1,0.3,-2]]&weights=1,0.1,3,1e-3,-2,7"

static const SelftestRequest INTERSECT_REQUESTS[] = {
    {.target = "/v1/intersect?format=npz&width=150&height=110" ALL_OF_A_HIT,
     .write_body = selftest_write_ring},
    {.target = "/v1/intersect?format=npz&width=90&camera.distance=500&height=70&mode=all" COPIES ALL_OF_A_HIT,
     .write_body = selftest_write_ring},
    {.target = "/v1/intersect?format=ply&split=parts" LIDAR ALL_OF_A_HIT, .write_body = selftest_write_ring},
    {.target = "/v1/intersect?format=npz&mode=count&t_min=-9" LIDAR, .write_body = selftest_write_ring},
    {.target = "/v1/meshes", .text = OCTAHEDRON_FILE},
    {.target = "/v1/intersect?" OCTAHEDRON ALL_OF_A_HIT, .write_body = write_rays},
    {.target = "/v1/intersect?" OCTAHEDRON COPIES ALL_OF_A_HIT, .write_body = write_rays},
    {.target = "/v1/intersect?mode=any&" OCTAHEDRON, .write_body = write_rays},
    {.target = "/v1/intersect?mode=all&" OCTAHEDRON COPIES, .write_body = write_rays},
    {0},
};
static const SelftestCase INTERSECT = {"intersect", INTERSECT_REQUESTS};
REGISTER_SELFTEST(INTERSECT);

static const SelftestRequest THIN_REQUESTS[] = {
    {.target = "/v1/intersect?format=npz&width=80&height=60", .write_body = write_needles},
    {.target = "/v1/intersect?format=npz&width=80&height=60&split=parts", .write_body = write_needles},
    {0},
};
static const SelftestCase THIN = {"thin triangles", THIN_REQUESTS};
REGISTER_SELFTEST(THIN);

#define FEW_POINTS "&points=[[0,0,0],[1,0,0.1],[0.7,0.7,-0.1],[-1.2,0.1,0.6],[300,20,-7],[0,-1,0]]"

#define SMALL_GRID "&grid.domain=-2,-2,-1,2,2,1&grid.resolution=9,8,7"
#define SMALL_SCAN                                                                                          \
    "&split=parts&groups=[1,2,4]&mask=5&from_surface=true&lidar.poses=[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0," \
    "0,1]]"                                                                                                 \
    "&lidar.elevations=[-5,0,9]&lidar.azimuths=[3,70,140,200,310]"

static const SelftestRequest FILTER_REQUESTS[] = {
    {.target = "/v1/intersect?format=npz" SMALL_SCAN, .write_body = selftest_write_ring},
    {.target = "/v1/intersect?format=npz&mode=all" SMALL_SCAN, .write_body = selftest_write_ring},
    {.target = "/v1/visibility?format=npz&split=parts&groups=[1,2,4]&mask=[1,2,3,4,5,6]&directions=" SIX_AIMS
         FEW_POINTS,
     .write_body = selftest_write_ring},
    {0},
};
static const SelftestCase FILTERS = {"filtered rays", FILTER_REQUESTS};
REGISTER_SELFTEST(FILTERS);

static const SelftestRequest POINT_REQUESTS[] = {
    {.target = "/v1/"
               "nearest?format=npz&split=parts&inside=winding&max_distance=0.6&fields=distance,normal,uv,"
               "winding" SMALL_GRID,
     .write_body = selftest_write_ring},
    {.target = "/v1/nearest?format=npz&signed=true&split=parts" FEW_POINTS,
     .write_body = selftest_write_ring},
    {.target =
         "/v1/visibility?format=npz&normals=[[0,0,1],[1,0,0],[0,1,1],[0,0,-1],[-1,0,0],[1,1,1]]" FEW_POINTS
         "&targets=" SIX_AIMS,
     .write_body = selftest_write_ring},
    {.target = "/v1/meshes", .text = OCTAHEDRON_FILE},
    {.target = "/v1/nearest?signed=true&" OCTAHEDRON, .write_body = write_points},
    {.target = "/v1/nearest?signed=true&" OCTAHEDRON COPIES, .write_body = write_points},
    {.target = "/v1/visibility?" OCTAHEDRON "&directions=" SIX_AIMS, .write_body = write_points},
    {.target = "/v1/visibility?" OCTAHEDRON COPIES "&targets=" SIX_AIMS, .write_body = write_points},
    {0},
};
static const SelftestCase POINTS = {"nearest and visibility", POINT_REQUESTS};
REGISTER_SELFTEST(POINTS);
