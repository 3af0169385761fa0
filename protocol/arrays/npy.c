#include "protocol/arrays/npy.h"

#include <iconv.h>
#include <inttypes.h>

#include "kernels/maths/maths.h"
#include "protocol/archives/zip_reader.h"
#include "protocol/archives/zip_writer.h"
#include "protocol/arrays/npy_header.h"

#define SUFFIX ".npy"
enum { SUFFIX_LENGTH = sizeof SUFFIX - 1, MOST_MEMBERS = 1024, MOST_STRINGS = 1024, CHARACTER_SIZE = 4 };

static bool has_suffix(Bytes name) {
    return name.size >= SUFFIX_LENGTH &&
           memcmp(name.data + name.size - SUFFIX_LENGTH, SUFFIX, SUFFIX_LENGTH) == 0;
}

bool is_npy(Bytes file) {
    return bytes_start_with(file, NPY_MAGIC);
}

bool is_npz(Bytes file) {
    return has_suffix(zip_first_name(file)) || bytes_start_with(file, "PK\x05\x06"); // or it is empty
}

// NumPy's names start with their kinds' letters.
static char kind_of(DType dtype) {
    return dtype_name(dtype)[0];
}

// Appends `text`, in another encoding, at `*target`. There must be room for four times its bytes.
static bool recode(const char *from, const char *to, Bytes text, char **target) {
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1) {
        return false;
    }
    char *source = (char *)text.data;
    size_t room = text.size * CHARACTER_SIZE;
    const bool whole = iconv(converter, &source, &text.size, target, &room) != (size_t)-1;
    iconv_close(converter);
    return whole;
}

// ---- Reading

static float widen_half(uint16_t half) {
    const uint32_t sign = (uint32_t)(half >> 15) << 31, rest = (uint32_t)(half & 0x7FFF) << 13;
    const bool finite = (half & 0x7C00) != 0x7C00;
    return f32_of_bits(sign | (finite ? bits_of_f32(f32_of_bits(rest) * 0x1p112F) : rest | 0x7F800000));
}

// Inlined for each width, so that an element is one load and one store.
static inline void convert_run(const NpyHeader *header, size_t width, const uint8_t *source, size_t stride,
                               size_t count, uint8_t *target) {
    const bool swapped = header->big_endian, half = header->kind == 'f' && width == 2;
    for (size_t index = 0; index < count; index++) {
        uint64_t bits = 0;
        memcpy(&bits, source + index * stride * width, width);
        bits = swapped ? __builtin_bswap64(bits) >> (64 - 8 * width) : bits;
        if (half) {
            ((float *)target)[index] = widen_half(bits);
        } else {
            memcpy(target + index * width, &bits, width);
        }
    }
}

// Where, in Fortran order, row number `row` of C order starts.
static size_t fortran_start(const NpyHeader *header, size_t row) {
    size_t start = 0;
    for (uint32_t axis = header->rank - 1; axis-- > 0;) {
        start = start * header->shape[axis] + row % header->shape[axis];
        row /= header->shape[axis];
    }
    return start;
}

static void convert(const NpyHeader *header, const uint8_t *source, const Array *array, uint8_t *target) {
    const size_t count = array_count(array);
    const size_t length = header->fortran_order ? header->shape[header->rank - 1] : count;
    const size_t rows = count / length;
    for (size_t row = 0; row < rows; row++) {
        const uint8_t *from =
            source + (header->fortran_order ? fortran_start(header, row) * header->width : 0);
        uint8_t *to = target + row * length * dtype_size(array->dtype);
        if (header->width == 1) {
            convert_run(header, 1, from, rows, length, to);
        } else if (header->width == 2) {
            convert_run(header, 2, from, rows, length, to);
        } else if (header->width == 4) {
            convert_run(header, 4, from, rows, length, to);
        } else {
            convert_run(header, 8, from, rows, length, to);
        }
    }
}

static bool read_numbers(NpyHeader header, Bytes data, Pool *pool, Array *array, Error *error) {
    *array = (Array){.dtype = DTYPE_FLOAT32, .rank = header.rank, .data = data.data}; // float16's too
    memcpy(array->shape, header.shape, sizeof array->shape);
    for (DType dtype = DTYPE_BOOL; dtype <= DTYPE_FLOAT64; dtype++) {
        if (kind_of(dtype) == header.kind && dtype_size(dtype) == header.width) {
            array->dtype = dtype;
        }
    }
    header.fortran_order &= header.rank > 1;
    if (data.size > 0 &&
        (header.big_endian || header.fortran_order || dtype_size(array->dtype) != header.width)) {
        uint8_t *converted = pool_alloc(pool, array_bytes(array), 1, error);
        if (converted) {
            convert(&header, data.data, array, converted);
        }
        array->data = converted;
    } else if ((uintptr_t)data.data % dtype_size(array->dtype) != 0) {
        array->data = pool_copy(pool, data.data, data.size, 1, error);
    }
    return array->data != NULL;
}

static bool holds_text(const NpyHeader *header) {
    return header->kind == 'U' || header->kind == 'S';
}

static bool read_text(const NpyHeader *header, Bytes data, Pool *pool, const char **text, Error *error) {
    const size_t count = header->rank ? header->shape[0] : 1;
    if (header->rank > 1 || count > MOST_STRINGS) {
        return FAIL(error, ERROR_UNSUPPORTED, "text must be one string, or a list of up to %d", MOST_STRINGS);
    }
    char *start = pool_zeroed(pool, data.size + count + 1, CHARACTER_SIZE, error), *at = start;
    const char *encoding = header->kind == 'S' ? "UTF-8" : header->big_endian ? "UCS-4BE" : "UCS-4LE";
    for (size_t index = 0; start && index < count; index++) {
        char *item = at = stpcpy(at, index ? "," : "");
        if (!recode(encoding, "UTF-8", bytes_of(data.data + data.size / count * index, data.size / count),
                    &at)) {
            return FAIL(error, ERROR_UNREADABLE, "its text is not valid Unicode");
        }
        at = item + strlen(item); // shorter strings are padded with zeros
    }
    *text = start;
    return start != NULL;
}

bool npy_read(Bytes file, Pool *pool, Array *array, Error *error) {
    NpyHeader header;
    Bytes data;
    if (!npy_header_read(file, &header, &data, error)) {
        return false;
    }
    return holds_text(&header) ? FAIL(error, ERROR_UNSUPPORTED, "the array holds text; it must hold numbers")
                               : read_numbers(header, data, pool, array, error);
}

static bool read_member(const ZipMember *member, Pool *pool, Column *column, Error *error) {
    const Bytes name = bytes_of_text(member->name);
    column->name = pool_text(pool, member->name, name.size - (has_suffix(name) ? SUFFIX_LENGTH : 0), error);
    NpyHeader header;
    Bytes file, data;
    if (!column->name || !zip_unpack_member(member, pool, &file, error) ||
        !npy_header_read(file, &header, &data, error)) {
        return false;
    }
    return holds_text(&header) ? read_text(&header, data, pool, &column->text, error)
                               : read_numbers(header, data, pool, &column->array, error);
}

bool npz_read(Bytes file, const Limits *limits, Pool *pool, Column **columns, size_t *count, Error *error) {
    ZipMember *members;
    if (!zip_list_members(file, MOST_MEMBERS, pool, &members, count, error)) {
        return FAIL_WITHIN(error, "npz");
    }
    uint64_t room = limits->max_upload;
    for (size_t index = 0; index < *count; index++) {
        if (members[index].size > room) {
            return FAIL(error, ERROR_TOO_LARGE, "the npz unpacks to more than %" PRIu64 " bytes (max-upload)",
                        limits->max_upload);
        }
        room -= members[index].size;
    }
    *columns = pool_zeroed(pool, *count, sizeof **columns, error);
    for (size_t index = 0; *columns && index < *count; index++) {
        if (!read_member(&members[index], pool, &(*columns)[index], error)) {
            return FAIL_WITHIN(error, "npz member %.100s", members[index].name);
        }
    }
    return *columns != NULL;
}

// ---- Writing

enum { HEADER_PIECE, DATA_PIECE, PIECE_COUNT };

static NpyHeader header_of(const Array *array) {
    NpyHeader header = {
        .kind = kind_of(array->dtype), .width = dtype_size(array->dtype), .rank = array->rank};
    memcpy(header.shape, array->shape, sizeof header.shape);
    return header;
}

Bytes npy_header_of(const Array *array, char text[NPY_HEADER_SIZE]) {
    const NpyHeader header = header_of(array);
    return npy_header_write(&header, text);
}

// The column as an npy file, in pieces that last as long as `pool` and the column's data.
static bool lay_out(const Column *column, Pool *pool, Bytes pieces[PIECE_COUNT], Error *error) {
    NpyHeader header = {.kind = 'U'};
    if (column->text) {
        const Bytes text = bytes_of_text(column->text);
        char *start = pool_zeroed(pool, text.size + 1, CHARACTER_SIZE, error), *end = start;
        if (!start) {
            return false;
        }
        if (!recode("UTF-8", "UCS-4LE", text, &end)) {
            return FAIL(error, ERROR_INTERNAL, "the text of %s is not UTF-8", column->name);
        }
        header.width = max_u64((end - start) / CHARACTER_SIZE, 1);
        pieces[DATA_PIECE] = bytes_of(start, header.width * CHARACTER_SIZE);
    } else {
        const Array *array = &column->array;
        header = header_of(array);
        pieces[DATA_PIECE] = bytes_of(array->data, array_bytes(array));
    }
    char *room = pool_alloc(pool, NPY_HEADER_SIZE, 1, error);
    if (room) {
        pieces[HEADER_PIECE] = npy_header_write(&header, room);
    }
    return room != NULL;
}

bool npy_write(const Array *array, Output *output, Error *error) {
    Bytes pieces[PIECE_COUNT];
    if (!lay_out(&(Column){.array = *array}, output->pool, pieces, error)) {
        return false;
    }
    for (size_t piece = 0; piece < PIECE_COUNT; piece++) {
        output_lend(output, pieces[piece].data, pieces[piece].size);
    }
    return output_ok(output, error);
}

bool npz_write(const Column *columns, size_t count, Output *output, Error *error) {
    return npz_finish(&(ZipWriter){.output = output}, columns, count, error);
}

bool npz_finish(ZipWriter *zip, const Column *columns, size_t count, Error *error) {
    Output *output = zip->output;
    for (size_t index = 0; index < count; index++) {
        Bytes pieces[PIECE_COUNT];
        const char *name = pool_format(output->pool, error, "%s" SUFFIX, columns[index].name);
        if (!name || !lay_out(&columns[index], output->pool, pieces, error)) {
            return false;
        }
        zip_writer_add(zip, name, pieces, PIECE_COUNT, output_lend);
    }
    return zip_writer_finish(zip, error);
}
