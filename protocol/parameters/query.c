#include "protocol/parameters/query.h"

#include <ctype.h>
#include <stdlib.h>

#include "protocol/text/json.h"
#include "protocol/text/number.h"

enum { DEEPEST_NAME = 24, LONGEST_PLAIN_NUMBER = 40 };

char *query_unescape(const char *text, size_t length, bool is_query, Pool *pool, Error *error) {
    char *plain = pool_alloc(pool, length + 1, 1, error);
    if (!plain) {
        return NULL;
    }
    size_t used = 0;
    for (size_t at = 0; at < length; at++) {
        char letter = is_query && text[at] == '+' ? ' ' : text[at];
        if (letter == '%' && at + 2 < length && isxdigit((unsigned char)text[at + 1]) &&
            isxdigit((unsigned char)text[at + 2])) {
            letter = (char)strtoul((char[]){text[at + 1], text[at + 2], '\0'}, NULL, 16);
            at += 2;
        }
        if (letter == '\0') {
            error_set(error, ERROR_INVALID, "the URL has a NUL (%%00) in it");
            return NULL;
        }
        plain[used++] = letter;
    }
    plain[used] = '\0';
    return plain;
}

static bool merge(json_t *object, const char *name, json_t *value, Error *error) {
    json_t *present = json_object_get(object, name);
    if (!present) {
        return json_object_set(object, name, value) == 0 ||
               FAIL(error, ERROR_UNKNOWN, "a parameter's name is not UTF-8");
    }
    if (!json_is_object(present) || !json_is_object(value)) {
        return FAIL(error, ERROR_INVALID, "%.60s is given twice", name);
    }
    for (void *entry = json_object_iter(value); entry; entry = json_object_iter_next(value, entry)) {
        if (!merge(present, json_object_iter_key(entry), json_object_iter_value(entry), error)) {
            return FAIL_WITHIN(error, "%.60s", name);
        }
    }
    return true;
}

bool query_put(json_t *object, const char *path, json_t *value, Error *error) {
    // Wraps the value in an object for each name after the first, from the last one back.
    json_t *nested = json_incref(value);
    size_t length = strlen(path);
    const char *dot;
    for (int depth = 1; nested && (dot = memrchr(path, '.', length)); depth++) {
        const size_t start = (size_t)(dot - path) + 1;
        json_t *outer = depth < DEEPEST_NAME ? json_pack("{s%O}", dot + 1, length - start, nested) : NULL;
        json_decref(nested);
        nested = outer;
        length = start - 1;
    }
    json_t *first = json_stringn_nocheck(path, length);
    const bool ok = nested && first ? merge(object, json_string_value(first), nested, error)
                                    : FAIL(error, ERROR_UNKNOWN, "there is no parameter \"%.60s\"", path);
    json_decref(first);
    json_decref(nested);
    return ok;
}

static bool takes_text(const Param *param) {
    return param && (param->type == PARAM_TEXT || param->type == PARAM_MESH || param->type == PARAM_CHOICE ||
                     param->type == PARAM_CHOICES || param->type == PARAM_COLOR);
}

// One number as people write it: also ".5", "007", "+1", and "1e 3", which was 1e+3 before the URL had it.
static json_t *plain_number(const char *text, size_t length) {
    char digits[LONGEST_PLAIN_NUMBER];
    size_t used = 0;
    for (size_t at = 0; at < length && length < sizeof digits; at++) {
        const bool after_exponent = used > 0 && tolower((unsigned char)digits[used - 1]) == 'e';
        if (text[at] != ' ' || after_exponent || (used > 0 && at + 1 < length && text[at + 1] != ' ')) {
            digits[used++] = text[at] == ' ' ? '+' : text[at];
        }
    }
    double value;
    if (used == 0 || number_parse(digits, digits + used, &value) != digits + used) {
        return NULL;
    }
    const bool whole = value == floor(value) && fabs(value) <= 0x1p53 && !(value == 0 && signbit(value));
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

// Where only numbers can be meant, a word stays in the list as a string. The parameter's reader then takes
// "nan" and "inf", or names what is wrong, and does not look for a stored array with the list as its id.
static json_t *plain_numbers(const char *text, bool keeps_words) {
    if (!strchr(text, ',')) {
        return plain_number(text, strlen(text));
    }
    json_t *list = json_array();
    for (size_t length;; text += length + 1) {
        length = strcspn(text, ",");
        json_t *item = plain_number(text, length);
        if (json_array_append_new(list, item || !keeps_words ? item : json_stringn(text, length)) != 0) {
            json_decref(list);
            return NULL;
        }
        if (text[length] == '\0') {
            return list;
        }
    }
}

static json_t *read_value(const Param *param, const char *text, Pool *pool, Error *error) {
    // A text is never a list or an object, so a name may start with a bracket.
    if (text[0] && strchr(param && param->type == PARAM_TEXT ? "\"" : "[{\"", text[0])) {
        return json_read(bytes_of_text(text), pool, error);
    }
    json_t *value = NULL;
    const bool is_array = param && (param->type == PARAM_ARRAY || param->type == PARAM_DEVICE_ARRAY);
    const bool is_color =
        param && param->takes_color && strlen(text) == 6 && strspn(text, "0123456789abcdefABCDEF") == 6;
    if (!takes_text(param) && !is_color) {
        const bool flag = param && param->type == PARAM_BOOL && text[0] == '\0';
        value = flag || strcasecmp(text, "true") == 0 ? json_true()
                : strcasecmp(text, "false") == 0      ? json_false()
                : strcmp(text, "null") == 0           ? json_null()
                                                      : plain_numbers(text, is_array);
    }
    if (json_is_number(value) && is_array) {
        value = json_pack("[o]", value); // a list of one has no comma to show it
    }
    return json_keep(pool, value ? value : json_string_lossy(text), error);
}

static bool read_pair(const char *pair, size_t length, const ParamScope *scope, Pool *pool, json_t *object,
                      Error *error) {
    const size_t name_length = strcspn(pair, "=&"), value_start = min_u64(name_length + 1, length);
    const char *name = query_unescape(pair, name_length, true, pool, error);
    const char *text =
        name ? query_unescape(pair + value_start, length - value_start, true, pool, error) : NULL;
    if (!text) {
        return false;
    }
    json_t *value = read_value(params_find_within(scope, object, name), text, pool, error);
    return value ? query_put(object, name, value, error) : FAIL_WITHIN(error, "%.60s", name);
}

static bool names_a_job(const char *pair) {
    const size_t length = strcspn(pair, "=&");
    return length >= 4 && strncmp(pair + length - 4, ".job", 4) == 0;
}

// The names of jobs are read first, since they tell what the other names stand for.
bool query_read(const char *query, const ParamScope *scope, Pool *pool, json_t *object, Error *error) {
    for (int pass = 0; pass < 2; pass++) {
        for (const char *pair = query; *pair;) {
            const size_t length = strcspn(pair, "&");
            if (length > 0 && names_a_job(pair) == (pass == 0) &&
                !read_pair(pair, length, scope, pool, object, error)) {
                return false;
            }
            pair += length + (pair[length] == '&');
        }
    }
    return true;
}

double query_peek_number(const char *query, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = query; *at; at += strcspn(at, "&"), at += *at == '&') {
        if (strncmp(at, name, length) == 0 && at[length] == '=') {
            return strtod(at + length + 1, NULL);
        }
    }
    return NAN;
}
