// Kernels that convert and check the values of an array of any type.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/atomics.h"
#include "kernels/device/memory.h"

// In the order in which the host looks for them.
typedef enum ValueFault { VALUE_NOT_WHOLE, VALUE_NOT_FINITE, VALUE_OUT_OF_RANGE, VALUE_FAULTS } ValueFault;

typedef struct Conforming {
    DeviceU8 source, target; // no target if the type stays
    DType source_type, target_type;
    uint64_t first;
    bool finite;
    double low, high;
    DeviceU64 faults; // for each ValueFault, the first value that has it; or NULL to check nothing
} Conforming;

PORTABLE void conform_values(const Conforming *args, uint32_t index) {
    const uint64_t at = args->first + index;
    const double given = element_load(args->source.at, args->source_type, at);
    const bool fits = !args->target.at || element_fits(args->target_type, given);
    const double value = args->target_type == DTYPE_FLOAT32 ? (double)(float)given : given;
    if (args->target.at) {
        // Processors disagree on the bits of a converted NaN.
        element_store(args->target.at, args->target_type, at, !fits ? 0 : isnan(value) ? (double)NAN : value);
    }
    const ValueFault fault = !fits                                       ? VALUE_NOT_WHOLE
                             : args->finite && !(fabs(value) < INFINITY) ? VALUE_NOT_FINITE
                             : value < args->low || value > args->high   ? VALUE_OUT_OF_RANGE
                                                                         : VALUE_FAULTS;
    if (args->faults.at && fault != VALUE_FAULTS) {
        atomic_min_u64(&args->faults.at[fault], at);
    }
}

typedef struct ZeroSearch {
    DeviceU8 vectors;
    DType dtype;
    DeviceU32 first_zero;
} ZeroSearch;

PORTABLE void find_zero_vectors(const ZeroSearch *args, uint32_t row) {
    bool zero = true;
    for (size_t axis = 0; axis < 3; axis++) {
        zero = zero && element_load(args->vectors.at, args->dtype, 3 * (size_t)row + axis) == 0;
    }
    if (zero) {
        atomic_min_u32(args->first_zero.at, row);
    }
}

// Engines hold a mask's bits in signed integers too, where -1 means all.
PORTABLE bool is_bit_mask(double value) {
    return value >= INT32_MIN && value <= UINT32_MAX && value == floor(value);
}

typedef struct MaskNarrowing {
    DeviceU8 source;
    DType dtype;
    DeviceU32 masks, first_fault;
} MaskNarrowing;

PORTABLE void narrow_masks(const MaskNarrowing *args, uint32_t row) {
    const double value = element_load(args->source.at, args->dtype, row);
    args->masks.at[row] = is_bit_mask(value) ? (uint32_t)(int64_t)value : 0;
    if (!is_bit_mask(value)) {
        atomic_min_u32(args->first_fault.at, row);
    }
}
