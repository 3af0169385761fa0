// Telling formats apart, UTF-16, and zips as they come.
#include "tests/fuzz/support/meshes.h"

bool try_input(Trial *trial) {
    return try_upload(trial, trial->input);
}
