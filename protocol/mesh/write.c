#include "protocol/mesh/write.h"

#include "protocol/mesh/writers.h"

bool mesh_write(const Asset *asset, Format format, Output *output, Error *error) {
    static MeshWriter *const WRITERS[FORMAT_COUNT] = {[FORMAT_STL] = stl_write,
                                                      [FORMAT_PLY] = ply_write,
                                                      [FORMAT_OBJ] = obj_write,
                                                      [FORMAT_GLB] = glb_write};
    if (mesh_is_point_cloud(&asset->mesh) && format == FORMAT_STL) {
        return FAIL(error, ERROR_INVALID,
                    "this is a point cloud, which has no triangles; ask for ply, glb, obj or npz");
    }
    Pool scratch = {.heap = output->pool->heap};
    const bool ok = WRITERS[format](asset, &scratch, output, error) && output_ok(output, error);
    pool_clear(&scratch);
    return ok;
}
