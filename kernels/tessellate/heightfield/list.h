#pragma once

#include "kernels/device/kernel.h"
#include "kernels/tessellate/heightfield/assembly_kernels.h"
#include "kernels/tessellate/heightfield/burst.h"
#include "kernels/tessellate/heightfield/sample_kernels.h"

KERNEL(heightfield_read_raster, RasterRun)
KERNEL(heightfield_read_formula, FormulaRun)
KERNEL(heightfield_survey, Survey)
KERNEL(heightfield_cast_roles, RoleCasting)

KERNEL(heightfield_count_patches, PatchCounting)
KERNEL(heightfield_scan, Scan)
KERNEL(heightfield_measure, Scan)

KERNEL(heightfield_claim, Contest)
KERNEL(heightfield_confirm, Contest)
KERNEL(heightfield_rank, Ranking)
KERNEL(heightfield_plan_fan, Insertion)
KERNEL(heightfield_write_fan, Insertion)
TUNED_KERNEL(heightfield_burst, Burst)

KERNEL(heightfield_total, Assembly)
KERNEL(heightfield_key_faces, Assembly)
KERNEL(heightfield_count_runs, Assembly)
KERNEL(heightfield_write_vertices, Assembly)
KERNEL(heightfield_write_triangles, Assembly)
KERNEL(heightfield_flatten_vertices, Flattening)
