#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "kernels/base/stop.h"
#include "protocol/images/image_readers.h"

enum {
    MOST_SCANS = 100,         // each one of a progressive file costs a pass over the image; encoders write 10
    MOST_PIXELS_A_BYTE = 512, // with Huffman codes, a block of 64 takes at least a bit
    EXIF_MARKER = JPEG_APP0 + 1,
};

typedef struct Decoder {
    struct jpeg_decompress_struct jpeg; // first, since libjpeg hands callbacks a pointer to it
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    Error *error;
    bool upright; // to turn it as its EXIF says
} Decoder;

static void fail(j_common_ptr jpeg) {
    Decoder *decoder = (Decoder *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    const bool truncated = jpeg->err->msg_code == JWRN_JPEG_EOF;
    error_set(decoder->error, jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? ERROR_BUSY : ERROR_UNREADABLE,
              "the JPEG cannot be read: %s", truncated ? "it is truncated" : message);
    longjmp(decoder->escape, 1);
}

// libjpeg only warns of lost pixels, and makes them up. Other warnings are of quirks that cameras do have.
static void judge_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
        code != JWRN_NOT_SEQUENTIAL) {
        fail(jpeg);
    }
}

static void watch_progress(j_common_ptr jpeg) {
    Decoder *decoder = (Decoder *)jpeg;
    if (decoder->jpeg.input_scan_number > MOST_SCANS) {
        error_set(decoder->error, ERROR_TOO_LARGE, "the JPEG has more than %d scans", MOST_SCANS);
        longjmp(decoder->escape, 1);
    }
    if (!stop_check(decoder->error)) {
        longjmp(decoder->escape, 1);
    }
}

// A number of `size` bytes in EXIF's TIFF structure, or 0 past its end.
static uint32_t tiff_number(Bytes tiff, size_t at, size_t size) {
    uint32_t value = 0;
    for (size_t index = 0; at + size <= tiff.size && index < size; index++) {
        value = value << 8 | tiff.data[at + (tiff.data[0] == 'M' ? index : size - 1 - index)];
    }
    return value;
}

// EXIF's 1 to 8.
static uint32_t read_orientation(const struct jpeg_decompress_struct *jpeg) {
    enum { PREFIX = 6, ENTRY = 12, VALUE_AT = 8, ORIENTATION_TAG = 0x112 };
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next) {
        if (marker->data_length < PREFIX || memcmp(marker->data, "Exif", sizeof "Exif") != 0) {
            continue;
        }
        const Bytes tiff = bytes_of(marker->data + PREFIX, marker->data_length - PREFIX);
        const size_t directory = tiff_number(tiff, 4, 4), entries = tiff_number(tiff, directory, 2);
        for (size_t at = directory + 2; at < directory + 2 + entries * ENTRY && at < tiff.size; at += ENTRY) {
            const uint32_t value = tiff_number(tiff, at + VALUE_AT, 2);
            if (tiff_number(tiff, at, 2) == ORIENTATION_TAG && value >= 1 && value <= 8) {
                return value;
            }
        }
    }
    return 1;
}

// Where the file's pixel (x, y) goes in the upright image: to pixel first + x * across + y * down.
typedef struct Placing {
    size_t width, height;
    ptrdiff_t first, across, down;
} Placing;

static Placing place_upright(uint32_t orientation, ptrdiff_t width, ptrdiff_t height) {
    const bool transposed = orientation >= 5;
    const bool reverse_x = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    const bool reverse_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const ptrdiff_t across = transposed ? height : 1, down = transposed ? 1 : width;
    return (Placing){
        .width = transposed ? height : width,
        .height = transposed ? width : height,
        .first = (reverse_x ? (width - 1) * across : 0) + (reverse_y ? (height - 1) * down : 0),
        .across = reverse_x ? -across : across,
        .down = reverse_y ? -down : down,
    };
}

// Four components are CMYK, which is stored inverted, as Photoshop first wrote it.
static void place_row(const uint8_t *row, size_t width, int components, uint8_t *target, ptrdiff_t stride) {
    const int channels = components == 1 ? 1 : 3;
    for (size_t x = 0; x < width; x++, row += components) {
        const int light = components == 4 ? row[3] : UINT8_MAX;
        for (int channel = 0; channel < channels; channel++) {
            target[(ptrdiff_t)x * stride + channel] = (row[channel] * light + UINT8_MAX / 2) / UINT8_MAX;
        }
    }
}

// libjpeg leaves this by longjmp on an error.
static bool decode(Decoder *decoder, Bytes file, const Limits *limits, Pool *pool, Array *image,
                   Error *error) {
    struct jpeg_decompress_struct *jpeg = &decoder->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &decoder->progress;
    jpeg_mem_src(jpeg, file.data, file.size);
    jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    const size_t width = jpeg->image_width, height = jpeg->image_height;
    if (!jpeg->arith_code && width * height / MOST_PIXELS_A_BYTE > file.size) {
        return FAIL(error, ERROR_UNREADABLE, "the JPEG is truncated: %zu bytes cannot hold %zu x %zu pixels",
                    file.size, width, height);
    }
    const int components = jpeg->num_components, channels = components == 1 ? 1 : 3;
    if (components == 2 || components > 4) {
        return FAIL(error, ERROR_UNSUPPORTED, "the JPEG has %d components; it must be grey, RGB or CMYK",
                    components);
    }
    const Placing placing = place_upright(decoder->upright ? read_orientation(jpeg) : 1, width, height);
    uint8_t *samples =
        image_allocate(placing.width, placing.height, channels, DTYPE_UINT8, limits, pool, image, error);
    // libjpeg holds all the coefficients of a file with several scans, so the budget must have room for them.
    const size_t rows = jpeg_has_multiple_scans(jpeg) ? height * sizeof(JCOEF) : 1;
    uint8_t *spare = samples ? pool_alloc(pool, rows, width * components, error) : NULL;
    if (!spare) {
        return false;
    }
    jpeg_start_decompress(jpeg);
    const bool in_place = placing.across == 1 && components == channels;
    for (ptrdiff_t y = 0; y < (ptrdiff_t)height; y++) {
        uint8_t *target = samples + (placing.first + y * placing.down) * channels;
        jpeg_read_scanlines(jpeg, in_place ? &target : &spare, 1);
        if (!in_place) {
            place_row(spare, width, components, target, placing.across * channels);
        }
    }
    jpeg_finish_decompress(jpeg);
    pool_free(pool, spare);
    return true;
}

static bool decode_guarded(Decoder *decoder, Bytes file, const Limits *limits, Pool *pool, Array *image) {
    if (setjmp(decoder->escape)) {
        return false;
    }
    return decode(decoder, file, limits, pool, image, decoder->error);
}

bool image_read_jpeg(Bytes file, bool upright, const Limits *limits, Pool *pool, Array *image, Error *error) {
    Decoder decoder = {.progress.progress_monitor = watch_progress, .error = error, .upright = upright};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = fail;
    decoder.errors.emit_message = judge_message;
    const bool ok = decode_guarded(&decoder, file, limits, pool, image);
    jpeg_destroy_decompress(&decoder.jpeg);
    return ok;
}
