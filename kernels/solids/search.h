// Binary searches of rising values. Each gives how many of the `count` values are less than `wanted`.
#pragma once

#include "kernels/base/portable.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define LOWER_BOUND(function, Value)                                                \
    PORTABLE uint32_t function(const Value *values, uint32_t count, Value wanted) { \
        uint32_t low = 0, high = count;                                             \
        while (low < high) {                                                        \
            const uint32_t middle = low + (high - low) / 2;                         \
            const bool less = values[middle] < wanted;                              \
            low = less ? middle + 1 : low;                                          \
            high = less ? high : middle;                                            \
        }                                                                           \
        return low;                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

LOWER_BOUND(count_below_u32, uint32_t)
LOWER_BOUND(count_below_u64, uint64_t)
LOWER_BOUND(count_below_f64, double)

// Which of `count` runs holds the item, given where each starts. Empty runs are passed over.
PORTABLE uint32_t run_holding(const uint32_t *starts, uint32_t count, uint32_t item) {
    return count_below_u32(starts, count, item + 1) - 1;
}
