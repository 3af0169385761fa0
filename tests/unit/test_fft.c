// The FFT against a float64 sum.
#include <complex.h>

#include "kernels/device/fft/fft.h"
#include "tests/unit/support/fixture.h"

typedef struct Trial {
    Fft fft;
    Complex *input, *output;
} Trial;

// Each pass is cut in two, as a job may cut it.
static Trial transform(Fixture *fixture, Fft fft, FftDirection direction) {
    Stream *stream = fixture->stream;
    const uint32_t count = fft_value_count(&fft);
    Trial trial = {fft, fixture_alloc(fixture, count, sizeof(Complex)),
                   fixture_alloc(fixture, count, sizeof(Complex))};
    for (uint32_t index = 0; index < count; index++) {
        trial.input[index] = complex_of(random_unit(1, index) - 0.5F, random_unit(2, index) - 0.5F);
    }
    DeviceComplex values;
    SCRATCH_NEW(stream, values, count);
    UPLOAD(stream, values, trial.input, count);
    fft_open(&fft, stream, stream_scratch(stream));
    FftPass passes[FFT_MOST_PASSES];
    for (uint32_t pass = 0, total = fft_list_passes(&fft, values, direction, passes); pass < total; pass++) {
        const uint32_t items = count / fft_item_size(&passes[pass]), cut = items / 3;
        fft_run(stream, passes[pass], 0, cut);
        fft_run(stream, passes[pass], cut, items - cut);
    }
    DOWNLOAD(stream, trial.output, values, count);
    ASSERT_OK(fixture, stream_finish(stream, &fixture->error));
    return trial;
}

static double complex summed(const Trial *trial, uint32_t at, FftDirection direction) {
    const uint32_t *shape = trial->fft.shape, size = shape[0] * shape[1] * shape[2];
    double complex sum = 0;
    for (uint32_t index = 0; index < size; index++) {
        double turns = 0;
        for (uint32_t axis = 3, stride = 1; axis-- > 0; stride *= shape[axis]) {
            turns += (double)(index / stride % shape[axis]) * (at / stride % shape[axis]) / shape[axis];
        }
        const Complex value = trial->input[at / size * size + index];
        sum += (value.re + I * (double)value.im) * cexp(-2 * PI * I * direction * (turns - floor(turns)));
    }
    return sum;
}

// At some frequencies by the sum, and at all of them by Parseval's theorem.
static void check(Fixture *fixture, Fft fft, FftDirection direction) {
    const Trial trial = transform(fixture, fft, direction);
    const uint32_t count = fft_value_count(&fft), size = count / fft.batch;
    for (uint32_t probe = 0; probe < 12; probe++) {
        const uint32_t at = (uint32_t)(random_bits(size, probe) % count);
        const Complex value = trial.output[at];
        assert_true(cabs(value.re + I * (double)value.im - summed(&trial, at, direction)) <
                    3e-7 * sqrt(size));
    }
    double before = 0, after = 0;
    for (uint32_t index = 0; index < count; index++) {
        before += complex_dot(trial.input[index], trial.input[index]);
        after += complex_dot(trial.output[index], trial.output[index]);
    }
    assert_true(fabs(after / (before * size) - 1) < 5e-7);
}

static void every_short_length_is_transformed_or_refused(void **state) {
    Fixture *fixture = *state;
    uint32_t taken = 0;
    for (uint32_t length = 1; length <= 400; length++) {
        if (fft_check_length(length, &fixture->error)) {
            check(fixture, (Fft){.shape = {1, 1, length}, .batch = 2},
                  length % 4 ? FFT_FORWARD : FFT_INVERSE);
            taken++;
        }
    }
    assert_int_equal(taken, 61);
    ASSERT_FAILS(fixture, fft_check_length(127, &fixture->error), ERROR_INVALID, "125 or 128");
}

static void powers_of_two_are_transformed_along_every_axis(void **state) {
    for (uint32_t length = 32; length <= 16384; length *= 2) {
        check(*state, (Fft){.shape = {1, 1, length}, .batch = 3}, FFT_FORWARD);
        check(*state, (Fft){.shape = {1, length, 3}, .batch = 2}, FFT_INVERSE);
    }
    check(*state, (Fft){.shape = {64, 6, 64}, .batch = 1}, FFT_FORWARD);
    check(*state, (Fft){.shape = {10, 64, 24}, .batch = 2}, FFT_INVERSE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_short_length_is_transformed_or_refused),
        UNIT_TEST(powers_of_two_are_transformed_along_every_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
