// The swirl is the solution of a Laplace equation. Repeatedly averaging neighbours would take about as many
// iterations as the canvas has cells. Conjugate gradients with a multigrid preconditioner take a few tens at
// any size. The preconditioner need only be approximate, so on coarse grids it widens the rectangle's outline
// to whole cells, as in McAdams, Sifakis and Teran, "A parallel multigrid Poisson solver for fluids
// simulation on large grids" (2010).
#include "kernels/flow/swirl.h"

#include "kernels/flow/list.h"

enum { MOST_ROUNDS = 100, HALF_SWEEPS = 4 };

// The misfit is about the sum of the error's squared differences between neighbours.
static const double NEGLIGIBLE_MISFIT = 1e-12;

size_t swirl_device_bytes(const FlowRules *rules) {
    // One field, and two on coarser grids, which come to as many cells again if the canvas is one row.
    return (size_t)cell_count(rules) * 3 * sizeof(Vec2) + (64 << 10);
}

static SwirlGrid finest_grid(const FlowRules *rules, DeviceVec2 values, DeviceVec2 sources) {
    return (SwirlGrid){rules->width, rules->height, rules->rectangle, 1, values, sources};
}

static SwirlGrid coarser_grid(const SwirlGrid *fine, Stream *stream) {
    const CellRectangle r = fine->rectangle;
    SwirlGrid grid = {
        .width = (int32_t)halved(fine->width),
        .height = (int32_t)halved(fine->height),
        .rectangle = {r.left / 2, r.top / 2, r.right / 2, r.bottom / 2},
        .rim = 2, // the zeros lie half a cell from the last centre
    };
    SCRATCH_NEW(stream, grid.values, grid.width * grid.height);
    SCRATCH_NEW(stream, grid.sources, grid.width * grid.height);
    return grid;
}

static void relax(const SwirlGrid *grid, Stream *stream, uint32_t first_parity) {
    for (uint32_t sweep = 0; sweep < HALF_SWEEPS; sweep++) {
        launch_relax_swirl(stream, halved(grid->width) * grid->height,
                           &(Relaxing){*grid, first_parity + sweep});
    }
}

// Finds values that roughly have the grid's sources. The way up mirrors the way down, since a preconditioner
// must be symmetric.
static void solve_roughly(const SwirlGrid *grid, Stream *stream) {
    const uint32_t count = grid->width * grid->height;
    DEVICE_FILL(stream, grid->values, 0, count);
    if (count > 1) {
        const GridPair pair = {*grid, coarser_grid(grid, stream)};
        relax(grid, stream, 0);
        launch_coarsen_swirl(stream, pair.coarse.width * pair.coarse.height, &pair);
        solve_roughly(&pair.coarse, stream);
        launch_refine_swirl(stream, count, &pair);
        relax(grid, stream, 1);
    }
}

static double dot(Stream *stream, DeviceVec2 first, DeviceVec2 second, uint32_t count) {
    FieldProduct product = {first, second, count, {NULL}};
    double shares[PRODUCT_SHARES], sum = 0;
    SCRATCH_NEW(stream, product.shares, PRODUCT_SHARES);
    launch_multiply_fields(stream, PRODUCT_SHARES, &product);
    DOWNLOAD(stream, shares, product.shares, PRODUCT_SHARES);
    for (uint32_t share = 0; share < PRODUCT_SHARES; share++) {
        sum += shares[share];
    }
    return sum;
}

SwirlSolver swirl_start(const Flow *flow, Stream *stream) {
    const uint32_t count = cell_count(&flow->rules);
    const SwirlSolver solver = {flow->rules, flow->swirl, flow->state.forces, flow->spare.forces,
                                .misfit = INFINITY};
    DEVICE_FILL(stream, solver.direction, 0, count);
    const SwirlGrid grid = finest_grid(&flow->rules, solver.swirl, solver.excess);
    launch_pin_outline(stream, count, &grid);
    launch_find_outflows(stream, count, &grid);
    return solver;
}

bool swirl_improve(SwirlSolver *solver, Stream *stream) {
    const FlowRules *rules = &solver->rules;
    const uint32_t count = cell_count(rules);
    const DeviceVec2 excess = solver->excess, direction = solver->direction;
    DeviceVec2 work;
    SCRATCH_NEW(stream, work, count);
    const SwirlGrid guess = finest_grid(rules, work, excess), along = finest_grid(rules, direction, work);
    solve_roughly(&guess, stream);
    const double misfit = dot(stream, excess, work, count);
    if (misfit <= NEGLIGIBLE_MISFIT) {
        return false;
    }
    launch_add_fields(stream, count,
                      &(FieldSum){direction, work, direction, (float)(misfit / solver->misfit)});
    launch_find_outflows(stream, count, &along);
    const float stride = (float)(misfit / dot(stream, direction, work, count));
    launch_add_fields(stream, count, &(FieldSum){solver->swirl, solver->swirl, direction, -stride});
    launch_add_fields(stream, count, &(FieldSum){excess, excess, work, -stride});
    solver->misfit = misfit;
    return ++solver->rounds < MOST_ROUNDS;
}
