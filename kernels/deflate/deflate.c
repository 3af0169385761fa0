#include "kernels/deflate/deflate.h"

#include "kernels/deflate/huffman.h"
#include "kernels/deflate/list.h"

enum {
    BLOCK_PIXELS = 1 << 21,   // a 1080p picture is one block
    SAMPLED_PIXELS = 1 << 17, // at most, of a block, to choose its codes by
    ZLIB_HEADER = 0x0178,     // deflate with a 32 KiB window, at its fastest
    BLOCK_TAIL = 16,          // room for the end symbol, and for an empty block or the checksum
};

static uint32_t padded_width(PictureShape shape) {
    return divide_up(shape.width, SEGMENT_PIXELS) * SEGMENT_PIXELS;
}

static uint32_t block_height(PictureShape shape) {
    return clamp_i32(BLOCK_PIXELS / padded_width(shape), 1, shape.height);
}

size_t deflate_device_bytes(PictureShape shape) {
    // For each pixel: itself, its residual, its echo, and up to four codes.
    return (size_t)(block_height(shape) + 1) * padded_width(shape) * (4 + 4 + 1 + 8) + (64 << 10);
}

// What the first passes find out, in one piece for one download.
typedef struct Survey {
    uint64_t adler_sums[ADLER_SLOTS];
    uint32_t counts[COUNT_COPIES][PLAN_COUNT][SYMBOL_COUNT];
} Survey;

static uint32_t segment_count(const FilteredRows *rows) {
    return rows->row_segments * rows->height;
}

static uint32_t sampling_step(const FilteredRows *rows) {
    const uint32_t step = divide_up(segment_count(rows), SAMPLED_PIXELS / SEGMENT_PIXELS);
    return max_u32(min_u32(step, rows->height), 1);
}

// A match must have three bytes, so a narrower pixel is no echo.
static uint32_t plan_count(const FilteredRows *rows) {
    return rows->pixel_size >= SHORTEST_MATCH ? PLAN_COUNT : 1;
}

static FilteredRows survey_block(const Deflater *deflater, Stream *stream, const uint8_t *pixels,
                                 uint32_t height, Survey *survey) {
    const PictureShape shape = deflater->shape;
    FilteredRows rows = {
        .width = shape.width,
        .height = height,
        .row_segments = padded_width(shape) / SEGMENT_PIXELS,
        .pixel_size = pixel_size_in_file(shape.type),
    };
    DeviceU8 found;
    SCRATCH_NEW(stream, rows.segments, segment_count(&rows));
    SCRATCH_NEW(stream, rows.repeats, segment_count(&rows));
    SCRATCH_NEW(stream, rows.echoes, segment_count(&rows) * SEGMENT_PIXELS);
    SCRATCH_NEW(stream, found, sizeof *survey);
    DEVICE_FILL(stream, found, 0, sizeof *survey);
    launch_filter_rows(stream, segment_count(&rows),
                       &(Filtering){
                           .rows = rows,
                           .type = shape.type,
                           .pixels = {(uint8_t *)pixels},
                           .above = {deflater->rows_done > 0 ? deflater->above.at : NULL},
                           .adler_sums = {(uint64_t *)found.at},
                       });
    const uint32_t step = sampling_step(&rows), sampled = height / step * rows.row_segments;
    if (plan_count(&rows) > PLAN_ECHOES) {
        launch_find_echoes(stream, sampled * SEGMENT_PIXELS, &(EchoSearch){rows, step});
    }
    const DeviceU32 counts = {(uint32_t *)DEVICE_OFFSET(found, offsetof(Survey, counts)).at};
    launch_count_symbols(stream, sampled * plan_count(&rows), &(Counting){rows, step, sampled, counts});
    DOWNLOAD(stream, survey, found, sizeof *survey);
    return rows;
}

// The plan that makes the sample shortest, and its codes.
static Plan choose_plan(const FilteredRows *rows, const Survey *survey, HuffmanCode codes[SYMBOL_COUNT]) {
    const uint32_t step = sampling_step(rows);
    Plan best = PLAN_RUNS;
    uint64_t fewest_bits = UINT64_MAX;
    for (Plan plan = PLAN_RUNS; plan < plan_count(rows); plan++) {
        uint32_t counts[SYMBOL_COUNT];
        for (uint32_t symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
            counts[symbol] = step > 1 || symbol == END_OF_BLOCK; // the other rows may hold any symbol
            for (uint32_t copy = 0; copy < COUNT_COPIES; copy++) {
                counts[symbol] += survey->counts[copy][plan][symbol] * step;
            }
        }
        HuffmanCode candidate[SYMBOL_COUNT];
        const uint64_t bits = huffman_choose_codes(counts, candidate);
        if (bits < fewest_bits) {
            fewest_bits = bits - bits / 32; // searching every row for echoes must be worth its time
            best = plan;
            memcpy(codes, candidate, sizeof candidate);
        }
    }
    return best;
}

static uint32_t extend_adler(uint32_t adler, const FilteredRows *rows, const Survey *survey) {
    const uint64_t size = (uint64_t)rows->height * (rows->width * rows->pixel_size + 1);
    uint64_t low = adler & 0xFFFF, high = (adler >> 16) + size * low;
    for (uint32_t slot = 0; slot < ADLER_SLOTS; slot++) {
        low += (uint32_t)survey->adler_sums[slot];
        high += survey->adler_sums[slot] >> 32;
    }
    return high % ADLER_MODULUS << 16 | low % ADLER_MODULUS;
}

// Puts the block's symbols after the header that `writer` holds, and moves the writer to the deflater's
// buffer.
static bool write_symbols(Deflater *deflater, Stream *stream, Coding coding, const HuffmanCode *codes,
                          BitWriter *writer, Error *error) {
    const uint32_t segments = segment_count(&coding.rows);
    SCRATCH_NEW(stream, coding.codes, SYMBOL_COUNT);
    SCRATCH_NEW(stream, coding.sizes, segments);
    SCRATCH_NEW(stream, coding.offsets, segments + 1);
    UPLOAD(stream, coding.codes, codes, SYMBOL_COUNT);
    if (coding.plan == PLAN_ECHOES && sampling_step(&coding.rows) > 1) {
        launch_find_echoes(stream, segments * SEGMENT_PIXELS, &(EchoSearch){coding.rows, 1});
    }
    launch_measure_segments(stream, segments, &coding);
    stream_scan_u32(stream, coding.sizes, coding.offsets, segments);
    coding.first_bit = writer->bit_count;
    const size_t bit_count = coding.first_bit + stream_read_u32(stream, coding.offsets, segments);

    const size_t word_count = divide_up(bit_count, 32) + BLOCK_TAIL / sizeof(uint32_t);
    SCRATCH_NEW(stream, coding.words, word_count);
    DEVICE_FILL(stream, coding.words, 0, word_count);
    launch_write_segments(stream, segments, &coding);
    if (!POOL_RESERVE(deflater->pool, deflater->buffer, deflater->buffer_size, word_count * sizeof(uint32_t),
                      error)) {
        return false;
    }
    DOWNLOAD(stream, deflater->buffer, coding.words, word_count);
    for (size_t at = 0; at < divide_up(writer->bit_count, 8); at++) {
        deflater->buffer[at] |= writer->bytes[at];
    }
    *writer = (BitWriter){deflater->buffer, bit_count};
    return stream_ok(stream, error);
}

// Every block ends on a byte: the last before the checksum, and the others by an empty stored block.
static void end_block(BitWriter *writer, HuffmanCode end, bool last, uint32_t adler) {
    put_bits(writer, end.bits, end.length + (last ? 0 : 3));
    writer->bit_count = divide_up(writer->bit_count, 8) * 8;
    put_bits(writer, last ? __builtin_bswap32(adler) : 0xFFFF0000, 32);
}

static bool compress_block(Deflater *deflater, Stream *stream, const uint8_t *pixels, uint32_t height,
                           Error *error) {
    const bool first = deflater->rows_done == 0,
               last = deflater->rows_done + height == deflater->shape.height;
    Survey survey;
    const FilteredRows rows = survey_block(deflater, stream, pixels, height, &survey);
    HuffmanCode codes[SYMBOL_COUNT] = {0};
    const Coding coding = {.rows = rows, .plan = choose_plan(&rows, &survey, codes)};
    deflater->adler = extend_adler(first ? 1 : deflater->adler, &rows, &survey);

    uint8_t header[sizeof(uint16_t) + LONGEST_BLOCK_HEADER] = {0};
    BitWriter writer = {header, 0};
    if (first) {
        put_bits(&writer, ZLIB_HEADER, 16);
    }
    huffman_write_header(codes, last, &writer);
    if (!write_symbols(deflater, stream, coding, codes, &writer, error)) {
        return false;
    }
    end_block(&writer, codes[END_OF_BLOCK], last, deflater->adler);
    deflater->sink(deflater->context, bytes_of(writer.bytes, writer.bit_count / 8), last);
    return true;
}

static bool finish_block(Deflater *deflater, Stream *stream, const uint8_t *pixels, uint32_t height,
                         Error *error) {
    const ScratchMark mark = stream_mark(stream);
    const bool ok = stream_ok(stream, error) && compress_block(deflater, stream, pixels, height, error);
    stream_release(stream, mark);
    deflater->rows_waiting = 0;
    deflater->rows_done += height;
    if (deflater->rows_done == deflater->shape.height) {
        deflater->rows_done = 0;
    } else if (ok) {
        const size_t row_size = picture_row_size(deflater->shape);
        if (!deflater->above.at) {
            ARENA_NEW(stream, deflater->arena, deflater->above, row_size);
        }
        stream_copy(stream, deflater->above.at, pixels + (height - 1) * row_size, row_size);
    }
    return ok;
}

// Blocks start at rows that the shape alone decides. One that comes whole is compressed where it lies.
bool deflate_rows(Deflater *deflater, Stream *stream, const void *pixels, uint32_t count, Error *error) {
    const PictureShape shape = deflater->shape;
    const size_t row_size = picture_row_size(shape);
    for (uint32_t done = 0; done < count && stream_ok(stream, error);) {
        const uint32_t height = min_u32(block_height(shape), shape.height - deflater->rows_done);
        const uint32_t taken = min_u32(count - done, height - deflater->rows_waiting);
        const uint8_t *block = (const uint8_t *)pixels + done * row_size;
        if (taken < height) {
            if (!deflater->waiting.at) {
                ARENA_NEW(stream, deflater->arena, deflater->waiting, block_height(shape) * row_size);
            }
            stream_copy(stream, DEVICE_OFFSET(deflater->waiting, deflater->rows_waiting * row_size).at, block,
                        taken * row_size);
            block = deflater->waiting.at;
        }
        done += taken;
        deflater->rows_waiting += taken;
        if (deflater->rows_waiting == height && !finish_block(deflater, stream, block, height, error)) {
            return false;
        }
    }
    return stream_ok(stream, error);
}
