// Adds each wave's paths to their pixels. A pixel takes its samples in their order, so the sums do not depend
// on how the waves were cut.
#pragma once

#include "kernels/render/path/wave.h"

// Rows of a picture, of which row y is kept at y modulo `rows`.
typedef struct Ring {
    uint32_t width, rows;
} Ring;

PORTABLE size_t ring_place(Ring ring, int32_t x, int32_t y) {
    return (size_t)((uint32_t)y % ring.rows) * ring.width + (uint32_t)x;
}

// A sum over a pixel's samples. The gap between its two halves tells how noisy it is, also for samples that
// are stratified, whose own spread would overstate it.
typedef struct Sum {
    ALIGNED(16) Vec3 total;
    float gap; // the brightness of the first half of the samples, less that of the second
} Sum;

typedef struct PixelSums {
    Sum light, albedo, hits;   // of the samples that met the model;
    Sum through, through_sky;  // and the background and the sky that they saw through it
    Sum floor_lit, floor_open; // the light on the floor, with the model and without it
    Vec3 normal;
    float depth;
    Vec3 sky;         // of the samples that missed
    float over_floor; // how much of the background that the samples saw was floor
} PixelSums;

DEVICE_POINTER(DevicePixelSums, PixelSums);

typedef struct PathSumming {
    Band band;
    Wave wave;
    uint32_t samples; // of a pixel, in all
    Ring ring;
    DevicePixelSums sums;
} PathSumming;

PORTABLE void sum_add(Sum *sum, Vec3 value, float sign) {
    sum->total = vec3_add(sum->total, value);
    sum->gap = fmaf(sign, brightness(value), sum->gap);
}

PORTABLE void sum_paths(const PathSumming *args, uint32_t index) {
    const Wave *wave = &args->wave;
    const PathResults *results = &wave->results;
    Pixel pixel;
    if (!band_pixel(&args->band, wave->first_pixel + index, &pixel)) {
        return;
    }
    PixelSums *kept = &args->sums.at[ring_place(args->ring, pixel.x, pixel.y)];
    PixelSums sums;
    memset(&sums, 0, sizeof sums);
    if (wave->first_sample > 0) {
        sums = *kept;
    }
    for (uint32_t sample = 0; sample < wave->sample_count; sample++) {
        const uint32_t path = sample * wave->pixel_count + index;
        const float sign = 2 * (wave->first_sample + sample) < args->samples ? 1.0F : -1.0F;
        const Vec4 light = results->lights.at[path], clear = results->clears.at[path];
        const Vec4 sky = results->skies.at[path], albedo = results->albedos.at[path];
        if (light.w > 0) {
            const Vec4 normal = results->normals.at[path];
            sum_add(&sums.light, light.xyz, sign);
            // Black must not divide by zero.
            sum_add(&sums.albedo, vec3_add(albedo.xyz, grey(0.02F)), sign);
            sum_add(&sums.hits, grey(1), sign);
            sum_add(&sums.through, clear.xyz, sign);
            sum_add(&sums.through_sky, sky.xyz, sign);
            sums.normal = vec3_add(sums.normal, normal.xyz);
            sums.depth += normal.w;
        } else {
            sums.sky = vec3_add(sums.sky, sky.xyz);
        }
        sum_add(&sums.floor_lit, grey(clear.w), sign);
        sum_add(&sums.floor_open, grey(sky.w), sign);
        sums.over_floor = fmaf(albedo.w, brightness(clear.xyz), sums.over_floor);
    }
    *kept = sums;
}
