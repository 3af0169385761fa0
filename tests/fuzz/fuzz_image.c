// libpng and libjpeg do the decoding. The EXIF orientation and the sizes are ours.
#include "protocol/images/image.h"
#include "tests/fuzz/support/trial.h"

bool try_input(Trial *trial) {
    Array image;
    if (!image_read(trial->input, &trial->limits, &trial->pool, &image, &trial->error)) {
        return false;
    }
    touch_array(&image);
    return true;
}
