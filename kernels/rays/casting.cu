// The kernels that cast many rays, on the warps of warps.cuh.
#include "kernels/rays/sight.h"
#include "kernels/rays/warps.cuh"

CUDA_LAUNCHER(rays_closest, Casting) {
    launch_walks<Query<Closest, closest_start, keep_closest, closest_finish>>(
        launch, args, args.batch.source.row_length, args.batch.cursor);
}

CUDA_LAUNCHER(rays_count, Counting) {
    launch_walks<Query<Tally, tally_start, tally_crossing, tally_finish>>(
        launch, args, args.batch.source.row_length, args.batch.cursor);
}

CUDA_LAUNCHER(sight_cast, Sighting) {
    launch_walks<Query<SightLine, sight_start, sight_crossing, sight_finish>>(launch, args, 0, args.cursor);
}
