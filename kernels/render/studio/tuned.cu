// The kernels that trace, compiled once more for the common cases. Where the arguments are known to hold one
// instance, or one flat sample, the compiler drops the rest, and the registers that it saves let more warps
// hide the wait for nodes.
//
// They leave out sections and scalars altogether. Pictures that have those go to the kernels of full.cu.
#define TRAITS_LEFT_OUT (TRAIT_SECTION | TRAIT_SCALARS)
#include "kernels/render/studio/warps.cuh"

namespace {

constexpr int WALKING_WARPS = 32;
constexpr int SHADING_WARPS = 28;
constexpr int UNCUT_WARPS = 28;
constexpr int LAYER_WARPS = 20;

// One instance, with no floor, no material that hides anything, and no lens distortion.
struct Lone {
    static bool holds(const Band &band) {
        return !distorts(&band.view.distortion) && !band.top_level.has_tree && !band.looks.by_mesh.at &&
               !(band.looks.traits & (TRAITS_THAT_HIDE | TRAIT_GLASS));
    }
    static bool holds(const Passes &args) {
        return holds(args.band);
    }
    static bool holds(const Drawing &args) {
        return holds(args.band) && !args.floor.present;
    }
    static __device__ void settle(Band &band) {
        band.view.distortion.fold = 0;
        band.top_level.has_tree = false;
        band.looks.by_mesh.at = nullptr;
        band.looks.traits = 0;
    }
    static __device__ void settle(Passes &args) {
        settle(args.band);
    }
    static __device__ void settle(Drawing &args) {
        settle(args.band);
        args.floor.present = false;
    }
};

// One instance with no cut-outs, and no lens distortion.
struct LoneUncut {
    static bool holds(const Drawing &args) {
        const Band &band = args.band;
        return !distorts(&band.view.distortion) && !band.top_level.has_tree && !band.looks.by_mesh.at &&
               !(band.looks.traits & TRAIT_CUT_OUT);
    }
    static __device__ void settle(Drawing &args) {
        args.band.view.distortion.fold = 0;
        args.band.top_level.has_tree = false;
        args.band.looks.by_mesh.at = nullptr;
        args.band.looks.traits &= ~TRAIT_CUT_OUT;
    }
};

// The same under the studio's sky alone: a model as it is first seen.
struct LoneInStudio {
    static bool holds(const MaterialDrawing &args) {
        return LoneUncut::holds(args.drawing) && args.lighting.lamp_count == 0 &&
               args.lighting.sky.kind == SKY_STUDIO;
    }
    static __device__ void settle(MaterialDrawing &args) {
        LoneUncut::settle(args.drawing);
        args.lighting.lamp_count = 0;
        args.lighting.sky.kind = SKY_STUDIO;
    }
};

struct LoneAndFlat {
    static bool holds(const Drawing &args) {
        const Style &style = args.style;
        return Lone::holds(args) && style.shading == SHADING_FLAT && style.samples == 1 &&
               style.edges == EDGES_NONE && !args.band.looks.lone.paint.uvs.at;
    }
    static __device__ void settle(Drawing &args) {
        Lone::settle(args);
        args.style.shading = SHADING_FLAT;
        args.style.samples = 1;
        args.style.edges = EDGES_NONE;
        args.band.looks.lone.paint.uvs.at = nullptr;
        args.surfaces.at = nullptr;
        args.scouts = 1;
    }
};

template <auto function, int lone_warps, typename Args>
void launch_any(const CudaLaunch *launch, const Args &args, uint32_t lanes_per_pixel) {
    if (!launch_if<function, Lone, lone_warps>(launch, args, lanes_per_pixel)) {
        launch_if<function, Anything, GENERAL_WARPS>(launch, args, lanes_per_pixel);
    }
}

} // namespace

CUDA_LAUNCHER(find_surfaces, Drawing) {
    if (!find_surfaces_in_full(launch, args)) {
        launch_any<find_surfaces, WALKING_WARPS>(launch, args, 1);
    }
}

CUDA_LAUNCHER(sample_visibility, Drawing) {
    if (!sample_visibility_in_full(launch, args) &&
        !launch_if<sample_visibility_together, Lone, WALKING_WARPS>(launch, args, LANES_PER_PIXEL) &&
        !launch_if<sample_visibility_together, LoneUncut, UNCUT_WARPS>(launch, args, LANES_PER_PIXEL)) {
        launch_if<sample_visibility_together, Anything, GENERAL_WARPS>(launch, args, LANES_PER_PIXEL);
    }
}

CUDA_LAUNCHER(trace_outlines, Drawing) {
    if (!trace_outlines_in_full(launch, args)) {
        launch_any<trace_outlines_together, SHADING_WARPS>(launch, args, LANES_PER_PIXEL);
    }
}

CUDA_LAUNCHER(draw_pixels, Drawing) {
    if (!draw_pixels_in_full(launch, args) &&
        !launch_if<draw_pixels, LoneAndFlat, WALKING_WARPS>(launch, args, 1)) {
        launch_any<draw_pixels_together, SHADING_WARPS>(launch, args, lanes_for_scouts(args));
    }
}

// Most samples end at their first hit or have none, and a walk alone needs far fewer registers than shading.
CUDA_LAUNCHER(sample_materials, MaterialDrawing) {
    if (sample_materials_in_full(launch, args)) {
        return;
    }
    MaterialDrawing rest = args;
    rest.has_first_hits = launch_if<find_first_hits, LoneInStudio, UNCUT_WARPS>(launch, args, 1);
    if (!launch_if<sample_materials, LoneInStudio, LAYER_WARPS>(launch, rest, 1)) {
        launch_if<sample_materials, Anything, MATERIAL_WARPS>(launch, rest, 1);
    }
}

CUDA_LAUNCHER(trace_passes, Passes) {
    if (!trace_passes_in_full(launch, args)) {
        launch_any<trace_passes, WALKING_WARPS>(launch, args, 1);
    }
}
