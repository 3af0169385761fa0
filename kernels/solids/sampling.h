// Random points on a geometry. After sampling_start, set the seed and the columns, and launch sample_draw.
#pragma once

#include "kernels/solids/list.h"

// What lasts goes in `arena`. ERROR_INVALID if there is no area.
bool sampling_start(Stream *stream, Arena *arena, Bodies bodies, Sampling *sampling, Error *error);
