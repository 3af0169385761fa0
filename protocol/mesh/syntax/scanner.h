// Reads the text formats: words and numbers between blanks, on lines that end in LF, CRLF or CR, with
// comments from '#'. Lines are counted only when an error needs a number.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/base/error.h"
#include "protocol/text/number.h"

typedef struct Scanner {
    const char *start, *at, *end;
} Scanner;

// Steps over a UTF-8 byte order mark.
Scanner scanner_open(Bytes text);

static inline bool is_line_end(char letter) {
    return letter == '\n' || letter == '\r';
}

// Control characters count, which takes care of the NULs and Ctrl-Z that pad some files.
static inline bool is_space(char letter) {
    return (unsigned char)letter <= ' ';
}

// Steps over a backslash that joins this line to the next, if that is what it is.
bool scanner_join_lines(Scanner *scanner);

// Steps over blanks, and tells whether the line has another word.
static inline bool scanner_has_word(Scanner *scanner) {
    for (; scanner->at < scanner->end; scanner->at++) {
        const char letter = *scanner->at;
        if (is_space(letter) ? is_line_end(letter) : letter != '\\' || !scanner_join_lines(scanner)) {
            return !is_space(letter) && letter != '#';
        }
    }
    return false;
}

// Moves to the end of the line.
static inline void scanner_skip_line(Scanner *scanner) {
    const char *at = scanner->at;
    while (at < scanner->end && !is_line_end(*at)) {
        at++;
    }
    scanner->at = at;
}

// Moves to the next word, on this line or a later one. False at the end of the text.
static inline bool scanner_find_word(Scanner *scanner) {
    for (;;) {
        const char *at = scanner->at;
        while (at < scanner->end && is_space(*at)) {
            at++;
        }
        scanner->at = at;
        if (at == scanner->end || *at != '#') {
            return at < scanner->end;
        }
        scanner_skip_line(scanner);
    }
}

// The next word of the line; empty if it has no more.
static inline Bytes scanner_word(Scanner *scanner) {
    const bool found = scanner_has_word(scanner);
    const char *first = scanner->at, *at = first;
    while (found && at < scanner->end && !is_space(*at)) {
        at++;
    }
    scanner->at = at;
    return bytes_of(first, (size_t)(at - first));
}

// The rest of the line without its outer blanks, for a name, which may hold blanks and '#'.
Bytes scanner_rest(Scanner *scanner);

// Compares in any letter case. `keyword` is in lower case.
static inline bool word_is(Bytes word, const char *keyword) {
    if (word.size != strlen(keyword)) {
        return false;
    }
    for (size_t at = 0; at < word.size; at++) {
        const uint8_t letter = word.data[at];
        if ((letter >= 'A' && letter <= 'Z' ? letter + 'a' - 'A' : letter) != keyword[at]) {
            return false;
        }
    }
    return true;
}

// For printing a word with "%.*s", cut short.
#define QUOTED(word) (int)((word).size < 60 ? (word).size : 60), (const char *)(word).data
#define QUOTED_PATH(path) (int)((path).size < 200 ? (path).size : 200), (const char *)(path).data

// A name without the quotation marks that some exporters put around it.
static inline Bytes unquoted(Bytes name) {
    const bool quoted = name.size >= 2 && name.data[0] == '"' && name.data[name.size - 1] == '"';
    return quoted ? bytes_of(name.data + 1, name.size - 2) : name;
}

// Fails, saying what was expected and what stands next instead.
bool scanner_expected(const Scanner *scanner, const char *what, Error *error);

// Puts the number of the line before the error's detail, and returns false.
bool scanner_locate(const Scanner *scanner, Error *error);

// The slow paths of the two functions below.
bool scanner_unusual_number(Scanner *scanner, double *value, Error *error);
bool scanner_unusual_integer(Scanner *scanner, int64_t *value, Error *error);

// The line's next word as a number, which may be NaN or infinite and may have a decimal comma.
static inline bool scanner_number(Scanner *scanner, double *value, Error *error) {
    const char *stop = scanner_has_word(scanner) ? number_parse(scanner->at, scanner->end, value) : NULL;
    if (stop && (stop == scanner->end || is_space(*stop))) {
        scanner->at = stop;
        return true;
    }
    return scanner_unusual_number(scanner, value, error);
}

// Reads up to 18 digits with an optional sign from [at, end). Returns where it stopped, or NULL for no
// digits.
static inline const char *digits_parse(const char *at, const char *end, int64_t *value) {
    const bool negative = at < end && *at == '-';
    const char *first = at + (negative || (at < end && *at == '+'));
    uint64_t size = 0;
    for (at = first; at < end && (unsigned)(*at - '0') < 10; at++) {
        size = size * 10 + (unsigned)(*at - '0');
    }
    *value = (int64_t)(negative ? -size : size);
    return at > first && at - first <= 18 ? at : NULL;
}

// The line's next word as a whole number, which may be written as "3.0".
static inline bool scanner_integer(Scanner *scanner, int64_t *value, Error *error) {
    const char *stop = scanner_has_word(scanner) ? digits_parse(scanner->at, scanner->end, value) : NULL;
    if (stop && (stop == scanner->end || is_space(*stop))) {
        scanner->at = stop;
        return true;
    }
    return scanner_unusual_integer(scanner, value, error);
}

// Reads the numbers that are left on the line, up to `most`.
bool scanner_numbers(Scanner *scanner, double *values, int most, int *count, Error *error);
