// The header of a PLY file, with each property given the part that it plays in a mesh.
#pragma once

#include "kernels/arrays/array.h"
#include "protocol/mesh/syntax/scanner.h"

typedef enum PlyEncoding { PLY_TEXT, PLY_LITTLE_ENDIAN, PLY_BIG_ENDIAN } PlyEncoding;
typedef enum PlyKind { PLY_OTHER, PLY_VERTEX, PLY_FACE, PLY_STRIPS } PlyKind;

typedef enum PlyRole {
    PLY_X,
    PLY_Y,
    PLY_Z,
    PLY_RED,
    PLY_GREEN,
    PLY_BLUE,
    PLY_ALPHA,
    PLY_U,
    PLY_V,
    PLY_NX,
    PLY_NY,
    PLY_NZ,
    PLY_TEXTURE,
    PLY_IGNORED,
    PLY_CORNERS, // these two are lists
    PLY_CORNER_UVS,
    PLY_ROLE_COUNT,
} PlyRole;

typedef struct PlyProperty {
    Bytes name;
    PlyRole role;
    bool is_list;
    DType type, length_type;
    size_t size, length_size;
} PlyProperty;

typedef struct PlyElement {
    PlyKind kind;
    Bytes name;
    uint64_t count;
    PlyProperty *properties;
    size_t property_count, property_capacity;
    bool has[PLY_ROLE_COUNT];
    DType types[PLY_ROLE_COUNT];
} PlyElement;

typedef struct PlyHeader {
    PlyEncoding encoding;
    PlyElement *elements;
    size_t element_count, element_capacity;
    uint64_t vertex_count;
    Bytes *texture_names; // from MeshLab's "comment TextureFile" lines
    size_t texture_count, texture_capacity;
    bool has_splats; // its vertices are Gaussian splats
} PlyHeader;

// Leaves the scanner at the first byte of the body, which is long enough for the counts.
bool ply_header_read(Scanner *scanner, Pool *pool, PlyHeader *header, Error *error);
