// Embree's rays and point queries, to check and time ours against. All is in the space of Mesh.positions.
#pragma once

#include "kernels/rays/ray.h"

typedef struct Embree Embree;

// `pool` owns it. `threads` is 0 for every core. `robust` is Embree's slower and nearly watertight mode.
Embree *embree_build(const Mesh *mesh, unsigned threads, bool robust, Pool *pool, Error *error);

// Its own time for the tree.
double embree_build_seconds(const Embree *embree);

// Rows of origin and direction, to t (infinite at a miss) and triangle (NO_HIT).
void embree_cast(const Embree *embree, const float *rays, uint32_t count, float *t, uint32_t *triangles);

void embree_nearest(const Embree *embree, const Vec3 *points, uint32_t count, float *distances);
