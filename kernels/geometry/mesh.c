#include "kernels/geometry/mesh.h"

#include "kernels/geometry/edge_hash.h"

// Nearer to zero than this many sizes, an origin would save under two bits.
static const double FAR_IN_SIZES = 4;

static double choose_coordinate(double low, double high, double size) {
    const double centre = low / 2 + high / 2;
    if (!(fabs(centre) > FAR_IN_SIZES * size)) {
        return 0;
    }
    if (size == 0) {
        return centre;
    }
    // A multiple of a power of two near the size. Rounded again to float32, the grid that such input is on.
    const double step = ldexp(1, ilogb(size) - 1);
    const double round = rint(centre / step) * step;
    return fabs((float)round - round) <= size ? (float)round : round;
}

DVec3 mesh_choose_origin(DBox bounds) {
    if (bounds.min.x > bounds.max.x) {
        return dvec3(0, 0, 0);
    }
    const double size = dvec3_largest(dvec3_sub(bounds.max, bounds.min));
    return dvec3(choose_coordinate(bounds.min.x, bounds.max.x, size),
                 choose_coordinate(bounds.min.y, bounds.max.y, size),
                 choose_coordinate(bounds.min.z, bounds.max.z, size));
}

static Box find_bounds(const Mesh *mesh) {
    Box bounds = box_empty();
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const uint32_t *corners = mesh->triangles[triangle].corners;
        const Vec3 a = mesh->positions[corners[0]], b = mesh->positions[corners[1]],
                   c = mesh->positions[corners[2]];
        bounds = box_union(bounds, (Box){vec3_min(vec3_min(a, b), c), vec3_max(vec3_max(a, b), c)});
    }
    for (uint32_t vertex = 0; mesh->triangle_count == 0 && vertex < mesh->vertex_count; vertex++) {
        bounds = box_with_point(bounds, mesh->positions[vertex]);
    }
    return bounds;
}

bool mesh_finish(Mesh *mesh, Pool *pool, Error *error) {
    if (mesh->positions) {
        mesh->bounds = find_bounds(mesh);
    } else if (mesh->vertex_count == 0) {
        mesh->bounds = box_empty();
    }
    if (mesh->part_count > 0 || mesh->triangle_count == 0) {
        return true;
    }
    const Part whole = {.name = "", .triangle_count = mesh->triangle_count};
    mesh->parts = pool_copy(pool, &whole, 1, sizeof whole, error);
    mesh->part_count = mesh->parts != NULL;
    return mesh->parts != NULL;
}

DBox mesh_world_bounds(const Mesh *mesh) {
    return (DBox){dvec3_add(mesh->origin, vec3_widen(mesh->bounds.min)),
                  dvec3_add(mesh->origin, vec3_widen(mesh->bounds.max))};
}

// It changes sign with the side's direction, so the sides of a closed mesh cancel.
static uint64_t side_checksum(uint64_t from, uint64_t to) {
    return (from >> 32) * (uint32_t)to - (to >> 32) * (uint32_t)from;
}

MeshMeasures mesh_measure(const Mesh *mesh) {
    const DVec3 centre = dbox_centre(box_widen(mesh->bounds));
    double area = 0, volume = 0;
    uint64_t unmatched_sides = 0, unmatched_triangles = 0;
    for (uint32_t triangle = 0; triangle < mesh->triangle_count; triangle++) {
        const uint32_t *corners = mesh->triangles[triangle].corners;
        const DVec3 a = vec3_widen(mesh->positions[corners[0]]);
        const DVec3 n = dvec3_cross(dvec3_sub(vec3_widen(mesh->positions[corners[1]]), a),
                                    dvec3_sub(vec3_widen(mesh->positions[corners[2]]), a));
        const DVec3 arm = dvec3_sub(a, centre);
        // Spelled out, because host code calls libm for each fma of dvec3_dot.
        area += sqrt(n.x * n.x + n.y * n.y + n.z * n.z);
        volume += arm.x * n.x + arm.y * n.y + arm.z * n.z;
        const uint64_t p = position_hash(mesh->positions[corners[0]]),
                       q = position_hash(mesh->positions[corners[1]]),
                       r = position_hash(mesh->positions[corners[2]]);
        unmatched_sides += side_checksum(p, q) + side_checksum(q, r) + side_checksum(r, p);
        unmatched_triangles ^= p + q + r;
    }
    return (MeshMeasures){.area = area / 2,
                          .volume = volume / 6,
                          .closed = unmatched_sides == 0,
                          .doubled = area > 0 && unmatched_triangles == 0};
}
