#include "server/jobs/volume_placement.h"

#include "protocol/parameters/placement.h"

// The first of the parameters that place a volume along the world's axes, or NULL.
static const char *upright_param(const VolumePlacement *placement) {
    return !isnan(placement->spacing.x)  ? "spacing"
           : !isnan(placement->origin.x) ? "origin"
           : placement->axes >= 0        ? "axes"
                                         : NULL;
}

const char *volume_placement_given(const VolumePlacement *placement) {
    return placement->affine.data ? "affine" : upright_param(placement);
}

bool volume_placement_resolve(const VolumePlacement *placement, const Array *volume, Transform *to_world,
                              Error *error) {
    const char *upright = upright_param(placement);
    if (placement->affine.data) {
        return upright ? FAIL(error, ERROR_INVALID, "give either affine or %s, not both", upright)
                       : transform_from_matrix(placement->affine.data, to_world, error) ||
                             FAIL_WITHIN(error, "affine");
    }
    if (volume->has_affine && isnan(placement->spacing.x) && placement->axes < 0) {
        *to_world = volume->affine;
        to_world->offset = isnan(placement->origin.x) ? to_world->offset : placement->origin;
        return true;
    }
    const DVec3 step = isnan(placement->spacing.x) ? dvec3(1, 1, 1) : placement->spacing;
    const DVec3 x = dvec3(step.x, 0, 0), y = dvec3(0, step.y, 0), z = dvec3(0, 0, step.z);
    *to_world = transform_with_axes(placement->axes == AXES_ZYX ? (DVec3[]){z, y, x} : (DVec3[]){x, y, z});
    to_world->offset = isnan(placement->origin.x) ? dvec3(0, 0, 0) : placement->origin;
    return !transform_is_singular(to_world) ||
           FAIL(error, ERROR_INVALID, "spacing: it is too small or too large; keep it from 1e-30 to 1e30");
}
