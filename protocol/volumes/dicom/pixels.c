// The pixels of DICOM frames. Compressed files go to facetd-import-dicom.
#include <inttypes.h>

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
    if (file->image_type.size > 0 && memmem(file->image_type.data, file->image_type.size, "MOSAIC", 6)) {
        return "is a Siemens mosaic of many slices; convert it to NIfTI, as dcm2niix does";
    }
    if (file->compressed && !is_known_compression(file->syntax)) {
        return "has a compression other than JPEG, JPEG-LS, JPEG 2000 or RLE; decompress it first";
    }
    return bits == 32 || (file->is_float ? bits == 64 : bits == 8 || bits == 16)
               ? NULL
               : "has pixels that are not of 8, 16 or 32 bits; convert it to NIfTI or NRRD";
}

static double pixel_count(const DicomFile *file) {
    return file->rows * file->columns * file->frame_count;
}

static double decoded_size(const DicomFile *file) {
    return pixel_count(file) * file->bits_allocated / 8;
}

bool dicom_pixels_check(const DicomFile *file, Error *error) {
    return file->compressed || (double)file->pixels.size >= decoded_size(file) ||
           FAIL(error, ERROR_UNREADABLE,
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

static RawSlice slice_of(const Frame *frame) {
    const DicomFile *file = frame->file;
    const size_t bits = (size_t)file->bits_allocated;
    const DType integer = bits == 8 ? DTYPE_INT8 : bits == 16 ? DTYPE_INT16 : DTYPE_INT32;
    RawSlice slice = {
        .data = file->pixels.data + frame->index * (size_t)(file->rows * file->columns) * (bits / 8),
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
    RawSlice *slices = pool_alloc(&reading->scratch, frames->count, sizeof *slices, reading->error);
    if (!slices || !decompress(frames, reading)) {
        return false;
    }
    for (size_t index = 0; index < frames->count; index++) {
        slices[index] = slice_of(&frames->items[index]);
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
    return true;
}
