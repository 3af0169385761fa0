#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/error.h"

// Refuses a list of indices that holds anything but whole numbers. Assimp would loop on it until its memory
// ran out.
bool collada_check_indices(Bytes file, Error *error);
