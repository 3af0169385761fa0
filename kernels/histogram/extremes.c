#include "kernels/histogram/extremes.h"

#include "kernels/histogram/list.h"

bool extremes_advance(Extremes *extremes, Stream *stream, const DeviceArray *array) {
    if (extremes->done == 0) {
        *extremes = (Extremes){.lowest = INFINITY, .highest = -INFINITY};
    }
    const size_t total = array_count(&array->host),
                 count = min_u64(total - extremes->done, values_in_slice(stream));
    const ScratchMark mark = stream_mark(stream);
    ExtremeSearch search = {.values = {(uint8_t *)device_array_part(stream, array, extremes->done, count)},
                            .dtype = array->dtype,
                            .count = (uint32_t)count};
    SCRATCH_NEW(stream, search.findings, EXTREME_FINDINGS);
    DEVICE_FILL(stream, search.findings, 0, EXTREME_FINDINGS);
    launch_find_extremes(stream, (uint32_t)divide_up(count, EXTREME_RUN), &search);
    uint64_t findings[EXTREME_FINDINGS];
    DOWNLOAD(stream, findings, search.findings, EXTREME_FINDINGS);
    stream_release(stream, mark);
    if (findings[EXTREME_HIGHEST]) {
        extremes->highest = max_f64(extremes->highest, double_of_key(findings[EXTREME_HIGHEST]));
        extremes->lowest = min_f64(extremes->lowest, double_of_key(~findings[EXTREME_LOWEST]));
    }
    if (findings[EXTREME_STRAY] && !extremes->has_stray) {
        extremes->has_stray = true;
        extremes->first_stray = extremes->done + ~findings[EXTREME_STRAY];
    }
    extremes->done += count;
    return extremes->done == total;
}
