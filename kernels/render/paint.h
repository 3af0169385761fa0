// A mesh's colours on the device, and its textures with their mipmaps (Williams 1983, "Pyramidal
// parametrics").
#pragma once

#include "kernels/device/memory.h"
#include "kernels/maths/srgb.h"

// One level of a texture. The next coarser follows it in the table, down to 1 x 1.
typedef struct Mipmap {
    DeviceColors texels;
    uint32_t width, height;
} Mipmap;

typedef struct LinearMaterial {
    Vec3 color;
    int32_t first_mipmap; // or -1
} LinearMaterial;

DEVICE_POINTER(DeviceMipmaps, Mipmap);
DEVICE_POINTER(DeviceMaterials, LinearMaterial);

// As in Mesh, each may be NULL.
typedef struct Paint {
    DeviceColors vertex_colors, triangle_colors;
    DeviceTriangles triangles; // with vertex colours
    DeviceVec2 uvs;
    DeviceU32 triangle_materials;
    DeviceMaterials materials; // by material
    DeviceMipmaps mipmaps;
} Paint;

// A place on a triangle, as the weights of its corners, and how they change with a step of one pixel.
typedef struct Footprint {
    Vec3 weights, across, down;
} Footprint;

PORTABLE Vec3 mipmap_texel(const Mipmap *mipmap, uint32_t x, uint32_t y) {
    return linear_of_color(mipmap->texels.at[(size_t)y * mipmap->width + x]);
}

PORTABLE Vec3 mipmap_bilinear(const Mipmap *mipmap, Vec2 uv) {
    const float x = clamp_f32(uv.x - floorf(uv.x), 0, 1) * (float)mipmap->width - 0.5F;
    const float y = (1 - clamp_f32(uv.y - floorf(uv.y), 0, 1)) * (float)mipmap->height - 0.5F;
    const uint32_t left = (uint32_t)((int32_t)floorf(x) + (int32_t)mipmap->width) % mipmap->width;
    const uint32_t top = (uint32_t)((int32_t)floorf(y) + (int32_t)mipmap->height) % mipmap->height;
    const uint32_t right = left + 1 < mipmap->width ? left + 1 : 0,
                   bottom = top + 1 < mipmap->height ? top + 1 : 0;
    const float share = x - floorf(x);
    return light_mixed(
        light_mixed(mipmap_texel(mipmap, left, top), mipmap_texel(mipmap, right, top), share),
        light_mixed(mipmap_texel(mipmap, left, bottom), mipmap_texel(mipmap, right, bottom), share),
        y - floorf(y));
}

PORTABLE Vec2 uv_at(const Vec2 uvs[3], Vec3 weights) {
    const Vec2 uv = {vec3_dot(vec3(uvs[0].x, uvs[1].x, uvs[2].x), weights),
                     vec3_dot(vec3(uvs[0].y, uvs[1].y, uvs[2].y), weights)};
    return uv;
}

PORTABLE float texels_crossed(const Mipmap *mipmap, Vec2 step) {
    return vec3_length(vec3(step.x * (float)mipmap->width, step.y * (float)mipmap->height, 0));
}

// `spacing` is how far apart the samples lie, in pixels.
PORTABLE Vec3 texture_light(const Mipmap *mipmap, const Vec2 uvs[3], const Footprint *footprint,
                            float spacing) {
    float texels = spacing * max_f32(texels_crossed(mipmap, uv_at(uvs, footprint->across)),
                                     texels_crossed(mipmap, uv_at(uvs, footprint->down)));
    for (; texels >= 2 && mipmap->width * mipmap->height > 1; mipmap++) {
        texels *= 0.5F;
    }
    const Vec2 uv = uv_at(uvs, footprint->weights);
    const Vec3 fine = mipmap_bilinear(mipmap, uv);
    const bool between = texels > 1 && mipmap->width * mipmap->height > 1;
    return between ? light_mixed(fine, mipmap_bilinear(mipmap + 1, uv), texels - 1) : fine;
}

PORTABLE Vec3 color_or(Color color, Vec3 fallback) {
    return color.a ? linear_of_color(color) : fallback;
}

// A vertex's colour comes before its triangle's, and a material multiplies them. What has none is `plain`.
PORTABLE Vec3 paint_at(const Paint *paint, uint32_t triangle, const Footprint *footprint, float spacing,
                       Vec3 plain) {
    const uint32_t material =
        paint->triangle_materials.at ? paint->triangle_materials.at[triangle] : NO_MATERIAL;
    Vec3 color = material == NO_MATERIAL ? plain : vec3(1, 1, 1);
    if (paint->triangle_colors.at) {
        color = color_or(paint->triangle_colors.at[triangle], color);
    }
    if (paint->vertex_colors.at) {
        Vec3 sum = vec3(0, 0, 0);
        for (int corner = 0; corner < 3; corner++) {
            const Color own = paint->vertex_colors.at[paint->triangles.at[triangle].corners[corner]];
            sum = vec3_add_scaled(sum, color_or(own, color), vec3_axis(footprint->weights, corner));
        }
        color = sum;
    }
    if (material == NO_MATERIAL) {
        return color;
    }
    const LinearMaterial linear = paint->materials.at[material];
    if (paint->uvs.at && linear.first_mipmap >= 0) {
        color = light_filtered(color, texture_light(&paint->mipmaps.at[linear.first_mipmap],
                                                    &paint->uvs.at[3 * triangle], footprint, spacing));
    }
    return light_filtered(color, linear.color);
}

typedef struct MipmapHalving {
    Mipmap fine, coarse;
} MipmapHalving;

// Where a side is odd, some texels take in three of the finer level's.
PORTABLE void halve_mipmap(const MipmapHalving *args, uint32_t texel) {
    const Mipmap *fine = &args->fine, *coarse = &args->coarse;
    const uint64_t column = texel % coarse->width, row = texel / coarse->width;
    Vec3 sum = vec3(0, 0, 0);
    float count = 0;
    for (uint64_t y = row * fine->height / coarse->height; y < (row + 1) * fine->height / coarse->height;
         y++) {
        for (uint64_t x = column * fine->width / coarse->width;
             x < (column + 1) * fine->width / coarse->width; x++) {
            sum = vec3_add(sum, mipmap_texel(fine, (uint32_t)x, (uint32_t)y));
            count += 1;
        }
    }
    coarse->texels.at[texel] = color_of_linear(vec3_scale(sum, 1 / count), 255);
}
