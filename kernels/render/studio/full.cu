// The kernels that trace, with the code for sections and scalars that tuned.cu leaves out.
#include "kernels/render/studio/warps.cuh"

namespace {

// Counting a cap's crossings takes more registers than a walk alone.
constexpr int FULL_WARPS = 16;

struct Full : Anything {
    static bool holds(const MaterialDrawing &args) {
        return holds(args.drawing);
    }
    template <typename Args> static bool holds(const Args &args) {
        return args.band.looks.traits & (TRAIT_SECTION | TRAIT_SCALARS);
    }
};

} // namespace

bool find_surfaces_in_full(const CudaLaunch *launch, const Drawing &args) {
    return launch_if<find_surfaces, Full, FULL_WARPS>(launch, args, 1);
}

bool sample_visibility_in_full(const CudaLaunch *launch, const Drawing &args) {
    return launch_if<sample_visibility, Full, FULL_WARPS>(launch, args, 1);
}

bool trace_outlines_in_full(const CudaLaunch *launch, const Drawing &args) {
    return launch_if<trace_outlines_together, Full, FULL_WARPS>(launch, args, LANES_PER_PIXEL);
}

bool draw_pixels_in_full(const CudaLaunch *launch, const Drawing &args) {
    return launch_if<draw_pixels_together, Full, FULL_WARPS>(launch, args, lanes_for_scouts(args));
}

bool sample_materials_in_full(const CudaLaunch *launch, const MaterialDrawing &args) {
    return launch_if<sample_materials, Full, MATERIAL_WARPS>(launch, args, 1);
}

bool trace_passes_in_full(const CudaLaunch *launch, const Passes &args) {
    return launch_if<trace_passes, Full, FULL_WARPS>(launch, args, 1);
}
