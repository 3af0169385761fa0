#include "protocol/parameters/formula.h"
#include "tests/fuzz/support/trial.h"

bool try_input(Trial *trial) {
    static const char *const VARIABLES[] = {"x", "y", "z", NULL};
    Formula formula;
    if (!formula_parse(trial_text(trial), VARIABLES, &formula, &trial->error)) {
        return false;
    }
    const double value = formula_evaluate(&formula, (double[]){0.5, -3, 1e9});
    touch_bytes(bytes_of(&value, sizeof value));
    return true;
}
