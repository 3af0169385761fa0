// How the studio's kernels that trace are launched on a GPU.
//
// A few pixels need many more rays than the rest. With a thread for each pixel, a whole warp would wait for
// one of them, so its lanes share out those rays.
#pragma once

#include <type_traits>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/render/passes.h"
#include "kernels/render/studio/materials.h"

// In full.cu. Each launches its kernel, and gives true, if the picture has a section or scalars.
bool find_surfaces_in_full(const CudaLaunch *launch, const Drawing &args);
bool sample_visibility_in_full(const CudaLaunch *launch, const Drawing &args);
bool trace_outlines_in_full(const CudaLaunch *launch, const Drawing &args);
bool draw_pixels_in_full(const CudaLaunch *launch, const Drawing &args);
bool sample_materials_in_full(const CudaLaunch *launch, const MaterialDrawing &args);
bool trace_passes_in_full(const CudaLaunch *launch, const Passes &args);

namespace {

constexpr uint32_t BLOCK = 128;
constexpr uint32_t LANES_PER_PIXEL = 4, WARP_PIXELS = WARP / LANES_PER_PIXEL;
// How many warps must fit on a multiprocessor.
constexpr int GENERAL_WARPS = 20;
constexpr int MATERIAL_WARPS = 16;

// A case says whether it `holds` for some arguments, and `settle` writes the same as constants.
struct Anything {
    template <typename Args> static bool holds(const Args &) {
        return true;
    }
};

// A band's size is a whole number of warps, so each runs with all of its lanes or none.
template <auto function, typename Case, int warps, typename Args>
__global__ void __launch_bounds__(BLOCK, warps *WARP / BLOCK)
    in_case(const __grid_constant__ Args given, uint32_t threads) {
    const uint32_t thread = blockIdx.x * BLOCK + threadIdx.x;
    if (thread >= threads) {
        return;
    }
    if constexpr (std::is_base_of_v<Anything, Case>) {
        function(&given, thread);
    } else {
        Args args = given;
        Case::settle(args);
        function(&args, thread);
    }
}

template <auto function, typename Case, int warps, typename Args>
bool launch_if(const CudaLaunch *launch, const Args &args, uint32_t lanes_per_pixel) {
    const uint32_t threads = launch->count * lanes_per_pixel;
    if (Case::holds(args)) {
        in_case<function, Case, warps>
            <<<cuda_blocks(threads, BLOCK), BLOCK, 0, launch->stream>>>(args, threads);
    }
    return Case::holds(args);
}

// The pixels of a warp. Lane k looks after pixel k, and the others only help.
struct Crew {
    uint32_t lane, first_index;
    Pixel pixel;
    bool has_pixel;

    __device__ Crew(const Band *band, uint32_t thread, uint32_t pixel_count)
        : lane(thread % WARP), first_index(thread / WARP * pixel_count) {
        has_pixel = band_pixel(band, first_index + lane, &pixel) && lane < pixel_count;
    }

    // Calls `cast(owner, pixel, ray)` for `rays` rays of each pixel that is `wanted`.
    template <typename Cast>
    __device__ __forceinline__ void share(const Band *band, bool wanted, uint32_t rays, Cast cast) const {
        const uint32_t owners = __ballot_sync(ALL_LANES, wanted);
        __syncwarp();
        for (uint32_t item = lane; item < count_ones(owners) * rays; item += WARP) {
            uint32_t later = owners;
            for (uint32_t skipped = item / rays; skipped > 0; skipped--) {
                later &= later - 1;
            }
            const uint32_t owner = __ffs(later) - 1;
            Pixel place;
            band_pixel(band, first_index + owner, &place);
            cast(owner, place, item % rays);
        }
        __syncwarp();
    }
};

__device__ __forceinline__ void sample_visibility_together(const Drawing *drawing, uint32_t thread) {
    const uint32_t share = thread % LANES_PER_PIXEL;
    Pixel pixel;
    const SurfaceHit *surface = band_pixel(&drawing->band, thread / LANES_PER_PIXEL, &pixel)
                                    ? surface_to_light(drawing, pixel)
                                    : nullptr;
    uint32_t counts = surface ? count_open_rays(drawing, pixel, surface, share, LANES_PER_PIXEL) : 0;
    for (uint32_t apart = 1; apart < LANES_PER_PIXEL; apart *= 2) {
        counts += __shfl_xor_sync(ALL_LANES, counts, apart);
    }
    if (surface && share == 0) {
        store_visibility(drawing, pixel, counts);
    }
}

__device__ __forceinline__ void trace_outlines_together(const Drawing *drawing, uint32_t thread) {
    __shared__ uint32_t block_crossings[BLOCK / WARP][WARP_PIXELS];
    uint32_t *crossings = block_crossings[threadIdx.x / WARP];
    const Crew crew(&drawing->band, thread, WARP_PIXELS);
    if (crew.has_pixel) {
        crossings[crew.lane] = 0;
    }
    crew.share(&drawing->band, crew.has_pixel && is_near_line(drawing, crew.pixel, 1), OUTLINE_RAYS,
               [&](uint32_t owner, Pixel pixel, uint32_t ray) {
                   atomicAdd(&crossings[owner], crosses_line(drawing, pixel, ray));
               });
    if (crew.has_pixel) {
        store_outline(drawing, crew.pixel, crossings[crew.lane]);
    }
}

// With one scout or two, a warp takes more pixels.
__host__ __device__ inline uint32_t lanes_for_scouts(const Drawing &drawing) {
    return min_u32(drawing.scouts > 2 ? 4 : drawing.scouts, LANES_PER_PIXEL);
}

__device__ __forceinline__ void tally_sample(PixelTally *tally, const uint32_t levels[3]) {
    atomicAdd(&tally->hits, 1);
    for (int channel = 0; channel < 3; channel++) {
        atomicAdd(&tally->sums[channel], levels[channel]);
        atomicMin(&tally->darkest[channel], levels[channel]);
        atomicMax(&tally->brightest[channel], levels[channel]);
    }
}

__device__ __forceinline__ void draw_pixels_together(const Drawing *drawing, uint32_t thread) {
    __shared__ PixelTally block_tallies[BLOCK / WARP][WARP];
    PixelTally *tallies = block_tallies[threadIdx.x / WARP];
    const Crew crew(&drawing->band, thread, WARP / lanes_for_scouts(*drawing));
    tallies[crew.lane] = pixel_tally_of_nothing();
    bool wanted = crew.has_pixel;
    // The scouts and then the rest, in a loop so that the walk is compiled once.
#pragma unroll 1
    for (uint32_t from = 0, to = drawing->scouts; from < to; from = to, to = drawing->style.samples) {
        wanted = wanted && (from == 0 || needs_all_samples(drawing, crew.pixel, &tallies[crew.lane]));
        crew.share(&drawing->band, wanted, to - from, [&](uint32_t owner, Pixel pixel, uint32_t ray) {
            uint32_t levels[3];
            if (take_sample(drawing, pixel, from + ray, levels)) {
                tally_sample(&tallies[owner], levels);
            }
        });
    }
    if (crew.has_pixel) {
        finish_pixel(drawing, crew.pixel, &tallies[crew.lane],
                     wanted ? drawing->style.samples : drawing->scouts);
    }
}

} // namespace
