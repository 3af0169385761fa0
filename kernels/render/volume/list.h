#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/volume/clearance.h"
#include "kernels/render/volume/composite.h"
#include "kernels/render/volume/surface.h"
#include "kernels/render/volume/survey.h"

KERNEL(pack_bricks, BrickPacking)
KERNEL(measure_blocks, BlockMeasuring)
KERNEL(survey_volume, VolumeSurvey)

KERNEL(mark_empty_blocks, BlockMarking)
KERNEL(spread_clearances, ClearanceSpreading)
KERNEL(measure_volume_reach, VolumeReaching)

KERNEL(cast_volume_shadows, ShadowCasting)
KERNEL(find_volume_ends, VolumeDrawing)
TUNED_KERNEL(composite_bytes, VolumeDrawing)
TUNED_KERNEL(composite_shorts, VolumeDrawing)
TUNED_KERNEL(composite_floats, VolumeDrawing)
TUNED_KERNEL(composite_labels, VolumeDrawing)
KERNEL(project_volume, VolumeDrawing)
KERNEL(trace_volume_passes, VolumePasses)
