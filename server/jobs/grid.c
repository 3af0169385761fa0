#include "server/jobs/grid.h"

enum { DEFAULT_RESOLUTION = 128 };

bool grid_from_domain(const double domain[6], const double resolution[3], const char *user, PointGrid *grid,
                      Error *error) {
    double spacing[3];
    for (int axis = 0; axis < 3; axis++) {
        const double low = domain[axis], high = domain[axis + 3];
        const double samples = isnan(resolution[axis]) ? DEFAULT_RESOLUTION : resolution[axis];
        if (!(low < high)) {
            return FAIL(error, ERROR_INVALID,
                        "domain: %s needs [x0, y0, z0, x1, y1, z1], with %c0 less than %c1", user,
                        "xyz"[axis], "xyz"[axis]);
        }
        if (samples != floor(samples)) {
            return FAIL(error, ERROR_INVALID, "resolution: %g is not a whole number", samples);
        }
        grid->resolution[axis] = (uint32_t)samples;
        spacing[axis] = (high - low) / (samples - 1);
        // Rounding must not put the last sample beyond the domain, where the formula may not be defined.
        if (fma(samples - 1, spacing[axis], low) > high) {
            spacing[axis] = nextafter(spacing[axis], 0);
        }
    }
    grid->origin = dvec3(domain[0], domain[1], domain[2]);
    grid->spacing = dvec3(spacing[0], spacing[1], spacing[2]);
    return true;
}
