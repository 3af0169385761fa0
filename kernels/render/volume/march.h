// Marches a ray through a medium, and integrates what it absorbs and emits.
//
// Between two samples the value is taken to be linear. The step is split wherever that value passes a row of
// the transfer function, and each part is integrated in closed form. So opacity does not depend on the step,
// and a narrow peak is never stepped over: the aim of Engel, Kraus and Ertl 2001, "High-quality
// pre-integrated volume rendering using hardware-accelerated pixel shading", without their table.
#pragma once

#include "kernels/device/work.h"
#include "kernels/render/sampling.h"
#include "kernels/render/volume/medium.h"

// A ray ends when less than this gets through.
#define LEAST_TRANSMITTANCE 1e-4F

// The part of a line that is within a volume, in index space.
typedef struct Passage {
    Vec3 origin, direction;
    float entry, exit; // as t; it is empty unless entry is below exit
    Vec3 face;         // a normal of what it enters by, in the world; zero if it starts inside
} Passage;

// Along one axis, from the volume's centre. A line along a face is within it.
PORTABLE void passage_bound(Passage *passage, float origin, float direction, float half, Vec3 normal) {
    if (direction == 0) {
        passage->exit = fabsf(origin) <= fmaf(half, 1.000001F, 1e-3F) ? passage->exit : -INFINITY;
        return;
    }
    const float ahead = direction > 0 ? half : -half;
    const float entry = (-ahead - origin) / direction;
    if (entry > passage->entry) {
        passage->entry = entry;
        passage->face = normal;
    }
    passage->exit = min_f32((ahead - origin) / direction, passage->exit);
}

PORTABLE float unless_tiny(float value, float tiny) {
    return fabsf(value) > tiny ? value : 0;
}

// `origin` is in index space, from the volume's centre, and `direction` is in the world.
PORTABLE Passage passage_of_line(const Medium *medium, Vec3 origin, Vec3 direction, float from, float to) {
    const Vec3 way = medium_direction(medium, direction);
    const float tiny = 2e-7F * vec3_largest(way);
    Passage passage = {vec3_add_scaled(origin, medium->bricks.last, 0.5F),
                       {unless_tiny(way.x, tiny), unless_tiny(way.y, tiny), unless_tiny(way.z, tiny)},
                       from,
                       to,
                       {0, 0, 0}};
    passage_bound(&passage, origin.x, passage.direction.x, medium->half.x, medium->to_index[0]);
    passage_bound(&passage, origin.y, passage.direction.y, medium->half.y, medium->to_index[1]);
    passage_bound(&passage, origin.z, passage.direction.z, medium->half.z, medium->to_index[2]);
    return passage;
}

PORTABLE Vec3 passage_point(const Medium *medium, const Passage *passage, float t) {
    return bricks_clamp(&medium->bricks, vec3_add_scaled(passage->origin, passage->direction, t));
}

// A passage in steps. The last may be a part of one.
typedef struct Steps {
    Vec3 start, stride;
    float count;
    float length; // of one, in the world
} Steps;

// For a passage that is not empty. Both ends are held within the volume, and so all between them is.
PORTABLE Steps steps_of_passage(const Medium *medium, const Passage *passage, float step,
                                float length_per_t) {
    const Vec3 start = passage_point(medium, passage, passage->entry);
    const Vec3 whole = vec3_sub(passage_point(medium, passage, passage->exit), start);
    const float count = max_f32(vec3_length(whole) / step, 1e-3F);
    const Steps steps = {start, vec3_scale(whole, 1 / count), count,
                         (passage->exit - passage->entry) * length_per_t / count};
    return steps;
}

PORTABLE Vec3 steps_point(const Steps *steps, float at) {
    return vec3_add_scaled(steps->start, steps->stride, at);
}

// Steps for a unit along each axis, or very many.
PORTABLE Vec3 steps_rates(const Steps *steps) {
    const Vec3 stride = steps->stride;
    return vec3(1 / max_f32(fabsf(stride.x), 1e-20F), 1 / max_f32(fabsf(stride.y), 1e-20F),
                1 / max_f32(fabsf(stride.z), 1e-20F));
}

// The first whole step past the blocks that are less than `clearance` from that of step `at`. It is at most a
// cell past them, which their ranges allow for.
PORTABLE float step_past_blocks(const Steps *steps, Vec3 rates, float at, uint32_t clearance) {
    const Vec3 point = steps_point(steps, at), stride = steps->stride;
    const Vec3 aside = vec3_sub(
        vec3_add_scaled(grey(0.5F * (float)BLOCK_CELLS), index3_point(block_of_point(point)), BLOCK_CELLS),
        point);
    const float half = ((float)(int32_t)clearance - 0.5F) * (float)BLOCK_CELLS;
    const float x = (half + (stride.x < 0 ? -aside.x : aside.x)) * rates.x;
    const float y = (half + (stride.y < 0 ? -aside.y : aside.y)) * rates.y;
    const float z = (half + (stride.z < 0 ? -aside.z : aside.z)) * rates.z;
    const float within = stride.x == 0 ? INFINITY : x;
    return at + 1 +
           floorf(max_f32(
               min_f32(min_f32(within, stride.y == 0 ? INFINITY : y), stride.z == 0 ? INFINITY : z), 0));
}

// The first step from `at` on that may meet something.
PORTABLE float skip_empty_space(const Medium *medium, const Steps *steps, Vec3 rates, float at) {
    while (at < steps->count) {
        const uint32_t clearance =
            medium->clearances
                .at[index3_number(medium->bricks.blocks, block_of_point(steps_point(steps, at)))];
        if (clearance == 0) {
            break;
        }
        at = step_past_blocks(steps, rates, at, clearance);
    }
    return at;
}

// How far a ray has come.
typedef struct March {
    float at;            // in steps
    float sample;        // there
    TransferPiece piece; // that holds the sample
    uint32_t piece_number;
    float transmittance;
    // What it has absorbed since these were last cleared, and the sums of colours and of steps by that
    // weight.
    float weight;
    Vec3 color;
    float moment;
    uint32_t work;
} March;

PORTABLE void march_resume(March *march, const Medium *medium, uint32_t reading, const Steps *steps,
                           float at) {
    march->at = at;
    march->sample = medium_sample(medium, reading, steps_point(steps, at));
    march->piece_number = piece_number(medium, march->sample);
    march->piece = medium->pieces.at[march->piece_number];
}

PORTABLE March march_start(const Medium *medium, uint32_t reading, const Steps *steps) {
    March march;
    march.transmittance = 1;
    march.weight = march.moment = 0;
    march.color = grey(0);
    march.work = 0;
    march_resume(&march, medium, reading, steps, 0);
    return march;
}

// 1 - exp(-depth), for a depth below 1/8.
PORTABLE float opacity_of_small_depth(float depth) {
    return depth * fmaf(fmaf(fmaf(depth, -1 / 24.0F, 1 / 6.0F), depth, -0.5F), depth, 1);
}

PORTABLE float opacity_of_depth(float depth) {
    return depth < 0.125F ? opacity_of_small_depth(depth) : 1 - exp_f32(-depth);
}

// Absorbs `opacity` of what still gets through, at step `middle`, in the colour at `share` of the piece.
PORTABLE void march_absorb(March *march, float opacity, float share, float middle) {
    const float weight = march->transmittance * opacity;
    march->transmittance -= weight;
    march->weight += weight;
    march->color = vec3_add_scaled(march->color, piece_color(&march->piece, share), weight);
    march->moment = fmaf(weight, middle, march->moment);
}

// Goes on to step `to`, where the sample is still within the piece.
PORTABLE void march_within_piece(March *march, const Steps *steps, float to, float sample) {
    const float share = piece_share(&march->piece, 0.5F * (march->sample + sample)), run = to - march->at;
    const float depth = piece_extinction(&march->piece, share) * (run * steps->length);
    if (depth > 0) {
        march_absorb(march, opacity_of_depth(depth), share, fmaf(0.5F, run, march->at));
    }
    march->at = to;
    march->sample = sample;
}

// A step that starts or ends at a NaN absorbs nothing, because its depth is NaN.
PORTABLE void march_to(March *march, const Medium *medium, const Steps *steps, float to, float sample) {
    while (sample < march->piece.low || sample >= march->piece.high) {
        const bool rises = sample >= march->piece.high;
        const float edge = rises ? march->piece.high : march->piece.low;
        const float share = clamp_f32((edge - march->sample) / (sample - march->sample), 0, 1);
        march_within_piece(march, steps, lerp_f32(march->at, to, share), isnan(march->sample) ? NAN : edge);
        march->piece_number += rises ? 1 : UINT32_MAX;
        march->piece = medium->pieces.at[march->piece_number];
        march->work++;
    }
    march_within_piece(march, steps, to, sample);
}

// Whether four whole steps stay within the piece, and that absorbs little. `&` keeps branches out.
PORTABLE bool steps_are_faint(const March *march, const Steps *steps, const float samples[4]) {
    const TransferPiece *piece = &march->piece;
    const float deepest = (piece->extinction + max_f32(piece->extinction_rise, 0)) * steps->length;
    bool faint = (deepest > 0) & (deepest < 0.12F) & (march->at + 4 <= steps->count) & !isnan(march->sample);
    for (int step = 0; step < 4; step++) {
        faint &= (samples[step] >= piece->low) & (samples[step] < piece->high);
    }
    return faint;
}

// Gives the bytes that march_to would for such steps, without a branch.
PORTABLE void march_faint_steps(March *march, const Steps *steps, const float samples[4]) {
    for (int step = 0; step < 4; step++) {
        const float share = piece_share(&march->piece, 0.5F * (march->sample + samples[step]));
        const float depth = clamp_f32(piece_extinction(&march->piece, share) * steps->length, 0, 1);
        march_absorb(march, opacity_of_small_depth(depth), share, march->at + ((float)step + 0.5F));
        march->sample = samples[step];
    }
    march->at += 4;
}

// The four samples are read first, so that their loads are under way together.
PORTABLE void march_four_steps(March *march, const Medium *medium, uint32_t reading, const Steps *steps) {
    const float first = min_f32(march->at + 1, steps->count), second = min_f32(march->at + 2, steps->count);
    const float third = min_f32(march->at + 3, steps->count), fourth = min_f32(march->at + 4, steps->count);
    const float samples[] = {medium_sample(medium, reading, steps_point(steps, first)),
                             medium_sample(medium, reading, steps_point(steps, second)),
                             medium_sample(medium, reading, steps_point(steps, third)),
                             medium_sample(medium, reading, steps_point(steps, fourth))};
    if (steps_are_faint(march, steps, samples)) {
        march_faint_steps(march, steps, samples);
        return;
    }
    march_to(march, medium, steps, first, samples[0]);
    march_to(march, medium, steps, second, samples[1]);
    march_to(march, medium, steps, third, samples[2]);
    march_to(march, medium, steps, fourth, samples[3]);
}

// Moves over any empty space. False at the ray's end, or if the meter says to give up.
PORTABLE bool march_goes_on(March *march, const Medium *medium, uint32_t reading, const Steps *steps,
                            Vec3 rates, const WorkMeter *meter) {
    if (march->transmittance < LEAST_TRANSMITTANCE) {
        march->transmittance = 0;
        return false;
    }
    if (++march->work >= WORK_QUANTUM) {
        march->work = 0;
        if (!work_charge(meter)) {
            return false;
        }
    }
    const float next = skip_empty_space(medium, steps, rates, march->at);
    if (next > march->at && next < steps->count) {
        march_resume(march, medium, reading, steps, next);
    }
    return next < steps->count;
}

// Marches until no more than `least` gets through, and then sets `at` back to where that happened.
PORTABLE March march_until(const Medium *medium, const Steps *steps, float least, const WorkMeter *meter) {
    const uint32_t reading = medium_reading(medium);
    const Vec3 rates = steps_rates(steps);
    March march = march_start(medium, reading, steps);
    while (march.transmittance > least && march_goes_on(&march, medium, reading, steps, rates, meter)) {
        const March before = march;
        const float to = min_f32(march.at + 1, steps->count);
        march_to(&march, medium, steps, to, medium_sample(medium, reading, steps_point(steps, to)));
        if (march.transmittance <= least) {
            // As if the step's depth were spread evenly around its centre of weight.
            const float centre =
                clamp_f32((march.moment - before.moment) / (march.weight - before.weight), before.at, to);
            const float share =
                log_f32(least / before.transmittance) / log_f32(march.transmittance / before.transmittance);
            march.at = fmaf(min_f32(centre - before.at, to - centre), 2 * clamp_f32(share, 0, 1) - 1, centre);
        }
    }
    return march;
}
