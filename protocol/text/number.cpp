#include "protocol/text/number.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

const char *number_parse(const char *text, const char *end, double *value) {
    if (end - text > 1 && text[0] == '+' && text[1] != '-') {
        text++;
    }
    const auto result = std::from_chars(text, end, *value);
    if (result.ec ==
        std::errc::result_out_of_range) { // it gives no value then; strtod gives zero or infinity
        char *alone = strndup(text, result.ptr - text);
        *value = alone ? strtod(alone, nullptr) : __builtin_nan("");
        free(alone);
    }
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
