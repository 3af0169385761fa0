// This is the GPU version of filter_rows, with one lane for each pixel. In the portable version, adjacent
// threads work 128 bytes apart, so each load or store of a warp touches 32 cache lines. Here it touches one
// or two.
#include "kernels/deflate/filter.h"
#include "kernels/device/cuda/launch.cuh"

namespace {

constexpr uint32_t BLOCK = 128;
static_assert(SEGMENT_PIXELS == WARP, "a segment has a lane for each pixel");
constexpr uint32_t STRETCH = 4; // a warp's segments, which share one addition to the checksum

__device__ uint32_t residual_at(const Filtering &args, const uint8_t *row, const uint8_t *upper, uint32_t x) {
    if (x >= args.rows.width) {
        return 0;
    }
    const uint32_t pixel = load_pixel(row, args.type, x),
                   left = x > 0 ? load_pixel(row, args.type, x - 1) : 0;
    const uint32_t above = upper ? load_pixel(upper, args.type, x) : 0;
    const uint32_t corner = upper && x > 0 ? load_pixel(upper, args.type, x - 1) : 0;
    return pixel == above && left == corner ? 0 : paeth_residual(pixel, left, above, corner);
}

__device__ uint32_t warp_sum(uint32_t value) {
    for (uint32_t distance = WARP / 2; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    }
    return value;
}

__global__ void __launch_bounds__(BLOCK)
    filter_stretches(const __grid_constant__ Filtering args, uint32_t row_stretches) {
    const FilteredRows &rows = args.rows;
    const uint32_t warp = (blockIdx.x * BLOCK + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
    const uint32_t y = warp / row_stretches, start = warp % row_stretches * STRETCH, first = start * WARP;
    if (y >= rows.height) {
        return;
    }
    const uint8_t *row = row_of_block(&args, y), *upper = row_of_block(&args, int32_t(y) - 1);
    uint32_t last = residual_at(args, row, upper, first - 1), sum = 0, moment = 0;
    for (uint32_t column = start; column < min(start + STRETCH, rows.row_segments); column++) {
        const uint32_t x = column * WARP + lane, segment = y * rows.row_segments + column;
        const uint32_t residual = residual_at(args, row, upper, x);
        const uint32_t before = __shfl_sync(ALL_LANES, lane == WARP - 1 ? last : residual, (lane - 1) % WARP);
        const uint32_t repeats = __ballot_sync(ALL_LANES, residual == before && x > 0 && x < rows.width);
        rows.segments.at[segment].residuals[lane] = residual;
        if (lane == 0) {
            rows.repeats.at[segment] = repeats;
        }
        sum += byte_sum(residual);
        moment += byte_moment(residual, (x - first) * rows.pixel_size);
        last = residual;
    }
    sum = warp_sum(sum);
    moment = warp_sum(moment);
    if (lane == 0) {
        add_to_adler(&args, y, first, sum, moment);
    }
}

} // namespace

CUDA_LAUNCHER(filter_rows, Filtering) {
    const uint32_t row_stretches = cuda_blocks(args.rows.row_segments, STRETCH);
    const uint32_t blocks = cuda_blocks(args.rows.height * row_stretches, BLOCK / WARP);
    filter_stretches<<<blocks, BLOCK, 0, launch->stream>>>(args, row_stretches);
}
