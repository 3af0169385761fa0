// This kernel finds the shells that lie inside others, in a closed mesh that does not meet itself. There, one
// point of a shell stands for all of it, and a ray from that point counts the other shells around it.
#pragma once

#include "kernels/rays/inside.h"

typedef struct Nesting {
    TopLevel top_level; // of the mesh alone
    DeviceU32 shells;   // by triangle, as in its Topology
    WorkMeter meter;
    DeviceU32 count; // of enclosed shells
} Nesting;

typedef struct Enclosure {
    const Nesting *args;
    uint32_t shell;
    int32_t winding;
} Enclosure;

PORTABLE bool enclosure_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    Enclosure *enclosure = (Enclosure *)context;
    if (enclosure->args->shells.at[hit->triangle] != enclosure->shell) {
        const Corners corners = leaf_corners(&enclosure->args->top_level.lone.leaves.at[hit->leaf]);
        const DVec3 a = vec3_widen(corners.a), normal = dvec3_cross(dvec3_sub(vec3_widen(corners.b), a),
                                                                    dvec3_sub(vec3_widen(corners.c), a));
        enclosure->winding += dvec3_dot(normal, vec3_widen(voting_direction(0))) > 0 ? 1 : -1;
    }
    return true;
}

PORTABLE void count_enclosed_shells(const Nesting *args, uint32_t index) {
    const Placement *mesh = &args->top_level.lone;
    const uint32_t triangle = leaf_triangle(&mesh->leaves.at[index]);
    if (args->shells.at[triangle] != triangle) {
        return;
    }
    const Corners corners = leaf_corners(&mesh->leaves.at[index]);
    const Vec3 middle = vec3_scale(vec3_add(vec3_add(corners.a, corners.b), corners.c), 1.0F / 3);
    const Vec3 start = dvec3_narrow(placement_point_to_top_level(mesh, middle));
    Enclosure enclosure = {args, triangle, 0};
    ray_traverse(&args->top_level, &args->meter, ray_between(start, voting_direction(0), 0, INFINITY),
                 enclosure_crossing, &enclosure);
    atomic_add_u32(args->count.at, enclosure.winding != 0);
}
