// fft_lines in registers. A line has length / 16 threads. Before each stage, and after the last, thread t
// holds the values t, t + threads, t + 2 threads and so on. Between stages they change hands through shared
// memory, the real parts and then the imaginary ones, so that four lines of 2048 fit in a block's 48 KB.
//
// Neighbouring threads take neighbouring addresses: along a line if its values are adjacent, and across the
// block's lines if they are STRIDED.
#include "kernels/device/cuda/launch.cuh"
#include "kernels/device/fft/stages.h"

constexpr uint32_t HELD = LARGEST_RADIX;

template <uint32_t LENGTH, bool STRIDED> struct Tile {
    static constexpr uint32_t THREADS = LENGTH / HELD, BLOCK = STRIDED && LENGTH >= 1024 ? 512 : 256;
    static constexpr uint32_t LINES = BLOCK / THREADS, PITCH = STRIDED ? 1 : LENGTH + THREADS;

    // Where a place of a line lies in shared memory after the stage of SPAN. The gaps put a warp's words in
    // different banks, both as they are written and as they are read. It is additive over distinct bits.
    template <uint32_t SPAN> static __device__ __forceinline__ uint32_t word(uint32_t place) {
        constexpr uint32_t RUN = SPAN == 1 && !STRIDED && THREADS >= 32 ? 32 : HELD * SPAN;
        return (place + place / RUN * SPAN) * (STRIDED ? LINES : 1);
    }

    template <uint32_t SPAN>
    static __device__ __forceinline__ void exchange(Complex (&held)[HELD], float *line, uint32_t thread) {
        float *written = line + word<SPAN>(thread / SPAN * SPAN * HELD + thread % SPAN);
        const float *read = line + word<SPAN>(thread);
#pragma unroll
        for (uint32_t part = 0; part < 2; part++) {
            if (SPAN > 1 || part > 0) {
                __syncthreads();
            }
#pragma unroll
            for (uint32_t leg = 0; leg < HELD; leg++) {
                written[word<SPAN>(leg * SPAN)] = part ? held[leg].im : held[leg].re;
            }
            __syncthreads();
#pragma unroll
            for (uint32_t leg = 0; leg < HELD; leg++) {
                (part ? held[leg].im : held[leg].re) = read[word<SPAN>(leg * THREADS)];
            }
        }
    }

    template <uint32_t SPAN>
    static __device__ __forceinline__ void stages(Complex (&held)[HELD], const Complex *twiddles, float *line,
                                                  uint32_t thread) {
        constexpr uint32_t RADIX = LENGTH / SPAN < HELD ? LENGTH / SPAN : HELD, COUNT = HELD / RADIX;
#pragma unroll
        for (uint32_t own = 0; own < COUNT; own++) {
            Complex values[HELD];
#pragma unroll
            for (uint32_t leg = 0; leg < RADIX; leg++) {
                values[leg] = held[own + leg * COUNT];
            }
            butterfly(values, RADIX, twiddles + (thread + own * THREADS) % SPAN, SPAN);
#pragma unroll
            for (uint32_t leg = 0; leg < RADIX; leg++) {
                held[own + leg * COUNT] = values[leg];
            }
        }
        if constexpr (SPAN * RADIX < LENGTH) {
            exchange<SPAN>(held, line, thread);
            stages<SPAN * RADIX>(held, twiddles, line, thread);
        }
    }
};

template <uint32_t LENGTH, bool STRIDED, typename Own = Tile<LENGTH, STRIDED>>
__global__ static void __launch_bounds__(Own::BLOCK, 1024 / Own::BLOCK)
    transform_together(const __grid_constant__ FftPass args, uint32_t count) {
    __shared__ float words[Own::BLOCK * (HELD + 1)];
    const uint32_t thread = STRIDED ? threadIdx.x / Own::LINES : threadIdx.x % Own::THREADS;
    const uint32_t slot = STRIDED ? threadIdx.x % Own::LINES : threadIdx.x / Own::THREADS;
    const uint32_t index = blockIdx.x * Own::LINES + slot, line = args.first + index;
    const uint32_t stride = STRIDED ? args.stride : 1, step = Own::THREADS * stride;
    const uint32_t start =
        (STRIDED ? (uint32_t)fft_line_start(&args, line) : line * LENGTH) + thread * stride;
    float2 *values = reinterpret_cast<float2 *>(args.target.at);
    Complex held[HELD];
#pragma unroll
    for (uint32_t leg = 0; leg < HELD; leg++) {
        const float2 value = index < count ? __ldcg(&values[start + leg * step]) : make_float2(0, 0);
        held[leg] = complex_of(value.x, value.y);
    }
#pragma unroll
    for (uint32_t leg = 0; leg < HELD; leg++) {
        held[leg] = fft_signed(held[leg], args.sign);
    }
    Own::template stages<1>(held, args.twiddles.at, words + slot * Own::PITCH, thread);
    if (index < count) {
#pragma unroll
        for (uint32_t leg = 0; leg < HELD; leg++) {
            const Complex value = fft_signed(held[leg], args.sign);
            values[start + leg * step] = make_float2(value.re, value.im);
        }
    }
}

template <uint32_t LENGTH, bool STRIDED>
static void launch_tiles(const CudaLaunch *launch, const FftPass &args) {
    using Own = Tile<LENGTH, STRIDED>;
    if (args.length == LENGTH) {
        transform_together<LENGTH, STRIDED>
            <<<cuda_blocks(launch->count, Own::LINES), Own::BLOCK, 0, launch->stream>>>(args, launch->count);
    } else if constexpr (LENGTH < LONGEST_FFT_LINE) {
        launch_tiles<2 * LENGTH, STRIDED>(launch, args);
    }
}

CUDA_LAUNCHER(fft_lines, FftPass) {
    if (args.stride > 1) {
        launch_tiles<SHORTEST_FFT_LINE, true>(launch, args);
    } else {
        launch_tiles<SHORTEST_FFT_LINE, false>(launch, args);
    }
}
