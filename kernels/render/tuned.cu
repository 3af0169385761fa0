// The kernels that trace, compiled once more for the common cases. Where the arguments are known to hold one
// instance, or one flat sample, the compiler drops the rest, and the registers that it saves let more warps
// hide the wait for nodes.
#include <type_traits>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/render/passes.h"
#include "kernels/render/pixel.h"

namespace {

constexpr uint32_t BLOCK = 128;
// How many warps must fit on a multiprocessor.
constexpr int WALKING_WARPS = 28;
constexpr int SHADING_WARPS = 20;
constexpr int GENERAL_WARPS = 16;

// A case says whether it `holds` for some arguments, and `settle` writes the same as constants.
struct Anything {
    template <typename Args> static bool holds(const Args &) {
        return true;
    }
};

struct Lone {
    static bool holds(const Passes &args) {
        return !args.band.stage.has_top;
    }
    static bool holds(const Drawing &args) {
        return !args.band.stage.has_top && !args.looks.at;
    }
    static __device__ void settle(Passes &args) {
        args.band.stage.has_top = false;
    }
    static __device__ void settle(Drawing &args) {
        args.band.stage.has_top = false;
        args.looks.at = nullptr;
    }
};

struct LoneAndFlat {
    static bool holds(const Drawing &args) {
        const Style &style = args.style;
        return Lone::holds(args) && style.shading == SHADING_FLAT && style.samples == 1 &&
               style.edges == EDGES_NONE && !args.lone_look.paint.uvs.at;
    }
    static __device__ void settle(Drawing &args) {
        Lone::settle(args);
        args.style.shading = SHADING_FLAT;
        args.style.samples = 1;
        args.style.edges = EDGES_NONE;
        args.lone_look.paint.uvs.at = nullptr;
        args.spots.at = nullptr;
        args.scouts = 1;
    }
};

template <auto function, typename Case, int warps, typename Args>
__global__ void __launch_bounds__(BLOCK, warps * 32 / BLOCK)
    in_case(const __grid_constant__ Args given, uint32_t count) {
    const uint32_t index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= count) {
        return;
    }
    if constexpr (std::is_same_v<Case, Anything>) {
        function(&given, index);
    } else {
        Args args = given;
        Case::settle(args);
        function(&args, index);
    }
}

template <auto function, typename Case, int warps, typename Args>
bool launch_if(const CudaLaunch *launch, const Args &args) {
    if (Case::holds(args)) {
        in_case<function, Case, warps>
            <<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args, launch->count);
    }
    return Case::holds(args);
}

template <auto function, int lone_warps, typename Args>
void launch_any(const CudaLaunch *launch, const Args &args) {
    if (!launch_if<function, Lone, lone_warps>(launch, args)) {
        launch_if<function, Anything, GENERAL_WARPS>(launch, args);
    }
}

} // namespace

CUDA_LAUNCHER(find_spots, Drawing) {
    launch_any<find_spots, WALKING_WARPS>(launch, args);
}

CUDA_LAUNCHER(sample_exposure, Drawing) {
    launch_any<sample_exposure, WALKING_WARPS>(launch, args);
}

CUDA_LAUNCHER(draw_pixels, Drawing) {
    if (!launch_if<draw_pixels, LoneAndFlat, WALKING_WARPS>(launch, args)) {
        launch_any<draw_pixels, SHADING_WARPS>(launch, args);
    }
}

CUDA_LAUNCHER(trace_passes, Passes) {
    launch_any<trace_passes, WALKING_WARPS>(launch, args);
}
