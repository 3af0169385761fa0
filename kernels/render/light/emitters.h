// Triangles that give off light, sampled in proportion to their power.
#pragma once

#include "kernels/render/light/distribution.h"
#include "kernels/render/light/lamp.h"
#include "kernels/render/reach.h"
#include "kernels/render/surface/material.h"

// The items are the triangles of the instances that may emit, in their order.
typedef struct Emitters {
    DeviceLeafSpans spans; // by instance
    DeviceU32 leaves;      // by item
    Distribution triangles;
} Emitters;

// A triangle in top-level space.
typedef struct Facet {
    Vec3 point;  // where the hit is
    Vec3 normal; // of its front
    float area;
} Facet;

PORTABLE Facet hit_facet(const TopLevel *top_level, const Hit *hit) {
    const Transform *transform = &top_level_placement(top_level, hit->instance)->to_top_level;
    const Corners corners = hit_corners(top_level, hit);
    const DVec3 cross =
        dvec3_cross(transform_direction(transform, vec3_widen(vec3_sub(corners.b, corners.a))),
                    transform_direction(transform, vec3_widen(vec3_sub(corners.c, corners.a))));
    // In units of the top level's reach, so that it stays within float32.
    const double reach = top_level_reach(top_level);
    const Facet facet = {dvec3_narrow(hit_point(top_level, hit)), hit_normal(top_level, hit),
                         (float)(0.5 * dvec3_length(cross) / (reach * reach))};
    return facet;
}

// The density of directions to a facet that is chosen by `chance`.
PORTABLE float facet_pdf(const TopLevel *top_level, const Facet *facet, float chance, Vec3 direction,
                         float distance) {
    const float scaled = distance / top_level_reach(top_level);
    return chance * scaled * scaled /
           max_f32(facet->area * fabsf(vec3_dot(facet->normal, direction)), 1e-30F);
}

// That with which emitters_sample gives a ray that met this hit.
PORTABLE float emitters_pdf(const Emitters *emitters, const TopLevel *top_level, const Hit *hit,
                            Vec3 direction) {
    if (instance_is_point_cloud(top_level, hit->instance) || hit_is_cap(hit)) {
        return 0; // spheres and caps are not sampled
    }
    const LeafSpan span = emitters->spans.at[hit->instance];
    const Facet facet = hit_facet(top_level, hit);
    return facet_pdf(
        top_level, &facet,
        distribution_chance(&emitters->triangles, span.first_item + hit->triangle - span.first_leaf),
        direction, hit->t);
}

PORTABLE Vec3 hit_emission(const Coating *coating, const Hit *hit) {
    const Footprint footprint = point_footprint(hit);
    return vec3_scale(coating_emission(coating, &footprint), coating_opacity(coating, footprint.weights));
}

PORTABLE Incidence emitters_sample(const Emitters *emitters, const TopLevel *top_level, const Looks *looks,
                                   Vec3 origin, Vec2 random, float choice) {
    const uint32_t item =
        distribution_pick(&emitters->triangles, 0, emitters->triangles.count, 1, choice).item;
    const uint32_t instance = span_of_item(emitters->spans.at, top_level->instance_count, item);
    const LeafSpan span = emitters->spans.at[instance];
    const float root = sqrtf(random.x);
    const Hit hit = {0,
                     root * (1 - random.y),
                     root * random.y,
                     instance,
                     span.first_leaf + item - span.first_item,
                     emitters->leaves.at[item]};
    const Facet facet = hit_facet(top_level, &hit);
    const Coating coating = coating_of(top_level, looks, &hit);
    Incidence incidence;
    incidence.direction = vec3_unit(vec3_sub(facet.point, origin));
    incidence.distance = vec3_dot(vec3_sub(facet.point, origin), incidence.direction);
    incidence.pdf = facet_pdf(top_level, &facet, distribution_chance(&emitters->triangles, item),
                              incidence.direction, incidence.distance);
    const bool hidden = looks->traits & TRAIT_ONE_SIDED && coating_is_one_sided(&coating) &&
                        vec3_dot(facet.normal, incidence.direction) > 0;
    incidence.light = hidden || !(incidence.pdf > 0) || !section_keeps(&looks->section, facet.point)
                          ? grey(0)
                          : vec3_scale(hit_emission(&coating, &hit), 1 / incidence.pdf);
    return incidence;
}

typedef struct EmitterWeighing {
    TopLevel top_level;
    Looks looks;
    Emitters emitters;
    DeviceF32 weights;
} EmitterWeighing;

// The index goes by leaves, whose order differs between trees, and the results go by triangles. A textured
// triangle is judged by a few points: where they miss its light, the BSDF's samples still find it.
PORTABLE void weigh_emitters(const EmitterWeighing *args, uint32_t index) {
    const uint32_t points = 8;
    const TopLevel *top_level = &args->top_level;
    const uint32_t instance = span_of_item(args->emitters.spans.at, top_level->instance_count, index);
    const LeafSpan span = args->emitters.spans.at[instance];
    const uint32_t leaf = span.first_leaf + index - span.first_item;
    Hit hit = {0,   0, 0, instance, leaf_triangle(&top_level_placement(top_level, instance)->leaves.at[leaf]),
               leaf};
    const Coating coating = coating_of(top_level, &args->looks, &hit);
    float sum = 0;
    for (uint32_t point = 0; point < points && vec3_largest(coating_emission_factor(&coating)) > 0; point++) {
        const float root = sqrtf(((float)point + 0.5F) / (float)points),
                    along = ((float)(point * 5 % points) + 0.5F) / (float)points;
        hit.u = root * (1 - along);
        hit.v = root * along;
        sum += brightness(hit_emission(&coating, &hit));
    }
    const uint32_t item = span.first_item + hit.triangle - span.first_leaf;
    args->emitters.leaves.at[item] = leaf;
    args->weights.at[item] =
        sum > 0 ? clamp_f32(sum / (float)points * hit_facet(top_level, &hit).area, 0, 1e30F) : 0;
}
