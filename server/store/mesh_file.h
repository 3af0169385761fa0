// The two parts of a mesh's stored file. Jobs keep the decoded part in memory, and never the source.
#pragma once

#include "protocol/mesh/stored.h"
#include "server/store/files.h"

// Each checks the whole file, and fails as files_read does.
bool mesh_file_read(Files *files, const FileName *name, Pool *pool, Asset *asset, uint32_t *reader,
                    Error *error);

// It is empty for a mesh that was not uploaded as a file, or that format 1 holds.
bool mesh_file_source(Files *files, const FileName *name, Pool *pool, Bytes *source, Error *error);
