#pragma once

#include "kernels/device/fft/fft.h"
#include "kernels/simulate/pace.h"

// The passes of a Fourier transform.
static inline void pace_fft(Pace *pace, Stream *stream, const Fft *fft, DeviceComplex values,
                            FftDirection direction) {
    FftPass passes[FFT_MOST_PASSES];
    const uint32_t count = fft_list_passes(fft, values, direction, passes);
    for (uint32_t pass = 0; pass < count; pass++) {
        const uint32_t size = fft_item_size(&passes[pass]);
        const double cost = 3.0 * size * sizeof(Complex) * COST_OF_A_BYTE;
        for (Span span; pace_next(pace, fft_value_count(fft) / size, cost, &span);) {
            fft_run(stream, passes[pass], (uint32_t)span.first, span.count);
        }
    }
}
