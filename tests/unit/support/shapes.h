// Meshes for tests of trees and rays, and their stages.
#pragma once

#include "kernels/bvh/top_level.h"
#include "tests/unit/support/fixture.h"

// Three corners for each triangle.
Mesh *shape_soup(Fixture *fixture, const Vec3 *corners, uint32_t triangle_count);

// Triangles of all sizes up to `largest`, scattered over [-1, 1]^3.
Mesh *shape_confetti(Fixture *fixture, uint32_t triangle_count, float largest, uint64_t seed);

// A closed sphere about zero, its radius varying at random by a share of up to `roughness`.
Mesh *shape_ball(Fixture *fixture, uint32_t rings, float radius, float roughness);

// In [-1, 1]^3.
Vec3 random_vec3(uint64_t seed, uint64_t counter);

// Turned, unevenly scaled by 0.2 to 0.6 and half of them mirrored, within `spread` of zero.
Instance *shape_scatter(Fixture *fixture, uint32_t count, double spread);

// It is cleared when the test ends.
Arena *shape_arena(Fixture *fixture);

// NULL instances are one that is not moved.
TopLevel shape_top_level(Fixture *fixture, const Mesh *mesh, TreeKind kind, const Instance *instances,
                         uint32_t count);

// A triangle of an instance, in world space.
void shape_corners(const Mesh *mesh, const Instance *instance, uint32_t triangle, DVec3 corners[3]);

// Points `host` at a copy of device memory.
#define FETCH(fixture, host, device, count) \
    ((host) = fixture_alloc(fixture, count, sizeof *(host)), DOWNLOAD((fixture)->stream, host, device, count))
