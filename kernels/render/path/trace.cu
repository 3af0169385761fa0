// The path tracer's rays, on the warps of warps.cuh.
#define TRAITS_LEFT_OUT TRAIT_SECTION
#include "kernels/render/path/trace.h"

#include "kernels/rays/warps.cuh"

namespace {

template <auto visit> struct PathQuery : Query<PathWalk, path_walk_start, visit, path_walk_finish> {
    static constexpr auto count = path_walk_count;
};

} // namespace

CUDA_LAUNCHER(trace_paths, PathTracing) {
    if (args.filters) {
        launch_walks<PathQuery<path_walk_keep_seen>>(launch, args, 0, args.cursor);
    } else {
        launch_walks<PathQuery<path_walk_keep>>(launch, args, 0, args.cursor);
    }
}
