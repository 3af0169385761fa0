// A recursive-descent parser, which writes the program as it reads:
//
//     sum     = product {("+" | "-") product}
//     product = signed {("*" | "/") signed}
//     signed  = ("+" | "-") signed | operand [("^" | "**") signed]
//     operand = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
#include "protocol/parameters/formula.h"

#include <ctype.h>
#include <stdio.h>

#include "protocol/text/number.h"

typedef struct Function {
    const char *name;
    FormulaOperation operation;
    uint32_t arguments;
    bool or_more;
} Function;

static const Function FUNCTIONS[] = {
    {"abs", FORMULA_ABS, 1, false},   {"acos", FORMULA_ACOS, 1, false},   {"asin", FORMULA_ASIN, 1, false},
    {"atan", FORMULA_ATAN, 1, false}, {"atan2", FORMULA_ATAN2, 2, false}, {"ceil", FORMULA_CEIL, 1, false},
    {"cos", FORMULA_COS, 1, false},   {"exp", FORMULA_EXP, 1, false},     {"floor", FORMULA_FLOOR, 1, false},
    {"log", FORMULA_LOG, 1, false},   {"max", FORMULA_MAX, 2, true},      {"min", FORMULA_MIN, 2, true},
    {"mod", FORMULA_MOD, 2, false},   {"pow", FORMULA_POWER, 2, false},   {"sign", FORMULA_SIGN, 1, false},
    {"sin", FORMULA_SIN, 1, false},   {"sqrt", FORMULA_SQRT, 1, false},   {"tan", FORMULA_TAN, 1, false},
    {"tanh", FORMULA_TANH, 1, false},
};

// What a formula may bring along when it is copied from a page or a document.
static const struct {
    const char *typeset;
    char plain;
} LOOKALIKES[] = {
    {"\u2212", '-'}, {"\u2013", '-'}, {"\u00D7", '*'}, {"\u00B7", '*'}, {"\u22C5", '*'},
    {"\u00F7", '/'}, {"\u00A0", ' '}, {"\u2009", ' '}, {"\u202F", ' '}, {"\uFEFF", ' '},
};

enum { MAX_QUOTED_NAME = 40 };

typedef struct Parser {
    const char *start, *at, *end;
    const char *const *variables;
    Formula *formula;
    uint32_t constant_count;
    uint32_t depth;   // of the machine's stack, after the steps so far
    uint32_t nesting; // of the parser's own
    Error *error;
} Parser;

#define FAIL_AT(parser, where, format, ...) \
    FAIL((parser)->error, ERROR_INVALID, "at position %td: " format, (where) - (parser)->start, ##__VA_ARGS__)

// ---- Reading

// A character for a character, so that positions stay. Returns the end.
static char *copy_as_plain(const char *text, char *plain) {
    for (size_t length; *text; text += length, plain++) {
        length = 1;
        *plain = *text;
        for (size_t at = 0; !isascii(*plain) && at < COUNT_OF(LOOKALIKES); at++) {
            if (strncmp(text, LOOKALIKES[at].typeset, strlen(LOOKALIKES[at].typeset)) == 0) {
                length = strlen(LOOKALIKES[at].typeset);
                *plain = LOOKALIKES[at].plain;
            }
        }
    }
    *plain = '\0';
    return plain;
}

static unsigned char peek(Parser *parser) {
    while (isspace((unsigned char)*parser->at)) {
        parser->at++;
    }
    return (unsigned char)*parser->at;
}

static bool take(Parser *parser, const char *symbol) {
    peek(parser);
    const bool found = strncmp(parser->at, symbol, strlen(symbol)) == 0;
    parser->at += found ? strlen(symbol) : 0;
    return found;
}

static bool fail_expecting(Parser *parser, const char *expected) {
    const unsigned char found = peek(parser);
    if (found == '\0') {
        return FAIL_AT(parser, parser->at, "expected %s, but the formula ends", expected);
    }
    if (!isgraph(found)) {
        return FAIL_AT(parser, parser->at, "expected %s, not a character outside printable ASCII", expected);
    }
    return FAIL_AT(parser, parser->at, "expected %s, not '%c'", expected, found);
}

// After a whole operand, where an operator or `expected` should have come.
static bool fail_after_operand(Parser *parser, const char *expected) {
    const unsigned char found = peek(parser);
    if (isalnum(found) || found == '.' || found == '(') {
        return FAIL_AT(parser, parser->at,
                       "two operands in a row. Write * to multiply; and in a query string write + as %%2B, "
                       "since a plain + there means a space");
    }
    return fail_expecting(parser, expected);
}

static bool fail_too_deep(Parser *parser) {
    return FAIL_AT(parser, parser->at, "nested too deeply; the limit is %d levels", FORMULA_MAX_DEPTH);
}

// ---- Writing

static bool emit(Parser *parser, FormulaOperation operation, uint32_t operand) {
    Formula *formula = parser->formula;
    if (formula->step_count == FORMULA_MAX_STEPS) {
        return FAIL_AT(parser, parser->at, "too long; the limit is %d operands and operations",
                       FORMULA_MAX_STEPS);
    }
    formula->steps[formula->step_count++] = (FormulaStep){(uint8_t)operation, (uint8_t)operand};
    if (operation <= FORMULA_VARIABLE) {
        parser->depth++;
    } else if (operation < FORMULA_NEGATE) {
        parser->depth--;
    }
    return parser->depth <= FORMULA_MAX_DEPTH || fail_too_deep(parser);
}

static bool emit_constant(Parser *parser, double value) {
    uint32_t slot = 0;
    while (slot < parser->constant_count && parser->formula->constants[slot] != value) {
        slot++;
    }
    if (slot == FORMULA_MAX_CONSTANTS) {
        return FAIL_AT(parser, parser->at, "too many different numbers; the limit is %d",
                       FORMULA_MAX_CONSTANTS);
    }
    parser->formula->constants[slot] = value;
    parser->constant_count = max_u32(parser->constant_count, slot + 1);
    return emit(parser, FORMULA_CONSTANT, slot);
}

// ---- The grammar

static bool parse_sum(Parser *parser);

static bool parse_number(Parser *parser) {
    double value = 0;
    const char *end = number_parse(parser->at, parser->end, &value);
    if (!end) {
        return fail_expecting(parser, "a number");
    }
    if (!isfinite(value)) {
        return FAIL_AT(parser, parser->at, "this number is too large for float64");
    }
    parser->at = end;
    return emit_constant(parser, value);
}

static bool parse_call(Parser *parser, const Function *function, const char *name) {
    if (!take(parser, "(")) {
        return fail_expecting(parser, "'(' after a function's name");
    }
    uint32_t count = 0;
    do {
        if (!parse_sum(parser) || (++count >= function->arguments && !emit(parser, function->operation, 0))) {
            return false;
        }
    } while (take(parser, ","));
    if (!take(parser, ")")) {
        return fail_after_operand(parser, "an operator, ',' or ')'");
    }
    if (count < function->arguments || (count > function->arguments && !function->or_more)) {
        return FAIL_AT(parser, name, "%s takes %s%u argument%s, not %u", function->name,
                       function->or_more ? "at least " : "", function->arguments,
                       function->arguments == 1 ? "" : "s", count);
    }
    return true;
}

static bool fail_unknown(Parser *parser, const char *name) {
    char known[ERROR_DETAIL_SIZE] = "";
    for (const char *const *variable = parser->variables; *variable; variable++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s, ", *variable);
    }
    snprintf(known + strlen(known), sizeof known - strlen(known), "pi, e");
    for (size_t at = 0; at < COUNT_OF(FUNCTIONS); at++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), ", %s()", FUNCTIONS[at].name);
    }
    return FAIL_AT(parser, name, "unknown name '%.*s'; the names are %s",
                   min_i32((int32_t)(parser->at - name), MAX_QUOTED_NAME), name, known);
}

// Whether what was just read, from `name` on, is `word`.
static bool has_read(const Parser *parser, const char *name, const char *word) {
    const size_t length = (size_t)(parser->at - name);
    return strlen(word) == length && memcmp(name, word, length) == 0;
}

static bool parse_name(Parser *parser) {
    const char *name = parser->at;
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_') {
        parser->at++;
    }
    for (uint32_t variable = 0; parser->variables[variable]; variable++) {
        if (has_read(parser, name, parser->variables[variable])) {
            return emit(parser, FORMULA_VARIABLE, variable);
        }
    }
    if (has_read(parser, name, "pi") || has_read(parser, name, "e")) {
        return emit_constant(parser, name[0] == 'e' ? M_E : PI);
    }
    for (size_t at = 0; at < COUNT_OF(FUNCTIONS); at++) {
        if (has_read(parser, name, FUNCTIONS[at].name)) {
            return parse_call(parser, &FUNCTIONS[at], name);
        }
    }
    return fail_unknown(parser, name);
}

static bool parse_operand(Parser *parser) {
    const unsigned char first = peek(parser);
    if (isdigit(first) || first == '.') {
        return parse_number(parser);
    }
    if (isalpha(first)) {
        return parse_name(parser);
    }
    if (!take(parser, "(")) {
        return fail_expecting(parser, "a number, a name or '('");
    }
    return parse_sum(parser) && (take(parser, ")") || fail_after_operand(parser, "an operator or ')'"));
}

// Every cycle of the grammar passes through here, so this is where recursion is bounded.
static bool parse_signed(Parser *parser) {
    if (++parser->nesting > FORMULA_MAX_DEPTH) {
        return fail_too_deep(parser);
    }
    bool ok;
    if (take(parser, "-")) {
        ok = parse_signed(parser) && emit(parser, FORMULA_NEGATE, 0);
    } else if (take(parser, "+")) {
        ok = parse_signed(parser);
    } else {
        ok = parse_operand(parser);
        if (ok && (take(parser, "^") || take(parser, "**"))) {
            ok = parse_signed(parser) && emit(parser, FORMULA_POWER, 0);
        }
    }
    parser->nesting--;
    return ok;
}

static bool parse_product(Parser *parser) {
    bool ok = parse_signed(parser);
    while (ok && (peek(parser) == '*' || peek(parser) == '/')) {
        const FormulaOperation operation = *parser->at++ == '*' ? FORMULA_MULTIPLY : FORMULA_DIVIDE;
        ok = parse_signed(parser) && emit(parser, operation, 0);
    }
    return ok;
}

static bool parse_sum(Parser *parser) {
    bool ok = parse_product(parser);
    while (ok && (peek(parser) == '+' || peek(parser) == '-')) {
        const FormulaOperation operation = *parser->at++ == '+' ? FORMULA_ADD : FORMULA_SUBTRACT;
        ok = parse_product(parser) && emit(parser, operation, 0);
    }
    return ok;
}

bool formula_parse(const char *text, const char *const *variables, Formula *formula, Error *error) {
    const size_t length = strlen(text);
    if (length > FORMULA_MAX_TEXT) {
        return FAIL(error, ERROR_INVALID, "%zu characters are too many; the limit is %d", length,
                    FORMULA_MAX_TEXT);
    }
    *formula = (Formula){0};
    char plain[FORMULA_MAX_TEXT + 1];
    Parser parser = {
        .start = plain,
        .at = plain,
        .end = copy_as_plain(text, plain),
        .variables = variables,
        .formula = formula,
        .error = error,
    };
    return parse_sum(&parser) && (peek(&parser) == '\0' || fail_after_operand(&parser, "an operator"));
}
