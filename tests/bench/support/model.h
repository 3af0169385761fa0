// The mesh that benchmarks of trees, rays and pictures work on.
#pragma once

#include "kernels/geometry/mesh.h"
#include "tests/bench/support/harness.h"

BEGIN_C

// The file of --mesh; or else bench/dragon.ply.gz under --data; or else a scaly coil of about the dragon's
// size, and far smaller with --quick. `name` says which.
bool bench_model(Bench *bench, Mesh *mesh, const char **name);

// Any mesh file, gzipped or not.
bool bench_read_mesh(Bench *bench, const char *path, Mesh *mesh);

// The coil, with about this many triangles.
bool bench_coil(Bench *bench, uint32_t triangles, Mesh *mesh);

// Open pipes that lie every way in the unit cube, each of 64 triangles that are 250 times as long as wide.
bool bench_pipes(Bench *bench, uint32_t pipes, Mesh *mesh);

// Twelve copies as one mesh: 4 along x by 3 along y, 1.1 extents apart.
bool bench_copies(Bench *bench, const Mesh *model, Mesh *mesh);

END_C
