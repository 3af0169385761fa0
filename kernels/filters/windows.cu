// The GPU's versions of the bilateral and median filters. Over planes, each lane of a run gets a thread. Over
// pixels of bytes, a thread keeps its whole run and slides the window through its registers, so a pixel is
// unpacked once for 8 results, and two integer instructions give the square of a difference in colour.
#include <array>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/filters/bilateral.h"
#include "kernels/filters/median.h"

namespace {

constexpr uint32_t BLOCK = 128, RUN = FILTER_RUN;

template <bool MEDIAN>
__global__ void __launch_bounds__(BLOCK) filter_lanes(const __grid_constant__ Windows args, uint32_t count) {
    const uint32_t index = blockIdx.x * (BLOCK / RUN) + threadIdx.x / RUN;
    if (index >= count) {
        return;
    }
    const WindowRun run = window_run(&args, args.first + index, threadIdx.x % RUN);
    if (MEDIAN) {
        median_lanes(&args, &run, 1);
    } else {
        bilateral_lanes(&args, &run, 1);
    }
}

struct Pixel {
    uint32_t bytes;
    float values[BILATERAL_GROUP];
};

// A byte in the low bits of 2^23 becomes a float by one subtraction.
__device__ Pixel unpack(uint32_t bytes) {
    Pixel pixel = {bytes, {}};
#pragma unroll
    for (uint32_t at = 0; at < BILATERAL_GROUP; at++) {
        pixel.values[at] = __uint_as_float(__byte_perm(bytes, 0x4B000000, 0x7440 + at)) - 0x1p23F;
    }
    return pixel;
}

// The loop over a row is unrolled whole if its radius is known.
constexpr uint32_t ANY_RADIUS = 0;

template <uint32_t RADIUS>
__device__ __forceinline__ void add_row(const Windows &args, const uint32_t *pixels, float row_falloff,
                                        const uint32_t (&centres)[RUN], BilateralSums &sums) {
    const uint32_t radius = RADIUS == ANY_RADIUS ? args.radius.columns : RADIUS, taps = 2 * radius + 1;
    Pixel window[RUN];
#pragma unroll
    for (uint32_t at = 0; at + 1 < RUN; at++) {
        window[at] = unpack(__ldg(pixels + at));
    }
#pragma unroll(RADIUS == ANY_RADIUS ? 1 : 4)
    for (uint32_t tap = 0; tap < taps; tap += RUN) {
#pragma unroll
        for (uint32_t turn = 0; turn < RUN; turn++) {
            if (tap + turn >= taps) {
                break;
            }
            const float falloff = add_falloff(row_falloff, args.column_falloff, tap + turn, radius);
            window[(turn + RUN - 1) % RUN] = unpack(__ldg(pixels + tap + (turn + RUN - 1)));
#pragma unroll
            for (uint32_t lane = 0; lane < RUN; lane++) {
                const Pixel &pixel = window[(turn + lane) % RUN];
                const uint32_t apart = __vabsdiffu4(pixel.bytes, centres[lane]);
                const float weight = window_weight(
                    __saturatef(fmaf(float(__dp4a(apart, apart, 0U)), args.value_falloff, falloff)));
                sums.weights[lane] += weight;
#pragma unroll
                for (uint32_t at = 0; at < BILATERAL_GROUP; at++) {
                    sums.values[at][lane] = fmaf(weight, pixel.values[at], sums.values[at][lane]);
                }
            }
        }
    }
}

template <uint32_t RADIUS>
__global__ void __launch_bounds__(BLOCK, 4)
    slide_pixels(const __grid_constant__ Windows args, uint32_t count) {
    const uint32_t index = blockIdx.x * BLOCK + threadIdx.x;
    if (index >= count) {
        return;
    }
    const WindowRun run = window_run(&args, args.first + index, 0);
    uint32_t centres[RUN];
#pragma unroll
    for (uint32_t lane = 0; lane < RUN; lane++) {
        centres[lane] = __ldg(args.planes.at + run.centre + lane);
    }
    BilateralSums sums = {};
#pragma unroll 1
    for (uint32_t row = 0; row <= 2 * args.radius.layers; row++) {
        add_row<RADIUS>(args, window_row(&args, &run, row, 0), falloff_of_row(&args, row, 0), centres, sums);
    }
    if (args.samples.channels < BILATERAL_GROUP || run.length < int32_t(RUN)) {
        bilateral_store(&args, &run, &sums, RUN, BILATERAL_GROUP);
        return;
    }
#pragma unroll
    for (uint32_t lane = 0; lane < RUN; lane++) {
        const float total = sums.weights[lane];
        reinterpret_cast<float4 *>(args.target.at)[run.pixel + lane] = {
            sums.values[0][lane] / total, sums.values[1][lane] / total, sums.values[2][lane] / total,
            sums.values[3][lane] / total};
    }
}

} // namespace

CUDA_LAUNCHER(bilateral_pixels, Windows) {
    static constexpr std::array BY_RADIUS = {slide_pixels<ANY_RADIUS>, slide_pixels<1>, slide_pixels<2>,
                                             slide_pixels<3>,          slide_pixels<4>, slide_pixels<5>};
    const auto kernel = BY_RADIUS[args.radius.columns < BY_RADIUS.size() ? args.radius.columns : ANY_RADIUS];
    kernel<<<cuda_blocks(launch->count, BLOCK), BLOCK, 0, launch->stream>>>(args, launch->count);
}

CUDA_LAUNCHER(bilateral_planes, Windows) {
    filter_lanes<false>
        <<<cuda_blocks(launch->count, BLOCK / RUN), BLOCK, 0, launch->stream>>>(args, launch->count);
}

CUDA_LAUNCHER(median_planes, Windows) {
    filter_lanes<true>
        <<<cuda_blocks(launch->count, BLOCK / RUN), BLOCK, 0, launch->stream>>>(args, launch->count);
}
