// Picks the samples that stand for a volume's histogram: some from anywhere, and some from its six faces.
#pragma once

#include "kernels/render/volume/bricks.h"

enum { FACE_PICKS = 2048 };

// Counts of the picks from anywhere. A pick's neighbour is the next sample along the diagonal.
enum { PICKS_ABOVE_LOWEST, PICKS_LIKE_NEIGHBOUR, PICKS_NOT_WHOLE, PICK_COUNTS };

typedef struct VolumeSurvey {
    Bricks bricks;
    float lowest; // sample
    uint32_t pick_count;
    DeviceU32 keys; // of the picks and then of those from the faces; a NaN's is above all others
    DeviceU32 counts;
} VolumeSurvey;

PORTABLE Index3 pick_anywhere(const VolumeSurvey *args, uint32_t pick) {
    const Index3 shape = args->bricks.shape;
    if (pick < args->pick_count && (uint64_t)shape.i * shape.j * shape.k == args->pick_count) {
        return index3_of(shape, pick);
    }
    const uint64_t bits = random_bits(0, pick);
    const Index3 index = {(uint32_t)((bits & 0x1FFFFF) * shape.i >> 21),
                          (uint32_t)((bits >> 21 & 0x1FFFFF) * shape.j >> 21),
                          (uint32_t)((bits >> 42 & 0x1FFFFF) * shape.k >> 21)};
    return index;
}

PORTABLE void survey_volume(const VolumeSurvey *args, uint32_t pick) {
    const Bricks *bricks = &args->bricks;
    const Index3 last = index3_below(bricks->last);
    Index3 at = pick_anywhere(args, pick);
    if (pick >= args->pick_count) {
        const uint32_t axis = pick % 3, far = pick / 3 % 2;
        at.i = axis == 0 ? far * last.i : at.i;
        at.j = axis == 1 ? far * last.j : at.j;
        at.k = axis == 2 ? far * last.k : at.k;
    }
    const float sample = bricks_at(bricks, at);
    args->keys.at[pick] = isnan(sample) ? UINT32_MAX : key_of_f32(sample + bricks->bias);
    if (pick < args->pick_count && sample > args->lowest) {
        const Index3 next = {min_u32(at.i + 1, last.i), min_u32(at.j + 1, last.j), min_u32(at.k + 1, last.k)};
        atomic_claim_u32(&args->counts.at[PICKS_ABOVE_LOWEST], 1);
        atomic_claim_u32(&args->counts.at[PICKS_LIKE_NEIGHBOUR], bricks_at(bricks, next) == sample);
        atomic_claim_u32(&args->counts.at[PICKS_NOT_WHOLE], floorf(sample) != sample);
    }
}
