// The search of a face's samples for its worst error.
//
// Faces run from half a cell to half the grid, so each is cut into patches of about equal work, a thread to a
// patch: a band of whole rows where the face is narrow, and a piece of one row where it is wide. A face much
// taller than it is wide has x and y swapped first, since a fan of slivers has far more rows than samples.
#pragma once

#include "kernels/device/atomics.h"
#include "kernels/tessellate/heightfield/faces.h"

enum { PATCH_SAMPLES = 128, ROW_COST_IN_SAMPLES = 8, TALLEST_UNSWAPPED = 8 };

typedef struct Span {
    int32_t first, last;
} Span;

PORTABLE Span span_of(int32_t a, int32_t b, int32_t c) {
    const Span span = {min_i32(min_i32(a, b), c), max_i32(max_i32(a, b), c)};
    return span;
}

PORTABLE GridPoint swap_if(bool swapped, GridPoint point) {
    return swapped ? grid_point(point.y, point.x) : point;
}

typedef struct Patching {
    bool swapped; // then so is all that follows
    Corners at;   // still anticlockwise
    Span rows;
    uint32_t band, pieces; // rows in a band, and patches across it
    uint32_t count;
} Patching;

PORTABLE Patching patching_of(Corners at) {
    const Span across = span_of(at.a.x, at.b.x, at.c.x), up = span_of(at.a.y, at.b.y, at.c.y);
    const bool swapped = up.last - up.first > TALLEST_UNSWAPPED * (across.last - across.first);
    const Corners mirrored = {swap_if(true, at.a), swap_if(true, at.c), swap_if(true, at.b)};
    const Span rows = swapped ? across : up;
    const uint32_t height = max_u32((uint32_t)(rows.last - rows.first), 1);
    const uint32_t widest = (uint32_t)twice_area(at.a, at.b, at.c) / height + 1;
    const uint32_t band = max_u32(1, PATCH_SAMPLES / (widest + ROW_COST_IN_SAMPLES));
    const uint32_t pieces = (widest + PATCH_SAMPLES - 1) / PATCH_SAMPLES;
    const Patching patching = {swapped, swapped ? mirrored : at,     rows, band,
                               pieces,  (height / band + 1) * pieces};
    return patching;
}

PORTABLE int32_t divide_down(int32_t value, int32_t positive) {
    return (value >= 0 ? value : value - positive + 1) / positive;
}

// The part of a span of row y that is on the edge or to its left.
PORTABLE Span clip_span(Span span, int32_t y, GridPoint from, GridPoint to) {
    const int32_t rise = to.y - from.y, reach = (to.x - from.x) * (y - from.y);
    if (rise > 0) {
        span.last = min_i32(span.last, from.x + divide_down(reach, rise));
    } else if (rise < 0) {
        span.first = max_i32(span.first, from.x - divide_down(reach, -rise));
    }
    return span;
}

// A face in space.
typedef struct Facet {
    bool swapped;
    Corners at;
    double a, b, c; // heights
    double area;    // twice
} Facet;

// What a patch holds. Errors are times the facet's `area`, which keeps those of whole-number heights exact.
typedef struct Finding {
    double error;
    GridPoint point;
    double least_divisor; // of relative errors
    uint64_t required;    // the best bid for a required sample
} Finding;

// Looks at the span's first sample, and at every `step`th after it.
PORTABLE void search_span(const Grid *grid, const Facet *facet, int32_t y, Span span, int32_t step,
                          Finding *finding) {
    if (span.first > span.last) {
        return;
    }
    const Corners at = facet->at;
    const GridPoint start = grid_point(span.first, y);
    // Barycentric weights are exact, so a vertex has no error and a huge corner blurs nothing across from it.
    double a = twice_area(start, at.b, at.c), b = twice_area(start, at.c, at.a),
           c = twice_area(start, at.a, at.b);
    const double a_step = step * (at.b.y - at.c.y), b_step = step * (at.c.y - at.a.y),
                 c_step = step * (at.a.y - at.b.y);
    const uint32_t stride = (uint32_t)step * (facet->swapped ? grid->x.count : 1);
    uint32_t sample = grid_index(grid, swap_if(facet->swapped, start));
    for (int32_t x = span.first; x <= span.last; x += step, sample += stride) {
        const double height = grid->heights.at[sample];
        double error = fabs(a * facet->a + b * facet->b + c * facet->c - facet->area * height);
        a += a_step, b += b_step, c += c_step;
        if (grid->relative) {
            error /= fabs(height) + 1;
            finding->least_divisor = min_f64(fabs(height) + 1, finding->least_divisor);
        }
        if (grid->roles.at && grid->roles.at[sample] != SAMPLE_FREE) {
            if (grid->roles.at[sample] == SAMPLE_REQUIRED) {
                const uint32_t point = grid_pack(grid, swap_if(facet->swapped, grid_point(x, y)));
                finding->required = max_u64(finding->required, make_bid(INFINITY, point));
            }
        } else if (error > finding->error) {
            finding->error = error;
            finding->point = grid_point(x, y);
        }
    }
}

// The most that rounding the corners to float32 changes the facet's height anywhere.
PORTABLE double facet_rounding(const Grid *grid, const Facet *facet) {
    const Corners at = facet->at;
    const double to_b = facet->b - facet->a, to_c = facet->c - facet->a, z = grid->origin.z;
    const double x_slope = to_b * (at.c.y - at.a.y) - to_c * (at.b.y - at.a.y);
    const double y_slope = to_c * (at.b.x - at.a.x) - to_b * (at.c.x - at.a.x);
    const double x_rounding = facet->swapped ? grid->y_rounding : grid->x_rounding,
                 y_rounding = facet->swapped ? grid->x_rounding : grid->y_rounding;
    return max_f64(max_f64(offset_rounding(facet->a, z), offset_rounding(facet->b, z)),
                   offset_rounding(facet->c, z)) +
           (fabs(x_slope) * x_rounding + fabs(y_slope) * y_rounding) / facet->area;
}

typedef struct Scan {
    Grid grid;
    DeviceFaces faces;
    DeviceU32 chosen;        // the faces to scan; NULL for all
    DeviceU32 first_patches; // of each, rising
    uint32_t face_count;
    double tolerance;
    double gross_error; // above it, the larger face goes first
    DeviceU64 worst;    // heightfield_measure's: the bits of the largest error, then of that with rounding
} Scan;

typedef struct PatchReport {
    Face *face;
    double area, error, rounding;
    double noise; // of float64 itself
    uint32_t point;
    uint64_t required;
} PatchReport;

// Which of the scan's faces the patch belongs to.
PORTABLE uint32_t patch_owner(const Scan *scan, uint32_t patch) {
    uint32_t owner = 0;
    for (uint32_t beyond = scan->face_count; owner + 1 < beyond;) {
        const uint32_t middle = (owner + beyond) / 2;
        const bool before = scan->first_patches.at[middle] <= patch;
        owner = before ? middle : owner;
        beyond = before ? beyond : middle;
    }
    return owner;
}

typedef struct Patch {
    Face *face;
    Facet facet;
    Span rows;
    int32_t skipped; // samples at the start of each row
} Patch;

PORTABLE Patch open_patch(const Scan *scan, uint32_t owner, uint32_t index) {
    const Grid *grid = &scan->grid;
    const uint32_t number = index - scan->first_patches.at[owner];
    Face *face = &scan->faces.at[scan->chosen.at ? scan->chosen.at[owner] : owner];
    const Patching patching = patching_of(face_corners(grid, face));
    const bool swapped = patching.swapped;
    const Corners at = patching.at;
    const Facet facet = {swapped,
                         at,
                         grid_height(grid, swap_if(swapped, at.a)),
                         grid_height(grid, swap_if(swapped, at.b)),
                         grid_height(grid, swap_if(swapped, at.c)),
                         (double)twice_area(at.a, at.b, at.c)};
    const int32_t low = patching.rows.first + (int32_t)(number / patching.pieces * patching.band);
    const Span rows = {low, min_i32(low + (int32_t)patching.band - 1, patching.rows.last)};
    const Patch patch = {face, facet, rows, (int32_t)(number % patching.pieces * PATCH_SAMPLES)};
    return patch;
}

// It may be empty.
PORTABLE Span patch_span(const Patch *patch, int32_t y) {
    const Corners at = patch->facet.at;
    Span span = {0, GRID_MAX_SIDE};
    span = clip_span(clip_span(clip_span(span, y, at.a, at.b), y, at.b, at.c), y, at.c, at.a);
    span.first += patch->skipped;
    span.last = min_i32(span.last, span.first + PATCH_SAMPLES - 1);
    return span;
}

PORTABLE Finding nothing_found(const Grid *grid, const Patch *patch) {
    const Finding finding = {0, patch->facet.at.a, grid->relative ? INFINITY : 1, 0};
    return finding;
}

PORTABLE PatchReport report_patch(const Grid *grid, const Patch *patch, Finding finding) {
    const Facet *facet = &patch->facet;
    const PatchReport report = {
        patch->face,
        facet->area,
        finding.error / facet->area,
        facet_rounding(grid, facet) / finding.least_divisor,
        0x1p-50 * (grid->relative ? 1 : fabs(facet->a) + fabs(facet->b) + fabs(facet->c)),
        grid_pack(grid, swap_if(facet->swapped, finding.point)),
        finding.required,
    };
    return report;
}

PORTABLE PatchReport search_patch(const Scan *scan, uint32_t index) {
    const Patch patch = open_patch(scan, patch_owner(scan, index), index);
    Finding finding = nothing_found(&scan->grid, &patch);
    for (int32_t y = patch.rows.first; y <= patch.rows.last; y++) {
        search_span(&scan->grid, &patch.facet, y, patch_span(&patch, y), 1, &finding);
    }
    return report_patch(&scan->grid, &patch, finding);
}

// Or 0 for none. Up to half the tolerance is set aside for rounding, so that the bound holds for the float32
// form as well, and a face whose samples are all corners never bids.
PORTABLE uint64_t bid_of_report(const Scan *scan, PatchReport report) {
    if (report.required) {
        return report.required;
    }
    const bool too_far = report.error + min_f64(report.rounding, scan->tolerance / 2) > scan->tolerance &&
                         (scan->tolerance > 0 || report.error > report.noise);
    const double urgency = report.error > scan->gross_error ? scan->gross_error * report.area : report.error;
    return too_far ? make_bid(urgency, report.point) : 0;
}

// Raises the face's bid.
PORTABLE void heightfield_scan(const Scan *scan, uint32_t index) {
    const PatchReport report = search_patch(scan, index);
    const uint64_t bid = bid_of_report(scan, report);
    if (bid) {
        atomic_max_u64(&report.face->bid, bid);
    }
}

PORTABLE void heightfield_measure(const Scan *scan, uint32_t index) {
    const PatchReport report = search_patch(scan, index);
    atomic_max_u64(&scan->worst.at[0], bits_of_f64(report.error));
    atomic_max_u64(&scan->worst.at[1], bits_of_f64(report.error + report.rounding));
}

typedef struct PatchCounting {
    Grid grid;
    DeviceFaces faces;
    bool kept_only;
    DeviceU32 counts;
} PatchCounting;

PORTABLE void heightfield_count_patches(const PatchCounting *counting, uint32_t index) {
    const Face *face = &counting->faces.at[index];
    const bool skipped = counting->kept_only && !face_is_kept(&counting->grid, face);
    counting->counts.at[index] = skipped ? 0 : patching_of(face_corners(&counting->grid, face)).count;
}
