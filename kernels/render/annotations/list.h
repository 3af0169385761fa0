#pragma once

#include "kernels/device/kernel.h"
#include "kernels/render/annotations/boxes.h"
#include "kernels/render/annotations/flow.h"

KERNEL(find_flow, FlowFinding)
KERNEL(tally_seen, Tallying)
KERNEL(tally_hidden, Tallying)
KERNEL(finish_boxes, BoxFinishing)
