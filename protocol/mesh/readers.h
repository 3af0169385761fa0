// The reader of each format that we read ourselves.
#pragma once

#include "protocol/mesh/source/source.h"

typedef bool MeshReader(const MeshSource *source, MeshBuilder *builder);

MeshReader stl_read_binary, stl_read_text, ply_read, obj_read, off_read, threemf_read, gltf_read,
    collada_read, xyz_read;

// Whether the file's size is just what its binary STL header promises.
bool stl_size_matches(Bytes file);

// Whether a file may start with this word.
bool obj_knows_keyword(Bytes word);
bool off_knows_keyword(Bytes word);

// Whether one of the first lines is a point.
bool xyz_has_rows(Bytes file);

bool is_3mf_package(const Archive *archive);
