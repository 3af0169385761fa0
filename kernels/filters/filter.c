#include "kernels/filters/filter.h"

#include "kernels/filters/list.h"
#include "kernels/maths/transcendental.h"

// Costs count a multiply and add of one value as 1.
enum { COST_OF_RAY = 1024, COST_OF_ITEM = 64, COST_OF_WEIGHT = 3, BAND_VALUES_PER_RAY = 16 };

// Where a Gaussian is cut off, as in SciPy.
static const double SIGMAS_REACHED = 4;

// ---- Planning.

DType filter_input_dtype(FilterKind kind, DType given) {
    return kind == FILTER_MEDIAN || given == DTYPE_BOOL ? given : summed_dtype(given);
}

static bool has_windows(const Filter *filter) {
    return filter->spec.kind == FILTER_BILATERAL || filter->spec.kind == FILTER_MEDIAN;
}

// Taps that the mirrors bring to the same sample are added up, so the radius stays under the axis's length.
static const float *gaussian_weights(double sigma, AxisBlur *blur, Pool *pool, Error *error) {
    const uint32_t reach = (uint32_t)(SIGMAS_REACHED * sigma + 0.5);
    const uint32_t radius = blur->radius = min_u32(reach, blur->length - 1);
    double *folded = pool_zeroed(pool, radius + 1, sizeof *folded, error), total = 1;
    float *weights = folded ? pool_alloc(pool, 2 * radius + 1, sizeof *weights, error) : NULL;
    if (!weights) {
        return NULL;
    }
    folded[0] = 1;
    for (uint32_t tap = 1; tap <= reach; tap++) {
        const double weight = exp_f64(-0.5 * (tap / sigma) * (tap / sigma));
        const uint32_t place = mirrored(tap, blur->length);
        folded[place] += place == 0 ? 2 * weight : weight;
        total += 2 * weight;
    }
    for (uint32_t tap = 0; tap <= radius; tap++) {
        weights[radius - tap] = weights[radius + tap] = (float)(folded[tap] / total);
    }
    pool_free(pool, folded);
    return weights;
}

static bool prepare_blurs(Filter *filter, Pool *pool, Error *error) {
    const Samples *samples = &filter->samples;
    const uint32_t lengths[] = {samples->layers, samples->rows, samples->columns};
    uint32_t stride = samples->channels;
    for (int axis = FILTER_AXES - 1; axis >= 0; stride *= lengths[axis--]) {
        filter->blurs[axis] = (AxisBlur){.length = lengths[axis], .stride = stride, .count = lengths[axis]};
        filter->weights[axis] = gaussian_weights(filter->spec.sigma[axis], &filter->blurs[axis], pool, error);
        if (!filter->weights[axis]) {
            return false;
        }
    }
    return true;
}

static float falloff(double sigma) {
    return (float)min_f64(0.5 / (sigma * sigma * LN_2 * WEIGHT_HALVINGS), 1e30);
}

static uint32_t plane_count(const Windows *windows) {
    return windows->form == PLANE_OF_PIXELS ? 1
                                            : windows->samples.channels * (windows->value_bits == 64 ? 2 : 1);
}

// In all the planes of a band.
static uint64_t padded_words(const Windows *windows, uint32_t layers) {
    return (uint64_t)plane_count(windows) * (layers + 2 * windows->radius.layers) * windows->padded.rows *
           windows->padded.columns;
}

static uint32_t fewest_layers(const Filter *filter) {
    return min_u32(FILTER_RUN, filter->samples.layers);
}

static bool prepare_windows(Filter *filter, Error *error) {
    const FilterSpec *spec = &filter->spec;
    const Samples *samples = &filter->samples;
    const bool has_pixels = !spec->is_volume && samples->dtype == DTYPE_UINT8 &&
                            (samples->channels == 3 || samples->channels == 4);
    filter->windows = (Windows){
        .samples = *samples,
        .radius = {spec->radius[0], spec->radius[1], spec->radius[2]},
        .value_bits = 8 * (uint32_t)dtype_size(samples->dtype),
        .form = spec->kind == FILTER_MEDIAN ? PLANES_OF_KEYS
                : has_pixels                ? PLANE_OF_PIXELS
                                            : PLANES_OF_FLOATS,
        .padded = {.rows = samples->rows + 2 * spec->radius[1],
                   .columns =
                       (uint32_t)divide_up(samples->columns, FILTER_RUN) * FILTER_RUN + 2 * spec->radius[2]},
        .layer_falloff = falloff(spec->sigma[0]),
        .row_falloff = falloff(spec->sigma[1]),
        .column_falloff = falloff(spec->sigma[2]),
        .value_falloff = falloff(spec->sigma_value),
    };
    return padded_words(&filter->windows, fewest_layers(filter)) <= INT32_MAX ||
           FAIL(error, ERROR_WORK_LIMIT,
                "array: a few layers along its first axis, with the window's margins, have over %d values; "
                "put its longest axis first",
                INT32_MAX);
}

bool filter_prepare(Filter *filter, const FilterSpec *spec, Pool *pool, Error *error) {
    const DeviceArray *array = spec->array;
    const uint32_t axes = spec->is_volume ? 3 : 2;
    const bool selects = spec->kind == FILTER_MEDIAN;
    *filter = (Filter){
        .spec = *spec,
        .samples = {.dtype = selects ? array->dtype : summed_dtype(array->dtype),
                    .layers = (uint32_t)array->shape[0],
                    .rows = spec->is_volume ? (uint32_t)array->shape[1] : 1,
                    .columns = (uint32_t)array->shape[axes - 1],
                    .channels = array->rank > axes ? (uint32_t)array->shape[axes] : 1},
        .dtype = selects ? array->dtype : DTYPE_FLOAT32,
    };
    if (!spec->is_volume) {
        FilterSpec *own = &filter->spec;
        own->sigma[2] = own->sigma[1];
        own->radius[2] = own->radius[1];
        own->sigma[1] = own->radius[1] = 0;
    }
    return spec->kind == FILTER_GAUSSIAN ? prepare_blurs(filter, pool, error)
                                         : !has_windows(filter) || prepare_windows(filter, error);
}

// ---- Memory. The first buffer takes a band's results. The second has its planes, or a blur's other axis.

static size_t buffer_size(const Filter *filter, int buffer, uint32_t layers) {
    const Samples *samples = &filter->samples;
    if (buffer == 1 && filter->spec.kind != FILTER_GAUSSIAN) {
        return has_windows(filter) ? padded_words(&filter->windows, layers) * sizeof(uint32_t) : 0;
    }
    return dtype_size(filter->dtype) * layers * samples->rows * samples->columns * samples->channels;
}

size_t filter_estimate(const Filter *filter) {
    return buffer_size(filter, 0, fewest_layers(filter)) + buffer_size(filter, 1, fewest_layers(filter));
}

void filter_start(Filter *filter, Stream *stream, Arena *arena) {
    const size_t layer_bytes =
        max_u64(buffer_size(filter, 0, 1), buffer_size(filter, 1, 1) - buffer_size(filter, 1, 0));
    const uint64_t affordable =
        sizeof(float) * stream_slice(stream) * BAND_VALUES_PER_RAY / max_u64(layer_bytes, 1);
    filter->band_layers =
        (uint32_t)min_u64(max_u64(affordable / FILTER_RUN, 1) * FILTER_RUN, filter->samples.layers);
    filter->samples.values.at = device_array_whole(stream, arena, filter->spec.array);
    for (int buffer = 0; buffer < 2 && buffer_size(filter, buffer, filter->band_layers) > 0; buffer++) {
        ARENA_NEW(stream, arena, filter->buffers[buffer], buffer_size(filter, buffer, filter->band_layers));
    }
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        AxisBlur *blur = &filter->blurs[axis];
        UPLOAD_NEW(stream, arena, blur->weights, filter->weights[axis], 2 * blur->radius + 1);
    }
    filter->results = filter->buffers[0].at;
}

// ---- The passes of a band.

static void add_pass(Filter *filter, const Kernel *kernel, uint32_t *args, uint64_t count, uint64_t cost) {
    filter->passes[filter->pass_count++] = (FilterPass){kernel, args, (uint32_t)count, COST_OF_ITEM + cost};
}

// The first axis always has a pass, since that is what reads the band from the input.
static void plan_blurs(Filter *filter) {
    DeviceU8 source = filter->samples.values;
    filter->blurs[0].start = filter->band.start;
    filter->blurs[0].count = filter->band.layers;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        AxisBlur *blur = &filter->blurs[axis];
        if (axis == 0 || blur->radius > 0) {
            blur->source = source;
            blur->dtype = axis == 0 ? filter->samples.dtype : DTYPE_FLOAT32;
            source = filter->buffers[filter->pass_count % 2];
            blur->target.at = (float *)source.at;
            add_pass(filter, &kernel_blur_axis, &blur->first,
                     filter_band_values(filter) / blur->count * divide_up(blur->count, FILTER_RUN),
                     FILTER_RUN * (2ULL * blur->radius + 1));
        }
    }
    filter->results = source.at;
}

static void plan_sobel(Filter *filter) {
    const bool is_volume = filter->spec.is_volume;
    const uint64_t runs = divide_up(filter->band.layers, is_volume ? (int)SOBEL_VOLUME_RUN : (int)FILTER_RUN);
    filter->sobel =
        (Sobel){.samples = filter->samples, .band = filter->band, .target = {(float *)filter->buffers[0].at}};
    add_pass(filter, is_volume ? &kernel_sobel_volume : &kernel_sobel_image, &filter->sobel.first,
             filter_band_values(filter) / filter->band.layers * runs, COST_OF_ITEM);
}

static void plan_windows(Filter *filter) {
    Windows *windows = &filter->windows;
    const Samples *samples = &filter->samples;
    const Extent radius = windows->radius;
    windows->samples = *samples;
    windows->band = filter->band;
    windows->padded.layers = filter->band.layers + 2 * radius.layers;
    windows->planes.at = (uint32_t *)filter->buffers[1].at;
    windows->target = filter->buffers[0];
    const uint64_t lines = padded_words(windows, filter->band.layers) / windows->padded.columns;
    add_pass(filter, &kernel_pad_band, &windows->first, lines * pad_items_in_line(windows),
             (FILTER_RUN - 1) * (uint64_t)COST_OF_ITEM);

    const uint64_t runs = divide_up(samples->columns, FILTER_RUN) * samples->rows * filter->band.layers;
    const uint64_t taps =
        FILTER_RUN * (2ULL * radius.layers + 1) * (2 * radius.rows + 1) * (2 * radius.columns + 1);
    if (windows->form == PLANES_OF_KEYS) {
        add_pass(filter, &kernel_median_planes, &windows->first, runs * samples->channels,
                 taps * windows->value_bits);
    } else if (windows->form == PLANES_OF_FLOATS) {
        add_pass(filter, &kernel_bilateral_planes, &windows->first,
                 runs * divide_up(samples->channels, BILATERAL_GROUP),
                 taps * (COST_OF_WEIGHT + samples->channels));
    } else {
        add_pass(filter, &kernel_bilateral_pixels, &windows->first, runs, taps * COST_OF_WEIGHT);
    }
}

static void open_band(Filter *filter) {
    const uint32_t start = filter->band.start + filter->band.layers;
    filter->band = (LayerBand){start, min_u32(filter->band_layers, filter->samples.layers - start)};
    filter->pass = filter->pass_count = 0;
    if (has_windows(filter)) {
        plan_windows(filter);
    } else if (filter->spec.kind == FILTER_GAUSSIAN) {
        plan_blurs(filter);
    } else {
        plan_sobel(filter);
    }
}

// ---- Running.

// However much they cost, a launch has enough items to occupy the device.
static uint32_t fewest_items(const Stream *stream) {
    const DeviceInfo *info = stream_device_info(stream);
    return info->processors * (info->kind == DEVICE_CUDA ? 512 : 1);
}

bool filter_advance(Filter *filter, Stream *stream) {
    if (filter->pass == filter->pass_count) {
        open_band(filter);
    }
    const uint64_t budget = (uint64_t)stream_slice(stream) * COST_OF_RAY;
    for (uint64_t spent = 0; filter->pass < filter->pass_count && spent < budget;) {
        const FilterPass *pass = &filter->passes[filter->pass];
        const uint32_t count = (uint32_t)min_u64(
            pass->count - filter->done_in_pass, max_u64((budget - spent) / pass->cost, fewest_items(stream)));
        *pass->args = filter->done_in_pass;
        stream_run(stream, pass->kernel, count, pass->args);
        spent += count * pass->cost;
        filter->done_in_pass += count;
        if (filter->done_in_pass == pass->count) {
            filter->done_in_pass = 0;
            filter->pass++;
        }
    }
    return filter->pass == filter->pass_count;
}

double filter_progress(const Filter *filter) {
    double done = 0, total = 0;
    for (uint32_t at = 0; at < filter->pass_count; at++) {
        const FilterPass *pass = &filter->passes[at];
        done += (double)pass->cost * (at < filter->pass    ? pass->count
                                      : at == filter->pass ? filter->done_in_pass
                                                           : 0);
        total += (double)pass->cost * pass->count;
    }
    return (filter->band.start + filter->band.layers * done / max_f64(total, 1)) / filter->samples.layers;
}
