// Radiance's RGBE pictures (.hdr).
#include <limits.h>
#include <stb/stb_image.h>

#include "protocol/images/image_readers.h"
#include "protocol/import/child/decoders.h"

typedef struct Unread {
    Bytes bytes;
    bool ran_out;
} Unread;

// Past a file's end stb reads zeros, on which it never finishes a row. So it is given long runs there
// instead.
static int read_bytes(void *context, char *target, int size) {
    Unread *unread = context;
    const size_t count = min_u64(unread->bytes.size, size);
    if (count == 0) {
        unread->ran_out = true;
        memset(target, 0xFF, size);
        return size;
    }
    memcpy(target, unread->bytes.data, count);
    unread->bytes = bytes_of(unread->bytes.data + count, unread->bytes.size - count);
    return (int)count;
}

static int has_ended(void *unread) {
    return ((const Unread *)unread)->ran_out;
}

bool decode_radiance(const Decoding *decoding, ArrayList *output, Error *error) {
    const Bytes file = bytes_of_array(decoding->input.items);
    int width, height, channels;
    if (file.size > INT_MAX || !stbi_is_hdr_from_memory(file.data, (int)file.size) ||
        !stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels) || width <= 0 ||
        height <= 0) {
        return FAIL(error, ERROR_UNREADABLE,
                    "the .hdr must be 32-bit_rle_rgbe, with its rows from the top down (-Y +X)");
    }
    Array image;
    uint8_t *samples =
        image_allocate(width, height, 3, DTYPE_FLOAT32, decoding->limits, decoding->pool, &image, error);
    if (!samples) {
        return false;
    }
    Unread unread = {file, false};
    const stbi_io_callbacks callbacks = {.read = read_bytes, .eof = has_ended};
    float *light = stbi_loadf_from_callbacks(&callbacks, &unread, &width, &height, &channels, 3);
    if (!light || unread.ran_out) {
        stbi_image_free(light);
        return FAIL(error, ERROR_UNREADABLE, "the .hdr is damaged or truncated");
    }
    memcpy(samples, light, array_bytes(&image));
    stbi_image_free(light);
    return array_list_add(output, image, decoding->pool, error);
}
