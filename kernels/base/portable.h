// Qualifiers for headers that both the C compiler and nvcc read.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Marks a function that runs on the host and on the GPU.
#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#else
#define PORTABLE static inline
#endif

#ifdef __cplusplus
#define BEGIN_C extern "C" {
#define END_C }
#else
#define BEGIN_C
#define END_C
#endif

// On a struct's first member: lets the GPU move the struct in wide loads and stores.
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// A registry is a table that the linker gathers, in link order, from the files that define its rows.
#define REGISTER(registry, Type, row) \
    static Type const *const registered_##row __attribute__((used, section("facetd_" #registry))) = &(row)
#define REGISTRY(registry, Type)                                                                            \
    extern Type const *const registry##_begin[] __asm__("__start_facetd_" #registry) __attribute__((weak)); \
    extern Type const *const registry##_end[] __asm__("__stop_facetd_" #registry) __attribute__((weak))
