// A body's wrappings: multipart and gzip. The input's first line is the Content-Type.
#include "protocol/requests/body.h"
#include "tests/fuzz/support/trial.h"

bool try_input(Trial *trial) {
    Bytes raw = trial->input;
    trial->input = take_until(&raw, '\n');
    Body body;
    if (!body_unwrap(raw, trial_text(trial), &trial->limits, &trial->pool, &body, &trial->error)) {
        return false;
    }
    touch_bytes(body.file);
    touch_bytes(body.params);
    return true;
}
