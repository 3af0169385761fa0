// Pictures of a condensate: pixels in one and two dimensions, and a volume in three.
#pragma once

#include "kernels/render/scalars/scalars.h"
#include "kernels/simulate/condensate/field.h"

typedef struct WavePainting {
    WaveField field;
    double low, high; // the densities at the ends of the colour map, or of the plot
    DeviceColors colormap;
    Color background;
    uint32_t width, height;
    DeviceColors pixels;
} WavePainting;

PORTABLE uint32_t wrapped(int32_t index, uint32_t length) {
    return (uint32_t)(index + 2 * (int32_t)length) % length;
}

// Catmull and Rom's weight for the sample `tap` - 1, at `share` of the way from sample 0 to sample 1.
PORTABLE float cubic_weight(int32_t tap, float share) {
    const float away = fabsf(share - (float)(tap - 1));
    return away < 1 ? fmaf(fmaf(1.5F, away, -2.5F) * away, away, 1)
                    : fmaf(fmaf(fmaf(-0.5F, away, 2.5F), away, -4), away, 2);
}

// Between the samples along x, at index `y`.
PORTABLE Complex psi_along_x(const WaveField *field, double x, uint32_t y) {
    const uint32_t *shape = field->grid.shape;
    Complex sum = complex_of(0, 0);
    for (int32_t tap = 0; tap < 4; tap++) {
        const uint32_t cell = wrapped((int32_t)floor(x) + tap - 1, shape[0]) * shape[1] + y;
        sum = complex_add_scaled(sum, field->psi.at[cell], cubic_weight(tap, (float)(x - floor(x))));
    }
    return sum;
}

PORTABLE float density_share(const WavePainting *args, Complex psi) {
    return (float)((complex_dot(psi, psi) - args->low) / (args->high - args->low));
}

// The density from above, with x to the right and y up, as large as fits.
PORTABLE Color map_pixel(const WavePainting *args, uint32_t column, uint32_t row) {
    const WaveGrid *grid = &args->field.grid;
    const double pixel = max_f64(grid->shape[0] * grid->spacing[0] / args->width,
                                 grid->shape[1] * grid->spacing[1] / args->height);
    const double x = 0.5 * grid->shape[0] + (column + 0.5 - 0.5 * args->width) * pixel / grid->spacing[0];
    const double y = 0.5 * grid->shape[1] - (row + 0.5 - 0.5 * args->height) * pixel / grid->spacing[1];
    if (!(x >= 0 && x <= grid->shape[0] && y >= 0 && y <= grid->shape[1])) {
        return args->background;
    }
    Complex psi = complex_of(0, 0);
    for (int32_t tap = 0; tap < 4; tap++) {
        const Complex part =
            psi_along_x(&args->field, x, wrapped((int32_t)floor(y) + tap - 1, grid->shape[1]));
        psi = complex_add_scaled(psi, part, cubic_weight(tap, (float)(y - floor(y))));
    }
    return args->colormap
        .at[(uint32_t)clamp_f32(density_share(args, psi) * (float)COLORMAP_SIZE, 0, COLORMAP_SIZE - 1)];
}

// Red at 0, and then through green and blue.
PORTABLE Vec3 phase_color(Complex psi) {
    const double size = sqrt(complex_dot(psi, psi));
    const float cosine = size > 0 ? (float)(psi.re / size) : 0, sine = size > 0 ? (float)(psi.im / size) : 0;
    const Vec3 swing = vec3(cosine, fmaf(0.866F, sine, -0.5F * cosine), fmaf(-0.866F, sine, -0.5F * cosine));
    const Vec3 shade = vec3_add_scaled(vec3(0.56F, 0.56F, 0.56F), swing, 0.36F);
    return light_filtered(shade, shade);
}

// The area under the density, in the colour of the phase. It stands on a line at the bottom.
PORTABLE Color plot_pixel(const WavePainting *args, uint32_t column, uint32_t row) {
    const int samples = 8;
    const float margin = 0.05F * (float)args->height, above = (float)(args->height - 1 - row) - margin;
    Vec3 light = vec3(0, 0, 0);
    float cover = 0;
    for (int sample = 0; sample < samples && above > -2; sample++) {
        const double x = (column + (sample + 0.5) / samples) * args->field.grid.shape[0] / args->width;
        const Complex psi = psi_along_x(&args->field, x, 0);
        const float top = density_share(args, psi) * ((float)args->height - margin);
        const float share = (above < 0 ? 1 : clamp_f32(top - above, 0, 1)) / (float)samples;
        light = vec3_add_scaled(light, above < 0 ? vec3(0.2F, 0.2F, 0.2F) : phase_color(psi), share);
        cover += share;
    }
    cover = min_f32(cover, 1);
    return cover == 0 ? args->background
           : args->background.a
               ? color_of_linear(vec3_add_scaled(light, linear_of_color(args->background), 1 - cover), 255)
               : color_of_linear(vec3_scale(light, 1 / cover), (uint8_t)fmaf(cover, 255, 0.5F));
}

PORTABLE void condensate_paint(const WavePainting *args, uint32_t index) {
    const uint32_t pixel = args->field.first + index, column = pixel % args->width, row = pixel / args->width;
    args->pixels.at[pixel] =
        args->field.grid.rank == 1 ? plot_pixel(args, column, row) : map_pixel(args, column, row);
}

typedef struct VortexMarking {
    WaveField field;
    double low, high;
    double curl; // at which a vortex line begins
    DeviceF32 values;
} VortexMarking;

// The density's share of the scale, up to 1; or more where the current curls, as it does in a vortex's core.
PORTABLE void condensate_mark(const VortexMarking *args, uint32_t index) {
    const WaveGrid *grid = &args->field.grid;
    const Complex *psi = args->field.psi.at;
    const uint32_t cell = args->field.first + index;
    const WaveIndex place = wave_index(grid, cell);
    double re[3], im[3];
    uint32_t stride = 1;
    for (int axis = 2; axis >= 0; stride *= grid->shape[axis--]) {
        const uint32_t at = place.along[axis], last = grid->shape[axis] - 1;
        const Complex rise = complex_sub(psi[at == last ? cell - last * stride : cell + stride],
                                         psi[at == 0 ? cell + last * stride : cell - stride]);
        re[axis] = rise.re / (2 * grid->spacing[axis]);
        im[axis] = rise.im / (2 * grid->spacing[axis]);
    }
    const double curl = dvec3_length(dvec3_cross(dvec3(re[0], re[1], re[2]), dvec3(im[0], im[1], im[2])));
    const double share = (complex_dot(psi[cell], psi[cell]) - args->low) / (args->high - args->low);
    args->values.at[cell] = (float)max_f64(clamp_f64(share, 0, 1), min_f64(curl / args->curl, 4));
}
