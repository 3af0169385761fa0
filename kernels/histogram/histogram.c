#include "kernels/histogram/histogram.h"

#include "kernels/histogram/list.h"

static bool tallies_values(const Histogram *histogram) {
    return dtype_size(histogram->array->dtype) <= sizeof(uint16_t);
}

static uint32_t slot_count(const Histogram *histogram) {
    return tallies_values(histogram) ? 1U << 8 * dtype_size(histogram->array->dtype) : histogram->bins;
}

// ---- Edges.

static double rounded(double value, bool to_float32) {
    return to_float32 ? (float)value : value;
}

// As numpy.linspace. For a float32 array, NumPy rounds the edges to float32, and also works in that type if
// the range is the array's own. One operation in float64, rounded, is that operation in float32.
static bool set_edges(Histogram *histogram, double low, double high, Error *error) {
    const bool narrow = histogram->array->dtype == DTYPE_FLOAT32,
               works_narrow = narrow && isnan(histogram->range[0]);
    const double first = rounded(low == high ? low - 0.5 : low, works_narrow),
                 last = rounded(low == high ? high + 0.5 : high, works_narrow);
    const uint32_t bins = histogram->bins;
    const double step = rounded(rounded(last - first, works_narrow) / bins, works_narrow);
    double *edges = histogram->edges;
    for (uint32_t at = 0; at <= bins; at++) {
        edges[at] = rounded(at < bins ? rounded(at * step, works_narrow) + first : last, narrow);
        if (!isfinite(edges[at])) {
            return FAIL(error, ERROR_INVALID, "range: from %g to %g is too wide for %s", first, last,
                        narrow ? "float32" : "float64");
        }
        if (at > 0 && edges[at] <= edges[at - 1]) {
            return FAIL(error, ERROR_INVALID,
                        "bins: %u are too many from %.17g to %.17g, where %s cannot tell their edges apart",
                        bins, first, last, narrow ? "float32" : "float64");
        }
    }
    return histogram->has_edges = true;
}

static double bins_per_unit(const Histogram *histogram) {
    return histogram->bins / (histogram->edges[histogram->bins] - histogram->edges[0]);
}

bool histogram_prepare(Histogram *histogram, Pool *pool, Error *error) {
    const double *range = histogram->range;
    if (range[0] > range[1]) {
        return FAIL(error, ERROR_INVALID, "range: it must be [low, high], but %.15g is above %.15g", range[0],
                    range[1]);
    }
    histogram->edges = pool_alloc(pool, histogram->bins + 1, sizeof(double), error);
    histogram->counts = pool_zeroed(pool, histogram->bins, sizeof(uint64_t), error);
    if (!histogram->edges || !histogram->counts) {
        return false;
    }
    if (array_count(&histogram->array->host) == 0 && isnan(range[0])) {
        histogram->range[0] = 0;
        histogram->range[1] = 1;
    }
    return isnan(range[0]) || set_edges(histogram, range[0], range[1], error);
}

size_t histogram_estimate(const Histogram *histogram) {
    return (slot_count(histogram) + 3 * (histogram->bins + 1ULL)) * sizeof(uint64_t);
}

static bool find_range(Histogram *histogram, Stream *stream, Error *error) {
    const Extremes *found = &histogram->extremes;
    const bool whole = extremes_advance(&histogram->extremes, stream, histogram->array);
    if (!stream_ok(stream, error)) {
        return false;
    }
    if (found->has_stray) {
        const double value = device_array_get(stream, histogram->array, found->first_stray);
        return FAIL(error, ERROR_INVALID,
                    "array: value %zu is %s, so it has no range of its own; give `range`, and such values "
                    "are not counted",
                    found->first_stray, isnan(value) ? "NaN" : "infinite");
    }
    return !whole || set_edges(histogram, found->lowest, found->highest, error);
}

// ---- Counts.

static void tally_slice(Histogram *histogram, Stream *stream, Arena *arena) {
    const DeviceArray *array = histogram->array;
    if (!histogram->tallies.at) {
        ARENA_NEW(stream, arena, histogram->tallies, slot_count(histogram));
        DEVICE_FILL(stream, histogram->tallies, 0, slot_count(histogram));
        UPLOAD_NEW(stream, arena, histogram->device_edges,
                   tallies_values(histogram) ? NULL : histogram->edges, histogram->bins + 1);
    }
    const size_t count = min_u64(array_count(&array->host) - histogram->tallied, values_in_slice(stream));
    const Tallying tallying = {
        .values = {(uint8_t *)device_array_part(stream, array, histogram->tallied, count)},
        .dtype = array->dtype,
        .count = (uint32_t)count,
        .edges = histogram->device_edges,
        .bins = histogram->bins,
        .bins_per_unit = tallies_values(histogram) ? 0 : bins_per_unit(histogram),
        .tallies = histogram->tallies,
    };
    stream_run(stream, dtype_size(array->dtype) == 1 ? &kernel_tally_bytes : &kernel_tally_slots,
               (uint32_t)divide_up(count, TALLY_RUN), &tallying);
    histogram->tallied += count;
}

static double value_of_slot(DType dtype, uint32_t slot) {
    return dtype == DTYPE_INT8 ? (int8_t)slot : dtype == DTYPE_INT16 ? (int16_t)slot : (int32_t)slot;
}

static bool bin_tallies(Histogram *histogram, const uint64_t *tallies, Error *error) {
    const DType dtype = histogram->array->dtype;
    const uint32_t slots = slot_count(histogram);
    double lowest = INFINITY, highest = -INFINITY;
    for (uint32_t slot = 0; slot < slots; slot++) {
        if (tallies[slot] > 0) {
            lowest = min_f64(lowest, value_of_slot(dtype, slot));
            highest = max_f64(highest, value_of_slot(dtype, slot));
        }
    }
    if (!histogram->has_edges && !set_edges(histogram, lowest, highest, error)) {
        return false;
    }
    const double scale = bins_per_unit(histogram);
    for (uint32_t slot = 0; slot < slots; slot++) {
        const uint32_t bin =
            tallies[slot] > 0 ? bin_of(histogram->edges, histogram->bins, scale, value_of_slot(dtype, slot))
                              : NO_SLOT;
        if (bin != NO_SLOT) {
            histogram->counts[bin] += tallies[slot];
        }
    }
    return true;
}

static bool take_counts(Histogram *histogram, Stream *stream, Pool *pool, Error *error) {
    if (!tallies_values(histogram)) {
        DOWNLOAD(stream, histogram->counts, histogram->tallies, histogram->bins);
        return stream_ok(stream, error);
    }
    uint64_t *tallies = pool_alloc(pool, slot_count(histogram), sizeof *tallies, error);
    if (!tallies) {
        return false;
    }
    DOWNLOAD(stream, tallies, histogram->tallies, slot_count(histogram));
    const bool ok = stream_ok(stream, error) && bin_tallies(histogram, tallies, error);
    pool_free(pool, tallies);
    return ok;
}

bool histogram_advance(Histogram *histogram, Stream *stream, Arena *arena, Pool *pool, Error *error) {
    if (!histogram->has_edges && !tallies_values(histogram)) {
        return find_range(histogram, stream, error);
    }
    tally_slice(histogram, stream, arena);
    histogram->done = histogram->tallied == array_count(&histogram->array->host);
    return histogram->done ? take_counts(histogram, stream, pool, error) : stream_ok(stream, error);
}

double histogram_progress(const Histogram *histogram) {
    const size_t readings = histogram->extremes.done > 0 ? 2 : 1;
    return (double)(histogram->extremes.done + histogram->tallied) /
           (double)max_u64(readings * array_count(&histogram->array->host), 1);
}
