#include <webp/decode.h>

#include "protocol/images/image_readers.h"
#include "protocol/import/child/decoders.h"

bool decode_webp(const Decoding *decoding, ArrayList *output, Error *error) {
    const Bytes file = bytes_of_array(decoding->input.items);
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(file.data, file.size, &features) != VP8_STATUS_OK) {
        return FAIL(error, ERROR_UNREADABLE, "the WebP's header is damaged");
    }
    if (features.has_animation) {
        return FAIL(error, ERROR_UNSUPPORTED, "the WebP is an animation; it must be a still picture");
    }
    const int channels = features.has_alpha ? 4 : 3;
    Array image;
    uint8_t *samples = image_allocate(features.width, features.height, channels, DTYPE_UINT8,
                                      decoding->limits, decoding->pool, &image, error);
    return samples &&
           ((features.has_alpha ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
                file.data, file.size, samples, array_bytes(&image), features.width * channels) ||
            FAIL(error, ERROR_UNREADABLE, "the WebP is damaged or truncated")) &&
           array_list_add(output, image, decoding->pool, error);
}
