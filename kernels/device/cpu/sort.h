#pragma once

#include "kernels/device/backend.h"
#include "kernels/device/cpu/team.h"

// A stable radix sort across the team's threads. Its work space is the stream's scratch memory.
void cpu_sort(Stream *stream, Team *team, const SortTask *task);
