// The layout of binary STL: a title, a 32-bit count, and the facets.
#pragma once

#include "kernels/maths/vector.h"

enum { STL_TITLE_SIZE = 80, STL_HEADER_SIZE = 84 };

typedef struct __attribute__((packed, may_alias)) StlFacet {
    Vec3 normal;
    Vec3 corners[3];
    uint16_t spare;
} StlFacet;
