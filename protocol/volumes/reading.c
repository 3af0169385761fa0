#include "protocol/volumes/reading.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void reading_warn(VolumeReading *reading, const char *format, ...) {
    char text[ERROR_DETAIL_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char **warnings = reading->result->warnings;
    size_t at = 0;
    while (warnings[at] && strcmp(warnings[at], text) != 0) {
        at++;
    }
    if (at < MOST_VOLUME_WARNINGS && !warnings[at]) {
        warnings[at] = pool_text(reading->pool, text, strlen(text), &(Error){0});
    }
}

bool reading_check_timepoint(VolumeReading *reading, double count) {
    const uint64_t chosen = reading->choice.timepoint;
    if ((double)chosen >= count) {
        return FAIL(reading->error, ERROR_INVALID, "timepoint: the file has %.0f volume%s, numbered from 0",
                    count, count == 1 ? "" : "s");
    }
    if (count > 1) {
        reading_warn(reading,
                     "the file has %.0f volumes along a fourth axis, and number %" PRIu64
                     " was read; POST /v1/arrays?timepoint=N picks another",
                     count, chosen);
    }
    return true;
}

bool affine_is_usable(const Transform *affine) {
    const DVec3 corner = transform_point(affine, dvec3(1, 1, 1));
    return fabs(corner.x) + fabs(corner.y) + fabs(corner.z) < 1e30 && !transform_is_singular(affine);
}

Transform affine_scaled(const Transform *affine, DVec3 factors) {
    const Transform scaling = {.rows = {{factors.x, 0, 0}, {0, factors.y, 0}, {0, 0, factors.z}}};
    return transform_then(affine, &scaling);
}
