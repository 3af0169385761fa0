#pragma once

#include "protocol/mesh/readers.h"
#include "tests/fuzz/support/trial.h"

// A mesh must keep every promise that the stored form checks, and each writer's file must read back.
void check_mesh(Trial *trial, const Asset *asset);

// Gives the input to one reader, whatever it looks like, and checks the mesh.
bool try_reader(Trial *trial, MeshReader *read);

// The same for the reader that an upload's content calls for, unless that is the importer.
bool try_upload(Trial *trial, Bytes upload);
