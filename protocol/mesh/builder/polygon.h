// Splits polygons into triangles.
#pragma once

#include "kernels/geometry/mesh.h"

// Start one with `{.pool = scratch, .work_limit = limit}`. It keeps its memory from polygon to polygon.
typedef struct PolygonSplitter {
    Pool *pool;
    uint64_t work, work_limit; // boxes tested, over all polygons
    struct RingPoint *points;
    struct SortedPoint *sorted;
    struct Rectangle *boxes;
    size_t point_capacity, sorted_capacity, box_capacity;
} PolygonSplitter;

// Gives `count` - 2 triangles, wound as the polygon is. Their corners are places in `vertices`, from 0 to
// `count` - 1. They cover exactly a flat polygon that does not cross itself, though it may touch itself.
bool polygon_split(PolygonSplitter *splitter, const Vec3 *positions, const uint32_t *vertices, uint32_t count,
                   Triangle *triangles, Error *error);
