// Forward transforms of 2, 3, 4, 5, 8 and 16 values, in place. Every FFT kernel does its arithmetic here.
#pragma once

#include "kernels/device/fft/complex.h"

// The values stay in registers only if the radix is a constant and the loops over it are unrolled.
#if defined(__CUDA_ARCH__)
#define FFT_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define FFT_UNROLLED
#else
#define FFT_UNROLLED _Pragma("GCC unroll 16")
#endif
#ifdef __CUDACC__
#define FFT_INLINE PORTABLE
#else
#define FFT_INLINE PORTABLE __attribute__((always_inline))
#endif

enum { LARGEST_RADIX = 16 };

FFT_INLINE void butterfly_2(Complex *values) {
    const Complex first = values[0];
    values[0] = complex_add(first, values[1]);
    values[1] = complex_sub(first, values[1]);
}

FFT_INLINE void butterfly_3(Complex *values) {
    const Complex sum = complex_add(values[1], values[2]), middle = complex_add_scaled(values[0], sum, -0.5F);
    const Complex across = complex_times_minus_i(complex_sub(values[1], values[2]));
    values[0] = complex_add(values[0], sum);
    values[1] = complex_add_scaled(middle, across, 0.866025404F);
    values[2] = complex_add_scaled(middle, across, -0.866025404F);
}

FFT_INLINE void butterfly_4(Complex *values, size_t step) {
    const Complex a = values[0], b = values[step], c = values[2 * step], d = values[3 * step];
    const Complex even_sum = complex_add(a, c), even_gap = complex_sub(a, c);
    const Complex odd_sum = complex_add(b, d), odd_gap = complex_times_minus_i(complex_sub(b, d));
    values[0] = complex_add(even_sum, odd_sum);
    values[step] = complex_add(even_gap, odd_gap);
    values[2 * step] = complex_sub(even_sum, odd_sum);
    values[3 * step] = complex_sub(even_gap, odd_gap);
}

FFT_INLINE void butterfly_5(Complex *values) {
    const float cos_72 = 0.309016994F, cos_144 = -0.809016994F, sin_72 = 0.951056516F, sin_144 = 0.587785252F;
    const Complex outer = complex_add(values[1], values[4]), inner = complex_add(values[2], values[3]);
    const Complex outer_gap = complex_times_minus_i(complex_sub(values[1], values[4]));
    const Complex inner_gap = complex_times_minus_i(complex_sub(values[2], values[3]));
    const Complex first = complex_add_scaled(complex_add_scaled(values[0], outer, cos_72), inner, cos_144);
    const Complex second = complex_add_scaled(complex_add_scaled(values[0], outer, cos_144), inner, cos_72);
    const Complex first_gap = complex_add_scaled(complex_scale(outer_gap, sin_72), inner_gap, sin_144);
    const Complex second_gap = complex_add_scaled(complex_scale(outer_gap, sin_144), inner_gap, -sin_72);
    values[0] = complex_add(values[0], complex_add(outer, inner));
    values[1] = complex_add(first, first_gap);
    values[2] = complex_add(second, second_gap);
    values[3] = complex_sub(second, second_gap);
    values[4] = complex_sub(first, first_gap);
}

// Times exp(-2 pi i sixteenths / 16).
FFT_INLINE Complex turned_back(Complex value, size_t sixteenths) {
    const size_t rest = sixteenths % 4;
    const float cosine = rest == 1 ? 0.923879533F : rest == 2 ? 0.707106781F : 0.382683432F;
    const float sine = rest == 3 ? 0.923879533F : rest == 2 ? 0.707106781F : 0.382683432F;
    value = rest ? complex_mul(value, complex_of(cosine, -sine)) : value;
    value = sixteenths & 4 ? complex_times_minus_i(value) : value;
    return sixteenths & 8 ? complex_of(-value.re, -value.im) : value;
}

// Of 4 rows of 2 or 4 columns: down the columns, and then along the rows.
FFT_INLINE void butterfly_of_rows(Complex *values, size_t columns) {
    Complex grid[LARGEST_RADIX];
    FFT_UNROLLED for (size_t column = 0; column < columns; column++) {
        butterfly_4(values + column, columns);
        FFT_UNROLLED for (size_t row = 0; row < 4; row++) {
            grid[row * columns + column] =
                turned_back(values[row * columns + column], row * column * 4 / columns);
        }
    }
    FFT_UNROLLED for (size_t row = 0; row < 4; row++) {
        if (columns == 2) {
            butterfly_2(grid + row * columns);
        } else {
            butterfly_4(grid + row * columns, 1);
        }
        FFT_UNROLLED for (size_t column = 0; column < columns; column++) {
            values[4 * column + row] = grid[row * columns + column];
        }
    }
}

// Joins `radix` transforms of `span` values each, at one frequency: `twiddles` is the table plus that
// frequency.
FFT_INLINE void butterfly(Complex *values, uint32_t radix, const Complex *twiddles, uint32_t span) {
    if (span > 1) {
        FFT_UNROLLED for (size_t leg = 1; leg < radix; leg++) {
            values[leg] = complex_mul(values[leg], twiddles[leg * span]);
        }
    }
    if (radix == 2) {
        butterfly_2(values);
    } else if (radix == 3) {
        butterfly_3(values);
    } else if (radix == 4) {
        butterfly_4(values, 1);
    } else if (radix == 5) {
        butterfly_5(values);
    } else {
        butterfly_of_rows(values, radix / 4);
    }
}
