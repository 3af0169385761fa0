// Materials and their images, put on the device.
#include "kernels/render/surface/list.h"
#include "kernels/render/surface/look.h"

enum { MOST_MIPMAPS = 32 };

static uint32_t mipmap_count(uint32_t width, uint32_t height) {
    return bit_width_u32(max_u32(width, height));
}

static DeviceF32 byte_values(Stream *stream, Arena *arena, TexelCoding coding) {
    float values[UINT8_MAX + 1];
    for (size_t byte = 0; byte < COUNT_OF(values); byte++) {
        values[byte] = coding == TEXELS_LINEAR ? (float)byte * (1 / 255.0F) : linear_of_srgb((uint8_t)byte);
    }
    DeviceF32 table;
    ARENA_NEW(stream, arena, table, COUNT_OF(values));
    UPLOAD(stream, table, values, COUNT_OF(values));
    return table;
}

// Lays out the levels from the first one's shape, and gives them their memory.
static void allocate_mipmaps(Stream *stream, Arena *arena, Mipmap first, Mipmap *mipmaps) {
    const uint32_t count = mipmap_count(first.width, first.height);
    const DeviceF32 values = byte_values(stream, arena, first.coding);
    size_t texels = 0;
    for (uint32_t level = 0; level < count; level++) {
        mipmaps[level] = (Mipmap){.values = values,
                                  .width = max_u32(first.width >> level, 1),
                                  .height = max_u32(first.height >> level, 1),
                                  .coding = first.coding};
        texels += (size_t)mipmaps[level].width * mipmaps[level].height;
    }
    ARENA_NEW(stream, arena, mipmaps[0].texels, texels);
    for (uint32_t level = 1; level < count; level++) {
        const Mipmap fine = mipmaps[level - 1];
        mipmaps[level].texels = DEVICE_OFFSET(fine.texels, (size_t)fine.width * fine.height);
    }
}

static void fill_coarser_mipmaps(Stream *stream, const Mipmap *mipmaps) {
    for (uint32_t level = 1; level < mipmap_count(mipmaps->width, mipmaps->height); level++) {
        launch_halve_mipmap(stream, mipmaps[level].width * mipmaps[level].height,
                            &(MipmapMaking){.fine = mipmaps[level - 1], .made = mipmaps[level]});
    }
}

// With no values.
static ImageValues image_shape(const DeviceArray *array) {
    return (ImageValues){.dtype = array->dtype,
                         .width = (uint32_t)array->shape[1],
                         .height = (uint32_t)array->shape[0],
                         .channels = array->rank > 2 ? (uint32_t)array->shape[2] : 1};
}

ImageValues image_values(Stream *stream, const DeviceArray *array) {
    ImageValues image = image_shape(array);
    image.values.at = device_array_whole(stream, stream_scratch(stream), array);
    return image;
}

DeviceMipmaps mipmaps_of_array(Stream *stream, Arena *arena, const DeviceArray *array) {
    const ScratchMark mark = stream_mark(stream);
    const ImageValues image = image_values(stream, array);
    const TexelCoding coding = image_has_alpha(&image) ? TEXELS_CUT_OUT : TEXELS_SRGB;
    Mipmap mipmaps[MOST_MIPMAPS] = {0};
    allocate_mipmaps(stream, arena, (Mipmap){.width = image.width, image.height, coding}, mipmaps);
    launch_read_mipmap(stream, image.width * image.height, &(MipmapMaking){image, .made = mipmaps[0]});
    fill_coarser_mipmaps(stream, mipmaps);
    stream_release(stream, mark);
    DeviceMipmaps table;
    ARENA_NEW(stream, arena, table, MOST_MIPMAPS);
    UPLOAD(stream, table, mipmaps, MOST_MIPMAPS);
    return table;
}

size_t mipmaps_estimate(const DeviceArray *array) {
    return array->given ? array_bytes(&array->host) + 2 * array->shape[0] * array->shape[1] * sizeof(Color)
                        : 0;
}

// ---- A file's materials.

uint32_t asset_traits(const Asset *asset) {
    uint32_t traits = 0;
    for (uint32_t index = 0; asset && index < asset->material_count; index++) {
        const Material *material = &asset->materials[index];
        traits |= (material->color_only ? 0 : TRAIT_MATERIAL) |
                  (material->alpha_mode != ALPHA_OPAQUE ? TRAIT_CUT_OUT : 0) |
                  (material->double_sided ? 0 : TRAIT_ONE_SIDED) |
                  (material->transmission > 0 ? TRAIT_GLASS : 0) |
                  (vec3_largest(material->emission) > 0 ? TRAIT_EMISSION : 0);
    }
    return traits;
}

static PaletteMaterial palette_material(const Material *material) {
    PaletteMaterial made = {.material = *material};
    if (material->attenuation_distance > 0) {
        const Vec3 left = material->attenuation_color;
        made.absorption = vec3_scale(vec3(log_f32(left.x), log_f32(left.y), log_f32(left.z)),
                                     -1 / max_f32(material->attenuation_distance, 1e-30F));
    }
    return made;
}

// An image has a set of mipmaps for each coding that some slot reads it in.
typedef struct MipmapTable {
    uint32_t *firsts; // by image and coding: 1 more than where its levels start, or 0
    Mipmap *mipmaps;
    size_t count, capacity;
} MipmapTable;

static bool place_texture(Stream *stream, Arena *arena, Pool *pool, const Image *images, TexelCoding coding,
                          MipmapTable *table, Texture *texture, Error *error) {
    const Image *image = &images[texture->image];
    uint32_t *first = &table->firsts[texture->image * TEXEL_CODINGS + coding];
    if (*first == 0) {
        if (!POOL_RESERVE(pool, table->mipmaps, table->capacity, table->count + MOST_MIPMAPS, error)) {
            return false;
        }
        Mipmap *mipmaps = &table->mipmaps[table->count];
        allocate_mipmaps(stream, arena, (Mipmap){.width = image->width, image->height, coding}, mipmaps);
        UPLOAD(stream, mipmaps->texels, image->texels, (size_t)image->width * image->height);
        fill_coarser_mipmaps(stream, mipmaps);
        *first = (uint32_t)table->count + 1;
        table->count += mipmap_count(image->width, image->height);
    }
    texture->image = (int32_t)*first - 1;
    return true;
}

bool palette_build(Stream *stream, Arena *arena, Pool *pool, const Asset *asset, Palette *palette,
                   Error *error) {
    *palette = (Palette){0};
    MipmapTable table = {.firsts =
                             pool_zeroed(pool, asset->image_count, TEXEL_CODINGS * sizeof(uint32_t), error)};
    PaletteMaterial *materials = pool_alloc(pool, asset->material_count, sizeof *materials, error);
    if (!table.firsts || !materials) {
        return false;
    }
    for (uint32_t index = 0; index < asset->material_count; index++) {
        PaletteMaterial *made = &materials[index];
        *made = palette_material(&asset->materials[index]);
        for (TextureSlot slot = 0; slot < SLOT_COUNT; slot++) {
            Texture *texture = &made->material.textures[slot];
            // A ray finds how thick a solid is.
            if (texture->image == NO_IMAGE || slot == SLOT_THICKNESS) {
                continue;
            }
            const bool cuts = slot == SLOT_COLOR && made->material.alpha_mode != ALPHA_OPAQUE;
            const TexelCoding coding = cuts                 ? TEXELS_CUT_OUT
                                       : slot_is_srgb(slot) ? TEXELS_SRGB
                                                            : TEXELS_LINEAR;
            if (!place_texture(stream, arena, pool, asset->images, coding, &table, texture, error)) {
                return false;
            }
            made->slots |= 1U << slot;
        }
    }
    UPLOAD_NEW(stream, arena, palette->materials, materials, asset->material_count);
    UPLOAD_NEW(stream, arena, palette->mipmaps, table.mipmaps, table.count);
    UPLOAD_NEW(stream, arena, palette->variants, asset->variant_materials,
               (size_t)asset->variant_count * asset->material_count);
    return stream_ok(stream, error);
}

// ---- A request's materials.

uint32_t override_traits(const MaterialOverride *override) {
    if (!override || !override->given) {
        return 0;
    }
    const ImageValues image = image_shape(&override->texture);
    const bool cuts = override->opacity < 1 || (override->texture.given && image_has_alpha(&image));
    return TRAIT_MATERIAL | (cuts ? TRAIT_CUT_OUT : 0) | (override->transmission > 0 ? TRAIT_GLASS : 0) |
           (vec3_largest(override->emission.value) > 0 ? TRAIT_EMISSION : 0);
}

static float number_or(double number, float otherwise) {
    return isnan(number) ? otherwise : (float)number;
}

static MaterialFields fields_over(const MaterialOverride *own, const MaterialFields *under) {
    return (MaterialFields){.color = own->color.given ? own->color.value : under->color,
                            .emission = own->emission.given ? own->emission.value : under->emission,
                            .metallic = number_or(own->metallic, under->metallic),
                            .roughness = number_or(own->roughness, under->roughness),
                            .specular = number_or(own->specular, under->specular),
                            .transmission = number_or(own->transmission, under->transmission),
                            .thickness = number_or(own->thickness, under->thickness),
                            .ior = number_or(own->ior, under->ior),
                            .opacity = number_or(own->opacity, under->opacity)};
}

// Many instances may name one stored array, so the textures that were made last are remembered.
typedef struct RecentTextures {
    struct {
        const void *data;
        DeviceMipmaps mipmaps;
    } textures[64];
    uint32_t count;
} RecentTextures;

static DeviceMipmaps shared_mipmaps(Stream *stream, Arena *arena, const DeviceArray *array,
                                    RecentTextures *recent) {
    const void *data = array->host.data ? array->host.data : array->values;
    for (uint32_t at = 0; at < COUNT_OF(recent->textures); at++) {
        if (recent->textures[at].data == data) {
            return recent->textures[at].mipmaps;
        }
    }
    const uint32_t at = recent->count++ % COUNT_OF(recent->textures);
    recent->textures[at].data = data;
    return recent->textures[at].mipmaps = mipmaps_of_array(stream, arena, array);
}

static Override override_over(Stream *stream, Arena *arena, const MaterialOverride *own, Override under,
                              RecentTextures *recent) {
    under.fields = fields_over(own, &under.fields);
    if (own->texture.given) {
        const ImageValues image = image_shape(&own->texture);
        under.texture = shared_mipmaps(stream, arena, &own->texture, recent);
        under.texture_has_alpha = image_has_alpha(&image);
    }
    return under;
}

bool looks_add_materials(Stream *stream, Arena *arena, Pool *pool, const Geometry *geometry,
                         const MaterialOverride *common, Looks *looks, Error *error) {
    Override *overrides = pool_alloc(pool, (size_t)geometry->instance_count + 1, sizeof *overrides, error);
    uint32_t *numbers = pool_alloc(pool, geometry->instance_count, sizeof *numbers, error);
    if (!overrides || !numbers) {
        return false;
    }
    RecentTextures recent = {0};
    overrides[0] = (Override){.fields = {{-1, -1, -1}, {-1, -1, -1}, -1, -1, -1, -1, -1, -1, -1}};
    if (common->given) {
        overrides[0] = override_over(stream, arena, common, overrides[0], &recent);
    }
    uint32_t count = 1;
    for (uint32_t instance = 0; instance < geometry->instance_count; instance++) {
        const MaterialOverride *own = geometry->instances[instance].material;
        numbers[instance] = own ? count : 0;
        if (own) {
            overrides[count++] = override_over(stream, arena, own, overrides[0], &recent);
        }
    }
    UPLOAD_NEW(stream, arena, looks->overrides, overrides, count);
    if (count > 1) {
        UPLOAD_NEW(stream, arena, looks->instance_overrides, numbers, geometry->instance_count);
    }
    pool_free(pool, overrides);
    pool_free(pool, numbers);

    const PaletteMaterial plain = {.material = material_of_color((Color){255, 255, 255, 255})};
    ARENA_NEW(stream, arena, looks->plain, 1);
    UPLOAD(stream, looks->plain, &plain, 1);
    UPLOAD_NEW(stream, arena, looks->albedos, albedo_table(), (size_t)ALBEDO_SIDE * ALBEDO_SIDE);
    return stream_ok(stream, error);
}
