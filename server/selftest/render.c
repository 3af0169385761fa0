#include "server/selftest/case.h"

#include "kernels/maths/maths.h"
#include "protocol/archives/zip_writer.h"
#include "protocol/images/png_writer.h"

#define SMALL "/v1/render?width=83&height=61"
// One mirrored, and one squashed.
#define RING_COPIES                                                                                          \
    "&transforms=[[[-1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]],[[0.6,0,0.4,0.3],[0,0.5,0,0.1],[-0.8,0,0.3,0]," \
    "[0,0,0,1]]]"
#define ALL_PASSES "&format=npz&passes=color,depth,normal,instance,label,triangle"

// Warped, with a colour at each vertex.
#define TINTED_QUAD "v 0 0 0 1 0 0\nv 1 0 0.2 0 0.5 1\nv 1 1 0 1 1 1\nv 0 1 0.2 0 0 0\nf 1 2 3 4\n"

// A floor whose texture repeats into the distance, so that every mipmap is read.
static void write_textured_floor(Output *body) {
    enum { WIDTH = 13, HEIGHT = 10 };
    static const char OBJ[] = "mtllib floor.mtl\nusemtl tiles\nv 0 0 0\nv 1 0 0\nv 1 0 -9\nv 0 0 -9\n"
                              "vt 0 0\nvt 1 0\nvt 1 -40\nvt 0 -40\nf 1/1 2/2 3/3 4/4\n";
    static const char MTL[] = "newmtl tiles\nKd 1 0.8 0.6\nmap_Kd tiles.png\n";
    uint32_t texels[WIDTH * HEIGHT];
    for (uint32_t texel = 0; texel < COUNT_OF(texels); texel++) {
        texels[texel] = (uint32_t)random_bits(0, texel);
    }
    Output image = {.pool = body->pool};
    PngWriter png = {.output = &image, .shape = {WIDTH, HEIGHT, PIXEL_RGB}};
    png_writer_start(&png);
    png_writer_start_frame(&png);
    if (!png_writer_compress(&png, texels, &body->error)) {
        return;
    }
    png_writer_finish(&png);
    const Bytes obj = bytes_of(OBJ, sizeof OBJ - 1), mtl = bytes_of(MTL, sizeof MTL - 1);
    ZipWriter zip = {.output = body};
    zip_writer_add(&zip, "floor.obj", &obj, 1, output_write);
    zip_writer_add(&zip, "floor.mtl", &mtl, 1, output_write);
    zip_writer_add(&zip, "tiles.png", image.pieces, image.piece_count, output_write);
    zip_writer_finish(&zip, &body->error);
}

static const SelftestRequest REQUESTS[] = {
    {.target = SMALL, .write_body = selftest_write_ring},
    {.target = SMALL "&shading=flat&samples=1&camera.azimuth=10", .write_body = selftest_write_ring},
    {.target = SMALL "&edges=outline&background=transparent" RING_COPIES, .write_body = selftest_write_ring},
    {.target = SMALL "&edges=wireframe&samples=20&camera.projection=orthographic",
     .write_body = selftest_write_ring},
    {.target = SMALL "&samples=4&split=parts" ALL_PASSES, .write_body = selftest_write_ring},
    {.target = SMALL "&shading=flat&frames=3&camera.distance=1000&camera.fov=0.2",
     .write_body = selftest_write_ring},
    {.target = SMALL "&samples=2&edges=true", .write_body = selftest_write_ring},
    {.target = SMALL "&samples=1" RING_COPIES, .write_body = selftest_write_ring},
    {.target = SMALL "&passes=depth", .write_body = selftest_write_ring},
    {.target = SMALL "&passes=normal" RING_COPIES, .write_body = selftest_write_ring},
    {.target = SMALL "&passes=triangle", .write_body = selftest_write_ring},
    {.target = SMALL "&passes=instance&split=parts", .write_body = selftest_write_ring},
    {.target = SMALL "&edges=wireframe", .text = TINTED_QUAD},
    {.target = SMALL "&camera.eye=0.5,0.2,0.2", .write_body = write_textured_floor},
    {.target = SMALL "&format=jpeg", .text = TINTED_QUAD, .unpinned = true},
    {.target = SMALL "&format=webp&frames=2&background=transparent", .text = TINTED_QUAD, .unpinned = true},
    {0},
};
static const SelftestCase RENDER = {"render", REQUESTS};
REGISTER_SELFTEST(RENDER);
