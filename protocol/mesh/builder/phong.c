#include "protocol/mesh/builder/phong.h"

#include "kernels/base/stop.h"
#include "protocol/mesh/builder/texture.h"

enum { GREY_SAMPLES = 4096 };

Phong phong_blank(void) {
    Phong phong = {
        .shininess = -1, .opacity = -1, .roughness = -1, .metallic = -1, .ior = -1, .normal_scale = 1};
    for (int map = 0; map < MAP_COUNT; map++) {
        phong.maps[map] = texture_of_image(NO_IMAGE);
    }
    return phong;
}

static bool has_map(const Phong *phong, PhongMap map) {
    return phong->maps[map].image != NO_IMAGE;
}

bool phong_is_blank(const Phong *phong) {
    bool blank = phong->color.a == 0 && phong->emission.a == 0;
    for (int map = 0; map < MAP_COUNT; map++) {
        blank &= !has_map(phong, map);
    }
    return blank;
}

static bool has_alpha(const Image *image) {
    uint8_t least = 255;
    for (size_t texel = 0; texel < (size_t)image->width * image->height; texel++) {
        least = min_u32(least, image->texels[texel].a);
    }
    return least < 255;
}

// Exporters use one statement for maps of normals, which are mostly blue, and for maps of heights.
static bool holds_normals(const Image *image) {
    const size_t count = (size_t)image->width * image->height;
    int64_t excess = 0, samples = 0;
    for (size_t texel = 0; texel < count; texel += count / GREY_SAMPLES + 1, samples++) {
        const Color color = image->texels[texel];
        excess += 2 * color.b - color.r - color.g;
    }
    return excess > 64 * samples;
}

// The texel that lies under (x, y) of `canvas` when the image is stretched over it, or white without one.
static Color texel_under(const Image *image, const Image *canvas, uint64_t x, uint64_t y) {
    return image ? image->texels[y * image->height / canvas->height * image->width +
                                 x * image->width / canvas->width]
                 : WHITE;
}

// Makes one image of a colour and an opacity, or of a roughness and a metalness. Either may be absent.
static bool join_maps(MeshBuilder *builder, const Phong *phong, PhongMap first, PhongMap second,
                      Texture *joined) {
    const int32_t numbers[2] = {phong->maps[first].image, phong->maps[second].image};
    uint32_t width = 1, height = 1;
    for (int index = 0; index < 2; index++) {
        if (numbers[index] != NO_IMAGE) {
            width = max_u32(width, builder->asset.images[numbers[index]].width);
            height = max_u32(height, builder->asset.images[numbers[index]].height);
        }
    }
    *joined = phong->maps[has_map(phong, first) ? first : second];
    joined->image = (int32_t)builder->asset.image_count;
    const Image *canvas = builder_add_image(builder, width, height, bytes_of_text(""));
    if (!canvas) {
        return false;
    }
    const Image *a = numbers[0] == NO_IMAGE ? NULL : &builder->asset.images[numbers[0]];
    const Image *b = numbers[1] == NO_IMAGE ? NULL : &builder->asset.images[numbers[1]];
    const bool by_alpha = b && second == MAP_OPACITY && has_alpha(b);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            const Color one = texel_under(a, canvas, x, y), other = texel_under(b, canvas, x, y);
            canvas->texels[(size_t)y * width + x] =
                second == MAP_OPACITY ? (Color){one.r, one.g, one.b, by_alpha ? other.a : other.g}
                                      : (Color){255, one.g, other.b, 255};
        }
    }
    return stop_check(builder->error);
}

// Exporters disagree on whether 0 or 1 is clear, and nobody means a surface that cannot be seen at all.
static bool convert_opacity(MeshBuilder *builder, const Phong *phong, Material *material) {
    material->opacity = phong->opacity > 0 && phong->opacity < 1 ? (float)phong->opacity : 1;
    const bool own_alpha = phong->maps[MAP_OPACITY].image == phong->maps[MAP_COLOR].image;
    const bool mapped = has_map(phong, MAP_OPACITY) &&
                        (!own_alpha || has_alpha(&builder->asset.images[phong->maps[MAP_COLOR].image]));
    material->alpha_mode = mapped || material->opacity < 1 ? ALPHA_BLEND : ALPHA_OPAQUE;
    return !mapped || own_alpha ||
           join_maps(builder, phong, MAP_COLOR, MAP_OPACITY, &material->textures[SLOT_COLOR]);
}

// An exponent n is as wide as a GGX lobe of alpha = sqrt(2 / (n + 2)), and glTF's roughness is alpha's root.
// A specular colour of a half is the usual default, and so stands for a plastic's own reflection.
static bool convert_shine(MeshBuilder *builder, const Phong *phong, Material *material) {
    if (phong->roughness >= 0) {
        material->roughness = (float)phong->roughness;
    } else if (phong->shininess >= 0) {
        material->roughness = (float)sqrt(sqrt(2 / (phong->shininess + 2)));
    }
    if (phong->specular.a > 0 && phong->roughness < 0 && !has_map(phong, MAP_SPECULAR)) {
        material->specular =
            (float)max_u32(max_u32(phong->specular.r, phong->specular.g), phong->specular.b) / 127;
    }
    material->metallic = has_map(phong, MAP_METALLIC) ? 1 : (float)max_f64(phong->metallic, 0);
    material->roughness = has_map(phong, MAP_ROUGHNESS) ? 1 : material->roughness;
    material->ior = phong->ior > 1 ? (float)phong->ior : material->ior;
    material->textures[SLOT_SPECULAR_COLOR] = phong->maps[MAP_SPECULAR];
    return !(has_map(phong, MAP_ROUGHNESS) || has_map(phong, MAP_METALLIC)) ||
           join_maps(builder, phong, MAP_ROUGHNESS, MAP_METALLIC,
                     &material->textures[SLOT_METALLIC_ROUGHNESS]);
}

// A colour's texture takes its place, as in the programs that write these files: beside one, they leave the
// colour at any value, black included.
bool phong_convert(MeshBuilder *builder, const Phong *phong, const char *name, Material *material) {
    *material = material_of_color(has_map(phong, MAP_COLOR) || phong->color.a == 0 ? WHITE : phong->color);
    material->textures[SLOT_COLOR] = phong->maps[MAP_COLOR];
    material->opacity = 1;
    const Material plain = *material;
    material->unlit = phong->unlit;
    material->emission = linear_of_color(phong->emission);
    if (has_map(phong, MAP_EMISSION) && vec3_largest(material->emission) == 0) {
        material->emission = vec3(1, 1, 1);
    }
    material->textures[SLOT_EMISSION] = phong->maps[MAP_EMISSION];
    material->textures[SLOT_OCCLUSION] = phong->maps[MAP_OCCLUSION];
    if (has_map(phong, MAP_NORMAL) && holds_normals(&builder->asset.images[phong->maps[MAP_NORMAL].image])) {
        material->textures[SLOT_NORMAL] = phong->maps[MAP_NORMAL];
        material->normal_scale = (float)phong->normal_scale;
    } else if (has_map(phong, MAP_NORMAL)) {
        builder_warn(builder, "the bump map of \"%.100s\" was left out: it holds heights, not normals", name);
    }
    if (!convert_opacity(builder, phong, material) || !convert_shine(builder, phong, material)) {
        return false;
    }
    material->color_only = bytes_equal(bytes_of(material, sizeof plain), bytes_of(&plain, sizeof plain));
    return true;
}
