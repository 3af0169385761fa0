#include "protocol/mesh/syntax/scanner.h"

#include <math.h>

Scanner scanner_open(Bytes text) {
    const char *start = (const char *)text.data;
    return (Scanner){start, (const char *)without_byte_order_mark(text).data, start + text.size};
}

// Leaves the scanner on the line end's last byte, for the caller's loop to step over.
bool scanner_join_lines(Scanner *scanner) {
    const char *at = scanner->at + 1;
    while (at < scanner->end && (*at == ' ' || *at == '\t')) {
        at++;
    }
    if (at == scanner->end || !is_line_end(*at)) {
        return false;
    }
    scanner->at = at + (scanner->end - at > 1 && at[0] == '\r' && at[1] == '\n');
    return true;
}

Bytes scanner_rest(Scanner *scanner) {
    scanner_has_word(scanner);
    const char *first = scanner->at;
    scanner_skip_line(scanner);
    const char *last = scanner->at;
    while (last > first && is_space(last[-1])) {
        last--;
    }
    return bytes_of(first, (size_t)(last - first));
}

bool scanner_expected(const Scanner *scanner, const char *what, Error *error) {
    Scanner ahead = *scanner;
    const Bytes word = scanner_word(&ahead);
    if (word.size > 0) {
        return FAIL(error, ERROR_UNREADABLE, "expected %s, found \"%.*s\"", what, QUOTED(word));
    }
    return FAIL(error, ERROR_UNREADABLE, "expected %s, but the %s", what,
                ahead.at == ahead.end ? "file ends; it may be truncated" : "line ends");
}

bool scanner_locate(const Scanner *scanner, Error *error) {
    size_t line = 1;
    for (const char *at = scanner->start; at < scanner->at; at++) {
        line += *at == '\r' || (*at == '\n' && (at == scanner->start || at[-1] != '\r'));
    }
    return FAIL_WITHIN(error, "line %zu", line);
}

// Exporters that follow the user's locale write a decimal comma. Blanks part the numbers, so it is not
// ambiguous.
bool scanner_unusual_number(Scanner *scanner, double *value, Error *error) {
    char text[64];
    size_t size = 0;
    const char *at = scanner->at;
    for (; at < scanner->end && size < sizeof text && !is_space(*at) && *at != '\\'; at++) {
        if (*at == '#' && (size == 0 || text[size - 1] != '.')) { // "1.#INF" is no 1 with a comment
            break;
        }
        text[size++] = *at == ',' ? '.' : *at;
    }
    if (size == sizeof text || number_parse(text, text + size, value) != text + size) {
        return scanner_expected(scanner, "a number", error);
    }
    scanner->at = at;
    return true;
}

bool scanner_unusual_integer(Scanner *scanner, int64_t *value, Error *error) {
    Scanner ahead = *scanner;
    double number;
    if (!scanner_number(&ahead, &number, error) || number != floor(number) || fabs(number) > 0x1p53) {
        return scanner_expected(scanner, "a whole number", error);
    }
    *scanner = ahead;
    *value = (int64_t)number;
    return true;
}

bool scanner_numbers(Scanner *scanner, double *values, int most, int *count, Error *error) {
    for (*count = 0; *count < most && scanner_has_word(scanner); ++*count) {
        if (!scanner_number(scanner, &values[*count], error)) {
            return false;
        }
    }
    return true;
}
