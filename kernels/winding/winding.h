// Winding numbers: 1 inside a closed surface, 0 outside, and in between near a hole. See clusters.h.
#pragma once

#include "kernels/winding/clusters.h"

// Fills a ClusterTree, whose memory goes in `arena`. `pool` is for passing host memory.
bool cluster_tree_build(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                        Error *error);
bool cluster_tree_build_by_parts(Stream *stream, Arena *arena, Pool *pool, const DeviceMesh *mesh, void *tree,
                                 Error *error);

// Sets what a Winding needs of the geometry. `trees` has one for each mesh, by parts if the geometry is.
bool winding_start(Winding *winding, Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry,
                   const TopLevel *top_level, const ClusterTree *trees, Error *error);

// It sets the order itself. Ask stream_check_work before trusting the columns.
void winding_find(Stream *stream, Winding winding, uint32_t count);
