// Transfer functions: from a value to a colour and an extinction.
#pragma once

#include "kernels/render/volume/summary.h"

typedef enum TransferPreset {
    TRANSFER_AUTO,
    TRANSFER_BONE,
    TRANSFER_SOFT_TISSUE,
    TRANSFER_VESSELS,
    TRANSFER_MR,
    TRANSFER_LABELS,
    TRANSFER_SMOKE,
    TRANSFER_PRESET_COUNT,
} TransferPreset;

// Ends with NULL.
extern const char *const TRANSFER_PRESET_NAMES[TRANSFER_PRESET_COUNT + 1];

enum { MOST_TRANSFER_ROWS = 1024, MOST_PRESET_ROWS = 8 };

// Rows rise by value. The function is linear between them, and constant beyond the first and the last.
typedef struct TransferRow {
    double value, red, green, blue; // linear
    double extinction;              // for a unit of length
} TransferRow;

typedef struct PresetTransfer {
    uint32_t row_count;
    TransferRow rows[MOST_PRESET_ROWS];
    bool of_labels;   // the rows are then for the share of a point that is not background, from 0 to 1
    double window[2]; // for a slice or a projection
} PresetTransfer;

// `diagonal` is the volume's, and `cell` a cell's side.
PresetTransfer preset_transfer(TransferPreset preset, const VolumeSummary *summary, double diagonal,
                               double cell);

// ERROR_INVALID with the first row that is out of order or out of range.
bool transfer_check(const TransferRow *rows, size_t count, Error *error);
