#include "protocol/import/child/geotiff.h"

#include "kernels/arrays/elements.h"
#include "kernels/maths/maths.h"
#include "protocol/images/image_readers.h"
#include "protocol/text/number.h"

enum {
    PIXEL_SCALE = 33550,
    TIEPOINTS = 33922,
    TRANSFORMATION = 34264,
    KEYS = 34735,
    GDAL_METADATA = 42112,
    GDAL_NODATA = 42113
};
enum { MODEL_TYPE_KEY = 1024, RASTER_TYPE_KEY = 1025, MODEL_IS_GEOGRAPHIC = 2, PIXEL_IS_POINT = 2 };

// The values of a tag, or NULL. How libtiff gives them depends on whether its version knows the tag.
static const void *tag_values(TIFF *tiff, ttag_t tag, TIFFDataType type, uint32_t *count) {
    const TIFFField *field = TIFFFindField(tiff, tag, TIFF_ANY);
    void *values = NULL;
    uint16_t few = 0;
    *count = 0;
    if (!field || TIFFFieldDataType(field) != type) {
        return NULL;
    }
    if (!TIFFFieldPassCount(field)) {
        *count = type == TIFF_ASCII && TIFFGetField(tiff, tag, &values) ? strlen(values) : 0;
    } else if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) {
        TIFFGetField(tiff, tag, count, &values);
    } else if (TIFFGetField(tiff, tag, &few, &values)) {
        *count = few;
    }
    return values;
}

// The number in a tag's text, after `mark` and the end of its XML tag; or `fallback`.
static double number_in(TIFF *tiff, ttag_t tag, const char *mark, double fallback) {
    uint32_t size;
    const char *text = tag_values(tiff, tag, TIFF_ASCII, &size), *end = text ? text + size : NULL;
    if (text && mark) {
        text = memmem(text, size, mark, strlen(mark));
        text = text ? memchr(text, '>', end - text) : NULL;
    }
    while (text && text < end && (*text == ' ' || *text == '>')) {
        text++;
    }
    double value = fallback;
    return text && number_parse(text, end, &value) ? value : fallback;
}

static uint16_t key_value(TIFF *tiff, uint16_t key) {
    uint32_t count;
    const uint16_t *keys = tag_values(tiff, KEYS, TIFF_SHORT, &count);
    for (uint32_t at = 4; keys && at + 4 <= count; at += 4) {
        if (keys[at] == key && keys[at + 1] == 0) {
            return keys[at + 3];
        }
    }
    return 0;
}

// ---- Values

void geotiff_fill_with_nodata(TIFF *tiff, void *samples, size_t count, DType dtype) {
    const double nodata = number_in(tiff, GDAL_NODATA, NULL, 0),
                 value = element_fits(dtype, nodata) ? nodata : 0;
    for (size_t index = 0; index < count; index++) {
        element_store(samples, dtype, index, value);
    }
}

// The end of float32's range is a common nodata value, and is often written with too few digits.
static bool is_nodata(double value, double nodata, DType dtype) {
    if (dtype != DTYPE_FLOAT32) {
        return value == nodata;
    }
    return fabs(nodata) > 3.4e38 ? fabs(value) > 3.4e38 && (value < 0) == (nodata < 0)
                                 : (float)value == (float)nodata;
}

static double scale_of(TIFF *tiff) {
    return number_in(tiff, GDAL_METADATA, "role=\"scale\"", 1);
}

static double offset_of(TIFF *tiff) {
    return number_in(tiff, GDAL_METADATA, "role=\"offset\"", 0);
}

// Integers stay as they are unless they are scaled or have a hole.
static bool apply_values(TIFF *tiff, const Decoding *decoding, Array *image, Error *error) {
    const double nodata = number_in(tiff, GDAL_NODATA, NULL, NAN), scale = scale_of(tiff),
                 offset = offset_of(tiff);
    const Array stored = *image;
    const size_t count = array_count(image);
    bool changes = scale != 1 || offset != 0;
    for (size_t index = 0; !changes && !isnan(nodata) && index < count; index++) {
        changes = is_nodata(element_load(stored.data, stored.dtype, index), nodata, stored.dtype);
    }
    if (!changes) {
        return true;
    }
    void *values = stored.dtype >= DTYPE_FLOAT32
                       ? (void *)stored.data
                       : image_allocate(stored.shape[1], stored.shape[0], 1,
                                        dtype_size(stored.dtype) <= 2 ? DTYPE_FLOAT32 : DTYPE_FLOAT64,
                                        decoding->limits, decoding->pool, image, error);
    for (size_t index = 0; values && index < count; index++) {
        const double value = element_load(stored.data, stored.dtype, index);
        element_store(values, image->dtype, index,
                      is_nodata(value, nodata, stored.dtype) ? NAN : value * scale + offset);
    }
    return values != NULL;
}

// ---- The place

static void find_affine(TIFF *tiff, TiffFacts *facts) {
    uint32_t scale_count, tie_count, matrix_count;
    const double *scale = tag_values(tiff, PIXEL_SCALE, TIFF_DOUBLE, &scale_count),
                 *tie = tag_values(tiff, TIEPOINTS, TIFF_DOUBLE, &tie_count),
                 *m = tag_values(tiff, TRANSFORMATION, TIFF_DOUBLE, &matrix_count);
    Transform *affine = &facts->affine;
    if (scale && tie && scale_count >= 2 && tie_count >= 6 && scale[0] != 0 && scale[1] != 0) {
        // GDAL reads a negative scale along y as a mistake for a positive one.
        *affine = (Transform){{{0, scale[0], 0}, {-fabs(scale[1]), 0, 0}, {0, 0, 1}},
                              {tie[3] - tie[0] * scale[0], tie[4] + tie[1] * fabs(scale[1]), 0}};
    } else if (m && matrix_count == 16) {
        *affine = (Transform){{{m[1], m[0], 0}, {m[5], m[4], 0}, {0, 0, 1}}, {m[3], m[7], 0}};
    } else {
        facts->notes |= (uint32_t)(tie != NULL) << TIFF_CONTROL_POINTS;
        return;
    }
    facts->has_affine = true;
    facts->notes |= (uint32_t)(key_value(tiff, MODEL_TYPE_KEY) == MODEL_IS_GEOGRAPHIC) << TIFF_IN_DEGREES;
    if (key_value(tiff, RASTER_TYPE_KEY) != PIXEL_IS_POINT) {
        affine->offset = transform_point(affine, dvec3(0.5, 0.5, 0));
    }
}

// Reverses each of `runs` runs of `count` items of `size` bytes.
static void reverse(uint8_t *items, size_t runs, size_t count, size_t size) {
    for (uint8_t *run = items; run < items + runs * count * size; run += count * size) {
        for (uint8_t *low = run, *high = run + (count - 1) * size; low < high; low += size, high -= size) {
            for (size_t at = 0; at < size; at++) {
                const uint8_t kept = low[at];
                low[at] = high[at];
                high[at] = kept;
            }
        }
    }
}

static void turn_north_up(const Array *image, Transform *affine) {
    const size_t rows = image->shape[0], columns = image->shape[1],
                 pixel = array_bytes(image) / (rows * columns);
    if (affine->rows[0].x != 0 || affine->rows[1].y != 0) {
        return;
    }
    if (affine->rows[1].x > 0) {
        reverse((uint8_t *)image->data, 1, rows, columns * pixel);
        affine->offset = transform_point(affine, dvec3((double)rows - 1, 0, 0));
        affine->rows[1].x *= -1;
    }
    if (affine->rows[0].y < 0) {
        reverse((uint8_t *)image->data, rows, columns, pixel);
        affine->offset = transform_point(affine, dvec3(0, (double)columns - 1, 0));
        affine->rows[0].y *= -1;
    }
}

bool geotiff_apply(TIFF *tiff, const Decoding *decoding, Array *image, TiffFacts *facts, Error *error) {
    find_affine(tiff, facts);
    if (facts->has_affine) {
        turn_north_up(image, &facts->affine);
    }
    if (image->rank == 2) {
        return apply_values(tiff, decoding, image, error);
    }
    facts->notes |= (uint32_t)!isnan(number_in(tiff, GDAL_NODATA, NULL, NAN)) << TIFF_NODATA_IN_COLOR;
    facts->notes |= (uint32_t)(scale_of(tiff) != 1 || offset_of(tiff) != 0) << TIFF_SCALE_IN_COLOR;
    return true;
}
