// The mesh that benchmarks of trees, rays and pictures work on.
#pragma once

#include "kernels/values/mesh.h"
#include "tests/bench/support/harness.h"

BEGIN_C

// The file of --mesh; or else bench/dragon.ply.gz under --data; or else a scaly coil of about the dragon's
// size, and far smaller with --quick. `name` says which.
bool bench_model(Bench *bench, Mesh *mesh, const char **name);

// Any mesh file, gzipped or not.
bool bench_read_mesh(Bench *bench, const char *path, Mesh *mesh);

END_C
