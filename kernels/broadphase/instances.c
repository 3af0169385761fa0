#include "kernels/broadphase/instances.h"

static DBox part_bounds(const Mesh *mesh, Part part) {
    DBox bounds = dbox_empty();
    for (uint32_t at = 0; at < part.triangle_count; at++) {
        const Triangle triangle = mesh->triangles[part.first_triangle + at];
        for (int corner = 0; corner < 3; corner++) {
            bounds = dbox_with_point(bounds, mesh_world_position(mesh, triangle.corners[corner]));
        }
    }
    return bounds;
}

DBox *geometry_instance_boxes(const Geometry *geometry, Pool *pool, Error *error) {
    DBox *boxes = pool_alloc(pool, geometry->instance_count, sizeof *boxes, error);
    for (uint32_t at = 0; boxes && at < geometry->instance_count; at++) {
        const Instance *instance = &geometry->instances[at];
        const Mesh *mesh = geometry->meshes[instance->mesh];
        const DBox own =
            geometry->by_parts ? part_bounds(mesh, mesh->parts[instance->part]) : mesh_world_bounds(mesh);
        boxes[at] = transform_box(&instance->transform, own);
    }
    return boxes;
}
