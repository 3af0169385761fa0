// Where a volume lies: the parameters that every job which takes one shares.
#pragma once

#include "protocol/parameters/params.h"

enum { AXES_XYZ, AXES_ZYX };

typedef struct VolumePlacement {
    DVec3 spacing, origin;
    int axes;
    Array affine;
} VolumePlacement;

#define VOLUME_PLACEMENT_PARAM(Struct, member, field, kind)                \
    .name = #field, .type = PARAM_##kind,                                  \
    .offset = offsetof(Struct, member) + offsetof(VolumePlacement, field), \
    .size = sizeof((VolumePlacement *)0)->field

// The rows for the VolumePlacement that is `member` of `Struct`.
// clang-format off
#define VOLUME_PLACEMENT_PARAMS(Struct, member) \
    {VOLUME_PLACEMENT_PARAM(Struct, member, spacing, VECTOR), .spread = true, .positive = true, \
     .help = "Between a volume's samples along x, y and z, whatever `axes` is; or one for all. Default 1."}, \
    {VOLUME_PLACEMENT_PARAM(Struct, member, origin, VECTOR), \
     .help = "Where a volume's first sample lies. Default [0, 0, 0]."}, \
    {VOLUME_PLACEMENT_PARAM(Struct, member, axes, CHOICE), .choices = (const char *const[]){"xyz", "zyx", NULL}, \
     .help = "The order of a volume's indices. Default xyz; a stack of images is zyx."}, \
    {VOLUME_PLACEMENT_PARAM(Struct, member, affine, ARRAY), .shape = "4,4", .element = AS_FLOAT64, \
     .help = "From a volume's index [i, j, k] to the world, in place of spacing, origin and axes. By default " \
             "a volume that carries an affine is placed by it, and origin alone only moves it."}
// clang-format on

// The name of the first of the four that was given, or NULL.
const char *volume_placement_given(const VolumePlacement *placement);

// From the volume's index to the world: by the parameters, or by its own affine, which `origin` alone moves.
bool volume_placement_resolve(const VolumePlacement *placement, const Array *volume, Transform *to_world,
                              Error *error);
