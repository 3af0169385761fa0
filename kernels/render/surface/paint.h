// What a mesh's vertices and triangles carry, at a place on a triangle.
#pragma once

#include "kernels/bvh/top_level.h"
#include "kernels/render/surface/look.h"

// A place on a triangle, as the weights of its corners, and how they change from one sample to the next.
typedef struct Footprint {
    Vec3 weights, across, down;
} Footprint;

PORTABLE Footprint footprint_scaled(const Footprint *footprint, float scale) {
    const Footprint scaled = {footprint->weights, vec3_scale(footprint->across, scale),
                              vec3_scale(footprint->down, scale)};
    return scaled;
}

PORTABLE const Look *instance_look(const TopLevel *top_level, const Looks *looks, uint32_t instance) {
    return looks->by_mesh.at ? &looks->by_mesh.at[top_level_placement(top_level, instance)->mesh]
                             : &looks->lone;
}

// Of what has no colour at all: steel blue.
PORTABLE Vec3 plain_color(void) {
    const Color color = {0x86, 0xAA, 0xD2, 0xFF};
    return linear_of_color(color);
}

PORTABLE Vec3 color_or(Color color, Vec3 fallback) {
    return color.a ? linear_of_color(color) : fallback;
}

// A vertex's colour comes before its triangle's, and that before `color`.
PORTABLE Vec3 paint_color(const Paint *paint, uint32_t triangle, Vec3 weights, Vec3 color) {
    if (paint->triangle_colors.at) {
        color = color_or(paint->triangle_colors.at[triangle], color);
    }
    if (!paint->vertex_colors.at) {
        return color;
    }
    Vec3 sum = vec3(0, 0, 0);
    for (int corner = 0; corner < 3; corner++) {
        const Color own = paint->vertex_colors.at[paint->triangles.at[triangle].corners[corner]];
        sum = vec3_add_scaled(sum, color_or(own, color), vec3_axis(weights, corner));
    }
    return sum;
}

PORTABLE float paint_alpha(const Paint *paint, uint32_t triangle, Vec3 weights) {
    float clear = 0;
    for (int corner = 0; corner < 3 && paint->vertex_colors.at; corner++) {
        const uint8_t alpha = paint->vertex_colors.at[paint->triangles.at[triangle].corners[corner]].a;
        clear = fmaf(alpha ? (float)(255 - alpha) : 0, vec3_axis(weights, corner), clear);
    }
    return fmaf(clear, -1 / 255.0F, 1);
}

// Also gives the step in UV for a step in the weights.
PORTABLE Vec2 paint_uv(const Paint *paint, uint32_t set, uint32_t triangle, Vec3 weights) {
    Vec2 uv = {0, 0};
    if (set < paint->uv_sets) {
        const Vec2 *uvs = &paint->uvs.at[3 * ((size_t)set * paint->triangle_count + triangle)];
        uv.x = vec3_dot(vec3(uvs[0].x, uvs[1].x, uvs[2].x), weights);
        uv.y = vec3_dot(vec3(uvs[0].y, uvs[1].y, uvs[2].y), weights);
    }
    return uv;
}

PORTABLE Texel paint_texel(const Paint *paint, const Mipmap *mipmap, const Texture *texture,
                           uint32_t triangle, const Footprint *footprint) {
    float square = 0;
    for (int axis = 0; axis < 2; axis++) {
        const Vec2 step = texture_step(
            texture, paint_uv(paint, texture->uv_set, triangle, axis ? footprint->down : footprint->across));
        const float x = step.x * (float)mipmap->width, y = step.y * (float)mipmap->height;
        square = max_f32(fmaf(x, x, y * y), square);
    }
    const Vec2 place = texture_place(texture, paint_uv(paint, texture->uv_set, triangle, footprint->weights));
    return mipmaps_lookup(mipmap, texture, place, sqrtf(square));
}

// Always from the finest level, so that every ray finds a cut-out's edge in the same place.
PORTABLE float paint_texel_alpha(const Paint *paint, const Mipmap *mipmap, const Texture *texture,
                                 uint32_t triangle, Vec3 weights) {
    const Vec2 place = texture_place(texture, paint_uv(paint, texture->uv_set, triangle, weights));
    return mipmap_lookup(mipmap, texture, place, texture->nearest).alpha;
}

// A triangle's entry in its palette, or NULL.
PORTABLE const PaletteMaterial *look_material(const Look *look, uint32_t triangle) {
    const uint32_t number =
        look->paint.triangle_materials.at ? look->paint.triangle_materials.at[triangle] : NO_MATERIAL;
    return number == NO_MATERIAL
               ? NULL
               : &look->palette.materials.at[look->replacements.at ? look->replacements.at[number] : number];
}

// For a scene whose materials are only colours. A material multiplies a vertex's or a triangle's own.
PORTABLE Vec3 look_color(const Look *look, uint32_t triangle, const Footprint *footprint) {
    const PaletteMaterial *entry = look_material(look, triangle);
    Vec3 color =
        paint_color(&look->paint, triangle, footprint->weights, entry ? vec3(1, 1, 1) : plain_color());
    if (entry && look->paint.uvs.at && entry->slots & 1U << SLOT_COLOR) {
        const Texture *texture = &entry->material.textures[SLOT_COLOR];
        const Mipmap *mipmaps = look->palette.mipmaps.at + texture->image;
        color = light_filtered(color, paint_texel(&look->paint, mipmaps, texture, triangle, footprint).color);
    }
    return entry ? light_filtered(color, entry->material.color) : color;
}
