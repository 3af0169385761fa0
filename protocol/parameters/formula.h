// Formulas from text. docs/formulas.md gives the language.
#pragma once

#include "kernels/base/error.h"
#include "kernels/maths/formula.h"

enum { FORMULA_MAX_TEXT = 8192 };

// `variables` names them in the order that formula_evaluate will be given their values, and ends with NULL.
// A fault is ERROR_INVALID with its position, counted from 0; the caller wraps it with the parameter's name.
bool formula_parse(const char *text, const char *const *variables, Formula *formula, Error *error);
