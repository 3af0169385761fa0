// Where a ray crosses a cutting plane inside a solid, it meets a cap. No polygon is made for that. The ray
// goes on through the uncut geometry and counts its crossings of closed shells, with signs, and the point is
// inside an instance if they do not cancel. The same triangle test finds the surfaces, so a cap meets them
// without a gap.
//
// A cap belongs to the smallest instance around the point, and to the smallest shell of that.
#pragma once

#include "kernels/rays/traverse.h"
#include "kernels/render/surface/surface.h"
#include "kernels/solids/search.h"

// Before a loop whose body is a whole walk, which is to be compiled once.
#ifdef __CUDA_ARCH__
#define ROLLED _Pragma("unroll 1")
#else
#define ROLLED
#endif

// Each round at least drops the largest of the shells around a point, and usually half of them.
enum { MOST_CAP_ROUNDS = 8 };

// What the crossings of one instance add up to. Those of a shell that is not around the point cancel.
typedef struct Enclosing {
    uint32_t instance;
    int32_t winding;
    int32_t shells;          // how many are around the point,
    uint64_t key_sum;        // and the sum of their keys
    uint32_t first_triangle; // that was crossed; or the first point whose sphere is around it
} Enclosing;

typedef struct CapSearch {
    const TopLevel *top_level;
    const Looks *looks;
    Vec3 origin, direction;
    uint32_t only_instance; // or NO_HIT
    uint64_t last_key;      // shells after it are passed over
    Enclosing current, smallest;
} CapSearch;

PORTABLE Enclosing enclosing_of_nothing(uint32_t instance) {
    const Enclosing enclosing = {instance, 0, 0, 0, NO_HIT};
    return enclosing;
}

PORTABLE bool instance_is_smaller(const TopLevel *top_level, uint32_t one, uint32_t other) {
    const Box a = top_level->instance_bounds.at[one], b = top_level->instance_bounds.at[other];
    const float margin = brightness(vec3_sub(b.max, b.min)) - brightness(vec3_sub(a.max, a.min));
    return margin != 0 ? margin > 0 : one < other;
}

PORTABLE void cap_search_finish_instance(CapSearch *search) {
    if (search->current.winding != 0 &&
        (search->smallest.winding == 0 ||
         instance_is_smaller(search->top_level, search->current.instance, search->smallest.instance))) {
        search->smallest = search->current;
    }
}

// Whether a ray in the mesh's space crosses the triangle from behind. It repeats the triangle test's shear,
// so the signs cancel exactly however the ray grazes.
PORTABLE bool crosses_from_behind(Vec3 origin, Vec3 direction, const Leaf *leaf) {
    const ShearedRay ray = ray_shear(origin, direction);
    const Corners corners = leaf_corners(leaf);
    const Vec2 a = shear_corner(&ray, vec3_turned(vec3_sub(corners.a, origin), ray.z_axis)),
               b = shear_corner(&ray, vec3_turned(vec3_sub(corners.b, origin), ray.z_axis)),
               c = shear_corner(&ray, vec3_turned(vec3_sub(corners.c, origin), ray.z_axis));
    return (wide_edge_function(b, c) + wide_edge_function(c, a) + wide_edge_function(a, b) > 0) ==
           (ray.direction.z > 0);
}

PORTABLE bool count_crossing(void *context, const Hit *hit, float *t_max) {
    (void)t_max;
    CapSearch *search = (CapSearch *)context;
    Enclosing *sum = &search->current;
    const uint32_t instance = search->looks->section.part_starts.at ? 0 : hit->instance;
    if (search->only_instance != NO_HIT && instance != search->only_instance) {
        return true;
    }
    if (instance != sum->instance) {
        cap_search_finish_instance(search);
        *sum = enclosing_of_nothing(instance);
    }
    const Placement *placement = top_level_placement(search->top_level, hit->instance);
    const Vec3 direction = placement_direction_to_mesh(placement, search->direction);
    if (instance_is_point_cloud(search->top_level, hit->instance)) {
        // A ray meets a sphere from within only if it starts there.
        if (vec3_dot(hit_direction(hit), direction) > 0) {
            sum->winding = 1;
            sum->first_triangle = min_u32(hit->triangle, sum->first_triangle);
        }
        return true;
    }
    const uint64_t *marks = instance_look(search->top_level, search->looks, hit->instance)->shells.marks.at;
    const uint64_t mark = marks ? marks[hit->triangle] : MARK_OPEN;
    if (mark != MARK_OPEN && mark >> MARK_FLAG_BITS <= search->last_key) {
        const bool from_behind = crosses_from_behind(placement_point_to_mesh(placement, search->origin),
                                                     direction, &placement->leaves.at[hit->leaf]);
        const int32_t sign = from_behind != ((mark & MARK_MISWOUND) != 0) ? 1 : -1;
        const int32_t leaving = mark & MARK_INWARD ? -sign : sign;
        sum->winding += sign;
        sum->shells += leaving;
        sum->key_sum += (uint64_t)(int64_t)leaving * (mark >> MARK_FLAG_BITS);
        sum->first_triangle = min_u32(hit->triangle, sum->first_triangle);
    }
    return true;
}

// Of the point where the ray's range starts. The walk gives its crossings in no order, and has no room for a
// list of shells. But if one shell is around the point, the sum of the keys is its key. If several are, the
// smallest is at most their mean, so the walk is repeated without those above that.
PORTABLE Enclosing find_enclosing(const TopLevel *top_level, const Looks *looks, const WorkMeter *meter,
                                  Ray ray) {
    Enclosing found = enclosing_of_nothing(NO_HIT);
    uint64_t last_key = UINT64_MAX;
    ROLLED for (uint32_t round = 0; round < MOST_CAP_ROUNDS; round++) {
        const Enclosing nothing = enclosing_of_nothing(NO_HIT);
        CapSearch search = {top_level,      looks,    ray.origin, ray.direction,
                            found.instance, last_key, nothing,    nothing};
        ray_traverse(top_level, meter, ray, count_crossing, &search);
        cap_search_finish_instance(&search);
        found = round == 0 ? search.smallest : found;
        const Enclosing sum = round == 0 ? search.smallest : search.current;
        if (sum.shells <= 0) {
            break;
        }
        const uint64_t mean = sum.shells == 1 ? sum.key_sum : sum.key_sum / (uint32_t)sum.shells;
        // Shells that turn themselves inside out can give a sum that is no key.
        if (shell_key_triangle(mean) <
            instance_look(top_level, looks, found.instance)->shells.triangle_count) {
            found.first_triangle = shell_key_triangle(mean);
        }
        if (sum.shells == 1 || mean >= last_key) {
            break;
        }
        last_key = mean;
    }
    return found;
}

// The cap where a ray crosses plane number `plane` at `t`, or no hit.
PORTABLE Hit find_cap(const TopLevel *top_level, const Looks *looks, const WorkMeter *meter, Ray ray, float t,
                      uint32_t plane) {
    const Section *section = &looks->section;
    const Vec3 point = vec3_add_scaled(ray.origin, ray.direction, t),
               padding = grey(4 * ray_clearance(top_level, ray.origin));
    const Box spot = {vec3_sub(point, padding), vec3_add(point, padding)};
    if (!box_overlaps(spot, top_level->bounds)) {
        return hit_none();
    }
    const Enclosing found =
        find_enclosing(top_level, looks, meter, ray_between(ray.origin, ray.direction, t, INFINITY));
    if (found.winding == 0) {
        return hit_none();
    }
    Hit cap = {t, 0, 0, found.instance, found.first_triangle, CAP_LEAF};
    if (section->part_starts.at) {
        cap.instance = run_holding(section->part_starts.at, top_level->instance_count, cap.triangle);
    }
    const DVec3 *rows = top_level_placement(top_level, cap.instance)->to_top_level.rows;
    const Vec3 normal = section->planes.at[plane].normal;
    const DVec3 in_mesh = dvec3_add_scaled(
        dvec3_add_scaled(dvec3_scale(rows[0], normal.x), rows[1], normal.y), rows[2], normal.z);
    hit_set_direction(&cap, dvec3_narrow(dvec3_scale(in_mesh, 1 / dvec3_largest(in_mesh))));
    return cap;
}
