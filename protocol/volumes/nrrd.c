// NRRD, with its samples attached to its header.
#include <ctype.h>

#include "kernels/arrays/elements.h"
#include "kernels/base/stop.h"
#include "protocol/archives/inflate.h"
#include "protocol/import/exchange.h"
#include "protocol/text/number.h"
#include "protocol/volumes/nrrd_header.h"
#include "protocol/volumes/samples.h"

enum { MOST_CHANNELS = 4, LONGEST_LINE_END = 2 };

// ---- Decoding the samples

static bool is_separator(char character) {
    return isspace((uint8_t)character) || character == ',';
}

static bool decode_text(DType dtype, size_t count, Bytes *data, VolumeReading *reading) {
    const char *at = (const char *)data->data, *end = at + data->size;
    const size_t room = min_u64(count, data->size);
    void *values = pool_alloc(&reading->scratch, room, dtype_size(dtype), reading->error);
    size_t found = 0;
    for (; values && stop_check(reading->error); found++) {
        while (at < end && is_separator(*at)) {
            at++;
        }
        if (at == end) {
            *data = bytes_of(values, room * dtype_size(dtype));
            return found == count ||
                   FAIL(reading->error, ERROR_UNREADABLE,
                        "the NRRD header calls for %zu values, but %zu follow it", count, found);
        }
        double value;
        at = number_parse(at, end, &value);
        if (!at || (at < end && !is_separator(*at)) || !element_fits(dtype, value)) {
            return FAIL(reading->error, ERROR_UNREADABLE,
                        "value %zu of the NRRD's text is not a number of type %s", found + 1,
                        dtype_name(dtype));
        }
        if (found < room) {
            element_store(values, dtype, found, value);
        }
    }
    return false;
}

static bool decode_hex(Bytes *data, VolumeReading *reading) {
    uint8_t *bytes = pool_zeroed(&reading->scratch, data->size / 2 + 1, 1, reading->error);
    size_t digits = 0;
    for (size_t at = 0; bytes && at < data->size; at++) {
        const int character = tolower(data->data[at]);
        if (!stop_check(reading->error)) {
            return false;
        }
        if (isxdigit(character)) {
            bytes[digits / 2] =
                bytes[digits / 2] * 16 + (isdigit(character) ? character - '0' : character - 'a' + 10);
            digits++;
        } else if (!isspace(character)) {
            return FAIL(reading->error, ERROR_UNREADABLE, "byte %zu of the NRRD's data is not a hex digit",
                        at);
        }
    }
    *data = bytes_of(bytes, digits / 2);
    return bytes != NULL;
}

static bool decode_bzip2(Bytes *data, VolumeReading *reading) {
    ArrayList output;
    if (!import_decode(&(Decoding){"bzip2", ONE_INPUT(*data), reading->limits, &reading->scratch, NULL},
                       &output, reading->error) ||
        !(output.count == 1 || exchange_refuse(reading->error))) {
        return false;
    }
    *data = bytes_of_array(output.items);
    return true;
}

static void skip_bytes(Bytes *data, double count) {
    const size_t skipped = (size_t)clamp_f64(count, 0, (double)data->size);
    *data = bytes_of(data->data + skipped, data->size - skipped);
}

// Lines are skipped before decompressing, and bytes after it.
static bool decode_samples(const NrrdHeader *header, double count, Bytes *data, VolumeReading *reading) {
    const double size = count * (double)dtype_size(header->dtype);
    *data = header->data;
    for (size_t line = 0; line < (size_t)header->line_skip && data->size > 0; line++) {
        const uint8_t *newline = memchr(data->data, '\n', data->size);
        skip_bytes(data, newline ? (double)(newline + 1 - data->data) : INFINITY);
    }
    if (header->encoding == NRRD_GZIP
            ? !inflate_gzip(*data, reading->limits->max_upload, &reading->scratch, data, reading->error)
            : header->encoding == NRRD_BZIP2 && !decode_bzip2(data, reading)) {
        return FAIL_WITHIN(reading->error, "the NRRD's data");
    }
    skip_bytes(data, header->byte_skip < 0 ? (double)data->size - size : header->byte_skip);
    if (header->encoding == NRRD_TEXT
            ? !decode_text(header->dtype, (size_t)min_f64(count, 0x1p53), data, reading)
            : header->encoding == NRRD_HEX && !decode_hex(data, reading)) {
        return false;
    }
    if ((double)data->size > size + LONGEST_LINE_END) {
        reading_warn(reading, "%.0f bytes after the samples were left out", (double)data->size - size);
    }
    return (double)data->size >= size ||
           FAIL(reading->error, ERROR_UNREADABLE,
                "the NRRD header calls for %.17g bytes of data, but %zu follow it; is the file truncated?",
                size, data->size);
}

// ---- Axes

static NrrdKind kind_of(const NrrdHeader *header, size_t index) {
    const NrrdAxis *axis = &header->axes[index];
    if (header->has_directions) {
        return dvec3_length(axis->direction) > 0 ? NRRD_SPACE
               : axis->kind == NRRD_COLOR        ? NRRD_COLOR
                                                 : NRRD_LIST;
    }
    if (axis->kind != NRRD_UNKNOWN_KIND || header->axis_count <= 3) {
        return axis->kind == NRRD_UNKNOWN_KIND ? NRRD_SPACE : axis->kind;
    }
    // With nothing else to go by, a short first axis holds components.
    const bool spaced = !isnan(header->axes[1].spacing) || !isnan(header->axes[2].spacing);
    return (spaced ? isnan(axis->spacing) : index == 0 && axis->size <= MOST_CHANNELS) ? NRRD_LIST
                                                                                       : NRRD_SPACE;
}

// Which of the file's axes are the array's. Any others together make the fourth axis.
typedef struct Layout {
    const NrrdAxis *space[3]; // the last is NULL for a picture
    double shape[3], steps[3];
    double channels, channel_step;
    double volumes, first; // the chosen one's first sample
    double samples;
} Layout;

static Layout lay_out(const NrrdHeader *header, uint64_t timepoint) {
    Layout layout = {.shape = {1, 1, 1}, .volumes = 1, .samples = 1};
    for (size_t index = 0, found = 0; index < header->axis_count; index++) {
        const NrrdAxis *axis = &header->axes[index];
        const NrrdKind kind = kind_of(header, index);
        if (kind == NRRD_SPACE && found < 3) {
            layout.space[found] = axis;
            layout.shape[found] = axis->size;
            layout.steps[found++] = layout.samples;
        } else if (kind == NRRD_COLOR && layout.channels == 0 && axis->size <= MOST_CHANNELS) {
            layout.channels = axis->size;
            layout.channel_step = layout.samples;
        } else {
            layout.first += fmod(floor((double)timepoint / layout.volumes), axis->size) * layout.samples;
            layout.volumes *= axis->size;
        }
        layout.samples *= axis->size;
    }
    return layout;
}

static double known_unit(double millimetres, VolumeReading *reading) {
    if (isnan(millimetres)) {
        reading_warn(reading, "a unit of length is not known, and was taken for millimetres");
    }
    return isnan(millimetres) ? 1 : millimetres;
}

// For a header with no directions, which places each axis on its own.
static Transform upright_affine(const Layout *layout, VolumeReading *reading) {
    double steps[] = {1, 1, 1}, firsts[] = {0, 0, 0};
    for (size_t index = 0; index < 3 && layout->space[index]; index++) {
        const NrrdAxis *axis = layout->space[index];
        const double spanned = (axis->max - axis->min) / (axis->size - !axis->is_cell);
        const double step = !isnan(axis->spacing)               ? axis->spacing
                            : isfinite(spanned) && spanned != 0 ? spanned
                                                                : 1;
        const double unit = known_unit(axis->unit, reading);
        steps[index] = step * unit;
        firsts[index] = isnan(axis->min) ? 0 : (axis->min + (axis->is_cell ? step / 2 : 0)) * unit;
    }
    return (Transform){{{steps[0], 0, 0}, {0, steps[1], 0}, {0, 0, steps[2]}},
                       {firsts[0], firsts[1], firsts[2]}};
}

static Transform affine_of(const NrrdHeader *header, const Layout *layout, VolumeReading *reading) {
    Transform affine;
    if (header->has_directions) {
        const DVec3 i = layout->space[0]->direction, j = layout->space[1]->direction;
        affine = transform_with_axes(
            (DVec3[]){i, j, layout->space[2] ? layout->space[2]->direction : dvec3_unit(dvec3_cross(i, j))});
    } else {
        affine = upright_affine(layout, reading);
    }
    affine.offset = dvec3_add(affine.offset, isnan(header->origin.x) ? dvec3(0, 0, 0) : header->origin);
    if (header->space == NRRD_NO_SPACE) {
        reading_warn(reading,
                     "the file names no anatomical space, so left and right are not known; its own axes "
                     "were kept");
    }
    const double *units = header->space_units;
    return affine_scaled(&affine, dvec3(known_unit(units[0], reading) * (header->space >= NRRD_LAS ? -1 : 1),
                                        known_unit(units[1], reading) * (header->space == NRRD_LPS ? -1 : 1),
                                        known_unit(units[2], reading)));
}

bool nrrd_read(Bytes file, VolumeReading *reading) {
    NrrdHeader header;
    if (!nrrd_header_read(file, &header, reading)) {
        return false;
    }
    const Layout layout = lay_out(&header, reading->choice.timepoint);
    if (!layout.space[1]) {
        return FAIL(reading->error, ERROR_UNSUPPORTED,
                    "the NRRD has fewer than two axes in space; it must be a picture or a volume");
    }
    Bytes data;
    if (!samples_check_shape(layout.shape, dtype_size(header.dtype), reading) ||
        !decode_samples(&header, layout.samples, &data, reading) ||
        !reading_check_timepoint(reading, layout.volumes)) {
        return false;
    }
    RawVolume raw = {.shape = {(size_t)layout.shape[0], (size_t)layout.shape[1], (size_t)layout.shape[2]},
                     .channels = (size_t)layout.channels,
                     .i_step = (size_t)layout.steps[0],
                     .j_step = (size_t)layout.steps[1],
                     .channel_step = (size_t)layout.channel_step};
    const RawSlice first = {data.data + (size_t)layout.first * dtype_size(header.dtype), header.dtype,
                            header.big_endian == 1 && header.encoding != NRRD_TEXT, .slope = 1};
    return samples_repeat_slice(&raw, first, (size_t)layout.steps[2], reading) &&
           samples_gather(&raw, affine_of(&header, &layout, reading), reading);
}
