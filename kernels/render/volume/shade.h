// The light on a volume: from its gradient, as on a surface, and from a grid of the key light's
// transmittance.
#pragma once

#include "kernels/render/volume/drawing.h"
#include "kernels/render/volume/march.h"

typedef struct ShadowCasting {
    Medium medium;
    VolumeLighting lighting;
    WorkMeter meter;
    uint32_t first;
} ShadowCasting;

PORTABLE void cast_volume_shadows(const ShadowCasting *args, uint32_t index) {
    const Medium *medium = &args->medium;
    const ShadowGrid *grid = &args->lighting.shadows;
    const Vec3 node = index3_point(index3_of(grid->shape, args->first + index));
    const Vec3 point = bricks_clamp(
        &medium->bricks, vec3(node.x / grid->scale.x, node.y / grid->scale.y, node.z / grid->scale.z));
    const Passage passage = passage_of_line(medium, vec3_add_scaled(point, medium->bricks.last, -0.5F),
                                            args->lighting.key, 0, INFINITY);
    float share = 1;
    if (passage.entry < passage.exit) {
        const Steps steps = steps_of_passage(medium, &passage, 0.75F * grid->spacing, 1);
        share = march_until(medium, &steps, LEAST_TRANSMITTANCE, &args->meter).transmittance;
    }
    grid->roots.at[args->first + index] = sqrtf(sqrtf(max_f32(share, LEAST_TRANSMITTANCE)));
}

PORTABLE float fourth_power(float root) {
    return root * root * (root * root);
}

PORTABLE float key_root_at(const ShadowGrid *grid, Vec3 point) {
    const Vec3 place = light_filtered(point, grid->scale);
    const Index3 shape = grid->shape, below = index3_below(place);
    const Index3 node = {min_u32(below.i, shape.i - 2), min_u32(below.j, shape.j - 2),
                         min_u32(below.k, shape.k - 2)};
    const float *near = &grid->roots.at[index3_number(shape, node)], *far = near + (size_t)shape.j * shape.k;
    const CellCorners cell = {{near[0], near[1]},
                              {near[shape.k], near[shape.k + 1]},
                              {far[0], far[1]},
                              {far[shape.k], far[shape.k + 1]},
                              vec3_sub(place, index3_point(node))};
    return max_f32(cell_blend(&cell, 0), 0);
}

PORTABLE float sample_or_lowest(const Medium *medium, uint32_t reading, Vec3 point) {
    const float sample = medium_sample(medium, reading, point);
    return reading == sizeof(float) && isnan(sample) ? medium->lowest : sample;
}

// Central differences in index space, at a point within the volume.
PORTABLE Vec3 gradient_at(const Medium *medium, uint32_t reading, Vec3 point) {
    const Vec3 low = vec3_max(vec3_sub(point, grey(1)), grey(0));
    const Vec3 high = vec3_min(vec3_add(point, grey(1)), medium->bricks.last);
    return vec3(sample_or_lowest(medium, reading, vec3(high.x, point.y, point.z)) -
                    sample_or_lowest(medium, reading, vec3(low.x, point.y, point.z)),
                sample_or_lowest(medium, reading, vec3(point.x, high.y, point.z)) -
                    sample_or_lowest(medium, reading, vec3(point.x, low.y, point.z)),
                sample_or_lowest(medium, reading, vec3(point.x, point.y, high.z)) -
                    sample_or_lowest(medium, reading, vec3(point.x, point.y, low.z)));
}

// Of length 1, or zero.
PORTABLE Vec3 unit_towards(Vec3 normal, Vec3 eye) {
    const float scale = reciprocal_root_f32(max_f32(vec3_dot(normal, normal), 1e-36F));
    return vec3_scale(normal, vec3_dot(normal, eye) < 0 ? -scale : scale);
}

// The surface through a point, as far as there is one.
typedef struct LevelSet {
    Vec3 normal;     // in the world, on the eye's side
    Vec3 outward;    // the same in index space, of length about 1
    float certainty; // from 0 to 1
} LevelSet;

PORTABLE LevelSet level_set_at(const Medium *medium, uint32_t reading, Vec3 point, Vec3 eye) {
    const Vec3 gradient = gradient_at(medium, reading, point);
    const float rise = vec3_largest(gradient), scale = 1 / (rise + medium->flat_rise);
    const Vec3 shrunk = vec3_scale(gradient, scale), normal = medium_normal(medium, shrunk);
    const LevelSet level = {unit_towards(normal, eye),
                            vec3_scale(shrunk, vec3_dot(normal, eye) < 0 ? -1.0F : 1.0F), rise * scale};
    return level;
}

// Of the label that counts for most at the point, or else of the nearest a little further along `stride`.
// Hues go round by the golden angle, so that neighbouring numbers differ most.
PORTABLE Vec3 label_color(const Medium *medium, Vec3 point, Vec3 stride) {
    float label = medium->lowest + 1, most = -1;
    for (int attempt = 0; attempt < 3 && most < 0; attempt++) {
        const Vec3 place =
            bricks_clamp(&medium->bricks, vec3_add_scaled(point, stride, (float)attempt / medium->step));
        for (uint32_t corner = 0; corner < 8; corner++) {
            const Index3 cell = index3_below(place),
                         at = {cell.i + corner / 4, cell.j + corner / 2 % 2, cell.k + corner % 2};
            const Vec3 away = vec3_sub(index3_point(at), place);
            const float weight = (1 - fabsf(away.x)) * (1 - fabsf(away.y)) * (1 - fabsf(away.z));
            const float sample = weight > 0 ? bricks_at(&medium->bricks, at) : NAN;
            if (sample > medium->lowest && weight > most) {
                label = sample;
                most = weight;
            }
        }
    }
    const uint32_t number = (uint32_t)min_f32(label - medium->lowest, 1e9F);
    const float turn = (float)((number - 1) * 0x9E3779B9U >> 8) * 0x1p-24F - 0.08F;
    const Vec3 root = {sincos_turns(turn).cos, sincos_turns(turn + 1 / 3.0F).cos,
                       sincos_turns(turn - 1 / 3.0F).cos};
    const Vec3 level = vec3_add_scaled(grey(0.62F), root, 0.3F);
    return light_filtered(level, level);
}

// Multiplies the colour, and is added to it.
typedef struct Shade {
    float matte, gloss;
} Shade;

PORTABLE Shade shade_of_normal(const VolumeLighting *lighting, Vec3 normal, float key_share) {
    const float key = key_share * max_f32(vec3_dot(normal, lighting->key), 0);
    float gloss = vec3_dot(normal, lighting->halfway);
    for (int doubling = 0; doubling < 5; doubling++) {
        gloss *= gloss;
    }
    const Shade shade = {fmaf(0.66F, key, fmaf(0.34F, fabsf(vec3_dot(normal, lighting->eye)), 0.07F)),
                         0.16F * key * gloss};
    return shade;
}

// Light that has been scattered several times goes deeper, as if the medium were thinner.
PORTABLE float soft_light(float key_root) {
    return fmaf(0.75F, fourth_power(key_root), fmaf(0.38F, key_root, 0.1F));
}

PORTABLE Shade shade_mixed(Shade from, Shade to, float share) {
    const Shade mixed = {lerp_f32(from.matte, to.matte, share), lerp_f32(from.gloss, to.gloss, share)};
    return mixed;
}

PORTABLE Shade shade_at(const Medium *medium, uint32_t reading, const VolumeLighting *lighting, Vec3 point) {
    const ShadowGrid *shadows = &lighting->shadows;
    if (lighting->kind >= VOLUME_SOFT) {
        const Shade even = {lighting->kind == VOLUME_SOFT ? soft_light(key_root_at(shadows, point)) : 1, 0};
        return even;
    }
    const LevelSet level = level_set_at(medium, reading, point, lighting->eye);
    // A surface is looked up a little outside itself, or it would lie in its own shadow.
    const float key_share =
        lighting->kind == VOLUME_SURFACE
            ? 1
            : fourth_power(key_root_at(
                  shadows, bricks_clamp(&medium->bricks,
                                        vec3_add_scaled(point, level.outward, 1.5F * shadows->spacing))));
    const Shade shapeless = {fmaf(0.4F, key_share, 0.3F), 0};
    return shade_mixed(shapeless, shade_of_normal(lighting, level.normal, key_share), level.certainty);
}
