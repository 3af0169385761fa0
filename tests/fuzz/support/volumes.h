#pragma once

#include "tests/fuzz/support/trial.h"

// Reads a scan, or a zip of one, and checks the array.
bool try_volume(Trial *trial);
