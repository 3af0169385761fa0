// A mesh on a bench's device, ready for rays and points.
#pragma once

#include "kernels/rays/source.h"
#include "tests/bench/support/harness.h"

typedef struct Subject {
    Mesh mesh;
    const char *name;
    Arena arena;
    Tree tree;
    TopLevel top_level;
} Subject;

// Builds the tree and the top level of the subject's mesh. They last until the bench's pool is cleared.
bool subject_top_level(Bench *bench, Subject *subject);

// bench/apartment.glb.gz under --data.
bool subject_read_apartment(Bench *bench, Subject *subject);

// Uniform in a box.
Vec3 random_point_in(Box box, uint64_t seed, uint64_t counter);

// Uniform on the unit sphere.
Vec3 random_direction(uint64_t seed, uint64_t counter);

// Rows of origin and direction, in the bench's pool: each from a uniform point on the sphere around the box
// to a uniform point in it.
float *random_rays(Bench *bench, Box box, uint32_t count);

// 1920 x 1080 with a vertical field of view of 40 degrees, from 1.1 diagonals along +z from the box's centre.
RaySource primary_rays(Box box);
