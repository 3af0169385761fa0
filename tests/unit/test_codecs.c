// Bodies, arrays and images under damage, and archives past 16-bit counts. What sound files mean is tested
// through the API, where NumPy and Pillow write them.
#include <stdio.h>

#include "protocol/archives/zip_writer.h"
#include "protocol/arrays/npy.h"
#include "protocol/images/image.h"
#include "protocol/images/png_writer.h"
#include "protocol/requests/body.h"
#include "tests/unit/support/fixture.h"

#include <jpeglib.h>
#include <stdlib.h>
#include <zip.h>
#include <zlib.h>

#include "kernels/maths/maths.h"

enum { WIDTH = 19, HEIGHT = 11, PIXELS = WIDTH * HEIGHT };
static const char FORM_TYPE[] = "multipart/form-data; boundary=\"cut here\"";

static uint8_t *noise(Fixture *fixture, size_t size) {
    uint8_t *bytes = fixture_alloc(fixture, size, 1);
    for (size_t at = 0; at < size; at++) {
        bytes[at] = (uint8_t)random_bits(size, at);
    }
    return bytes;
}

static Bytes joined(Fixture *fixture, Output *output) {
    Bytes file;
    ASSERT_OK(fixture, output_join(output, &file, &fixture->error));
    return file;
}

static Bytes make_npy(Fixture *fixture) {
    Output output = {.pool = &fixture->pool};
    ASSERT_OK(fixture, npy_write(&(Array){DTYPE_INT16, 3, {2, 3, 4}, .data = noise(fixture, 48)}, &output,
                                 &fixture->error));
    return joined(fixture, &output);
}

static Bytes make_npz(Fixture *fixture) {
    const Column columns[] = {{"rays", .array = {DTYPE_FLOAT64, 2, {1, 6}, .data = noise(fixture, 48)}},
                              {"mode", .text = "größte"}};
    Output output = {.pool = &fixture->pool};
    ASSERT_OK(fixture, npz_write(columns, COUNT_OF(columns), &output, &fixture->error));
    return joined(fixture, &output);
}

static Bytes make_png(Fixture *fixture) {
    Output output = {.pool = &fixture->pool};
    PngWriter png = {.output = &output, .shape = {WIDTH, HEIGHT, PIXEL_GREY16}};
    png_writer_start(&png);
    png_writer_start_frame(&png);
    ASSERT_OK(fixture, png_writer_compress(&png, noise(fixture, (size_t)PIXELS * 2), &fixture->error));
    png_writer_finish(&png);
    return joined(fixture, &output);
}

static Bytes make_jpeg(Fixture *fixture, bool progressive) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned long size = 4096;
    uint8_t *file = fixture_alloc(fixture, size, 1), *row = noise(fixture, (size_t)PIXELS * 3);
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &file, &size);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    if (progressive) {
        jpeg_simple_progression(&jpeg);
    }
    jpeg_start_compress(&jpeg, TRUE);
    static const char EXIF[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0"; // on its side
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, (const uint8_t *)EXIF, sizeof EXIF);
    for (int y = 0; y < HEIGHT; y++, row += (size_t)WIDTH * 3) {
        jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return bytes_of(file, size);
}

static Bytes make_gzip(Fixture *fixture, Bytes content) {
    const size_t room = content.size + 1024;
    uint8_t *file = fixture_alloc(fixture, room, 1);
    z_stream zlib = {
        .next_in = (uint8_t *)content.data, .avail_in = content.size, .next_out = file, .avail_out = room};
    assert_int_equal(deflateInit2(&zlib, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
    assert_int_equal(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    deflateEnd(&zlib);
    return bytes_of(file, zlib.total_out);
}

static Bytes make_form(Fixture *fixture, Bytes file) {
    Output output = {.pool = &fixture->pool};
    output_text(
        &output,
        "--cut here\r\nContent-Disposition: form-data; name=\"params\"\r\n\r\n{}\r\n"
        "--cut here\r\ncontent-disposition: form-data; filename=\"a; name=params\"; name=file\r\n\r\n");
    output_write(&output, file.data, file.size);
    output_text(&output, "\r\n--cut here--");
    return joined(fixture, &output);
}

// Whether the body gives arrays. It is read from a block of just its size, for the sanitizers' sake.
static bool gives_arrays(Bytes raw, const char *content_type, Error *error) {
    Limits limits = DEFAULT_LIMITS;
    limits.max_upload = 1 << 20;
    uint8_t *copy = memcpy(malloc(raw.size), raw.data, raw.size);
    Pool pool = {0};
    Body body;
    Array array;
    Column *columns;
    size_t count;
    error->code = ERROR_NONE;
    const bool ok = body_unwrap(bytes_of(copy, raw.size), content_type, &limits, &pool, &body, error) &&
                    (body.kind == BODY_NPY   ? npy_read(body.file, &pool, &array, error)
                     : body.kind == BODY_NPZ ? npz_read(body.file, &limits, &pool, &columns, &count, error)
                                             : image_read(body.file, &limits, &pool, &array, error));
    pool_clear(&pool);
    free(copy);
    return ok;
}

static void assert_clients_fault(const Error *error) {
    assert_true(error->code == ERROR_UNREADABLE || error->code == ERROR_UNSUPPORTED ||
                error->code == ERROR_INVALID || error->code == ERROR_TOO_LARGE);
}

static void every_truncation_is_refused_and_no_damage_is_our_fault(void **state) {
    Fixture *fixture = *state;
    Error *error = &fixture->error;
    const Bytes npy = make_npy(fixture);
    const struct {
        Bytes file;
        const char *content_type;
    } cases[] = {
        {.file = npy},
        {.file = make_npz(fixture)},
        {.file = make_png(fixture)},
        {.file = make_jpeg(fixture, false)},
        {.file = make_jpeg(fixture, true)},
        {.file = make_gzip(fixture, npy)},
        {make_form(fixture, npy), FORM_TYPE},
        {make_gzip(fixture, make_form(fixture, make_gzip(fixture, npy))), FORM_TYPE},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const Bytes file = cases[index].file;
        ASSERT_OK(fixture, gives_arrays(file, cases[index].content_type, error));
        for (size_t size = 1; size < file.size; size++) {
            assert_false(gives_arrays(bytes_of(file.data, size), cases[index].content_type, error));
            assert_clients_fault(error);
        }
        uint8_t *damaged = fixture_alloc(fixture, file.size, 1);
        for (size_t trial = 0; trial < 4 * file.size; trial++) {
            memcpy(damaged, file.data, file.size);
            damaged[trial / 4] = (uint8_t)random_bits(index, trial);
            if (!gives_arrays(bytes_of(damaged, file.size), cases[index].content_type, error)) {
                assert_clients_fault(error);
            }
        }
    }
}

static void gzip_unpacks_up_to_the_limit_and_no_further(void **state) {
    Fixture *fixture = *state;
    Limits limits = DEFAULT_LIMITS;
    limits.max_upload = 3000001;
    const uint8_t *zeros = fixture_alloc(fixture, limits.max_upload + 1, 1);
    Body body;
    ASSERT_OK(fixture, body_unwrap(make_gzip(fixture, bytes_of(zeros, limits.max_upload)), NULL, &limits,
                                   &fixture->pool, &body, &fixture->error));
    assert_int_equal(body.file.size, limits.max_upload);
    assert_memory_equal(body.file.data, zeros, limits.max_upload);
    ASSERT_FAILS(fixture,
                 body_unwrap(make_gzip(fixture, bytes_of(zeros, limits.max_upload + 1)), NULL, &limits,
                             &fixture->pool, &body, &fixture->error),
                 ERROR_TOO_LARGE, "max-upload");
}

static void a_binary_stl_is_one_whatever_its_header_says(void **state) {
    Fixture *fixture = *state;
    static const char *const HEADERS[] = {"{\"a\": 1}", "[part 1]", "\x93NUMPY", "\x89PNG", "\x1F\x8B\x08"};
    for (size_t index = 0; index < COUNT_OF(HEADERS); index++) {
        uint8_t stl[84 + 50] = {[80] = 1};
        memcpy(stl, HEADERS[index], strlen(HEADERS[index]));
        Body body;
        ASSERT_OK(fixture, body_unwrap(bytes_of(stl, sizeof stl), NULL, &DEFAULT_LIMITS, &fixture->pool,
                                       &body, &fixture->error));
        assert_int_equal(body.kind, BODY_OTHER);
    }
}

static void libzip_reads_an_archive_of_70000_members(void **state) {
    Fixture *fixture = *state;
    enum { COUNT = 70000 };
    Output output = {.pool = &fixture->pool};
    ZipWriter writer = {.output = &output};
    char name[16], content[16] = "";
    for (int member = 0; member < COUNT; member++) {
        snprintf(name, sizeof name, "%d", member);
        zip_writer_add(&writer, name, (Bytes[]){bytes_of_text("no. "), {0}, bytes_of_text(name)}, 3,
                       output_write);
    }
    ASSERT_OK(fixture, zip_writer_finish(&writer, &fixture->error));
    const Bytes file = joined(fixture, &output);
    zip_t *archive =
        zip_open_from_source(zip_source_buffer_create(file.data, file.size, 0, NULL), ZIP_CHECKCONS, NULL);
    assert_non_null(archive);
    assert_int_equal(zip_get_num_entries(archive, 0), COUNT);
    zip_file_t *last = zip_fopen(archive, name, 0);
    assert_int_equal(zip_fread(last, content, sizeof content), strlen("no. 69999"));
    assert_string_equal(content, "no. 69999");
    assert_int_equal(zip_fclose(last), 0);
    zip_discard(archive);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_truncation_is_refused_and_no_damage_is_our_fault),
        UNIT_TEST(gzip_unpacks_up_to_the_limit_and_no_further),
        UNIT_TEST(a_binary_stl_is_one_whatever_its_header_says),
        UNIT_TEST(libzip_reads_an_archive_of_70000_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
