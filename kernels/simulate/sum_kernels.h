// One level of a sum whose order is fixed.
#pragma once

#include "kernels/device/memory.h"

enum { TERMS_OF_AN_ITEM = 64 };

typedef struct Summing {
    DeviceF64 terms, sums;
    uint32_t term_count, sum_count;
} Summing;

PORTABLE void sum_terms(const Summing *args, uint32_t index) {
    double sum = 0;
    for (uint64_t term = index; term < args->term_count; term += args->sum_count) {
        sum += args->terms.at[term];
    }
    args->sums.at[index] = sum;
}
