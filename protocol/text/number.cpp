#include "protocol/text/number.h"

#include <charconv>

#include <fast_float/fast_float.h>

// With std::from_chars in place of fast_float, the text readers are 10 to 15% slower.
const char *number_parse(const char *text, const char *end, double *value) {
    if (end - text > 1 && text[0] == '+' && text[1] != '-') {
        text++;
    }
    const auto result = fast_float::from_chars(text, end, *value);
    return result.ec == std::errc::invalid_argument ? nullptr : result.ptr;
}

char *number_write_f32(char text[NUMBER_TEXT_SIZE], float value) {
    return std::to_chars(text, text + NUMBER_TEXT_SIZE, value).ptr;
}

char *number_write_f64(char text[NUMBER_TEXT_SIZE], double value) {
    return std::to_chars(text, text + NUMBER_TEXT_SIZE, value).ptr;
}

char *number_write_i64(char text[NUMBER_TEXT_SIZE], int64_t value) {
    return std::to_chars(text, text + NUMBER_TEXT_SIZE, value).ptr;
}
