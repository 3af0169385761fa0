// From a pixel's sums to its film, by way of the denoiser.
//
// Each noisy part of the picture is a layer, the ratio of two sums. The model's light is divided by its
// albedo, so that filtering leaves textures sharp. A layer is blurred by ever wider steps, and a neighbour
// counts as far as it has the same normal, depth and albedo, and differs by no more than the noise explains:
// Schied et al. 2017, "Spatiotemporal variance-guided filtering". A pixel that has no noise is left as it is.
#pragma once

#include "kernels/render/film/display.h"
#include "kernels/render/path/sums.h"

typedef enum Layer {
    LAYER_LIGHT,
    LAYER_THROUGH,
    LAYER_THROUGH_SKY,
    LAYER_FLOOR,
    LAYER_COVERAGE,
    LAYER_COUNT
} Layer;

enum { FILTER_RADIUS = 2 };

typedef struct Guide {
    ALIGNED(16) Vec3 normal;
    float depth;
    Vec3 albedo;
    float depth_step; // the most by which the depth changes from one pixel to the next on its surface
} Guide;

DEVICE_POINTER(DeviceGuides, Guide);

// A pixel of a layer is its value with its variance, which is negative where the layer is absent.
typedef struct Layers {
    Ring ring;
    DeviceVec4 pixels[LAYER_COUNT]; // NULL for those that are not filtered
} Layers;

typedef struct Denoising {
    View view;
    int32_t width, height, top; // the launch goes by the pixels from row `top` on
    uint32_t samples;
    Ring sums_ring, guides_ring;
    DevicePixelSums sums;
    DeviceGuides guides;
    Layers rougher, made;
    Layer layer;  // the one that is being filtered,
    int32_t step; // and the pixels between its taps

    DeviceFilmPixels film;
    DeviceVec3 skies; // or NULL
} Denoising;

PORTABLE Pixel denoised_pixel(const Denoising *args, uint32_t index) {
    const Pixel pixel = {(int32_t)(index % (uint32_t)args->width),
                         args->top + (int32_t)(index / (uint32_t)args->width)};
    return pixel;
}

PORTABLE Vec4 ratio_of(Sum above, Sum below, uint32_t samples) {
    if (!(below.total.x > 0)) {
        return vec4(grey(0), -1);
    }
    const Vec3 ratio = {above.total.x / below.total.x, above.total.y / below.total.y,
                        above.total.z / below.total.z};
    const float weight = brightness(below.total), mean = brightness(above.total) / weight;
    // One sample has no halves, and may be all noise.
    const float error = samples > 1 ? fmaf(-mean, below.gap, above.gap) / weight : mean;
    return vec4(ratio, min_f32(error * error, 1e30F));
}

// Samples meet a partly transparent surface by chance. A pixel that is all covered, or all open, stays so.
PORTABLE Vec4 coverage_of(Sum hits, uint32_t samples) {
    const float share = hits.total.x / (float)samples, error = hits.gap / (float)samples;
    return vec4(grey(share), share > 0 && share < 1 ? error * error : -1);
}

PORTABLE Vec4 layer_of_sums(const PixelSums *sums, Layer layer, uint32_t samples) {
    return layer == LAYER_LIGHT         ? ratio_of(sums->light, sums->albedo, samples)
           : layer == LAYER_THROUGH     ? ratio_of(sums->through, sums->hits, samples)
           : layer == LAYER_THROUGH_SKY ? ratio_of(sums->through_sky, sums->hits, samples)
           : layer == LAYER_COVERAGE    ? coverage_of(sums->hits, samples)
                                        : ratio_of(sums->floor_lit, sums->floor_open, samples);
}

PORTABLE void split_layers(const Denoising *args, uint32_t index) {
    const Pixel pixel = denoised_pixel(args, index);
    const PixelSums *sums = &args->sums.at[ring_place(args->sums_ring, pixel.x, pixel.y)];
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        if (args->made.pixels[layer].at) {
            args->made.pixels[layer].at[ring_place(args->made.ring, pixel.x, pixel.y)] =
                layer_of_sums(sums, (Layer)layer, args->samples);
        }
    }
    const View *view = &args->view;
    const float share = 1 / max_f32(sums->hits.total.x, 1), depth = sums->depth * share;
    const Vec3 normal = normalized(sums->normal);
    const float facing =
        fabsf(vec3_dot(normal, normalized(view_ray(view, (float)pixel.x, (float)pixel.y).direction)));
    const float pixel_size = view->pixel_size * (view->orthographic ? 1 : view->start + depth);
    const Guide guide = {normal, depth, vec3_scale(sums->albedo.total, share),
                         pixel_size / max_f32(facing, 0.05F)};
    args->guides.at[ring_place(args->guides_ring, pixel.x, pixel.y)] = guide;
}

// 0 for a neighbour on the same surface, `pixels` away, and some units for one on another.
PORTABLE float guide_distance(const Guide *own, const Guide *other, float pixels) {
    const Vec3 albedo = vec3_sub(own->albedo, other->albedo);
    const float depth = (own->depth - other->depth) / (2 * pixels * (own->depth_step + other->depth_step));
    return fmaf(48, 1 - vec3_dot(own->normal, other->normal),
                fmaf(12, vec3_dot(albedo, albedo), min_f32(depth * depth, 99)));
}

// With a step of 0 it only evens out the variances, of which a pixel's own is a rough guess.
PORTABLE void filter_layer(const Denoising *args, uint32_t index) {
    const Pixel pixel = denoised_pixel(args, index);
    const Vec4 *rougher = args->rougher.pixels[args->layer].at;
    Vec4 *made = &args->made.pixels[args->layer].at[ring_place(args->made.ring, pixel.x, pixel.y)];
    const Vec4 own = rougher[ring_place(args->rougher.ring, pixel.x, pixel.y)];
    if (own.w < 0 || (own.w == 0 && args->step > 0)) {
        *made = own;
        return;
    }
    const bool on_floor = args->layer == LAYER_FLOOR, of_coverage = args->layer == LAYER_COVERAGE;
    // Where coverage is noisy, so are the guides: they are a mean of the surfaces that happened to be met.
    const float trust = of_coverage ? 0.25F : 1;
    const Guide guide = args->guides.at[ring_place(args->guides_ring, pixel.x, pixel.y)];
    const int32_t step = max_i32(args->step, 1);
    const float tolerance = on_floor ? 24.0F * (float)step : of_coverage ? 3.0F : 8.0F;
    Vec3 change = grey(0);
    float weights = 1, variance = own.w;
    for (int32_t down = -FILTER_RADIUS; down <= FILTER_RADIUS; down++) {
        const int32_t y = pixel.y + down * step;
        if (y < 0 || y >= args->height) {
            continue;
        }
        const Vec4 *row = &rougher[ring_place(args->rougher.ring, 0, y)];
        const Guide *guides = &args->guides.at[ring_place(args->guides_ring, 0, y)];
        for (int32_t across = -FILTER_RADIUS; across <= FILTER_RADIUS; across++) {
            const int32_t x = pixel.x + across * step, square = across * across + down * down;
            if (x < 0 || x >= args->width || square == 0 || row[x].w < 0) {
                continue;
            }
            const Vec4 other = row[x];
            const Vec3 difference = vec3_sub(other.xyz, own.xyz);
            float distance = (args->step ? 0.42F : 0.1F) * (float)square;
            if (!on_floor) {
                distance += trust * guide_distance(&guide, &guides[x], (float)step * sqrtf((float)square));
            }
            if (args->step) {
                distance += vec3_dot(difference, difference) / (3 * tolerance * (own.w + other.w));
            }
            const float weight = exp_f32(-distance);
            change = vec3_add_scaled(change, difference, weight);
            variance = fmaf(args->step ? weight * weight : weight, other.w, variance);
            weights += weight;
        }
    }
    *made = args->step ? vec4(vec3_add_scaled(own.xyz, change, 1 / weights), variance / (weights * weights))
                       : vec4(own.xyz, max_f32(variance / weights, own.w));
}

PORTABLE Vec4 finished_layer(const Denoising *args, const PixelSums *sums, Layer layer, Pixel pixel) {
    const Vec4 *filtered = args->rougher.pixels[layer].at;
    const Vec4 value = filtered ? filtered[ring_place(args->rougher.ring, pixel.x, pixel.y)]
                                : layer_of_sums(sums, layer, args->samples);
    return vec4(vec3_max(value.xyz, grey(0)), value.w);
}

PORTABLE void join_layers(const Denoising *args, uint32_t index) {
    const Pixel pixel = denoised_pixel(args, index);
    const PixelSums *sums = &args->sums.at[ring_place(args->sums_ring, pixel.x, pixel.y)];
    const float samples = (float)args->samples, hits = sums->hits.total.x;
    const float share = min_f32(finished_layer(args, sums, LAYER_COVERAGE, pixel).xyz.x, 1);
    const Vec4 lit = finished_layer(args, sums, LAYER_FLOOR, pixel);
    const float seen = samples - hits + brightness(sums->through.total);
    const float shadow =
        lit.w >= 0 && seen > 0 ? fmaf(min_f32(sums->over_floor / seen, 1), lit.xyz.x - 1, 1) : 1;
    const Vec3 albedo = vec3_scale(sums->albedo.total, 1 / max_f32(hits, 1));
    const Vec3 clear =
        vec3_add_scaled(grey(1 - share), finished_layer(args, sums, LAYER_THROUGH, pixel).xyz, share);
    const FilmPixel film = {light_filtered(finished_layer(args, sums, LAYER_LIGHT, pixel).xyz, albedo), share,
                            vec3_scale(clear, shadow)};
    args->film.at[index] = film;
    if (args->skies.at) {
        const float spread = hits < samples ? (samples - hits) / max_f32(1 - share, 1e-9F) : samples;
        const Vec3 beside = {sums->sky.x / spread, sums->sky.y / spread, sums->sky.z / spread};
        args->skies.at[index] = vec3_scale(
            vec3_add_scaled(beside, finished_layer(args, sums, LAYER_THROUGH_SKY, pixel).xyz, share), shadow);
    }
}
