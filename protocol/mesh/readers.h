// The reader of each format. `archive` is the zip that the file came from, where the files that it names are
// looked for, or NULL.
#pragma once

#include "protocol/mesh/builder.h"

typedef struct Archive Archive;
typedef bool MeshReader(Bytes file, Archive *archive, MeshBuilder *builder);

MeshReader stl_read_binary, stl_read_text, ply_read, obj_read, off_read;

// Whether the file's size is just what its binary STL header promises.
bool stl_size_matches(Bytes file);

// Whether a file may start with this word.
bool obj_knows_keyword(Bytes word);
bool off_knows_keyword(Bytes word);
