// Atomics for kernels. Each returns the value that was there. They are relaxed, and no result may depend on
// the order in which they land: sort afterwards, or use only sums, minima and maxima of integers.
#pragma once

#include "kernels/base/portable.h"

#ifdef __CUDA_ARCH__
#define ON_GPU_OR_CPU(gpu, cpu) (gpu)
#else
#define ON_GPU_OR_CPU(gpu, cpu) (cpu)
#endif

PORTABLE uint32_t atomic_load_u32(const uint32_t *at) {
    return ON_GPU_OR_CPU(*(const volatile uint32_t *)at, __atomic_load_n(at, __ATOMIC_RELAXED));
}

PORTABLE uint32_t atomic_add_u32(uint32_t *at, uint32_t value) {
    return ON_GPU_OR_CPU(atomicAdd(at, value), __atomic_fetch_add(at, value, __ATOMIC_RELAXED));
}

// Claims `count` places, below 2^31, from a counter that many threads share, and gives the first. A GPU
// serves one word about once a nanosecond, so the lanes that come here together make one claim between them.
PORTABLE uint32_t atomic_claim_u32(uint32_t *at, uint32_t count) {
#ifdef __CUDA_ARCH__
    const uint32_t lanes = __activemask(), earlier = (1U << threadIdx.x % 32) - 1;
    uint32_t before = 0, total = 0;
    for (uint32_t bit = 0; __any_sync(lanes, count >> bit); bit++) {
        const uint32_t set = __ballot_sync(lanes, count >> bit & 1);
        before += __popc(set & earlier) << bit;
        total += __popc(set) << bit;
    }
    const uint32_t first = total > 0 && !(lanes & earlier) ? atomicAdd(at, total) : 0;
    return __shfl_sync(lanes, first, __ffs(lanes) - 1) + before;
#else
    return count > 0 ? atomic_add_u32(at, count) : 0;
#endif
}

PORTABLE uint32_t atomic_or_u32(uint32_t *at, uint32_t value) {
    return ON_GPU_OR_CPU(atomicOr(at, value), __atomic_fetch_or(at, value, __ATOMIC_RELAXED));
}

PORTABLE uint32_t atomic_exchange_u32(uint32_t *at, uint32_t value) {
    return ON_GPU_OR_CPU(atomicExch(at, value), __atomic_exchange_n(at, value, __ATOMIC_RELAXED));
}

// Stores `value` if `expected` is there.
PORTABLE uint32_t atomic_replace_u32(uint32_t *at, uint32_t expected, uint32_t value) {
    return ON_GPU_OR_CPU(atomicCAS(at, expected, value), __sync_val_compare_and_swap(at, expected, value));
}

// Minima and maxima look first, so that a million threads can reduce into one word.
PORTABLE uint32_t atomic_min_u32(uint32_t *at, uint32_t value) {
    uint32_t seen = atomic_load_u32(at);
    while (value < seen && ON_GPU_OR_CPU((seen = atomicMin(at, value), false),
                                         !__atomic_compare_exchange_n(at, &seen, value, true,
                                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))) {
    }
    return seen;
}

PORTABLE uint32_t atomic_max_u32(uint32_t *at, uint32_t value) {
    uint32_t seen = atomic_load_u32(at);
    while (value > seen && ON_GPU_OR_CPU((seen = atomicMax(at, value), false),
                                         !__atomic_compare_exchange_n(at, &seen, value, true,
                                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))) {
    }
    return seen;
}

PORTABLE uint64_t atomic_load_u64(const uint64_t *at) {
    return ON_GPU_OR_CPU(*(const volatile uint64_t *)at, __atomic_load_n(at, __ATOMIC_RELAXED));
}

PORTABLE uint64_t atomic_add_u64(uint64_t *at, uint64_t value) {
    return ON_GPU_OR_CPU(atomicAdd((unsigned long long *)at, value),
                         __atomic_fetch_add(at, value, __ATOMIC_RELAXED));
}

PORTABLE uint64_t atomic_or_u64(uint64_t *at, uint64_t value) {
    return ON_GPU_OR_CPU(atomicOr((unsigned long long *)at, value),
                         __atomic_fetch_or(at, value, __ATOMIC_RELAXED));
}

PORTABLE uint64_t atomic_exchange_u64(uint64_t *at, uint64_t value) {
    return ON_GPU_OR_CPU(atomicExch((unsigned long long *)at, value),
                         __atomic_exchange_n(at, value, __ATOMIC_RELAXED));
}

// Stores `value` if `expected` is there.
PORTABLE uint64_t atomic_replace_u64(uint64_t *at, uint64_t expected, uint64_t value) {
    return ON_GPU_OR_CPU(atomicCAS((unsigned long long *)at, expected, value),
                         __sync_val_compare_and_swap(at, expected, value));
}

PORTABLE uint64_t atomic_min_u64(uint64_t *at, uint64_t value) {
    uint64_t seen = atomic_load_u64(at);
    while (value < seen && ON_GPU_OR_CPU((seen = atomicMin((unsigned long long *)at, value), false),
                                         !__atomic_compare_exchange_n(at, &seen, value, true,
                                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))) {
    }
    return seen;
}

PORTABLE uint64_t atomic_max_u64(uint64_t *at, uint64_t value) {
    uint64_t seen = atomic_load_u64(at);
    while (value > seen && ON_GPU_OR_CPU((seen = atomicMax((unsigned long long *)at, value), false),
                                         !__atomic_compare_exchange_n(at, &seen, value, true,
                                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))) {
    }
    return seen;
}

// An exchange that also hands over memory, for walking up a tree: whoever comes second sees all that the
// first wrote before it.
PORTABLE uint32_t atomic_hand_over_u32(uint32_t *at, uint32_t value) {
#ifdef __CUDA_ARCH__
    __threadfence();
    const uint32_t seen = atomicExch(at, value);
    __threadfence();
    return seen;
#else
    return __atomic_exchange_n(at, value, __ATOMIC_ACQ_REL);
#endif
}
