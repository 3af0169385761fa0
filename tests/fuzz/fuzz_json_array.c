// JSON lists as an array, and as the faces of an inline mesh.
#include "protocol/arrays/json_array.h"
#include "protocol/mesh/read.h"
#include "protocol/text/json.h"
#include "tests/fuzz/support/meshes.h"

static const double CORNERS[][3] = {{0, 0, 0}, {2, 0, 0}, {2, 2, 0}, {1, 1, 0}, {0, 2, 0}, {1, 1, 3}};

bool try_input(Trial *trial) {
    const json_t *lists = json_read(trial->input, &trial->pool, &trial->error);
    if (!lists) {
        return false;
    }
    const Array vertices = {
        .dtype = DTYPE_FLOAT64, .rank = 2, .shape = {COUNT_OF(CORNERS), 3}, .data = CORNERS};
    Array array;
    Asset asset;
    const bool is_array = array_from_json(lists, &trial->pool, &array, &trial->error);
    if (is_array) {
        array_write_json(&array, &(Output){.pool = &trial->pool});
    }
    if (!mesh_from_arrays(&(MeshArrays){&vertices, is_array ? &array : NULL, .face_lists = lists},
                          &trial->limits, &trial->pool, &asset, &trial->error)) {
        return false;
    }
    check_mesh(trial, &asset);
    return true;
}
