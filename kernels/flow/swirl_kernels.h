// The passes of the swirl's solver, which swirl.c describes.
#pragma once

#include "kernels/flow/state.h"

// One of ever coarser grids, each of whose cells covers four of the one before. The equation is that a free
// cell's outflow, the sum of its differences from its neighbours, equals its source.
typedef struct SwirlGrid {
    int32_t width, height;
    CellRectangle rectangle; // a cell is pinned if it covers any of the outline
    float rim;               // the weight of a difference from the zeros outside
    DeviceVec2 values, sources;
} SwirlGrid;

typedef struct GridCell {
    int32_t x, y;
} GridCell;

PORTABLE GridCell swirl_cell(const SwirlGrid *grid, uint32_t index) {
    const GridCell cell = {(int32_t)(index % (uint32_t)grid->width),
                           (int32_t)(index / (uint32_t)grid->width)};
    return cell;
}

PORTABLE bool is_pinned(const SwirlGrid *grid, GridCell cell) {
    const CellRectangle r = grid->rectangle;
    return cell.x >= r.left && cell.x <= r.right && cell.y >= r.top && cell.y <= r.bottom &&
           (cell.x == r.left || cell.x == r.right || cell.y == r.top || cell.y == r.bottom);
}

PORTABLE float sides_on_rim(const SwirlGrid *grid, GridCell cell) {
    return (float)((cell.x == 0) + (cell.y == 0) + (cell.x == grid->width - 1) +
                   (cell.y == grid->height - 1));
}

// Differences of neighbours are all but exact, where four times a value less its neighbours would not be.
PORTABLE Vec2 outflow(const SwirlGrid *grid, GridCell cell) {
    const Vec2 *at = &grid->values.at[cell.y * grid->width + cell.x], own = *at;
    const Vec2 left = at[cell.x > 0 ? -1 : 0], right = at[cell.x < grid->width - 1 ? 1 : 0];
    const Vec2 above = at[cell.y > 0 ? -grid->width : 0],
               below = at[cell.y < grid->height - 1 ? grid->width : 0];
    const Vec2 inner = {((own.x - left.x) + (own.x - right.x)) + ((own.x - above.x) + (own.x - below.x)),
                        ((own.y - left.y) + (own.y - right.y)) + ((own.y - above.y) + (own.y - below.y))};
    return vec2_add_scaled(inner, own, grid->rim * sides_on_rim(grid, cell));
}

PORTABLE Vec2 shortfall(const SwirlGrid *grid, GridCell cell) {
    return cell.x >= grid->width || cell.y >= grid->height || is_pinned(grid, cell)
               ? vec2(0, 0)
               : vec2_add_scaled(grid->sources.at[cell.y * grid->width + cell.x], outflow(grid, cell), -1);
}

// For each cell. A corner goes with the side that starts at it.
PORTABLE void pin_outline(const SwirlGrid *grid, uint32_t index) {
    const GridCell cell = swirl_cell(grid, index);
    const CellRectangle r = grid->rectangle;
    grid->values.at[index] = !is_pinned(grid, cell)                   ? vec2(0, 0)
                             : cell.y == r.top && cell.x < r.right    ? vec2(1, 0)
                             : cell.x == r.right && cell.y < r.bottom ? vec2(0, 1)
                             : cell.y == r.bottom && cell.x > r.left  ? vec2(-1, 0)
                                                                      : vec2(0, -1);
}

// For each cell: writes the sources that its values would take.
PORTABLE void find_outflows(const SwirlGrid *grid, uint32_t index) {
    const GridCell cell = swirl_cell(grid, index);
    grid->sources.at[index] = is_pinned(grid, cell) ? vec2(0, 0) : outflow(grid, cell);
}

typedef struct Relaxing {
    SwirlGrid grid;
    uint32_t parity; // which squares of the chessboard move
} Relaxing;

PORTABLE uint32_t halved(int32_t size) {
    return (uint32_t)(size + 1) / 2;
}

// For each pair of cells in a row.
PORTABLE void relax_swirl(const Relaxing *args, uint32_t index) {
    const SwirlGrid *grid = &args->grid;
    const uint32_t y = index / halved(grid->width);
    const GridCell cell = {(int32_t)(index % halved(grid->width) * 2 + (y + args->parity) % 2), (int32_t)y};
    if (cell.x < grid->width) {
        Vec2 *value = &grid->values.at[cell.y * grid->width + cell.x];
        const float weight = 4 + (grid->rim - 1) * sides_on_rim(grid, cell);
        *value = vec2_add_scaled(*value, shortfall(grid, cell), 1 / weight);
    }
}

typedef struct GridPair {
    SwirlGrid fine, coarse;
} GridPair;

// For each coarse cell.
PORTABLE void coarsen_swirl(const GridPair *args, uint32_t index) {
    const GridCell cell = swirl_cell(&args->coarse, index);
    Vec2 sum = {0, 0};
    for (int32_t part = 0; part < 4; part++) {
        const GridCell covered = {2 * cell.x + part % 2, 2 * cell.y + part / 2};
        sum = vec2_add_scaled(sum, shortfall(&args->fine, covered), 1);
    }
    args->coarse.sources.at[index] = sum;
}

// For each fine cell. Pinned cells stay 0, since those that cover them are pinned too.
PORTABLE void refine_swirl(const GridPair *args, uint32_t index) {
    const GridCell cell = swirl_cell(&args->fine, index);
    const Vec2 correction = args->coarse.values.at[cell.y / 2 * args->coarse.width + cell.x / 2];
    args->fine.values.at[index] = vec2_add_scaled(args->fine.values.at[index], correction, 1);
}

typedef struct FieldSum {
    DeviceVec2 target, first, second;
    float factor;
} FieldSum;

// For each cell.
PORTABLE void add_fields(const FieldSum *args, uint32_t index) {
    args->target.at[index] = vec2_add_scaled(args->first.at[index], args->second.at[index], args->factor);
}

enum { PRODUCT_SHARES = 4096 };

typedef struct FieldProduct {
    DeviceVec2 first, second;
    uint32_t count;
    DeviceF64 shares;
} FieldProduct;

// For each share. The order of the additions is fixed.
PORTABLE void multiply_fields(const FieldProduct *args, uint32_t index) {
    const uint32_t size = (uint32_t)divide_up(args->count, PRODUCT_SHARES);
    double sum = 0;
    for (uint32_t cell = index * size; cell < min_u32(args->count, (index + 1) * size); cell++) {
        sum += vec2_dot(args->first.at[cell], args->second.at[cell]);
    }
    args->shares.at[index] = sum;
}
