#include "protocol/arrays/npy.h"
#include "tests/fuzz/support/trial.h"

bool try_input(Trial *trial) {
    Column *columns;
    size_t count;
    if (!npz_read(trial->input, &trial->limits, &trial->pool, &columns, &count, &trial->error)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        touch_bytes(bytes_of_text(columns[index].name));
        if (columns[index].text) {
            touch_bytes(bytes_of_text(columns[index].text));
        } else {
            touch_array(&columns[index].array);
        }
    }
    return true;
}
