// Maximum projections and slices: one value for each pixel, at its centre.
#pragma once

#include "kernels/render/volume/layer.h"

// A ray that is meant to pass through samples does, whatever float32 has done to it.
PORTABLE float snapped(float coordinate, float last) {
    const float whole = rintf(coordinate);
    return fabsf(coordinate - whole) < fmaf(last, 1e-6F, 2e-5F) ? whole : coordinate;
}

PORTABLE Vec3 snapped_point(const Bricks *bricks, Vec3 point) {
    const float last = vec3_largest(bricks->last);
    return vec3(snapped(point.x, last), snapped(point.y, last), snapped(point.z, last));
}

// As bricks_sample, but a NaN of weight 0 does not count.
PORTABLE float exact_sample(const Bricks *bricks, Vec3 point) {
    CellCorners cell = bricks_cell(bricks, bricks->width, point);
    if (bricks->width == sizeof(float)) {
        if (cell.past.x == 0) {
            cell.i1j0 = cell.i0j0;
            cell.i1j1 = cell.i0j1;
        }
        if (cell.past.y == 0) {
            cell.i0j1 = cell.i0j0;
            cell.i1j1 = cell.i1j0;
        }
        if (cell.past.z == 0) {
            cell.i0j0.y = cell.i0j0.x;
            cell.i0j1.y = cell.i0j1.x;
            cell.i1j0.y = cell.i1j0.x;
            cell.i1j1.y = cell.i1j1.x;
        }
    }
    return cell_blend(&cell, pair_lift(bricks->width));
}

// Steps that land on every plane of samples across the axis along which the ray goes fastest.
PORTABLE Steps steps_by_planes(const Medium *medium, Vec3 start, Vec3 end) {
    const Vec3 whole = vec3_sub(end, start);
    const float run = vec3_largest(whole);
    const int axis = fabsf(whole.x) == run ? 0 : fabsf(whole.y) == run ? 1 : 2;
    const Vec3 way = vec3(whole.x / run, whole.y / run, whole.z / run);
    float step = 1;
    while (step > medium->step) {
        step /= 2;
    }
    const float ahead = vec3_axis(start, axis) * vec3_axis(way, axis),
                lead = ceilf(ahead / step) * step - ahead;
    const Steps steps = {snapped_point(&medium->bricks, vec3_add_scaled(start, way, lead)),
                         vec3_scale(way, step), (run - lead) / step, 0};
    return steps;
}

// NaN if there is none. A block is passed over unless it has a sample above the highest so far.
PORTABLE float highest_sample(const VolumeDrawing *args, const Passage *passage) {
    const Medium *medium = &args->medium;
    const Bricks *bricks = &medium->bricks;
    if (!(passage->entry < passage->exit)) {
        return NAN;
    }
    const Vec3 start = snapped_point(bricks, passage_point(medium, passage, passage->entry));
    const Vec3 end = snapped_point(bricks, passage_point(medium, passage, passage->exit));
    float highest = max_f32(exact_sample(bricks, start), max_f32(exact_sample(bricks, end), -INFINITY));
    if (vec3_largest(vec3_sub(end, start)) > 0) {
        const Steps steps = steps_by_planes(medium, start, end);
        const Vec3 rates = steps_rates(&steps);
        uint32_t work = 0;
        float at = 0;
        while (at < steps.count && work_step(&args->band.meter, &work)) {
            const float past = min_f32(step_past_blocks(&steps, rates, at, 1), steps.count);
            const float most =
                bricks->ranges.at[index3_number(bricks->blocks, block_of_point(steps_point(&steps, at)))]
                    .high;
            while (at < past && highest < most) {
                highest = max_f32(exact_sample(bricks, steps_point(&steps, at)), highest);
                at++;
            }
            at = past;
        }
    }
    return highest > -INFINITY ? highest : NAN;
}

// NaN if the slice is outside the passage. A slice along a face is within it.
PORTABLE float slice_sample(const VolumeDrawing *args, const Passage *passage) {
    const Bricks *bricks = &args->medium.bricks;
    const float slack = fmaf(vec3_largest(bricks->last), 1e-6F, 1e-3F) / vec3_largest(passage->direction);
    return args->slice_t >= passage->entry - slack && args->slice_t <= passage->exit + slack
               ? exact_sample(bricks,
                              snapped_point(bricks, passage_point(&args->medium, passage, args->slice_t)))
               : NAN;
}

PORTABLE float projected_sample(const VolumeDrawing *args, Pixel pixel, float to) {
    float length_per_t;
    const Passage passage = passage_of_view(args, (float)pixel.x, (float)pixel.y, 0, to, &length_per_t);
    return args->mode == VOLUME_MAX ? highest_sample(args, &passage) : slice_sample(args, &passage);
}

// From 0 to 1, even to the eye.
PORTABLE float window_level(const VolumeDrawing *args, float sample) {
    return clamp_f32((sample - args->window_low) * args->window_scale, 0, 1);
}

PORTABLE Vec3 projected_color(const VolumeDrawing *args, float sample) {
    if (args->colored) {
        const TransferPiece *piece = &args->medium.pieces.at[piece_number(&args->medium, sample)];
        return piece_color(piece, piece_share(piece, sample));
    }
    return grey(linear_of_srgb((uint8_t)fmaf(window_level(args, sample), 255, 0.5F)));
}

// A projection would hide all that is within it, so in front of a surface it is only as opaque as it is
// bright.
PORTABLE void project_volume(const VolumeDrawing *args, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&args->band, index, &pixel)) {
        return;
    }
    const float end = surface_t(args, pixel, false);
    const float near = projected_sample(args, pixel, end);
    const float whole = end < INFINITY ? projected_sample(args, pixel, INFINITY) : near;
    if (args->values.at) {
        const float sample = surface_t(args, pixel, true) < INFINITY ? near : whole;
        // By its bits, for the same NaN on every device.
        args->values.at[band_offset(&args->band, pixel)] =
            f32_of_bits(isnan(sample) ? 0x7FC00000 : bits_of_f32(sample + args->medium.bricks.bias));
    }
    if (!args->negative.pixels.at) {
        return;
    }
    VolumeLayer front = layer_of_nothing(), back = layer_of_nothing();
    if (!isnan(near)) {
        front.light = projected_color(args, near);
        front.transmittance =
            args->mode == VOLUME_MAX && end < INFINITY ? 1 - min_f32(vec3_largest(front.light), 1) : 0;
    }
    if (!isnan(whole) && end < INFINITY) {
        back.light = projected_color(args, whole);
        back.transmittance = 0;
    }
    lay_over(args, pixel, front, back);
}
