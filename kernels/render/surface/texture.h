// Textures, with their mipmaps (Williams 1983, "Pyramidal parametrics"). They are filtered by our own
// arithmetic, since a GPU's texture units round in their own way.
#pragma once

#include "kernels/asset/material.h"
#include "kernels/render/image.h"

// How a texture's bytes are read. Alpha is always linear.
typedef enum TexelCoding {
    TEXELS_LINEAR,
    TEXELS_SRGB,
    TEXELS_CUT_OUT, // sRGB, where what is clear lends its colour to no mean
    TEXEL_CODINGS,
} TexelCoding;

// One level of a texture. The next coarser follows it in the table, down to 1 x 1.
typedef struct Mipmap {
    DeviceColors texels;
    DeviceF32 values; // what each of the 256 bytes of a colour stands for, by the coding
    uint32_t width, height;
    TexelCoding coding;
} Mipmap;

DEVICE_POINTER(DeviceMipmaps, Mipmap);

typedef struct Texel {
    Vec3 color;
    float alpha;
} Texel;

PORTABLE Texel texel_mixed(Texel from, Texel to, float share) {
    const Texel mixed = {light_mixed(from.color, to.color, share),
                         fmaf(to.alpha - from.alpha, share, from.alpha)};
    return mixed;
}

PORTABLE Texel mipmap_texel(const Mipmap *mipmap, uint32_t x, uint32_t y) {
    const Color bytes = mipmap->texels.at[(size_t)y * mipmap->width + x];
    const float *values = mipmap->values.at;
    const Texel texel = {{values[bytes.r], values[bytes.g], values[bytes.b]}, (float)bytes.a * (1 / 255.0F)};
    return texel;
}

// The two texels between which a coordinate lies, along one axis.
typedef struct TexelPair {
    uint32_t first, second;
    float share;
} TexelPair;

PORTABLE TexelPair texel_pair(float coordinate, uint32_t size, uint32_t wrap, bool nearest) {
    const float within = wrap == WRAP_REPEAT   ? coordinate - floorf(coordinate)
                         : wrap == WRAP_MIRROR ? fabsf(coordinate - 2 * rintf(0.5F * coordinate))
                                               : coordinate;
    const float place = fmaf(clamp_f32(within, 0, 1), (float)size, -0.5F), share = place - floorf(place);
    const int32_t before = (int32_t)floorf(place);
    const bool repeats = wrap == WRAP_REPEAT;
    const TexelPair pair = {before >= 0 ? (uint32_t)before
                            : repeats   ? size - 1
                                        : 0,
                            (uint32_t)(before + 1) < size ? (uint32_t)(before + 1)
                            : repeats                     ? 0
                                                          : size - 1,
                            nearest ? floorf(share + 0.5F) : share};
    return pair;
}

// (0, 0) is the bottom left corner.
PORTABLE Texel mipmap_lookup(const Mipmap *mipmap, const Texture *texture, Vec2 place, bool nearest) {
    const TexelPair x = texel_pair(place.x, mipmap->width, texture->wrap_u, nearest);
    const TexelPair y = texel_pair(1 - place.y, mipmap->height, texture->wrap_v, nearest);
    return texel_mixed(
        texel_mixed(mipmap_texel(mipmap, x.first, y.first), mipmap_texel(mipmap, x.second, y.first), x.share),
        texel_mixed(mipmap_texel(mipmap, x.first, y.second), mipmap_texel(mipmap, x.second, y.second),
                    x.share),
        y.share);
}

// Blends the two levels whose texels are nearest in size to `texels` of the first.
PORTABLE Texel mipmaps_lookup(const Mipmap *mipmap, const Texture *texture, Vec2 place, float texels) {
    const bool nearest = texture->nearest && texels <= 1;
    for (; texels >= 2 && mipmap->width * mipmap->height > 1; mipmap++) {
        texels *= 0.5F;
    }
    const int32_t levels = texels > 1 && mipmap->width * mipmap->height > 1 ? 2 : 1;
    Texel blend = {{0, 0, 0}, 0};
    for (int32_t level = 0; level < levels; level++) {
        blend = texel_mixed(blend, mipmap_lookup(mipmap + level, texture, place, nearest),
                            level ? texels - 1 : 1);
    }
    return blend;
}

PORTABLE Vec2 texture_step(const Texture *texture, Vec2 step) {
    const Vec2 moved = {fmaf(step.x, texture->along_u.x, step.y * texture->along_v.x),
                        fmaf(step.x, texture->along_u.y, step.y * texture->along_v.y)};
    return moved;
}

PORTABLE Vec2 texture_place(const Texture *texture, Vec2 uv) {
    const Vec2 step = texture_step(texture, uv),
               place = {texture->origin.x + step.x, texture->origin.y + step.y};
    return place;
}

typedef struct MipmapMaking {
    ImageValues image;
    Mipmap fine, made;
} MipmapMaking;

PORTABLE void read_mipmap(const MipmapMaking *args, uint32_t texel) {
    args->made.texels.at[texel] = image_color(&args->image, texel);
}

PORTABLE uint8_t byte_of_share(float share) {
    return (uint8_t)fmaf(clamp_f32(share, 0, 1), 255, 0.5F);
}

// Where a side is odd, some texels take in three of the finer level's.
PORTABLE void halve_mipmap(const MipmapMaking *args, uint32_t texel) {
    const Mipmap *fine = &args->fine, *made = &args->made;
    const uint64_t column = texel % made->width, row = texel / made->width;
    Vec3 sum = vec3(0, 0, 0);
    float alphas = 0, weights = 0, count = 0;
    for (uint64_t y = row * fine->height / made->height; y < (row + 1) * fine->height / made->height; y++) {
        for (uint64_t x = column * fine->width / made->width; x < (column + 1) * fine->width / made->width;
             x++) {
            const Texel one = mipmap_texel(fine, (uint32_t)x, (uint32_t)y);
            const float weight = fine->coding == TEXELS_CUT_OUT ? one.alpha + 1e-3F : 1;
            sum = vec3_add_scaled(sum, one.color, weight);
            weights += weight;
            alphas += one.alpha;
            count += 1;
        }
    }
    const Vec3 mean = vec3_scale(sum, 1 / weights);
    const Color plain = {byte_of_share(mean.x), byte_of_share(mean.y), byte_of_share(mean.z),
                         byte_of_share(alphas / count)};
    made->texels.at[texel] = fine->coding == TEXELS_LINEAR ? plain : color_of_linear(mean, plain.a);
}
