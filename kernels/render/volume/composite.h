// Emission and absorption. A gradient costs as much as six steps, so a ray is lit once for each run of steps,
// at the centre of what that run absorbed. On a surface that is the surface itself.
#pragma once

#include "kernels/render/volume/layer.h"

enum { EDGE_RAYS = 4 };

// A pixel that differs by this much from a neighbour is sampled again.
#define EDGE_CONTRAST 0.12F
// A run that has absorbed less than this in 8 steps goes on for 8 more.
#define FAINT_RUN 0.04F

PORTABLE void march_run(March *march, const Medium *medium, uint32_t reading, const Steps *steps,
                        int most_fours) {
    march->weight = march->moment = 0;
    march->color = grey(0);
    for (int four = 0;
         four < most_fours && march->at < steps->count && march->transmittance >= LEAST_TRANSMITTANCE;
         four++) {
        if (four == 2 && !(march->weight > 0 && march->weight < FAINT_RUN)) {
            break;
        }
        march_four_steps(march, medium, reading, steps);
    }
}

PORTABLE VolumeLayer composite_passage(const VolumeDrawing *args, uint32_t reading, const Passage *passage,
                                       float length_per_t) {
    const Medium *medium = &args->medium;
    const VolumeLighting *lighting = &args->lighting;
    const Steps steps = steps_of_passage(medium, passage, medium->step, length_per_t);
    const Vec3 rates = steps_rates(&steps);
    March march = march_start(medium, reading, &steps);
    // What lies right at a face of the volume or at a cut is lit as that face: so much of the ray's first
    // weight.
    const float at_face = piece_extinction(&march.piece, piece_share(&march.piece, march.sample));
    float face_weight = lighting->kind < VOLUME_SOFT && at_face > 0 && vec3_largest(passage->face) > 0
                            ? opacity_of_depth(at_face * steps.length * 4 / medium->step)
                            : 0;
    const float face_matte = shade_of_normal(lighting, unit_towards(passage->face, lighting->eye), 1).matte;
    Vec3 light = grey(0);
    while (march_goes_on(&march, medium, reading, &steps, rates, &args->band.meter)) {
        // Soft light changes quickly with depth, and needs no gradient.
        march_run(&march, medium, reading, &steps, lighting->kind == VOLUME_SOFT ? 1 : 4);
        if (march.weight > 1e-30F) {
            const float inverse = 1 / march.weight;
            const Vec3 point = steps_point(&steps, clamp_f32(march.moment * inverse, 0, steps.count));
            const Shade as_face = {face_matte, 0};
            const Shade shade = shade_mixed(shade_at(medium, reading, lighting, point), as_face,
                                            min_f32(face_weight * inverse, 1));
            const Vec3 color = reading == READ_LABELS
                                   ? vec3_scale(label_color(medium, point, steps.stride), march.weight)
                                   : march.color;
            light = vec3_add(vec3_add_scaled(light, color, shade.matte), grey(shade.gloss * march.weight));
            face_weight = max_f32(face_weight - march.weight, 0);
        }
    }
    const VolumeLayer layer = {light, march.transmittance};
    return layer;
}

PORTABLE VolumeLayer composite_ray(const VolumeDrawing *args, uint32_t reading, float x, float y, float from,
                                   float to) {
    float length_per_t;
    const Passage passage = passage_of_view(args, x, y, from, to, &length_per_t);
    return passage.entry < passage.exit ? composite_passage(args, reading, &passage, length_per_t)
                                        : layer_of_nothing();
}

PORTABLE bool is_at_edge(const VolumeDrawing *args, Pixel pixel) {
    const VolumeLayer own = args->scouts.at[drawing_offset(args, pixel)];
    float contrast = 0;
    for (int side = 0; side < 4; side++) {
        const Pixel beside = {clamp_i32(pixel.x + (side == 0) - (side == 1), 0, args->band.width - 1),
                              clamp_i32(pixel.y + (side == 2) - (side == 3), 0, args->band.height - 1)};
        const VolumeLayer other = args->scouts.at[drawing_offset(args, beside)];
        contrast = max_f32(max_f32(vec3_largest(vec3_sub(other.light, own.light)),
                                   fabsf(other.transmittance - own.transmittance)),
                           contrast);
    }
    return contrast > EDGE_CONTRAST;
}

// All of a pixel's rays go through one call, so that the march is compiled once. Those at an edge lie on a
// rotated grid, and the last is for what is behind the nearest surface.
PORTABLE void composite_pixel(const VolumeDrawing *args, uint32_t reading, uint32_t index) {
    Pixel pixel;
    if (!band_pixel(&args->band, index, &pixel)) {
        return;
    }
    const bool scouted = args->scouts.at && !args->scouting;
    const int fronts = !scouted ? 1 : is_at_edge(args, pixel) ? EDGE_RAYS : 0;
    const int rays = fronts + (!args->scouting && shows_behind(args, pixel));
    VolumeLayer front = {{0, 0, 0}, 0}, back = layer_of_nothing();
    for (int ray = 0; ray < rays; ray++) {
        const bool behind = ray == fronts, aside = fronts > 1 && !behind;
        const float x = aside ? 0.25F * (float)ray - 0.375F : 0,
                    y = aside ? 0.25F * (float)((0x2031 >> 4 * ray) & 3) - 0.375F : 0;
        const float end = surface_t(args, pixel, false);
        const VolumeLayer layer = composite_ray(args, reading, (float)pixel.x + x, (float)pixel.y + y,
                                                behind ? end : 0, behind ? INFINITY : end);
        if (behind) {
            back = layer;
        } else {
            front.light = vec3_add_scaled(front.light, layer.light, 1 / (float)fronts);
            front.transmittance += layer.transmittance / (float)fronts;
        }
    }
    if (args->scouting) {
        args->scouts.at[drawing_offset(args, pixel)] = front;
    } else {
        lay_over(args, pixel, fronts > 0 ? front : args->scouts.at[drawing_offset(args, pixel)], back);
    }
}

PORTABLE void composite_bytes(const VolumeDrawing *args, uint32_t index) {
    composite_pixel(args, 1, index);
}

PORTABLE void composite_shorts(const VolumeDrawing *args, uint32_t index) {
    composite_pixel(args, 2, index);
}

PORTABLE void composite_floats(const VolumeDrawing *args, uint32_t index) {
    composite_pixel(args, 4, index);
}

PORTABLE void composite_labels(const VolumeDrawing *args, uint32_t index) {
    composite_pixel(args, READ_LABELS, index);
}
