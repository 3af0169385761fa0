// A grid of points, from the parameters `domain` and `resolution`.
#pragma once

#include "kernels/base/error.h"
#include "kernels/geometry/point_grid.h"

// Both ends of the domain are included. A resolution that is NaN is 128. `user` names what needs the grid.
bool grid_from_domain(const double domain[6], const double resolution[3], const char *user, PointGrid *grid,
                      Error *error);
