// Makes one polygon of an outline and its holes, by cutting a slit to each hole. The method is David
// Eberly's, from "Triangulation by Ear Clipping".
#pragma once

#include "kernels/maths/vector.h"
#include "kernels/memory/pool.h"

// Ring r is points[starts[r] .. starts[r + 1]), and has at least three. The first is the outline, and the
// holes may be wound either way. Gives places in `points`: each once, and two more for each hole. `pool` owns
// them.
uint32_t *holes_join(const DVec3 *points, const uint32_t *starts, size_t ring_count, Pool *pool,
                     Error *error);
