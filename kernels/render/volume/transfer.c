#include "kernels/render/volume/transfer.h"

const char *const TRANSFER_PRESET_NAMES[TRANSFER_PRESET_COUNT + 1] = {
    [TRANSFER_AUTO] = "auto",       [TRANSFER_BONE] = "bone", [TRANSFER_SOFT_TISSUE] = "soft_tissue",
    [TRANSFER_VESSELS] = "vessels", [TRANSFER_MR] = "mr",     [TRANSFER_LABELS] = "labels",
    [TRANSFER_SMOKE] = "smoke",
};

static const double MOST_EXTINCTION = 1e20, BRIGHTEST = 1e6;

// The extinctions of these tables are for a volume whose diagonal is this long, about a head's in
// millimetres. They are scaled to any other, so that a picture does not depend on the unit.
static const double TABLE_DIAGONAL = 350;

// ---- In Hounsfield units.

static const PresetTransfer BONE = {
    3,
    {{150, 0.70, 0.45, 0.28, 0}, {300, 0.86, 0.74, 0.55, 1.2}, {900, 0.95, 0.92, 0.84, 4}},
    .window = {-500, 1300}};

static const PresetTransfer SOFT_TISSUE = {6,
                                           {{-500, 0.80, 0.50, 0.34, 0},
                                            {-200, 0.82, 0.52, 0.36, 0.25},
                                            {-40, 0.80, 0.50, 0.28, 0.25},
                                            {40, 0.58, 0.12, 0.08, 0.7},
                                            {150, 0.72, 0.26, 0.16, 1},
                                            {300, 0.92, 0.86, 0.74, 2}},
                                           .window = {-160, 240}};

static const PresetTransfer VESSELS = {5,
                                       {{100, 0.45, 0.02, 0.02, 0},
                                        {180, 0.65, 0.05, 0.03, 0.6},
                                        {350, 0.85, 0.30, 0.16, 1.5},
                                        {550, 0.92, 0.80, 0.62, 2},
                                        {900, 0.95, 0.93, 0.88, 3}},
                                       .window = {-50, 650}};

// Bone within a veil of skin.
static const PresetTransfer ANY_CT = {6,
                                      {{-600, 0.75, 0.42, 0.28, 0},
                                       {-400, 0.75, 0.42, 0.28, 0.1},
                                       {-200, 0.70, 0.30, 0.20, 0.002},
                                       {150, 0.70, 0.30, 0.20, 0.004},
                                       {300, 0.86, 0.74, 0.55, 1.2},
                                       {900, 0.95, 0.92, 0.84, 4}},
                                      .window = {-1000, 1000}};

// ---- From the background at 0, over the threshold at 1, to the far end of the histogram at 2.

static const PresetTransfer MR = {4,
                                  {{0.7, 0.42, 0.20, 0.14, 0},
                                   {1, 0.58, 0.34, 0.25, 0.4},
                                   {1.5, 0.72, 0.52, 0.42, 1},
                                   {2, 0.95, 0.92, 0.86, 2}},
                                  .of_labels = false};

static const PresetTransfer ANYTHING = {4,
                                        {{0.5, 0.10, 0.25, 0.60, 0},
                                         {0.9, 0.20, 0.42, 0.70, 0.03},
                                         {1.2, 0.78, 0.30, 0.10, 0.25},
                                         {2, 0.96, 0.72, 0.38, 1}},
                                        .of_labels = false};

// The same on both sides of zero.
static const PresetTransfer SIGNED = {6,
                                      {{-2, 0.04, 0.16, 0.62, 1},
                                       {-1.1, 0.16, 0.42, 0.82, 0.12},
                                       {-0.7, 0.40, 0.62, 0.86, 0},
                                       {0.7, 0.92, 0.62, 0.36, 0},
                                       {1.1, 0.88, 0.36, 0.12, 0.12},
                                       {2, 0.66, 0.06, 0.03, 1}},
                                      .of_labels = false};

static PresetTransfer scaled(PresetTransfer transfer, double diagonal) {
    for (uint32_t row = 0; row < transfer.row_count; row++) {
        transfer.rows[row].extinction *= TABLE_DIAGONAL / diagonal;
    }
    return transfer;
}

// Moves the table's values 0, 1 and 2 to these, and its negative ones to their opposites.
static PresetTransfer stretched(const PresetTransfer *table, double background, double threshold,
                                double end) {
    PresetTransfer transfer = *table;
    for (uint32_t row = 0; row < table->row_count; row++) {
        TransferRow *moved = &transfer.rows[end > background ? row : table->row_count - 1 - row];
        *moved = table->rows[row];
        const double size = fabs(moved->value);
        const double value = size < 1 ? background + size * (threshold - background)
                                      : threshold + (size - 1) * (end - threshold);
        moved->value = moved->value < 0 ? -value : value;
    }
    return transfer;
}

static PresetTransfer of_labels(double cell) {
    return (PresetTransfer){2, {{0.35, 1, 1, 1, 0}, {0.55, 1, 1, 1, 12 / cell}}, .of_labels = true};
}

static PresetTransfer by_content(const VolumeSummary *summary, double diagonal, double cell) {
    const double low = summary->low, high = summary->high, threshold = summary->threshold;
    switch (summary->content) {
    case CONTENT_BRIGHT:
        return scaled(stretched(&ANYTHING, low, threshold, high), diagonal);
    case CONTENT_DARK:
        return scaled(stretched(&ANYTHING, high, threshold, low), diagonal);
    case CONTENT_SIGNED:
        return scaled(stretched(&SIGNED, 0, threshold, max_f64(-low, high)), diagonal);
    case CONTENT_DISTANCE:
        return (PresetTransfer){
            2, {{0, 0.85, 0.55, 0.28, 30 / cell}, {0, 0.85, 0.55, 0.28, 0}}, .of_labels = false};
    case CONTENT_CT:
        return scaled(ANY_CT, diagonal);
    case CONTENT_LABELS:
        return of_labels(cell);
    case CONTENT_CONSTANT:
        break;
    }
    return (PresetTransfer){1, {{threshold, 0.20, 0.42, 0.70, 3 / diagonal}}, .of_labels = false};
}

static PresetTransfer by_name(TransferPreset preset, const VolumeSummary *summary, double diagonal,
                              double cell) {
    switch (preset) {
    case TRANSFER_BONE:
        return scaled(BONE, diagonal);
    case TRANSFER_SOFT_TISSUE:
        return scaled(SOFT_TISSUE, diagonal);
    case TRANSFER_VESSELS:
        return scaled(VESSELS, diagonal);
    case TRANSFER_MR:
        return scaled(stretched(&MR, summary->low, clamp_f64(summary->threshold, summary->low, summary->high),
                                summary->high),
                      diagonal);
    case TRANSFER_LABELS:
        return of_labels(cell);
    case TRANSFER_SMOKE:
        return (PresetTransfer){
            2, {{0, 0.60, 0.61, 0.64, 0}, {1e15, 0.60, 0.61, 0.64, 1e15}}, .of_labels = false};
    default:
        return by_content(summary, diagonal, cell);
    }
}

PresetTransfer preset_transfer(TransferPreset preset, const VolumeSummary *summary, double diagonal,
                               double cell) {
    PresetTransfer transfer = by_name(preset, summary, diagonal, cell);
    if (transfer.window[0] == transfer.window[1]) {
        transfer.window[0] = summary->low;
        transfer.window[1] = summary->high;
    }
    return transfer;
}

bool transfer_check(const TransferRow *rows, size_t count, Error *error) {
    if (count == 0 || count > MOST_TRANSFER_ROWS) {
        return FAIL(error, ERROR_INVALID, "it has %zu rows; it must have from 1 to %d", count,
                    MOST_TRANSFER_ROWS);
    }
    for (size_t index = 0; index < count; index++) {
        const TransferRow *row = &rows[index];
        const DVec3 color = {row->red, row->green, row->blue};
        if (index > 0 && row->value < row[-1].value) {
            return FAIL(error, ERROR_INVALID, "row %zu has the value %g, after %g; the values must not fall",
                        index, row->value, row[-1].value);
        }
        if (fabs(row->value) > LARGEST_SAMPLE) {
            return FAIL(error, ERROR_INVALID, "row %zu has the value %g; it must be within %g of zero", index,
                        row->value, LARGEST_SAMPLE);
        }
        if (min_f64(min_f64(color.x, color.y), color.z) < 0 || dvec3_largest(color) > BRIGHTEST) {
            return FAIL(error, ERROR_INVALID, "row %zu: r, g and b are linear light, from 0 to %g", index,
                        BRIGHTEST);
        }
        if (row->extinction < 0 || row->extinction > MOST_EXTINCTION) {
            return FAIL(error, ERROR_INVALID, "row %zu has the extinction %g; it must be from 0 to %g", index,
                        row->extinction, MOST_EXTINCTION);
        }
    }
    return true;
}
