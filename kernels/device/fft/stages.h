// Stockham's FFT along one axis, as in Govindaraju et al., "High performance discrete Fourier transforms on
// graphics processors" (2008). Each stage joins `radix` transforms of `span` values into one, and writes them
// where the next stage reads them, so nothing is left to reorder. An inverse transform is the forward one
// between two conjugations.
#pragma once

#include "kernels/device/fft/butterflies.h"

// fft_lines takes the powers of two from the one to the other.
enum { SHORTEST_FFT_LINE = 64, LONGEST_FFT_LINE = 4096 };

typedef struct FftPass {
    DeviceComplex source, target;
    DeviceComplex twiddles;  // `length` of them: a stage's are at [leg x span + frequency]
    uint32_t length, stride; // of a line, and between its values
    uint32_t span;           // of a stage; 0 for whole lines
    float sign;              // -1 for the inverse
    uint32_t first;
} FftPass;

// Of the stage after which `rest` / radix transforms are left to join. 1 if `rest` has no such factor.
PORTABLE uint32_t fft_radix(uint32_t rest) {
    const uint32_t twos = rest & (0 - rest);
    return twos > 1 ? min_u32(twos, LARGEST_RADIX) : rest % 3 == 0 ? 3 : rest % 5 == 0 ? 5 : 1;
}

PORTABLE void fft_twiddle(const FftPass *args, uint32_t index) {
    const uint32_t place = args->first + index;
    uint32_t span = 1, joined = fft_radix(args->length);
    while (joined <= place) {
        span = joined;
        joined *= fft_radix(args->length / span);
    }
    const uint32_t leg = place / span, frequency = place % span;
    const SinCos turn = sincos_degrees(-360.0 * leg * frequency / joined);
    args->twiddles.at[place] = complex_of((float)turn.cos, (float)turn.sin);
}

PORTABLE size_t fft_line_start(const FftPass *args, uint32_t line) {
    return (size_t)(line / args->stride) * args->stride * args->length + line % args->stride;
}

PORTABLE Complex fft_signed(Complex value, float sign) {
    return complex_of(value.re, value.im * sign);
}

// ---- A stage at a time, for any length. The last stage writes where it reads, so it may work in place.

FFT_INLINE void fft_stage_of_radix(const FftPass *args, uint32_t item, uint32_t radix) {
    const uint32_t span = args->span, count = args->length / radix;
    const size_t stride = args->stride;
    const uint32_t row = item / args->stride, own = row % count, frequency = own % span;
    const size_t start = (size_t)(row / count) * stride * args->length + item % args->stride;
    Complex values[LARGEST_RADIX];
    FFT_UNROLLED for (uint32_t leg = 0; leg < radix; leg++) {
        values[leg] = fft_signed(args->source.at[start + (own + leg * count) * stride], args->sign);
    }
    butterfly(values, radix, args->twiddles.at + frequency, span);
    FFT_UNROLLED for (uint32_t leg = 0; leg < radix; leg++) {
        args->target.at[start + ((own - frequency) * radix + frequency + leg * span) * stride] =
            fft_signed(values[leg], args->sign);
    }
}

// One butterfly.
PORTABLE void fft_stage(const FftPass *args, uint32_t index) {
    const uint32_t item = args->first + index;
    switch (fft_radix(args->length / args->span)) {
    case 2:
        fft_stage_of_radix(args, item, 2);
        break;
    case 3:
        fft_stage_of_radix(args, item, 3);
        break;
    case 4:
        fft_stage_of_radix(args, item, 4);
        break;
    case 5:
        fft_stage_of_radix(args, item, 5);
        break;
    case 8:
        fft_stage_of_radix(args, item, 8);
        break;
    default:
        fft_stage_of_radix(args, item, 16);
    }
}

// ---- All stages at once, in place, with one pass over memory. lines.cu does the same on a GPU.

FFT_INLINE void fft_stage_of_line(const FftPass *args, const Complex *source, Complex *target, uint32_t span,
                                  uint32_t radix) {
    const size_t count = args->length / radix;
    for (size_t own = 0; own < count; own++) {
        const size_t frequency = own & (span - 1);
        Complex values[LARGEST_RADIX];
        FFT_UNROLLED for (size_t leg = 0; leg < radix; leg++) {
            values[leg] = source[own + leg * count];
        }
        butterfly(values, radix, args->twiddles.at + frequency, span);
        FFT_UNROLLED for (size_t leg = 0; leg < radix; leg++) {
            target[(own - frequency) * radix + frequency + leg * span] = values[leg];
        }
    }
}

#ifndef __CUDACC__
// One line.
PORTABLE void fft_lines(const FftPass *args, uint32_t index) {
    Complex lines[2][LONGEST_FFT_LINE], *source = lines[0], *target = lines[1];
#ifdef __clang_analyzer__ // which cannot tell that every stage fills the line
    memset(lines, 0, sizeof lines);
#endif
    Complex *values = args->target.at + fft_line_start(args, args->first + index);
    for (size_t place = 0; place < args->length; place++) {
        source[place] = fft_signed(values[place * args->stride], args->sign);
    }
    for (uint32_t span = 1; span < args->length; span *= LARGEST_RADIX) {
        const uint32_t rest = args->length / span;
        if (rest == 2) {
            fft_stage_of_line(args, source, target, span, 2);
        } else if (rest == 4) {
            fft_stage_of_line(args, source, target, span, 4);
        } else if (rest == 8) {
            fft_stage_of_line(args, source, target, span, 8);
        } else {
            fft_stage_of_line(args, source, target, span, 16);
        }
        Complex *spare = source;
        source = target;
        target = spare;
    }
    for (size_t place = 0; place < args->length; place++) {
        values[place * args->stride] = fft_signed(source[place], args->sign);
    }
}
#endif
