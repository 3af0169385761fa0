// The material at a hit: the file's, under the chosen variant, with the request's fields in place of its own.
#pragma once

#include "kernels/render/bsdf/bsdf.h"
#include "kernels/render/surface/surface.h"

// All that decides a triangle's material.
typedef struct Coating {
    const Look *look;
    const PaletteMaterial *entry;
    const Override *override;
    uint32_t triangle;
    bool plain; // the file gives it none
} Coating;

PORTABLE Coating coating_of(const TopLevel *top_level, const Looks *looks, const Hit *hit) {
    const Look *look = instance_look(top_level, looks, hit->instance);
    const PaletteMaterial *entry = look_material(look, hit->triangle);
    const uint32_t override = looks->instance_overrides.at ? looks->instance_overrides.at[hit->instance] : 0;
    const Coating coating = {look, entry ? entry : looks->plain.at, &looks->overrides.at[override],
                             hit->triangle, !entry};
    return coating;
}

PORTABLE float coating_transmission(const Coating *coating) {
    return field_or(coating->override->fields.transmission, coating->entry->material.transmission);
}

// What a request turns into glass is solid, unless it says otherwise.
PORTABLE bool coating_is_solid_glass(const Coating *coating) {
    const Material *material = &coating->entry->material;
    const float thickness = material->transmission > 0 ? material->thickness : 1;
    return coating_transmission(coating) > 0 && field_or(coating->override->fields.thickness, thickness) > 0;
}

// Solid glass has to be met from inside.
PORTABLE bool coating_is_one_sided(const Coating *coating) {
    return !coating->entry->material.double_sided && !coating_is_solid_glass(coating);
}

PORTABLE float coating_opacity(const Coating *coating, Vec3 weights) {
    const Material *material = &coating->entry->material;
    const Override *override = coating->override;
    const Paint *paint = &coating->look->paint;
    const bool cuts = material->alpha_mode != ALPHA_OPAQUE, replaced = override->texture.at != NULL;
    float alpha = cuts ? paint_alpha(paint, coating->triangle, weights) : 1;
    if (replaced ? override->texture_has_alpha : cuts && coating->entry->slots & 1U << SLOT_COLOR) {
        const Texture texture = replaced ? texture_of_image(0) : material->textures[SLOT_COLOR];
        const Mipmap *mipmaps = replaced ? override->texture.at : coating->look->palette.mipmaps.at;
        alpha *= paint_texel_alpha(paint, mipmaps + texture.image, &texture, coating->triangle, weights);
    }
    if (material->alpha_mode == ALPHA_MASK) {
        return alpha * material->opacity >= material->alpha_cutoff ? field_or(override->fields.opacity, 1)
                                                                   : 0;
    }
    return alpha * field_or(override->fields.opacity, cuts ? material->opacity : 1);
}

PORTABLE Texel coating_texel(const Coating *coating, uint32_t slot, const Footprint *footprint) {
    const bool replaced = slot == SLOT_COLOR && coating->override->texture.at;
    const Texture texture = replaced ? texture_of_image(0) : coating->entry->material.textures[slot];
    const Mipmap *mipmaps = replaced ? coating->override->texture.at : coating->look->palette.mipmaps.at;
    return paint_texel(&coating->look->paint, mipmaps + texture.image, &texture, coating->triangle,
                       footprint);
}

PORTABLE Vec3 coating_emission_factor(const Coating *coating) {
    const Material *material = &coating->entry->material;
    const Vec3 own = vec3_scale(material->emission, material->unlit ? 0 : material->emission_strength);
    return vec3_min(color_field_or(coating->override->fields.emission, own), grey(1e12F));
}

// The slots whose textures the request leaves in force, or gives.
PORTABLE uint32_t coating_slots(const Coating *coating, bool recolored) {
    const MaterialFields *fields = &coating->override->fields;
    const uint32_t replaced = (uint32_t)recolored << SLOT_COLOR |
                              (uint32_t)(fields->emission.x >= 0) << SLOT_EMISSION |
                              (uint32_t)(fields->transmission >= 0) << SLOT_TRANSMISSION |
                              (uint32_t)(fields->specular >= 0) << SLOT_SPECULAR;
    return (coating->entry->slots & ~replaced) | (uint32_t)(coating->override->texture.at != NULL)
                                                     << SLOT_COLOR;
}

PORTABLE Vec3 coating_emission(const Coating *coating, const Footprint *footprint) {
    const Vec3 factor = coating_emission_factor(coating);
    return coating_slots(coating, false) & 1U << SLOT_EMISSION
               ? light_filtered(factor, coating_texel(coating, SLOT_EMISSION, footprint).color)
               : factor;
}

// ---- Normal maps.

// In the mesh's space: where u and v grow. They are the file's tangents if it has them.
typedef struct TangentPair {
    Vec3 along_u, along_v;
} TangentPair;

PORTABLE TangentPair hit_tangents(const TopLevel *top_level, const Paint *paint, uint32_t set,
                                  const Hit *hit) {
    const Sides sides = hit_sides(top_level, hit);
    TangentPair pair = {{0, 0, 0}, {0, 0, 0}};
    float sign = 0;
    for (int corner = 0; corner < 3 && paint->tangents.at; corner++) {
        const Tangent tangent =
            paint->tangents
                .at[paint->tangents_by_corner ? 3 * hit->triangle + corner
                                              : paint->triangles.at[hit->triangle].corners[corner]];
        pair.along_u = vec3_add_scaled(pair.along_u, tangent.direction, vec3_axis(hit_weights(hit), corner));
        sign += tangent.sign;
    }
    if (vec3_largest(pair.along_u) > 0) {
        pair.along_v = vec3_scale(vec3_cross(vec3_cross(sides.first, sides.second), pair.along_u), sign);
        return pair;
    }
    const Vec2 first = paint_uv(paint, set, hit->triangle, vec3(-1, 1, 0));
    const Vec2 second = paint_uv(paint, set, hit->triangle, vec3(-1, 0, 1));
    sign = first.x * second.y < first.y * second.x ? -1.0F : 1.0F;
    pair.along_u = vec3_add_scaled(vec3_scale(sides.first, sign * second.y), sides.second, -sign * first.y);
    pair.along_v = vec3_add_scaled(vec3_scale(sides.second, sign * first.x), sides.first, -sign * second.x);
    return pair;
}

PORTABLE Vec3 direction_to_top_level(const Placement *placement, Vec3 direction) {
    return vec3_unit(dvec3_narrow(transform_direction(&placement->to_top_level, vec3_widen(direction))));
}

// From behind, the mapped normal is the opposite of that in front.
PORTABLE Vec3 mapped_normal(const TopLevel *top_level, const Coating *coating, uint32_t slot, const Hit *hit,
                            Vec3 normal, bool from_behind, Vec3 texel) {
    const Material *material = &coating->entry->material;
    const Placement *placement = top_level_placement(top_level, hit->instance);
    const TangentPair pair =
        hit_tangents(top_level, &coating->look->paint, material->textures[slot].uv_set, hit);
    const Vec3 along_u = direction_to_top_level(placement, pair.along_u);
    const Vec3 tangent = normalized(vec3_add_scaled(along_u, normal, -vec3_dot(along_u, normal)));
    const Vec3 beside = vec3_cross(normal, tangent);
    const bool flipped = vec3_dot(beside, direction_to_top_level(placement, pair.along_v)) < 0;
    const float scale = (slot == SLOT_NORMAL ? material->normal_scale : material->clearcoat_normal_scale) *
                        (from_behind ? -1.0F : 1.0F);
    const Basis basis = {tangent, vec3_scale(beside, flipped ? -1.0F : 1.0F), normal};
    return vec3_unit(from_basis(&basis, vec3(scale * fmaf(2, texel.x, -1), scale * fmaf(2, texel.y, -1),
                                             max_f32(fmaf(2, texel.z, -1), 1e-3F))));
}

// ---- The whole material.

PORTABLE void apply_texel(LocalMaterial *local, const Coating *coating, uint32_t slot, Texel texel) {
    const MaterialFields *fields = &coating->override->fields;
    switch (slot) {
    case SLOT_COLOR:
        local->color = light_filtered(local->color, texel.color);
        break;
    case SLOT_METALLIC_ROUGHNESS:
        local->metallic = field_or(fields->metallic, local->metallic * texel.color.z);
        local->roughness = field_or(fields->roughness, local->roughness * texel.color.y);
        break;
    case SLOT_OCCLUSION:
        local->occlusion = fmaf(coating->entry->material.occlusion_strength, texel.color.x - 1, 1);
        break;
    case SLOT_EMISSION:
        local->emission = light_filtered(local->emission, texel.color);
        break;
    case SLOT_TRANSMISSION:
        local->transmission *= texel.color.x;
        break;
    case SLOT_SPECULAR:
        local->specular *= texel.alpha;
        break;
    case SLOT_SPECULAR_COLOR:
        local->specular_color = light_filtered(local->specular_color, texel.color);
        break;
    case SLOT_CLEARCOAT:
        local->clearcoat *= texel.color.x;
        break;
    case SLOT_CLEARCOAT_ROUGHNESS:
        local->clearcoat_roughness *= texel.color.y;
        break;
    case SLOT_SHEEN_COLOR:
        local->sheen_color = light_filtered(local->sheen_color, texel.color);
        break;
    default:
        local->sheen_roughness *= texel.alpha;
    }
}

// Before any texture, and without its colour.
PORTABLE LocalMaterial coating_factors(const Coating *coating, Vec3 normal, bool from_behind) {
    const Material *material = &coating->entry->material;
    const MaterialFields *fields = &coating->override->fields;
    LocalMaterial local;
    local.emission = coating_emission_factor(coating);
    local.specular_color = material->specular_color;
    local.sheen_color = material->sheen_color;
    local.absorption = coating->entry->absorption;
    local.normal = local.coat_normal = normal;
    local.metallic = field_or(fields->metallic, material->metallic);
    local.roughness = field_or(fields->roughness, material->roughness);
    local.specular = field_or(fields->specular, material->specular);
    local.ior = min_f32(field_or(fields->ior, material->ior), 1e4F);
    local.transmission = coating_transmission(coating);
    local.occlusion = 1;
    local.clearcoat = material->clearcoat;
    local.clearcoat_roughness = material->clearcoat_roughness;
    local.sheen_roughness = material->sheen_roughness;
    local.solid = coating_is_solid_glass(coating);
    local.unlit = material->unlit;
    local.from_behind = from_behind;
    return local;
}

// `normal` is the smooth one, on the side that the ray comes from.
PORTABLE LocalMaterial material_at(const TopLevel *top_level, const Coating *coating, const Hit *hit,
                                   Vec3 direction, Vec3 normal, const Footprint *footprint) {
    LocalMaterial local = coating_factors(coating, normal, hit_is_from_behind(top_level, hit, direction));
    const Override *override = coating->override;
    const Color own = top_level_placement(top_level, hit->instance)->color;
    const bool mapped_values = look_has_scalars(coating->look);
    const bool recolored = mapped_values || own.a || override->fields.color.x >= 0 || override->texture.at;
    if (mapped_values) {
        local.color = hit_scalar_color(coating->look, hit);
    } else if (recolored) {
        local.color = color_field_or(override->fields.color, color_or(own, grey(1)));
    } else {
        const Vec3 painted = paint_color(&coating->look->paint, hit->triangle, footprint->weights,
                                         coating->plain ? plain_color() : grey(1));
        local.color = light_filtered(painted, coating->entry->material.color);
    }
    // A cap is flat, whatever relief its surface has.
    const uint32_t unused =
        hit_is_cap(hit) ? 1U << SLOT_NORMAL | 1U << SLOT_CLEARCOAT_NORMAL | 1U << SLOT_OCCLUSION : 0;
    for (uint32_t slots = coating_slots(coating, recolored) & ~unused; slots; slots &= slots - 1) {
        const uint32_t slot = bit_width_u32(slots & -slots) - 1;
        const Texel texel = coating_texel(coating, slot, footprint);
        if (slot == SLOT_NORMAL || slot == SLOT_CLEARCOAT_NORMAL) {
            const Vec3 mapped =
                mapped_normal(top_level, coating, slot, hit, normal, local.from_behind, texel.color);
            local.normal = slot == SLOT_NORMAL ? mapped : local.normal;
            local.coat_normal = slot == SLOT_NORMAL ? local.coat_normal : mapped;
        } else {
            apply_texel(&local, coating, slot, texel);
        }
    }
    local.color = vec3_min(local.color, grey(1));
    return local;
}
