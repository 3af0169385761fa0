#include "tests/fuzz/support/meshes.h"

bool try_input(Trial *trial) {
    return try_reader(trial, gltf_read);
}
