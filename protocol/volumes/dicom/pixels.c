// The pixels of DICOM frames. Compressed files go to facetd-import-dicom.
#include <inttypes.h>

#include "kernels/base/stop.h"
#include "protocol/import/exchange.h"
#include "protocol/volumes/dicom/frames.h"

// Of decoded pixels for one importer. It bounds the importer's memory, and keeps a long series of JPEG 2000
// within import-timeout.
enum { BATCH_BYTES = 32 << 20 };

// After "1.2.840.10008.1.2.": JPEG, lossless JPEG, JPEG-LS, JPEG 2000 and RLE.
static const char *const COMPRESSIONS[] = {"4.50", "4.51", "4.53", "4.55", "4.57", "4.70",
                                           "4.80", "4.81", "4.90", "4.91", "5"};

static bool is_known_compression(Bytes syntax) {
    static const char ROOT[] = "1.2.840.10008.1.2.";
    for (size_t row = 0; bytes_start_with(syntax, ROOT) && row < COUNT_OF(COMPRESSIONS); row++) {
        if (bytes_equal(bytes_of(syntax.data + strlen(ROOT), syntax.size - strlen(ROOT)),
                        bytes_of_text(COMPRESSIONS[row]))) {
            return true;
        }
    }
    return false;
}

const char *dicom_pixels_refusal(const DicomFile *file) {
    const double bits = file->bits_allocated;
    if (!file->pixels.data || file->rows == 0 || file->columns == 0) {
        return "holds no image, as a report, a plan or a DICOMDIR does not; send the images";
    }
    if (file->samples_per_pixel != 1 || bytes_start_with(file->photometric, "PALETTE")) {
        return "is in colour, and only grey scans are read; export it as PNG";
    }
    if (file->compressed && !is_known_compression(file->syntax)) {
        return "has a compression other than JPEG, JPEG-LS, JPEG 2000 or RLE; decompress it first";
    }
    return bits == 32 ||
                   (file->is_float ? bits == 64 : bits == 8 || bits == 16 || (bits == 1 && !file->compressed))
               ? NULL
               : "has pixels that are not of 8, 16 or 32 bits, or 1 uncompressed; convert it to NIfTI or "
                 "NRRD";
}

static double pixel_count(const DicomFile *file) {
    return file->rows * file->columns *
           (file->tiles > 1 ? (double)(file->tiles * file->tiles) : file->frame_count);
}

static double decoded_size(const DicomFile *file) {
    return pixel_count(file) * file->bits_allocated / 8;
}

bool dicom_pixels_check(const DicomFile *file, VolumeReading *reading) {
    const double spare = (double)file->pixels.size - decoded_size(file);
    if (spare >= max_f64(decoded_size(file) / file->frame_count, 2)) {
        reading_warn(reading, "there are pixels for more frames than the header counts, which were left out");
    }
    return file->compressed || spare >= 0 ||
           FAIL(reading->error, ERROR_UNREADABLE,
                "the DICOM header calls for %.17g bytes of pixels, but the file has %zu", decoded_size(file),
                file->pixels.size);
}

// ---- Decompressing

// A stream may have fewer bits than its header allocates.
static bool take_decoded(DicomFile *file, Bytes pixels, Error *error) {
    const double bits = 8 * (double)pixels.size / pixel_count(file);
    if (file->is_float ? bits != file->bits_allocated : bits != 8 && bits != 16 && bits != 32) {
        return FAIL(error, ERROR_UNREADABLE,
                    "a DICOM file's compressed pixels are not of the size that it says");
    }
    file->pixels = pixels;
    file->bits_allocated = bits;
    file->big_endian = false;
    return true;
}

static bool decompress_batch(DicomFile **files, size_t count, VolumeReading *reading) {
    Decoding decoding = {"dicom", .limits = reading->limits, .pool = &reading->scratch,
                         .program = import_find_dicom_program(&reading->scratch, reading->error)};
    bool ok = decoding.program != NULL;
    for (size_t index = 0; ok && index < count; index++) {
        ok = array_list_add(&decoding.input, array_of_bytes(files[index]->whole), &reading->scratch,
                            reading->error);
    }
    ArrayList output;
    ok = ok && import_decode(&decoding, &output, reading->error) &&
         (output.count == count || exchange_refuse(reading->error));
    for (size_t index = 0; ok && index < count; index++) {
        ok = take_decoded(files[index], bytes_of_array(&output.items[index]), reading->error);
    }
    return ok;
}

static bool decompress(const Frames *frames, VolumeReading *reading) {
    DicomFile **files = pool_alloc(&reading->scratch, frames->count, sizeof(DicomFile *), reading->error);
    size_t count = 0;
    double total = 0;
    for (size_t index = 0; files && index < frames->count; index++) {
        DicomFile *file = frames->items[index].file;
        if (file->compressed) {
            file->compressed = false; // so that it is listed once
            files[count++] = file;
            total += decoded_size(file);
        }
    }
    if (total > (double)reading->limits->max_upload) {
        return FAIL(reading->error, ERROR_TOO_LARGE,
                    "the DICOM pixels decode to more than %" PRIu64 " bytes (max-upload)",
                    reading->limits->max_upload);
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (total = 0; end < count && total < BATCH_BYTES; end++) {
            total += decoded_size(files[end]);
        }
        if (!decompress_batch(files + first, end - first, reading)) {
            return false;
        }
    }
    return files != NULL;
}

// ---- Slices

// To a byte for each. Frames follow each other with no padding, and the lowest bit comes first.
static bool unpack_bits(DicomFile *file, VolumeReading *reading) {
    const size_t count = (size_t)pixel_count(file);
    uint8_t *bytes = pool_alloc(&reading->scratch, count, 1, reading->error);
    for (size_t index = 0; bytes && index < count; index++) {
        bytes[index] = file->pixels.data[index / 8] >> index % 8 & 1;
    }
    file->pixels = bytes_of(bytes, count);
    file->bits_allocated = 8;
    return bytes && stop_check(reading->error);
}

static RawSlice slice_of(const Frame *frame) {
    const DicomFile *file = frame->file;
    const size_t bits = (size_t)file->bits_allocated, across = frame->index % file->tiles;
    const size_t first = ((frame->index - across) * (size_t)file->rows + across) * (size_t)file->columns;
    const DType integer = bits == 8 ? DTYPE_INT8 : bits == 16 ? DTYPE_INT16 : DTYPE_INT32;
    RawSlice slice = {
        .data = file->pixels.data + first * (bits / 8),
        .dtype = file->is_float ? (bits == 32 ? DTYPE_FLOAT32 : DTYPE_FLOAT64)
                                : (DType)(integer + (file->is_signed == 0)),
        .big_endian = file->big_endian,
        .slope = fabs(frame->plane.slope) > 0 ? frame->plane.slope : 1,
        .intercept = isnan(frame->plane.intercept) ? 0 : frame->plane.intercept,
    };
    // The other bits may hold an overlay.
    if (!file->is_float && file->bits_stored >= 1 && file->bits_stored < file->bits_allocated) {
        slice.unused_bits = (uint8_t)(file->bits_allocated - file->bits_stored);
    }
    return slice;
}

bool dicom_pixels(const Frames *frames, RawVolume *raw, VolumeReading *reading) {
    RawSlice *slices = pool_alloc(&reading->scratch, frames->count + 1, sizeof *slices, reading->error);
    if (!slices || !decompress(frames, reading)) {
        return false;
    }
    for (size_t index = 0; index < frames->count; index++) {
        const Frame *frame = &frames->items[index];
        if (frame->file->bits_allocated == 1 && !unpack_bits(frame->file, reading)) {
            return false;
        }
        slices[index] = slice_of(frame);
    }
    const DicomFile *file = frames->items->file;
    if (file->has_lookup_table) {
        reading_warn(reading, "the modality lookup table was left out, so the values are as they are stored");
    }
    if (bytes_equal(file->photometric, bytes_of_text("MONOCHROME1"))) {
        reading_warn(
            reading,
            "the images are MONOCHROME1, in which low values are shown white; they were not inverted");
    }
    raw->slices = slices;
    raw->slice_count = frames->count;
    if (!is_segmentation(frames)) {
        return true;
    }
    RawSlice *blank = &slices[raw->slice_count++];
    *blank = slices[0];
    blank->data =
        pool_zeroed(&reading->scratch, raw->j_step * raw->shape[1], dtype_size(blank->dtype), reading->error);
    return blank->data != NULL;
}
