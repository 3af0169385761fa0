// Tells a mesh file's format from its content.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/error.h"

typedef enum MeshKind {
    KIND_BINARY_STL,
    KIND_TEXT_STL,
    KIND_PLY,
    KIND_OBJ,
    KIND_OFF,
    KIND_3MF,
    KIND_ZIP, // 3MF too, until it is opened
    KIND_GLTF,
    KIND_GLB,
    KIND_FBX,
    KIND_COLLADA,
    KIND_MS3D,
    KIND_STEP,
    KIND_XYZ,
    KIND_COUNT,
} MeshKind;

#define MESH_KIND_LIST "STL, OBJ, PLY, OFF, 3MF, glTF, GLB, FBX, Collada, MS3D or STEP"

// Anything else is ERROR_UNSUPPORTED, by its name if it is something that people take for a mesh.
bool kind_of_file(Bytes file, MeshKind *kind, Error *error);

// Refuses a scan, or a zip of one, with where to send it.
bool kind_check_not_volume(Bytes file, Error *error);

const char *kind_name(MeshKind kind);
