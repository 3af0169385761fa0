// Numbers to and from text: exact, quick, and blind to the locale.
#pragma once

#include "kernels/base/portable.h"

BEGIN_C

enum { NUMBER_TEXT_SIZE = 32 };

// Reads the number at the start of [text, end), which may have a '+' or be "nan" or "inf". Returns where it
// stopped, or NULL if there is none.
const char *number_parse(const char *text, const char *end, double *value);

// Write the shortest text that reads back as the value, with no NUL, and return its end.
char *number_write_f32(char text[NUMBER_TEXT_SIZE], float value);
char *number_write_f64(char text[NUMBER_TEXT_SIZE], double value);
char *number_write_i64(char text[NUMBER_TEXT_SIZE], int64_t value);

END_C
