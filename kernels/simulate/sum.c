#include "kernels/simulate/sum.h"

#include "kernels/simulate/list.h"

DeviceF64 sum_in_order(Stream *stream, DeviceF64 terms, uint32_t count) {
    Summing level = {.sums = terms, .sum_count = count};
    do {
        level = (Summing){.terms = level.sums,
                          .term_count = level.sum_count,
                          .sum_count = max_u32((uint32_t)divide_up(level.sum_count, TERMS_OF_AN_ITEM), 1)};
        SCRATCH_NEW(stream, level.sums, level.sum_count);
        launch_sum_terms(stream, level.sum_count, &level);
    } while (level.sum_count > 1);
    return level.sums;
}
