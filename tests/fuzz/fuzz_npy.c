#include "protocol/arrays/npy.h"
#include "tests/fuzz/support/trial.h"

bool try_input(Trial *trial) {
    Array array, again;
    if (!npy_read(trial->input, &trial->pool, &array, &trial->error)) {
        return false;
    }
    Output output = {.pool = &trial->pool};
    Bytes file;
    REQUIRE(trial, npy_write(&array, &output, &trial->error) && output_join(&output, &file, &trial->error));
    REQUIRE(trial, npy_read(file, &trial->pool, &again, &trial->error) && again.dtype == array.dtype);
    REQUIRE(trial, bytes_equal(bytes_of(array.data, array_bytes(&array)),
                               bytes_of(again.data, array_bytes(&again))));
    return true;
}
