#include "kernels/device/fft/fft.h"

#include "kernels/device/fft/list.h"

static bool has_small_factors(uint32_t length) {
    while (fft_radix(length) > 1) {
        length /= fft_radix(length);
    }
    return length == 1;
}

bool fft_check_length(uint32_t length, Error *error) {
    if (length < 1 || length > FFT_LONGEST_AXIS) {
        return FAIL(error, ERROR_INVALID, "an axis must have from 1 to %d samples, not %u", FFT_LONGEST_AXIS,
                    length);
    }
    uint32_t below = length, above = length;
    while (!has_small_factors(below)) {
        below--;
    }
    while (!has_small_factors(above)) {
        above++;
    }
    return below == length ||
           FAIL(error, ERROR_INVALID,
                "the samples along an axis must number a product of 2s, 3s and 5s, such as %u or %u, not %u",
                below, above, length);
}

static bool takes_one_pass(uint32_t length) {
    return count_ones(length) == 1 && length >= SHORTEST_FFT_LINE && length <= LONGEST_FFT_LINE;
}

static bool needs_spare(const Fft *fft) {
    bool needed = false;
    for (int axis = 0; axis < FFT_MOST_AXES; axis++) {
        needed |= !takes_one_pass(fft->shape[axis]) && fft_radix(fft->shape[axis]) < fft->shape[axis];
    }
    return needed;
}

size_t fft_estimate(const Fft *fft) {
    const size_t twiddles = (size_t)fft->shape[0] + fft->shape[1] + fft->shape[2];
    return (twiddles + (needs_spare(fft) ? fft_value_count(fft) : 0)) * sizeof(Complex);
}

void fft_open(Fft *fft, Stream *stream, Arena *arena) {
    for (int axis = 0; axis < FFT_MOST_AXES; axis++) {
        const uint32_t length = fft->shape[axis];
        if (length > 1) {
            ARENA_NEW(stream, arena, fft->twiddles[axis], length);
            launch_fft_twiddle(stream, length, &(FftPass){.twiddles = fft->twiddles[axis], .length = length});
        }
    }
    if (needs_spare(fft)) {
        ARENA_NEW(stream, arena, fft->spare, fft_value_count(fft));
    }
}

uint32_t fft_list_passes(const Fft *fft, DeviceComplex values, FftDirection direction,
                         FftPass passes[FFT_MOST_PASSES]) {
    uint32_t count = 0, stride = 1;
    for (int axis = FFT_MOST_AXES - 1; axis >= 0; stride *= fft->shape[axis--]) {
        FftPass pass = {values,           values, fft->twiddles[axis],
                        fft->shape[axis], stride, .sign = (float)direction};
        if (takes_one_pass(pass.length)) {
            passes[count++] = pass;
            continue;
        }
        for (pass.span = 1; pass.span < pass.length; pass.span *= fft_item_size(&pass)) {
            const bool last = pass.span * fft_item_size(&pass) == pass.length;
            pass.source = pass.target;
            pass.target = last || pass.source.at != values.at ? values : fft->spare;
            passes[count++] = pass;
        }
    }
    return count;
}

uint32_t fft_item_size(const FftPass *pass) {
    return pass->span ? fft_radix(pass->length / pass->span) : pass->length;
}

void fft_run(Stream *stream, FftPass pass, uint32_t first, uint32_t count) {
    pass.first = first;
    stream_run(stream, pass.span ? &kernel_fft_stage : &kernel_fft_lines, count, &pass);
}
