// Bullet's dynamic-tree broadphase, to check and time ours against.
#pragma once

#include "kernels/broadphase/boxes.h"

BEGIN_C

// The overlapping pairs of rows, sorted, in memory that the caller frees; NULL if there is no room. `seconds`
// is Bullet's own time, from the first box in to the pairs found.
Pair *bullet_find_pairs(const Box *boxes, uint32_t count, size_t *pair_count, double *seconds);

END_C
