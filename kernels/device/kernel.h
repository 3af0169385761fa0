// A kernel is an argument struct and a PORTABLE function of (arguments, index):
//
//     typedef struct Doubling { DeviceF32 values; } Doubling;
//     PORTABLE void double_values(const Doubling *args, uint32_t index) { args->values.at[index] *= 2; }
//
// Its folder's list.h includes that header and names it, `KERNEL(double_values, Doubling)`. Code that
// includes the list can then call `launch_double_values(stream, count, &(Doubling){values})`.
//
// Indices run at the same time. Two of them may write to one place only through atomics.h, even if they
// write the same value. `make soak-races` checks this.
//
// The Makefile also compiles each list on its own, with one of the EXPAND_ macros, into CPU loops
// (baseline, and AVX2 where there is such a thing) and CUDA launchers. So a list never includes another.
//
// TUNED_KERNEL leaves the CUDA launcher to a .cu file: see cuda/launch.cuh. TWICE_TUNED_KERNEL also
// leaves the AVX2 loop, the KernelLoop avx2_loop_NAME, to a header that the list includes under EXPAND_AVX2.
#pragma once

#include "kernels/device/stream.h"

BEGIN_C

enum { KERNEL_RUN = 128 };

typedef struct CudaLaunch CudaLaunch;
typedef void KernelLoop(const void *args, uint32_t begin, uint32_t end);
typedef void KernelLauncher(const CudaLaunch *launch, const void *args);

struct Kernel {
    const char *name;
    KernelLoop *loop;
    KernelLoop *avx2_loop;    // NULL off x86-64
    KernelLauncher *launcher; // NULL without CUDA
};

END_C

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names

// The arguments are copied so that the compiler knows that the kernel's stores do not change them.
// The loop looks for a stop between runs of indices, which leaves the inner loop free to be vectorised.
#define KERNEL_LOOP(loop, function, Args)                                                                   \
    void loop(const void *shared, uint32_t begin, uint32_t end) {                                           \
        const Args args = *(const Args *)shared;                                                            \
        for (uint32_t index = begin; index < end && !stop_is_asked(stop_heeded);) {                         \
            for (const uint32_t pause = index + min_u32(end - index, KERNEL_RUN); index < pause; index++) { \
                function(&args, index);                                                                     \
            }                                                                                               \
        }                                                                                                   \
    }

#ifdef WITH_AVX2
#define IF_AVX2(loop) loop
#else
#define IF_AVX2(loop) NULL
#endif
#ifdef WITH_CUDA
#define IF_CUDA(launcher) launcher
#else
#define IF_CUDA(launcher) NULL
#endif

#if defined(EXPAND_CUDA)
#include "kernels/device/cuda/launch.cuh"
#define KERNEL(function, Args) CUDA_PLAIN_LAUNCHER(function, Args)
#define TUNED_KERNEL(function, Args)

#elif defined(EXPAND_AVX2)
#define KERNEL(function, Args) KERNEL_LOOP(avx2_loop_##function, function, Args)
#define TUNED_KERNEL KERNEL
#define TWICE_TUNED_KERNEL(function, Args)

#elif defined(EXPAND_CPU)
#define KERNEL(function, Args)                                                                   \
    static KERNEL_LOOP(loop_##function, function, Args) KernelLoop avx2_loop_##function;         \
    KernelLauncher cuda_launch_##function;                                                       \
    const Kernel kernel_##function = {#function, loop_##function, IF_AVX2(avx2_loop_##function), \
                                      IF_CUDA(cuda_launch_##function)};                          \
    REGISTER(kernels, Kernel, kernel_##function);
#define TUNED_KERNEL KERNEL

#else
#define KERNEL(function, Args)                                                                     \
    BEGIN_C extern const Kernel kernel_##function;                                                 \
    END_C static inline void launch_##function(Stream *stream, uint32_t count, const Args *args) { \
        stream_run(stream, &kernel_##function, count, args);                                       \
    }
#define TUNED_KERNEL KERNEL
#endif

#ifndef TWICE_TUNED_KERNEL
#define TWICE_TUNED_KERNEL TUNED_KERNEL
#endif

// NOLINTEND(bugprone-macro-parentheses)
