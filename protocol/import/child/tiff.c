// The samples of a TIFF's first page, or of a stack of pages, through libtiff.
#include <stdio.h>
#include <tiffio.h>

#include "kernels/maths/maths.h"
#include "protocol/images/image_readers.h"
#include "protocol/import/child/decoders.h"
#include "protocol/import/child/geotiff.h"

enum { MOST_PAGES_LOOKED_AT = 64, LARGEST_SPARE_TILE = 64 << 20 };

// ---- libtiff's way to a file in memory

typedef struct Source {
    Bytes file;
    uint64_t at;
} Source;

static tmsize_t source_read(thandle_t handle, void *target, tmsize_t size) {
    Source *source = handle;
    const size_t start = min_u64(source->at, source->file.size),
                 count = min_u64(size, source->file.size - start);
    memcpy(target, source->file.data + start, count);
    source->at += count;
    return (tmsize_t)count;
}

static toff_t source_seek(thandle_t handle, toff_t offset, int whence) {
    Source *source = handle;
    return source->at = offset + (whence == SEEK_CUR   ? source->at
                                  : whence == SEEK_END ? source->file.size
                                                       : 0);
}

static int source_close(thandle_t handle) {
    (void)handle;
    return 0;
}

static toff_t source_size(thandle_t handle) {
    return ((Source *)handle)->file.size;
}

// ---- Samples

static uint32_t long_field(TIFF *tiff, ttag_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint16_t short_field(TIFF *tiff, ttag_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static bool damaged(TIFF *tiff, Error *error) {
    const uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    return TIFFIsCODECConfigured(compression)
               ? FAIL(error, ERROR_UNREADABLE, "the TIFF's samples are truncated or damaged")
               : FAIL(error, ERROR_UNSUPPORTED,
                      "the TIFF has compression %d, which is not read; use deflate or LZW", compression);
}

// Bool for samples that no array's type holds as they are.
static DType dtype_of(TIFF *tiff) {
    const uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    const char kind = format == SAMPLEFORMAT_IEEEFP ? 'f' : format == SAMPLEFORMAT_INT ? 'i' : 'u';
    for (DType dtype = DTYPE_INT8; format <= SAMPLEFORMAT_VOID && dtype <= DTYPE_FLOAT64; dtype++) {
        if (dtype_name(dtype)[0] == kind &&
            8 * dtype_size(dtype) == short_field(tiff, TIFFTAG_BITSPERSAMPLE)) {
            return dtype;
        }
    }
    return DTYPE_BOOL;
}

// A tile or a strip, of all channels or of one.
typedef struct Block {
    size_t left, top, width, height, channel;
    bool separate;
    uint8_t *samples;
} Block;

static void place_block(const Block *block, const Array *image, uint8_t *samples) {
    const size_t size = dtype_size(image->dtype), pixel = size * max_u64(image->shape[2], 1);
    const size_t columns = min_u64(block->width, image->shape[1] - block->left),
                 rows = min_u64(block->height, image->shape[0] - block->top);
    for (size_t row = 0; row < rows; row++) {
        uint8_t *to =
            samples + ((block->top + row) * image->shape[1] + block->left) * pixel + block->channel * size;
        const uint8_t *from = block->samples + row * block->width * (block->separate ? size : pixel);
        for (size_t column = 0; column < (block->separate ? columns : 1); column++) {
            memcpy(to + column * pixel, from + column * size, block->separate ? size : columns * pixel);
        }
    }
}

// GDAL leaves out the blocks that have only nodata.
static bool read_block(TIFF *tiff, const Block *block, size_t size, DType dtype) {
    const bool tiled = TIFFIsTiled(tiff);
    const uint32_t index = tiled ? TIFFComputeTile(tiff, block->left, block->top, 0, block->channel)
                                 : TIFFComputeStrip(tiff, block->top, block->channel);
    int failed = 0;
    if (TIFFGetStrileByteCountWithErr(tiff, index, &failed) == 0 && !failed) {
        geotiff_fill_with_nodata(tiff, block->samples, size / dtype_size(dtype), dtype);
        return true;
    }
    return (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff, index, block->samples, (tmsize_t)size) >
           0;
}

static bool read_blocks(TIFF *tiff, const Array *image, uint8_t *samples, Pool *pool, Error *error) {
    const size_t channels = max_u64(image->shape[2], 1), height = image->shape[0], width = image->shape[1];
    const bool tiled = TIFFIsTiled(tiff);
    Block block = {.width = tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : width,
                   .height = tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                                   : min_u64(long_field(tiff, TIFFTAG_ROWSPERSTRIP), height),
                   .separate =
                       channels > 1 && short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
    const double size = (double)block.width * (double)block.height * (double)dtype_size(image->dtype) *
                        (double)(block.separate ? 1 : channels);
    if (size == 0 || size > (double)array_bytes(image) + LARGEST_SPARE_TILE) {
        return damaged(tiff, error);
    }
    block.samples = pool_zeroed(pool, (size_t)size, 1, error);
    for (; block.samples && block.channel < (block.separate ? channels : 1); block.channel++) {
        for (block.top = 0; block.top < height; block.top += block.height) {
            for (block.left = 0; block.left < width; block.left += block.width) {
                if (!read_block(tiff, &block, (size_t)size, image->dtype)) {
                    return damaged(tiff, error);
                }
                place_block(&block, image, samples);
            }
        }
    }
    const bool read = block.samples != NULL;
    pool_free(pool, block.samples);
    return read;
}

// Palettes, other colour spaces and samples of a few bits become RGBA.
static bool read_samples(TIFF *tiff, const Decoding *decoding, Array *image, Error *error) {
    const uint32_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH),
                   height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    const uint16_t channels = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
    const DType dtype = dtype_of(tiff);
    const bool plain = dtype != DTYPE_BOOL && short_field(tiff, TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_RGB;
    if (width == 0 || height == 0 || channels == 0) {
        return damaged(tiff, error);
    }
    if (!plain && (short_field(tiff, TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT ||
                   !TIFFRGBAImageOK(tiff, (char[1024]){0}))) {
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the TIFF's samples or its compression are not read; save it as integers of 8 to 64 "
                    "bits, float32 or float64");
    }
    uint8_t *samples = image_allocate(width, height, plain ? channels : 4, plain ? dtype : DTYPE_UINT8,
                                      decoding->limits, decoding->pool, image, error);
    const int as_stored = short_field(tiff, TIFFTAG_ORIENTATION);
    return samples &&
           (plain ? read_blocks(tiff, image, samples, decoding->pool, error)
                  : TIFFReadRGBAImageOriented(tiff, width, height, (uint32_t *)samples, as_stored, 1) ||
                        damaged(tiff, error));
}

// Overviews repeat the first page, so nothing is lost with them.
static bool has_more_pages(TIFF *tiff) {
    for (int page = 0; page < MOST_PAGES_LOOKED_AT && TIFFReadDirectory(tiff); page++) {
        if (!(long_field(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)) {
            return true;
        }
    }
    return false;
}

static bool is_grey_like(TIFF *tiff, const Array *page) {
    return short_field(tiff, TIFFTAG_SAMPLESPERPIXEL) == 1 &&
           short_field(tiff, TIFFTAG_PHOTOMETRIC) <= PHOTOMETRIC_MINISBLACK &&
           dtype_of(tiff) == page->dtype && long_field(tiff, TIFFTAG_IMAGELENGTH) == page->shape[0] &&
           long_field(tiff, TIFFTAG_IMAGEWIDTH) == page->shape[1];
}

// Microscopes and micro-CT save a volume as grey pages of one size. It is 1 for any other file.
static size_t count_stacked_pages(TIFF *tiff, const Array *first) {
    size_t count = 1;
    bool alike = is_grey_like(tiff, first);
    for (; alike && TIFFReadDirectory(tiff); count++) {
        alike = is_grey_like(tiff, first);
    }
    TIFFSetDirectory(tiff, 0);
    return alike ? count : 1;
}

static bool read_stack(TIFF *tiff, size_t count, const Decoding *decoding, Array *image, Error *error) {
    const Array page = *image;
    uint8_t *samples = image_allocate(page.shape[1], count * page.shape[0], 1, page.dtype, decoding->limits,
                                      decoding->pool, image, error);
    for (size_t index = 0; samples && index < count; index++) {
        if (!(index == 0 || (TIFFReadDirectory(tiff) && is_grey_like(tiff, &page)) || damaged(tiff, error)) ||
            !read_blocks(tiff, &page, samples + index * array_bytes(&page), decoding->pool, error)) {
            return false;
        }
    }
    *image = (Array){page.dtype, 3, {count, page.shape[0], page.shape[1]}, .data = samples};
    return samples != NULL;
}

bool decode_tiff(const Decoding *decoding, ArrayList *output, Error *error) {
    Source source = {bytes_of_array(decoding->input.items), 0};
    TIFF *tiff = TIFFClientOpen("", "rm", &source, source_read, source_read, source_seek, source_close,
                                source_size, NULL, NULL);
    if (!tiff) {
        return FAIL(error, ERROR_UNREADABLE, "the TIFF's header is truncated or damaged");
    }
    Array image;
    TiffFacts *facts = pool_zeroed(decoding->pool, 1, sizeof *facts, error);
    if (!facts || !read_samples(tiff, decoding, &image, error) ||
        !geotiff_apply(tiff, decoding, &image, facts, error)) {
        return false;
    }
    facts->notes |= (uint32_t)(short_field(tiff, TIFFTAG_ORIENTATION) > ORIENTATION_TOPLEFT) << TIFF_ORIENTED;
    const size_t pages = facts->has_affine ? 1 : count_stacked_pages(tiff, &image);
    if (pages > 1 && !read_stack(tiff, pages, decoding, &image, error)) {
        return false;
    }
    facts->notes |= pages > 1 ? 1U << TIFF_STACKED : (uint32_t)has_more_pages(tiff) << TIFF_MORE_PAGES;
    return array_list_add(output, image, decoding->pool, error) &&
           array_list_add(output, array_of_bytes(bytes_of(facts, sizeof *facts)), decoding->pool, error);
}
