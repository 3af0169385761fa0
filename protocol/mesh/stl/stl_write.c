// Binary STL. It has only float32, so a mesh far from zero loses detail.
#include "protocol/mesh/stl/stl.h"
#include "protocol/mesh/writers.h"

enum { BATCH = 256 };

// In VisCAM's form: the top bit, then five bits each of red, green and blue.
static uint16_t packed_color(Color color) {
    return color.a ? 1 << 15 | color.r >> 3 << 10 | color.g >> 3 << 5 | color.b >> 3 : 0;
}

static StlFacet make_facet(const Asset *asset, uint32_t triangle) {
    const Mesh *mesh = &asset->mesh;
    DVec3 corners[3];
    StlFacet facet = {.spare = packed_color(asset_triangle_color(asset, triangle))};
    for (int corner = 0; corner < 3; corner++) {
        corners[corner] = mesh_world_position(mesh, mesh->triangles[triangle].corners[corner]);
        facet.corners[corner] = dvec3_narrow(corners[corner]);
    }
    const DVec3 normal = dvec3_cross(dvec3_sub(corners[1], corners[0]), dvec3_sub(corners[2], corners[0]));
    const double length = sqrt(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    facet.normal = dvec3_narrow(dvec3_scale(normal, length > 0 ? 1 / length : 0));
    return facet;
}

bool stl_write(const Asset *asset, Pool *scratch, Output *output, Error *error) {
    const Mesh *mesh = &asset->mesh;
    static const char TITLE[STL_TITLE_SIZE] = "Binary STL from facetd";
    StlFacet *batch = pool_alloc(scratch, BATCH, sizeof *batch, error);
    if (!batch) {
        return false;
    }
    output_write(output, TITLE, sizeof TITLE);
    output_write(output, &mesh->triangle_count, sizeof mesh->triangle_count);
    for (uint32_t first = 0; first < mesh->triangle_count && !output->error.code; first += BATCH) {
        const uint32_t count = min_u32(BATCH, mesh->triangle_count - first);
        for (uint32_t index = 0; index < count; index++) {
            batch[index] = make_facet(asset, first + index);
        }
        output_write(output, batch, count * sizeof *batch);
    }
    return true;
}
