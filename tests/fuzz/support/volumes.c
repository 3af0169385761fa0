#include "tests/fuzz/support/volumes.h"

#include "protocol/volumes/volume.h"

bool try_volume(Trial *trial) {
    if (!is_volume_file(trial->input)) {
        return true;
    }
    VolumeFile volume;
    const VolumeChoice choice = {.series = trial->input.size % 5 == 0,
                                 .timepoint = trial->input.size % 7 == 0};
    if (!volume_read(trial->input, choice, &trial->limits, &trial->pool, &volume, &trial->error)) {
        return strstr(trial->error.detail, "facetd-import is not installed") != NULL;
    }
    REQUIRE(trial, array_count(&volume.array) > 0 && array_bytes(&volume.array) <= trial->limits.max_upload);
    REQUIRE(trial, volume.array.has_affine && !transform_is_singular(&volume.array.affine));
    touch_array(&volume.array);
    return true;
}
