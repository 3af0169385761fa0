#pragma once

#include "kernels/device/kernel.h"
#include "kernels/flow/step_kernels.h"
#include "kernels/flow/swirl_kernels.h"
#include "kernels/flow/view_kernels.h"

KERNEL(pin_outline, SwirlGrid)
KERNEL(find_outflows, SwirlGrid)
KERNEL(relax_swirl, Relaxing)
KERNEL(coarsen_swirl, GridPair)
KERNEL(refine_swirl, GridPair)
KERNEL(add_fields, FieldSum)
KERNEL(multiply_fields, FieldProduct)

KERNEL(scatter_particles, Stepping)
KERNEL(take_frame, FrameTaking)
KERNEL(color_particles, Stepping)
KERNEL(step_cells, Stepping)
KERNEL(move_particles, Stepping)

KERNEL(draw_streaks, Lighting)
KERNEL(gather_glow, Painting)
KERNEL(blur_glow, Blurring)
KERNEL(paint_view, Painting)
