// TGA and BMP, which older models use for their textures. stb decodes them, but it reads a file that ends
// early as if the rest were black, so their lengths are checked here first.
#include <limits.h>
#include <stb/stb_image.h>

#include "protocol/images/image_readers.h"
#include "protocol/import/child/decoders.h"

enum { TGA_HEADER_SIZE = 18, TGA_RUN_LENGTH = 8 };

// The little-endian number of `size` bytes at `offset`, or 0 past the file's end.
static uint64_t field(Bytes file, size_t offset, size_t size) {
    uint64_t value = 0;
    if (offset + size <= file.size) {
        memcpy(&value, file.data + offset, size);
    }
    return value;
}

static uint64_t bmp_size(Bytes file, uint64_t width, uint64_t height) {
    const uint64_t bits = field(file, field(file, 14, 4) == 12 ? 24 : 28, 2);
    return field(file, 10, 4) + (height - 1) * divide_up(width * bits, 32) * 4 + divide_up(width * bits, 8);
}

static uint64_t tga_size(Bytes file, uint64_t pixels) {
    const uint64_t palette = field(file, 1, 1) * field(file, 5, 2) * divide_up(field(file, 7, 1), 8);
    const uint64_t pixel_size = divide_up(field(file, 16, 1), 8);
    uint64_t end = TGA_HEADER_SIZE + field(file, 0, 1) + palette;
    if (!(field(file, 2, 1) & TGA_RUN_LENGTH)) {
        return end + pixels * pixel_size;
    }
    while (pixels > 0 && end <= file.size) {
        const uint64_t packet = field(file, end, 1), count = min_u64(packet % 128 + 1, pixels);
        end += 1 + (packet >= 128 ? 1 : count) * pixel_size;
        pixels -= count;
    }
    return end;
}

bool decode_bitmap(const Decoding *decoding, ArrayList *output, Error *error) {
    const Bytes file = bytes_of_array(decoding->input.items);
    const bool is_bmp = bytes_start_with(file, "BM");
    const char *name = is_bmp ? "BMP" : "TGA";
    int width, height, channels;
    if (file.size > INT_MAX ||
        !stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels) || width <= 0 ||
        height == 0) {
        return FAIL(error, ERROR_UNREADABLE, "the %s's header is damaged%s", name,
                    is_bmp ? ", or it is compressed, which is not read" : "");
    }
    const size_t rows = llabs(height); // a BMP whose rows run from the top down counts them as negative
    if ((is_bmp ? bmp_size(file, width, rows) : tga_size(file, width * rows)) > file.size) {
        return FAIL(error, ERROR_UNREADABLE, "the %s is truncated", name);
    }
    Array image;
    uint8_t *samples =
        image_allocate(width, rows, 4, DTYPE_UINT8, decoding->limits, decoding->pool, &image, error);
    if (!samples) {
        return false;
    }
    uint8_t *decoded = stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 4);
    if (!decoded) {
        const bool no_memory = strstr(stbi_failure_reason(), "mem") != NULL;
        return FAIL(error, no_memory ? ERROR_MEMORY_LIMIT : ERROR_UNREADABLE, "the %s cannot be decoded: %s",
                    name, stbi_failure_reason());
    }
    memcpy(samples, decoded, array_bytes(&image));
    stbi_image_free(decoded);
    return array_list_add(output, image, decoding->pool, error);
}
