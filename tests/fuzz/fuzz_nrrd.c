#include "tests/fuzz/support/volumes.h"

bool try_input(Trial *trial) {
    return try_volume(trial);
}
