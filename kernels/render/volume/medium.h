// A volume as kernels see it: its bricks, its place and its transfer function.
//
// Index space has a sample at each whole point. Volume space is the world less the volume's centre.
#pragma once

#include "kernels/render/volume/bricks.h"

// A stretch of the transfer function between two rows, for samples from `low` up to but without `high`.
// The pieces follow each other, and the first and last reach past every sample.
typedef struct TransferPiece {
    ALIGNED(16) float low;
    float high, inverse_width, unused;
    Vec3 color; // at `low`
    float extinction;
    Vec3 color_rise; // from there to `high`
    float extinction_rise;
} TransferPiece;

DEVICE_POINTER(DeviceTransferPieces, TransferPiece);

typedef struct Medium {
    Bricks bricks;
    Vec3 to_index[3]; // by rows, for directions
    Vec3 half;        // of its sides in index space. An axis of one sample is a cell thick
    float step;       // in index space; at most 1
    DeviceTransferPieces pieces;
    uint32_t piece_count;
    // For each block, how many blocks away the nearest one is that is not empty, by the longest axis.
    DeviceU8 clearances;
    float lowest;    // sample: the background of labels, and what a NaN is to a gradient
    float flat_rise; // between samples; a gradient far below it says nothing of a surface
    bool of_labels;
} Medium;

// How samples are read: by Bricks.width, or as the share of a point that has a label.
enum { READ_LABELS = 0 };

PORTABLE uint32_t medium_reading(const Medium *medium) {
    return medium->of_labels ? (uint32_t)READ_LABELS : medium->bricks.width;
}

PORTABLE Vec2 pair_above(Vec2 pair, float level) {
    const Vec2 above = {pair.x > level ? 1.0F : 0.0F, pair.y > level ? 1.0F : 0.0F};
    return above;
}

PORTABLE float medium_sample(const Medium *medium, uint32_t reading, Vec3 point) {
    if (reading != READ_LABELS) {
        return bricks_sample(&medium->bricks, reading, point);
    }
    const CellCorners cell = bricks_cell(&medium->bricks, medium->bricks.width, point);
    const float lowest = medium->lowest + pair_lift(medium->bricks.width);
    const CellCorners labelled = {pair_above(cell.i0j0, lowest), pair_above(cell.i0j1, lowest),
                                  pair_above(cell.i1j0, lowest), pair_above(cell.i1j1, lowest), cell.past};
    return cell_blend(&labelled, 0);
}

PORTABLE Vec3 medium_direction(const Medium *medium, Vec3 v) {
    return vec3(vec3_dot(medium->to_index[0], v), vec3_dot(medium->to_index[1], v),
                vec3_dot(medium->to_index[2], v));
}

// From index space to the world, at some length.
PORTABLE Vec3 medium_normal(const Medium *medium, Vec3 normal) {
    const Vec3 *rows = medium->to_index;
    return vec3_add_scaled(vec3_add_scaled(vec3_scale(rows[0], normal.x), rows[1], normal.y), rows[2],
                           normal.z);
}

// The first piece for a NaN.
PORTABLE uint32_t piece_number(const Medium *medium, float sample) {
    uint32_t number = 0;
    for (uint32_t high = medium->piece_count; high - number > 1;) {
        const uint32_t middle = (number + high) / 2;
        const bool reached = medium->pieces.at[middle].low <= sample;
        number = reached ? middle : number;
        high = reached ? high : middle;
    }
    return number;
}

// From 0 to 1.
PORTABLE float piece_share(const TransferPiece *piece, float sample) {
    return (sample - piece->low) * piece->inverse_width;
}

PORTABLE Vec3 piece_color(const TransferPiece *piece, float share) {
    return vec3_add_scaled(piece->color, piece->color_rise, share);
}

PORTABLE float piece_extinction(const TransferPiece *piece, float share) {
    return fmaf(piece->extinction_rise, share, piece->extinction);
}
