// The histogram is that of up to 65,536 samples, sorted, so that no outlier can squeeze the rest into one
// bin. The threshold is from Otsu 1979, "A threshold selection method from gray-level histograms".
#include "kernels/render/volume/summary.h"

#include "kernels/render/volume/list.h"

enum { MOST_PICKS = 1 << 16, OTSU_BINS = 256 };

// The share at each end of the histogram that may be outliers.
static const double TAIL = 0.005;

// In rising order, without NaNs.
typedef struct Picks {
    const uint32_t *keys;
    uint32_t count;
} Picks;

static uint32_t count_up_to(Picks picks, float value) {
    uint32_t low = 0;
    for (uint32_t high = picks.count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (f32_of_key(picks.keys[middle]) <= value) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static Picks picks_of(const uint32_t *keys, uint32_t count) {
    return (Picks){keys, count_up_to((Picks){keys, count}, INFINITY)};
}

static double share_up_to(Picks picks, double value) {
    return (double)count_up_to(picks, (float)value) / max_u32(picks.count, 1);
}

static double quantile(Picks picks, double share, double if_none) {
    return picks.count > 0 ? f32_of_key(picks.keys[(uint32_t)rint(share * (picks.count - 1))]) : if_none;
}

// Each end is judged without the picks at the other, which may be nearly all.
static void trim_outliers(Picks picks, VolumeSummary *summary) {
    const double low = quantile(picks, TAIL, summary->lowest),
                 high = quantile(picks, 1 - TAIL, summary->highest);
    const uint32_t at_low = count_up_to(picks, (float)low);
    const uint32_t below_high = count_up_to(picks, nextafterf((float)high, -INFINITY));
    summary->low = quantile((Picks){picks.keys, below_high}, TAIL, low);
    summary->high = quantile((Picks){picks.keys + at_low, picks.count - at_low}, 1 - TAIL, high);
    if (!(summary->low < summary->high)) {
        summary->low = summary->lowest;
        summary->high = summary->highest;
    }
}

// Of the values between `low` and `high`, or of their magnitudes.
static double otsu_threshold(Picks picks, double low, double high, bool magnitudes) {
    double bins[OTSU_BINS] = {0}, total = 0;
    const double scale = OTSU_BINS / (high - low);
    for (uint32_t pick = 0; pick < picks.count; pick++) {
        const double value = f32_of_key(picks.keys[pick]);
        const int bin = (int)clamp_f64(((magnitudes ? fabs(value) : value) - low) * scale, 0, OTSU_BINS - 1);
        bins[bin]++;
        total += bin;
    }
    double below = 0, sum = 0, best = 0;
    int first = 0, last = OTSU_BINS - 2; // of the bins that do best; an empty gap is split in its middle
    for (int bin = 0; bin < OTSU_BINS - 1; bin++) {
        below += bins[bin];
        sum += bins[bin] * bin;
        const double above = picks.count - below;
        const double gap = below > 0 && above > 0 ? (total - sum) / above - sum / below : 0;
        const double score = below * above * gap * gap;
        first = score > best ? bin : first;
        last = score >= best ? bin : last;
        best = max_f64(score, best);
    }
    return low + ((first + last) / 2.0 + 1) / scale;
}

// Air near -1000, tissue near 0, and nothing far above bone or metal.
static bool looks_like_ct(Picks picks, const VolumeSummary *summary) {
    const double air = share_up_to(picks, -800) - share_up_to(picks, -1100);
    const double lung = share_up_to(picks, -500) - share_up_to(picks, -800);
    return air > 0.01 && air > lung && summary->high > -100 && summary->high < 5000 &&
           share_up_to(picks, -1100) - share_up_to(picks, -1400) < air / 8;
}

static Content guess_content(Picks picks, Picks faces, const uint32_t *counts, const VolumeSummary *summary) {
    const double low = summary->low, high = summary->high, reach = max_f64(-low, high);
    const double outside = quantile(faces, 0.5, low);
    if (looks_like_ct(picks, summary)) {
        return CONTENT_CT;
    }
    if (counts[PICKS_NOT_WHOLE] == 0 && counts[PICKS_LIKE_NEIGHBOUR] > 0.5 * counts[PICKS_ABOVE_LOWEST] &&
        outside == summary->lowest) {
        return CONTENT_LABELS;
    }
    if (summary->lowest < 0 && share_up_to(faces, 0) < 0.02 && outside > quantile(picks, 0.6, high)) {
        return CONTENT_DISTANCE;
    }
    if (min_f64(-low, high) > 0.2 * reach && fabs(outside) < 0.5 * min_f64(-low, high)) {
        return CONTENT_SIGNED;
    }
    return faces.count > 0 && share_up_to(faces, summary->threshold) < 0.02 ? CONTENT_DARK : CONTENT_BRIGHT;
}

bool summary_of_bricks(Stream *stream, Pool *pool, const Bricks *bricks, ValueRange range,
                       VolumeSummary *summary, Error *error) {
    if (!(range.low < range.high)) {
        const double value = range.low == range.high ? range.low + bricks->bias : 0,
                     margin = max_f64(fabs(value), 1);
        *summary = (VolumeSummary){CONTENT_CONSTANT, value, value, value - margin, value + margin, value};
        return true;
    }
    const Index3 shape = bricks->shape;
    const uint32_t count = (uint32_t)min_u64((uint64_t)shape.i * shape.j * shape.k, MOST_PICKS),
                   all = count + FACE_PICKS;
    uint32_t *found = pool_alloc(pool, all + PICK_COUNTS, sizeof *found, error);
    if (!found) {
        return false;
    }
    VolumeSurvey survey = {*bricks, range.low, .pick_count = count};
    DeviceU32 sorted;
    SCRATCH_NEW(stream, survey.keys, all);
    SCRATCH_NEW(stream, sorted, all + PICK_COUNTS);
    survey.counts = DEVICE_OFFSET(sorted, all);
    DEVICE_FILL(stream, survey.counts, 0, PICK_COUNTS);
    launch_survey_volume(stream, all, &survey);
    stream_sort_u32(stream, survey.keys, NO_VALUES, sorted, NO_VALUES, count, 32);
    stream_sort_u32(stream, DEVICE_OFFSET(survey.keys, count), NO_VALUES, DEVICE_OFFSET(sorted, count),
                    NO_VALUES, FACE_PICKS, 32);
    DOWNLOAD(stream, found, sorted, all + PICK_COUNTS);
    const bool ok = stream_ok(stream, error);
    if (ok) {
        const Picks picks = picks_of(found, count);
        *summary = (VolumeSummary){.lowest = range.low + bricks->bias, .highest = range.high + bricks->bias};
        trim_outliers(picks, summary);
        summary->threshold = otsu_threshold(picks, summary->low, summary->high, false);
        summary->content = guess_content(picks, picks_of(found + count, FACE_PICKS), found + all, summary);
        if (summary->content == CONTENT_SIGNED) {
            summary->threshold = otsu_threshold(picks, 0, max_f64(-summary->low, summary->high), true);
        }
    }
    pool_free(pool, found);
    return ok;
}
