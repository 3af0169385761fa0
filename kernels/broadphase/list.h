#pragma once

#include "kernels/broadphase/order.h"
#include "kernels/broadphase/pairs.h"
#include "kernels/broadphase/search.h"
#include "kernels/device/kernel.h"

KERNEL(sample_box_places, Ordering)
KERNEL(measure_box_samples, Ordering)
KERNEL(join_box_samples, Ordering)
KERNEL(measure_box_runs, Ordering)
KERNEL(code_boxes, Ordering)
KERNEL(mark_box_gaps, Ordering)
KERNEL(list_box_sides, SideRanking)
KERNEL(rank_box_sides, SideRanking)
KERNEL(build_box_tree, BoxTreeBuild)
TUNED_KERNEL(search_boxes, SearchRound)
KERNEL(list_box_ids, Labelling)
KERNEL(label_boxes, Labelling)
KERNEL(name_pairs, PairNaming)
KERNEL(mark_missing_pairs, PairDifference)
KERNEL(gather_missing_pairs, PairDifference)
