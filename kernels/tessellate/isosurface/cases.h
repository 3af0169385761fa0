// The cases of marching cubes (Lorensen and Cline, "Marching Cubes", 1987): which triangles a cell holds.
//
// Corner c of a cell lies at (c & 1, c >> 1 & 1, c >> 2), and a cell's pattern has a bit for each corner that
// is inside. A face whose inside corners are diagonally opposite is ambiguous: the surface either joins them
// or parts them. So a pattern has a case for each choice on its ambiguous faces.
#pragma once

#include "kernels/device/memory.h"

enum {
    CELL_PATTERNS = 256,
    CELL_CASES = 656,
    CELL_FACES = 6,
    CELL_MAX_TRIANGLES = 12,
    // A point of a cell is 4 * corner + axis, on the edge that leaves that corner along that axis; or this.
    CELL_CENTRE = 3,
};

typedef struct CellCase {
    uint8_t triangle_count;
    bool has_centre; // which is then the first point of each triangle around it
    uint8_t points[CELL_MAX_TRIANGLES][3];
} CellCase;

typedef struct CaseTable {
    // To this add a bit for each ambiguous face, the first lowest, that joins its inside corners.
    uint16_t first_case[CELL_PATTERNS];
    uint8_t ambiguous_faces[CELL_PATTERNS];
    CellCase cases[CELL_CASES];
} CaseTable;

DEVICE_POINTER(DeviceCaseTable, CaseTable);

// Face 2 * axis + side has these corners, for `turn` from 0 on, anticlockwise seen from outside the cell.
PORTABLE uint32_t cell_face_corner(uint32_t face, uint32_t turn) {
    const uint32_t axis = face / 2, side = face % 2;
    const uint32_t quarter = (side ? turn : 0 - turn) % 4;
    const uint32_t along = quarter == 1 || quarter == 2, across = quarter / 2;
    return side << axis | along << (axis + 1) % 3 | across << (axis + 2) % 3;
}

BEGIN_C

// Derived on first use.
const CaseTable *cell_cases(void);

END_C
