#pragma once

#include "kernels/base/limits.h"

// For good: limits this process's memory and time, and leaves it no system calls but those that compute and
// write to the files that it has open. It also dies with its parent.
bool confine(const Limits *limits);
