// Meshes to and from files in memory, for the tests of readers and writers.
#pragma once

#include "kernels/asset/asset.h"
#include "protocol/results/format.h"
#include "tests/unit/support/fixture.h"

// Reads a copy that has no byte to spare after it, so that a sanitizer sees any overrun.
bool file_try(Fixture *fixture, Bytes file, Asset *asset);
Asset file_read(Fixture *fixture, Bytes file);

Bytes file_written(Fixture *fixture, const Asset *asset, Format format);
Bytes file_stored(Fixture *fixture, const Asset *asset);

// An asset that is only this mesh.
#define ASSET_OF(shape) (&(Asset){.mesh = *(shape)})

// Asserts that each triangle's corners lie at exactly the same places in both.
void assert_same_triangles(const Mesh *a, const Mesh *b);
