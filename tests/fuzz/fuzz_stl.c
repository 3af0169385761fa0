#include "protocol/mesh/stl/stl.h"
#include "tests/fuzz/support/meshes.h"

bool try_input(Trial *trial) {
    return try_reader(trial, stl_read_text) ||
           (trial->input.size >= STL_HEADER_SIZE && try_reader(trial, stl_read_binary));
}
