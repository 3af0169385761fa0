#pragma once

#include "kernels/device/memory.h"

typedef struct Complex {
    ALIGNED(8) float re;
    float im;
} Complex;

DEVICE_POINTER(DeviceComplex, Complex);

PORTABLE Complex complex_of(float re, float im) {
    const Complex result = {re, im};
    return result;
}

PORTABLE Complex complex_add(Complex a, Complex b) {
    return complex_of(a.re + b.re, a.im + b.im);
}

PORTABLE Complex complex_sub(Complex a, Complex b) {
    return complex_of(a.re - b.re, a.im - b.im);
}

PORTABLE Complex complex_scale(Complex a, float factor) {
    return complex_of(a.re * factor, a.im * factor);
}

PORTABLE Complex complex_add_scaled(Complex a, Complex b, float factor) {
    return complex_of(fmaf(b.re, factor, a.re), fmaf(b.im, factor, a.im));
}

PORTABLE Complex complex_mul(Complex a, Complex b) {
    return complex_of(fmaf(a.re, b.re, -(a.im * b.im)), fmaf(a.re, b.im, a.im * b.re));
}

PORTABLE Complex complex_times_minus_i(Complex a) {
    return complex_of(a.im, -a.re);
}

// The real part of conj(a) b. The products are exact.
PORTABLE double complex_dot(Complex a, Complex b) {
    return (double)a.re * b.re + (double)a.im * b.im;
}
