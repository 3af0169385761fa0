#pragma once

#include "kernels/device/kernel.h"
#include "kernels/overlap/balls.h"

KERNEL(start_ball_cells, BallSeeking)
KERNEL(search_ball_cells, BallSeeking)
KERNEL(settle_depths, BallSeeking)
