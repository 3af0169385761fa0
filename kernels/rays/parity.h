// What the crossings of a line through a point say about whether the point is inside a surface.
//
// A line from inside a closed surface crosses it an odd number of times on both sides of the point. Some
// exporters write every face twice, so if all the crossings come in twos at the same place, each two count as
// one. The same goes for fours, as in a two-sided mesh that was exported twice.
#pragma once

#include "kernels/maths/maths.h"

enum { VOTES_TO_WIN = 2, ODD_BEHIND = 1, ODD_AHEAD = 2, ODD_BOTH_WAYS = 3, MOST_KEPT_CROSSINGS = 32 };

typedef struct LineCrossings {
    uint32_t behind, ahead;
    float *distances; // room for MOST_KEPT_CROSSINGS, which stands apart so that the counts stay in registers
} LineCrossings;

PORTABLE void line_add_crossing(LineCrossings *line, float t, bool is_behind) {
    line->distances[(line->behind + line->ahead) % MOST_KEPT_CROSSINGS] = t;
    line->behind += is_behind;
    line->ahead += !is_behind;
}

// `copies` is a power of two.
PORTABLE bool line_is_repeated(const LineCrossings *line, uint32_t copies) {
    const uint32_t count = line->behind + line->ahead;
    float tolerance = 0;
    for (uint32_t at = 0; at < count && count <= MOST_KEPT_CROSSINGS; at++) {
        tolerance = max_f32(0x1p-18F * fabsf(line->distances[at]), tolerance);
    }
    bool repeated = count <= MOST_KEPT_CROSSINGS;
    for (uint32_t at = 0; at < count && repeated; at++) {
        uint32_t alike = 0;
        for (uint32_t other = 0; other < count; other++) {
            alike += fabsf(line->distances[at] - line->distances[other]) <= tolerance;
        }
        repeated = (alike & (copies - 1)) == 0;
    }
    return repeated;
}

// ODD_BEHIND, ODD_AHEAD, both or neither.
PORTABLE uint32_t line_parities(const LineCrossings *line) {
    const uint32_t copies = line->behind & (0 - line->behind);
    if (copies > 1 && (line->ahead & (2 * copies - 1)) == copies && line_is_repeated(line, copies)) {
        return ODD_BOTH_WAYS;
    }
    return line->behind % 2 * ODD_BEHIND | line->ahead % 2 * ODD_AHEAD;
}
