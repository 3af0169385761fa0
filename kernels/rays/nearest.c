#include "kernels/rays/nearest.h"

#include "kernels/rays/list.h"
#include "kernels/rays/points/list.h"
#include "kernels/rays/rows.h"

void nearest_find(Stream *stream, Seeking seeking, uint32_t count, bool is_signed) {
    seeking.order = rows_order(stream, &seeking.top_level, seeking.points, count);
    if (seeking.normal.at || seeking.uv.at) {
        SCRATCH_NEW(stream, seeking.leaf, count);
        if (!seeking.instance.at) {
            SCRATCH_NEW(stream, seeking.instance, count);
        }
        if (!seeking.point.at) {
            SCRATCH_NEW(stream, seeking.point, count);
        }
    }
    launch_nearest_search(stream, count, &seeking);
    launch_nearest_describe(stream, seeking.leaf.at ? count : 0, &seeking);
    if (is_signed && seeking.distance.at) {
        launch_nearest_sign(stream, count, &seeking);
    }
}

Rows grid_rows(Stream *stream, const PointGrid *grid, uint32_t first, uint32_t count) {
    GridPlacing placing = {.grid = *grid, .first = first};
    SCRATCH_NEW(stream, placing.points, count);
    launch_place_grid_points(stream, count, &placing);
    return (Rows){.wide = {(double *)placing.points.at}, .length = 3};
}
