#include "protocol/mesh/builder/decompose.h"

RigNode rig_node_of_transform(const Transform *transform, int64_t parent) {
    const DVec3 *rows = transform->rows;
    DVec3 axes[3] = {dvec3(rows[0].x, rows[1].x, rows[2].x), dvec3(rows[0].y, rows[1].y, rows[2].y),
                     dvec3(rows[0].z, rows[1].z, rows[2].z)};
    RigNode node = rig_node(parent);
    node.translation = transform->offset;
    node.scale = dvec3(copysign(dvec3_length(axes[0]), transform_determinant(transform)),
                       dvec3_length(axes[1]), dvec3_length(axes[2]));
    const double scales[3] = {node.scale.x, node.scale.y, node.scale.z};
    for (int axis = 0; axis < 3; axis++) {
        if (scales[axis] == 0 || !isfinite(scales[axis])) {
            return node;
        }
        axes[axis] = dvec3_scale(axes[axis], 1 / scales[axis]);
    }
    // Each row is the quaternion times four times one of its own parts. The largest part gives the best row.
    const DVec3 x = axes[0], y = axes[1], z = axes[2];
    const double products[4][4] = {{1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y},
                                   {x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y, z.x - x.z},
                                   {x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z, x.y - y.x},
                                   {y.z - z.y, z.x - x.z, x.y - y.x, 1 + x.x + y.y + z.z}};
    int best = 3;
    for (int part = 0; part < 3; part++) {
        best = products[part][part] > products[best][best] ? part : best;
    }
    for (int part = 0; part < 4; part++) {
        node.rotation[part] = products[best][part] / (2 * sqrt(products[best][best]));
    }
    return node;
}
