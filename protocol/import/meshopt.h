// How a stream of EXT_meshopt_compression is to be decoded.
#pragma once

#include <stdint.h>

typedef enum MeshoptMode { MESHOPT_ATTRIBUTES, MESHOPT_TRIANGLES, MESHOPT_INDICES } MeshoptMode;

typedef enum MeshoptFilter {
    MESHOPT_NO_FILTER,
    MESHOPT_OCTAHEDRAL,
    MESHOPT_QUATERNION,
    MESHOPT_EXPONENTIAL,
} MeshoptFilter;

typedef struct MeshoptStream {
    uint64_t view; // its number in the file, for errors
    uint64_t count, stride;
    uint32_t mode, filter;
} MeshoptStream;
