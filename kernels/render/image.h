// An array that a request gives as an image: height x width, or that by 1 to 4 channels. uint8 and uint16 are
// sRGB over their whole range, and other types are linear light.
#pragma once

#include "kernels/arrays/elements.h"
#include "kernels/device/memory.h"
#include "kernels/maths/float32.h"
#include "kernels/maths/srgb.h"

typedef struct ImageValues {
    DeviceU8 values;
    DType dtype;
    uint32_t width, height, channels;
} ImageValues;

PORTABLE float image_value(const ImageValues *image, size_t texel, uint32_t channel) {
    const float value =
        (float)element_load(image->values.at, image->dtype, texel * image->channels + channel);
    return image->dtype == DTYPE_UINT8    ? value / UINT8_MAX
           : image->dtype == DTYPE_UINT16 ? value / UINT16_MAX
                                          : value;
}

PORTABLE float image_channel_light(const ImageValues *image, size_t texel, uint32_t channel) {
    const float value = image_value(image, texel, image->channels < 3 ? 0 : channel);
    return image->dtype != DTYPE_UINT8 && image->dtype != DTYPE_UINT16 ? value
           : value <= 0.04045F                                         ? value / 12.92F
                               : pow_f32((value + 0.055F) / 1.055F, 2.4F);
}

PORTABLE Vec3 image_light(const ImageValues *image, size_t texel) {
    return vec3(image_channel_light(image, texel, 0), image_channel_light(image, texel, 1),
                image_channel_light(image, texel, 2));
}

PORTABLE bool image_has_alpha(const ImageValues *image) {
    return image->channels % 2 == 0;
}

PORTABLE Color image_color(const ImageValues *image, size_t texel) {
    const float alpha = image_has_alpha(image) ? image_value(image, texel, image->channels - 1) : 1;
    return color_of_linear(image_light(image, texel), (uint8_t)fmaf(clamp_f32(alpha, 0, 1), 255, 0.5F));
}
