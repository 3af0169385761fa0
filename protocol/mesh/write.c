#include "protocol/mesh/write.h"

#include "protocol/mesh/writers.h"

bool mesh_write(const Asset *asset, Format format, Output *output, Error *error) {
    static MeshWriter *const WRITERS[FORMAT_COUNT] = {[FORMAT_STL] = stl_write,
                                                      [FORMAT_PLY] = ply_write,
                                                      [FORMAT_OBJ] = obj_write,
                                                      [FORMAT_GLB] = glb_write};
    Pool scratch = {.heap = output->pool->heap};
    const bool ok = WRITERS[format](asset, &scratch, output, error) && output_ok(output, error);
    pool_clear(&scratch);
    return ok;
}
