#pragma once

#include "kernels/geometry/geometry.h"

// For each instance, the box in the world around the moved box of its mesh or part.
DBox *geometry_instance_boxes(const Geometry *geometry, Pool *pool, Error *error);
