#include "protocol/mesh/builder/texture.h"

#include <inttypes.h>

#include "protocol/images/image.h"
#include "protocol/mesh/syntax/scanner.h"

static const int32_t UNTRIED = INT32_MIN;

// Grey or RGB, perhaps with alpha, of 8 or 16 bits.
static void convert_texels(const Array *image, Color *texels) {
    const size_t channels = image->rank == 3 ? image->shape[2] : 1, size = dtype_size(image->dtype);
    const size_t color_step = channels >= 3 ? size : 0;
    const uint8_t *sample = (const uint8_t *)image->data + size - 1; // the high byte
    for (size_t texel = 0; texel < image->shape[0] * image->shape[1]; texel++, sample += channels * size) {
        texels[texel] = (Color){sample[0], sample[color_step], sample[2 * color_step],
                                channels % 2 ? 255 : sample[(channels - 1) * size]};
    }
}

Image *builder_add_image(MeshBuilder *builder, uint32_t width, uint32_t height, Bytes file) {
    Asset *asset = &builder->asset;
    const size_t count = (size_t)width * height;
    builder->image_bytes += count * sizeof(Color);
    if (builder->image_bytes > builder->limits->max_upload) {
        error_set(builder->error, ERROR_TOO_LARGE,
                  "the textures decode to more than %" PRIu64 " bytes (max-upload)",
                  builder->limits->max_upload);
        return NULL;
    }
    const Image image = {
        width, height, pool_alloc(builder->pool, count, sizeof(Color), builder->error),
        bytes_of(pool_copy(builder->pool, file.data, file.size, 1, builder->error), file.size)};
    return image.texels && image.file.data &&
                   BUILDER_APPEND(builder, asset->images, asset->image_count, builder->image_capacity, image)
               ? &asset->images[asset->image_count - 1]
               : NULL;
}

static bool add_samples(MeshBuilder *builder, const Array *samples, Bytes file) {
    const Image *image = builder_add_image(builder, samples->shape[1], samples->shape[0],
                                           image_media_type(file) ? file : bytes_of("", 0));
    if (image) {
        convert_texels(samples, image->texels);
    }
    return image != NULL;
}

bool texture_decode(MeshBuilder *builder, Bytes image, Bytes name, int32_t *texture) {
    Pool pool = {.heap = builder->pool->heap};
    Array samples;
    const bool decoded = image_read_as_stored(image, builder->limits, &pool, &samples, builder->error);
    *texture = decoded ? (int32_t)builder->asset.image_count : NO_IMAGE;
    // Lack of memory must fail, or one file would give different meshes.
    const bool ok =
        decoded ? add_samples(builder, &samples, image)
                : builder->error->code == ERROR_UNREADABLE || builder->error->code == ERROR_UNSUPPORTED;
    if (ok && !decoded) {
        builder_warn(builder, "the texture \"%.*s\" was left out: %s", QUOTED_PATH(name),
                     builder->error->detail);
    }
    pool_clear(&pool);
    return ok;
}

static bool list_members(MeshBuilder *builder, const Archive *archive) {
    builder->member_images =
        pool_alloc(&builder->scratch, archive_count(archive), sizeof(int32_t), builder->error);
    for (size_t member = 0; builder->member_images && member < archive_count(archive); member++) {
        builder->member_images[member] = UNTRIED;
    }
    return builder->member_images != NULL;
}

bool texture_load(MeshBuilder *builder, const MeshSource *source, const char *beside, Bytes name,
                  int32_t *texture) {
    *texture = NO_IMAGE;
    const size_t member = source_find(source, beside, "texture", name, builder);
    if (member == NO_MEMBER) {
        return true;
    }
    if (!builder->member_images && !list_members(builder, source->archive)) {
        return false;
    }
    int32_t *known = &builder->member_images[member];
    if (*known == UNTRIED) {
        Bytes image;
        if (!archive_read(source->archive, member, &builder->scratch, &image, builder->error) ||
            !texture_decode(builder, image, name, known)) {
            return FAIL_WITHIN(builder->error, "%.*s", QUOTED_PATH(name));
        }
        pool_free(&builder->scratch, (void *)image.data);
    }
    *texture = *known;
    return true;
}
