// The PNG compressor against zlib and the PNG reader, and that reader against libpng's compressor.
#include "kernels/deflate/deflate.h"
#include "kernels/deflate/huffman.h"
#include "protocol/images/image.h"
#include "protocol/images/png_rows.h"
#include "protocol/images/png_writer.h"
#include "tests/unit/support/fixture.h"

#include <zlib.h>

typedef enum Pattern { NOISE, FLAT, GREY_SPECKS, SHORT_RUNS, STRIPES, ONE_NOISY_ROW, PATTERN_COUNT } Pattern;

static uint32_t paint(Pattern pattern, uint32_t x, uint32_t y) {
    const uint32_t random = random_bits(y, x);
    switch (pattern) {
    case NOISE:
        return random;
    case FLAT:
        return 0x80C04020;
    case GREY_SPECKS:
        return (100 + random % 16) * 0x010101;
    case SHORT_RUNS:
        return random_bits(y / 2, x / (1 + y % 97)) % 3 * 0x01020304;
    case STRIPES:
        return (x % 5 * 0x11070301) * (y % 3);
    default:
        return y == 1 ? random : 0;
    }
}

static uint8_t *paint_picture(Fixture *fixture, PictureShape shape, Pattern pattern) {
    const size_t size = pixel_size_in_memory(shape.type);
    uint8_t *pixels = fixture_alloc(fixture, shape.height, picture_row_size(shape));
    for (size_t at = 0; at < (size_t)shape.width * shape.height; at++) {
        const uint32_t pixel = paint(pattern, at % shape.width, at / shape.width);
        memcpy(pixels + at * size, &pixel, size);
    }
    return pixels;
}

static void take_stream(void *png, Bytes bytes, bool last) {
    png_writer_data(png, bytes, last);
}

// In bands of `band` rows on the device, or by libpng if that is 0.
static Bytes encode(Fixture *fixture, PictureShape shape, const uint8_t *pixels, uint32_t band) {
    Output output = {.pool = &fixture->pool};
    PngWriter png = {.output = &output, .shape = shape};
    png_writer_start(&png);
    png_writer_start_frame(&png);
    if (band == 0) {
        ASSERT_OK(fixture, png_writer_compress(&png, pixels, &fixture->error));
    }
    Stream *stream = fixture->stream;
    Arena arena = {0};
    Deflater deflater = {
        .shape = shape, .sink = take_stream, .context = &png, .arena = &arena, .pool = &fixture->pool};
    const size_t row_size = picture_row_size(shape);
    DeviceU8 rows;
    ARENA_NEW(stream, &arena, rows, band * row_size);
    for (uint32_t y = 0; band > 0 && y < shape.height; y += band) {
        const uint32_t count = min_u32(band, shape.height - y);
        UPLOAD(stream, rows, pixels + y * row_size, count * row_size);
        ASSERT_OK(fixture, deflate_rows(&deflater, stream, rows.at, count, &fixture->error));
    }
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    arena_clear(&arena);
    png_writer_finish(&png);
    Bytes file;
    ASSERT_OK(fixture, output_join(&output, &file, &fixture->error));
    return file;
}

// libpng forgives a wrong Adler sum after the last row, and zlib does not.
static void assert_sound_stream(Fixture *fixture, Bytes file, PictureShape shape) {
    uint8_t *packed = fixture_alloc(fixture, file.size, 1);
    uLong packed_size = 0;
    for (const uint8_t *chunk = file.data + 8; chunk < file.data + file.size;) {
        const size_t length = (size_t)chunk[1] << 16 | chunk[2] << 8 | chunk[3];
        if (memcmp(chunk + 4, "IDAT", 4) == 0) {
            memcpy(packed + packed_size, chunk + 8, length);
            packed_size += length;
        }
        chunk += length + 12;
    }
    const uLong expected = (uLong)shape.height * (shape.width * pixel_size_in_file(shape.type) + 1);
    uLong size = expected, used = packed_size;
    assert_int_equal(uncompress2(fixture_alloc(fixture, size, 1), &size, packed, &used), Z_OK);
    assert_int_equal(size, expected);
    assert_int_equal(used, packed_size);
}

static void assert_shows(Fixture *fixture, Bytes file, PictureShape shape, const uint8_t *pixels) {
    assert_sound_stream(fixture, file, shape);
    Array image;
    ASSERT_OK(fixture, image_read(file, &DEFAULT_LIMITS, &fixture->pool, &image, &fixture->error));
    const size_t count = (size_t)shape.width * shape.height, size = pixel_size_in_file(shape.type);
    assert_int_equal(image.shape[1], shape.width);
    assert_int_equal(array_bytes(&image), count * size);
    size_t wrong = 0;
    for (size_t at = 0; at < count; at++) {
        wrong += memcmp((const uint8_t *)image.data + at * size,
                        pixels + at * pixel_size_in_memory(shape.type), size) != 0;
    }
    assert_int_equal(wrong, 0);
}

static void every_type_and_pattern_comes_back_at_odd_sizes(void **state) {
    Fixture *fixture = *state;
    static const uint32_t SIZES[][2] = {{1, 1},  {2, 3},   {31, 5},  {32, 4},   {33, 7},   {66, 9},
                                        {87, 3}, {260, 2}, {1, 300}, {261, 98}, {517, 301}};
    for (size_t size = 0; size < COUNT_OF(SIZES); size++) {
        for (PixelType type = PIXEL_GREY8; type <= PIXEL_RGBA; type++) {
            for (Pattern pattern = NOISE; pattern < PATTERN_COUNT; pattern++) {
                const PictureShape shape = {SIZES[size][0], SIZES[size][1], type};
                const uint8_t *pixels = paint_picture(fixture, shape, pattern);
                assert_shows(fixture, encode(fixture, shape, pixels, shape.height), shape, pixels);
                pool_clear(&fixture->pool);
            }
        }
    }
}

static void runs_of_every_length_come_back(void **state) {
    Fixture *fixture = *state;
    for (PixelType type = PIXEL_GREY8; type <= PIXEL_RGBA; type++) {
        const PictureShape shape = {600, 1200, type};
        uint8_t *pixels = fixture_alloc(fixture, shape.height, picture_row_size(shape));
        for (uint32_t x = 0; x < shape.width; x++) {
            pixels[(2 * (size_t)x * shape.width + x) * pixel_size_in_memory(type)] = 200;
        }
        assert_shows(fixture, encode(fixture, shape, pixels, shape.height), shape, pixels);
    }
}

static void bytes_do_not_depend_on_the_bands(void **state) {
    Fixture *fixture = *state;
    const PictureShape shape = {16384, 259, PIXEL_RGB}; // three blocks
    const uint8_t *pixels = paint_picture(fixture, shape, SHORT_RUNS);
    const Bytes whole = encode(fixture, shape, pixels, shape.height);
    assert_shows(fixture, whole, shape, pixels);
    static const uint32_t BANDS[] = {1, 100, 128, 200};
    for (size_t band = 0; band < COUNT_OF(BANDS); band++) {
        const Bytes banded = encode(fixture, shape, pixels, BANDS[band]);
        assert_int_equal(banded.size, whole.size);
        assert_memory_equal(banded.data, whole.data, whole.size);
    }
}

static void libpng_writes_the_same_pixels(void **state) {
    Fixture *fixture = *state;
    for (PixelType type = PIXEL_GREY8; type <= PIXEL_RGBA; type++) {
        const PictureShape shape = {411, 333, type};
        const uint8_t *pixels = paint_picture(fixture, shape, NOISE);
        assert_shows(fixture, encode(fixture, shape, pixels, 0), shape, pixels);
    }
}

// Otherwise libpng would read them, with the same result.
static void sound_files_are_read_the_quick_way(void **state) {
    Fixture *fixture = *state;
    const PictureShape shape = {411, 333, PIXEL_RGBA};
    const PngRows rows = {shape.height, picture_row_size(shape), 4, 1};
    const size_t first_data = 33; // after the signature and the header
    const uint8_t *pixels = paint_picture(fixture, shape, NOISE);
    const Bytes file = encode(fixture, shape, pixels, 0);
    const Bytes chunks = bytes_of(file.data + first_data, file.size - first_data);
    uint8_t *samples = fixture_alloc(fixture, rows.count, rows.size);
    assert_true(png_rows_read(chunks, rows, &fixture->pool, samples));
    assert_memory_equal(samples, pixels, rows.count * rows.size);
    assert_false(png_rows_read(bytes_of(chunks.data, chunks.size - 1), rows, &fixture->pool, samples));
}

static void sizes_are_near_libpngs(void **state) {
    Fixture *fixture = *state;
    static const struct {
        Pattern pattern;
        double ratio;
    } CASES[] = {{NOISE, 1.01}, {GREY_SPECKS, 1.35}, {FLAT, 1.8}};
    const PictureShape shape = {1000, 400, PIXEL_RGB};
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        const uint8_t *pixels = paint_picture(fixture, shape, CASES[index].pattern);
        const double most = CASES[index].ratio * (double)encode(fixture, shape, pixels, 0).size;
        assert_in_range(encode(fixture, shape, pixels, shape.height).size, 1, (size_t)most);
    }
}

static void codes_stay_complete_and_short_for_the_steepest_counts(void **state) {
    (void)state;
    uint32_t counts[SYMBOL_COUNT] = {1, 1};
    for (uint32_t symbol = 2; symbol < 40; symbol++) {
        counts[symbol] = counts[symbol - 1] + counts[symbol - 2];
    }
    HuffmanCode codes[SYMBOL_COUNT];
    huffman_choose_codes(counts, codes);
    uint32_t space = 0;
    for (uint32_t symbol = 0; symbol < 40; symbol++) {
        assert_in_range(codes[symbol].length, 1, 15);
        space += 1U << (15 - codes[symbol].length);
    }
    assert_int_equal(space, 1U << 15);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_type_and_pattern_comes_back_at_odd_sizes),
        UNIT_TEST(runs_of_every_length_come_back),
        UNIT_TEST(bytes_do_not_depend_on_the_bands),
        UNIT_TEST(libpng_writes_the_same_pixels),
        UNIT_TEST(sound_files_are_read_the_quick_way),
        UNIT_TEST(sizes_are_near_libpngs),
        cmocka_unit_test(codes_stay_complete_and_short_for_the_steepest_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
