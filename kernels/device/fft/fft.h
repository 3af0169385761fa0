// Fourier transforms of complex64 grids, in place, with the same bytes on every device. Forward is NumPy's
// fftn. The inverse is not divided by the number of values.
//
// A transform is a list of passes. The caller runs them in order, and may cut each into ranges of items.
#pragma once

#include "kernels/device/fft/stages.h"
#include "kernels/device/stream.h"

enum { FFT_MOST_VALUES = 1 << 30, FFT_LONGEST_AXIS = 1 << 22, FFT_MOST_AXES = 3, FFT_MOST_PASSES = 30 };

typedef enum FftDirection { FFT_FORWARD = 1, FFT_INVERSE = -1 } FftDirection;

typedef struct Fft {
    uint32_t shape[FFT_MOST_AXES]; // the last is adjacent in memory; 1 for an axis that is not used
    uint32_t batch;                // grids, one after another
    DeviceComplex twiddles[FFT_MOST_AXES], spare;
} Fft;

// Whether it is a product of 2s, 3s and 5s. ERROR_INVALID names the nearest lengths that are.
bool fft_check_length(uint32_t length, Error *error);

static inline uint32_t fft_value_count(const Fft *fft) {
    return fft->batch * fft->shape[0] * fft->shape[1] * fft->shape[2];
}

// The frequency at an index of a transformed axis, as NumPy's fftfreq(length) x length.
PORTABLE int32_t fft_frequency(uint32_t index, uint32_t length) {
    return 2 * index < length ? (int32_t)index : (int32_t)index - (int32_t)length;
}

// The device memory that fft_open takes.
size_t fft_estimate(const Fft *fft);

// For an Fft whose shape and batch are set.
void fft_open(Fft *fft, Stream *stream, Arena *arena);

// Gives their number.
uint32_t fft_list_passes(const Fft *fft, DeviceComplex values, FftDirection direction,
                         FftPass passes[FFT_MOST_PASSES]);

// How many of the values one item of the pass reads and writes.
uint32_t fft_item_size(const FftPass *pass);

void fft_run(Stream *stream, FftPass pass, uint32_t first, uint32_t count);
