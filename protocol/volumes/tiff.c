// TIFF and GeoTIFF, which the importer decodes (protocol/import/child/tiff.c).
#include "protocol/volumes/tiff.h"

#include "protocol/import/exchange.h"
#include "protocol/volumes/reading.h"

static const char *const NOTES[TIFF_NOTE_COUNT] = {
    [TIFF_MORE_PAGES] = "the TIFF has further pages or a mask, which were left out",
    [TIFF_IN_DEGREES] =
        "the raster is placed in degrees; for a true shape, give spacing in the heights' unit",
    [TIFF_CONTROL_POINTS] = "the raster is placed only by control points, which were left out",
    [TIFF_ORIENTED] = "the TIFF's orientation tag was left out, so its rows are as they are stored",
    [TIFF_NODATA_IN_COLOR] = "the nodata value was left out, because the raster has several bands",
    [TIFF_SCALE_IN_COLOR] = "the scale and offset were left out, because the raster has several bands",
    [TIFF_STACKED] = ("the TIFF's pages were stacked in their order, with no spacing; to place them give "
                      "axes=zyx and spacing, and to filter them give volume=true"),
};

bool tiff_read(Bytes file, VolumeReading *reading) {
    ArrayList output;
    if (!reading_check_timepoint(reading, 1) ||
        !import_decode(&(Decoding){"tiff", ONE_INPUT(file), reading->limits, reading->pool, NULL}, &output,
                       reading->error)) {
        return false;
    }
    const Array *raster = output.items;
    if (output.count != 2 || (raster->rank != 2 && raster->rank != 3) || array_count(raster) == 0 ||
        array_bytes(raster) > reading->limits->max_upload ||
        array_bytes(&output.items[1]) != sizeof(TiffFacts)) {
        return exchange_refuse(reading->error);
    }
    const TiffFacts *facts = output.items[1].data;
    for (int note = 0; note < TIFF_NOTE_COUNT; note++) {
        if (facts->notes >> note & 1) {
            reading_warn(reading, "%s", NOTES[note]);
        }
    }
    reading->result->array = *raster;
    reading->result->array.has_affine = facts->has_affine != 0;
    reading->result->array.affine = facts->affine;
    return true;
}
