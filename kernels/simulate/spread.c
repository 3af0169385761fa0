#include "kernels/simulate/spread.h"

#include <stdlib.h>

#include "kernels/simulate/list.h"

enum { MOST_PICKS = 2048 };

static int compare_doubles(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

DBox points_spread(Stream *stream, const DeviceArray *points, double strays) {
    Picking args = {.points = {points->values},
                    .wide = points->dtype == DTYPE_FLOAT64,
                    .count = (uint32_t)points->shape[0],
                    .picks = (uint32_t)min_u64(points->shape[0], MOST_PICKS)};
    if (args.count == 0) {
        return dbox_empty();
    }
    DVec3 picked[MOST_PICKS];
    SCRATCH_NEW(stream, args.picked, args.picks);
    launch_pick_points(stream, args.picks, &args);
    DOWNLOAD(stream, picked, args.picked, args.picks);

    double sorted[MOST_PICKS], low[3], high[3];
    const uint32_t left_out = (uint32_t)(strays * args.picks);
    for (int axis = 0; axis < 3; axis++) {
        for (uint32_t pick = 0; pick < args.picks; pick++) {
            sorted[pick] = dvec3_axis(picked[pick], axis);
        }
        qsort(sorted, args.picks, sizeof *sorted, compare_doubles);
        low[axis] = sorted[left_out];
        high[axis] = sorted[args.picks - 1 - left_out];
    }
    return (DBox){{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
}
