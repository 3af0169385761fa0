#include "protocol/mesh/syntax/xml.h"

#include <expat.h>
#include <math.h>

#include "protocol/mesh/builder/builder.h"
#include "protocol/mesh/syntax/scanner.h"

// Expat holds a whole tag and the names of the open elements, outside any budget.
enum { DEEPEST = 512, LONGEST_TAG = 16 << 20, PIECE_SIZE = 128 << 10 };

// What take_plain_tag takes on.
enum { LONGEST_PLAIN_TAG = 256, MOST_PLAIN_ATTRIBUTES = 12 };

typedef struct Walk {
    XML_Parser parser;
    const XmlRule *rules; // one of these two
    const XmlListener *listener;
    void *context;
    Error *error;
    bool failed;
    size_t given, settled; // bytes given to expat, and those up to the end of the last thing that it found
    size_t bypassed_lines; // line ends that it was not given
    size_t depth;
    const char *open[DEEPEST + 1]; // by depth; NULL for an element that is skipped
} Walk;

static const char *without_prefix(const char *name) {
    const char *local = name;
    for (; *name; name++) {
        local = *name == ':' ? name + 1 : local;
    }
    return local;
}

// Names are a few letters long, and a call of strcmp would cost more than comparing them.
static bool same_name(const char *a, const char *b) {
    for (; *a && *a == *b; a++) {
        b++;
    }
    return *a == *b;
}

// Expat 2.9 deprecates the only calls that earlier ones have.
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

static size_t line_of(const Walk *walk) {
    return XML_GetCurrentLineNumber(walk->parser) + walk->bypassed_lines;
}

static void settle(Walk *walk) {
    walk->settled = XML_GetCurrentByteIndex(walk->parser) + XML_GetCurrentByteCount(walk->parser);
}

static void stop(Walk *walk) {
    walk->failed = true;
    error_wrap(walk->error, "line %zu", line_of(walk));
    XML_StopParser(walk->parser, XML_FALSE);
}

// The rule for a child of the open element, which is the last of the table if there is none.
static const XmlRule *find_rule(const Walk *walk, const char *name) {
    const char *parent = walk->open[walk->depth];
    const XmlRule *rule = walk->rules;
    while (rule->name && !(parent && same_name(rule->name, name) && same_name(rule->parent, parent))) {
        rule++;
    }
    return rule;
}

static bool start_element(Walk *walk, const XmlElement *element) {
    if (walk->depth == DEEPEST) {
        return FAIL(walk->error, ERROR_UNREADABLE, "elements nest more than %d deep", DEEPEST);
    }
    if (walk->listener) {
        walk->depth++;
        return walk->listener->start(walk->context, element, line_of(walk));
    }
    const XmlRule *rule = find_rule(walk, element->name);
    walk->open[++walk->depth] = rule->name;
    return !rule->start || rule->start(walk->context, element);
}

static void on_start(void *context, const char *name, const char **attributes) {
    Walk *walk = context;
    settle(walk);
    if (!start_element(walk, &(XmlElement){without_prefix(name), attributes, walk->error})) {
        stop(walk);
    }
}

static void on_text(void *context, const char *text, int size) {
    Walk *walk = context;
    settle(walk);
    if (!walk->failed && !walk->listener->text(walk->context, bytes_of(text, size), walk->error)) {
        stop(walk);
    }
}

static void on_end(void *context, const char *name) {
    (void)name;
    Walk *walk = context;
    settle(walk);
    walk->depth--;
    if (walk->listener && !walk->failed && !walk->listener->end(walk->context, walk->error)) {
        stop(walk);
    }
}

// 3MF forbids them, Collada has none, and their entities can make a small file unpack without end.
static void on_doctype(void *context, const char *name, const char *system, const char *public, int subset) {
    (void)name, (void)system, (void)public;
    Walk *walk = context;
    if (subset || walk->rules) {
        error_set(walk->error, ERROR_UNREADABLE, "a DOCTYPE is not allowed");
        stop(walk);
    }
}

static bool parse(Walk *walk, Bytes piece, bool is_last) {
    walk->given += piece.size;
    if (walk->given - walk->settled > LONGEST_TAG) {
        return FAIL(walk->error, ERROR_TOO_LARGE, "a tag or a text is longer than %d bytes", LONGEST_TAG);
    }
    if (XML_Parse(walk->parser, (const char *)piece.data, (int)piece.size, is_last) == XML_STATUS_OK) {
        return true;
    }
    return !walk->failed && FAIL(walk->error, ERROR_UNREADABLE, "line %zu: the XML is damaged: %s",
                                 line_of(walk), XML_ErrorString(XML_GetErrorCode(walk->parser)));
}

static bool open_walk(Walk *walk, const char *encoding) {
    walk->parser = XML_ParserCreate(encoding);
    if (!walk->parser) {
        return FAIL(walk->error, ERROR_BUSY, "out of host memory");
    }
    XML_SetUserData(walk->parser, walk);
    XML_SetElementHandler(walk->parser, on_start, on_end);
    XML_SetCharacterDataHandler(walk->parser, walk->listener ? on_text : NULL);
    XML_SetStartDoctypeDeclHandler(walk->parser, on_doctype);
    return true;
}

bool xml_parse(Bytes text, const XmlListener *listener, void *context, Error *error) {
    text = without_byte_order_mark(text);
    while (text.size > 0 && is_space((char)text.data[text.size - 1])) {
        text.size--;
    }
    Walk walk = {.listener = listener, .context = context, .error = error};
    // Whatever the declaration says: UTF-16 has been recoded by now, and exporters put 8-bit names under any.
    bool ok = open_walk(&walk, text_is_utf8(text) ? "UTF-8" : "ISO-8859-1");
    for (; ok && text.size > 0 && is_space((char)*text.data); text = bytes_of(text.data + 1, text.size - 1)) {
        walk.bypassed_lines += *text.data == '\n';
    }
    for (size_t at = 0; ok && at < text.size; at += PIECE_SIZE) {
        ok = parse(&walk, bytes_of(text.data + at, min_u64(PIECE_SIZE, text.size - at)), false);
    }
    ok = ok && parse(&walk, (Bytes){0}, true);
    XML_ParserFree(walk.parser);
    return ok;
}

// ---- Nearly all of a 3MF is tags like <vertex x="1" y="2" z="3"/>, and expat would take most of the time on
// them. So whenever it stands just after a tag, such plain ones are split here, and it never sees them.

static bool is_name_letter(char letter) {
    return (unsigned)((letter | 32) - 'a') < 26 || (unsigned)(letter - '0') < 11 || letter == '_'; // or ':'
}

static bool is_value_letter(char letter) {
    return (signed char)letter >= ' ' && letter != '"' && letter != '&' && letter != '<';
}

static char *after_name(char *at) {
    while (is_name_letter(*at)) {
        at++;
    }
    return at;
}

// `tag` is the text between "<" and "/>". It is cut into strings in place.
static bool split_plain_tag(char *tag, const char **attributes) {
    char *at = after_name(tag);
    for (int count = 0; at > tag && count < MOST_PLAIN_ATTRIBUTES; count++) {
        const bool spaced = *at == ' ';
        while (*at == ' ') {
            *at++ = '\0';
        }
        if (*at == '\0') {
            *attributes = NULL;
            return true;
        }
        char *name = at;
        at = after_name(name);
        if (!spaced || at == name || at[0] != '=' || at[1] != '"') {
            return false;
        }
        *at = '\0';
        *attributes++ = name;
        *attributes++ = at += 2;
        while (is_value_letter(*at)) {
            at++;
        }
        if (*at != '"') {
            return false;
        }
        *at++ = '\0';
    }
    return false;
}

// Takes the blanks and the plain tag that `rest` starts with off it, if it does.
static bool take_plain_tag(Walk *walk, Bytes *rest) {
    const char *at = (const char *)rest->data, *end = at + rest->size;
    size_t lines = 0;
    for (; at < end && (*at == ' ' || *at == '\t' || is_line_end(*at)); at++) {
        lines += *at == '\n';
    }
    const char *close = memchr(at, '>', min_u64(end - at, LONGEST_PLAIN_TAG));
    if (!close || *at != '<' || close[-1] != '/' || memchr(at, '\0', close - at)) {
        return false;
    }
    char tag[LONGEST_PLAIN_TAG];
    const char *attributes[2 * MOST_PLAIN_ATTRIBUTES + 1];
    *(char *)mempcpy(tag, at + 1, close - at - 2) = '\0';
    if (!split_plain_tag(tag, attributes)) {
        return false;
    }
    walk->bypassed_lines += lines;
    *rest = bytes_of(close + 1, end - close - 1);
    const XmlElement element = {without_prefix(tag), attributes, walk->error};
    const XmlRule *rule = find_rule(walk, element.name);
    walk->failed = rule->start && !rule->start(walk->context, &element);
    return !walk->failed;
}

static bool take_piece(void *context, Bytes piece, Error *error) {
    Walk *walk = context;
    while (piece.size > 0) {
        while (walk->given == walk->settled && walk->depth > 0 && take_plain_tag(walk, &piece)) {
        }
        if (walk->failed) {
            return FAIL_WITHIN(error, "line %zu", line_of(walk));
        }
        // Expat gets the next tag. It starts an unfinished comment anew each time, so there the steps double.
        const size_t skipped = min_u64(walk->given - walk->settled, piece.size);
        const uint8_t *close = memchr(piece.data + skipped, '>', piece.size - skipped);
        const size_t size = close ? (size_t)(close + 1 - piece.data) : piece.size;
        if (!parse(walk, bytes_of(piece.data, size), false)) {
            return false;
        }
        piece = bytes_of(piece.data + size, piece.size - size);
    }
    return true;
}

bool xml_read(Archive *archive, size_t member, const XmlRule *rules, void *context, Error *error) {
    Walk walk = {.rules = rules, .context = context, .error = error, .open = {""}};
    const bool ok = open_walk(&walk, NULL) && archive_stream(archive, member, take_piece, &walk, error) &&
                    parse(&walk, (Bytes){0}, true);
    XML_ParserFree(walk.parser);
    return ok || FAIL_WITHIN(error, "%.100s", archive_name(archive, member));
}

const char *xml_text(const XmlElement *element, const char *name) {
    for (const char **attribute = element->attributes; *attribute; attribute += 2) {
        if (same_name(without_prefix(*attribute), name)) {
            return attribute[1];
        }
    }
    return NULL;
}

static bool open_attribute(const XmlElement *element, const char *name, Scanner *scanner) {
    const char *text = xml_text(element, name);
    if (!text) {
        return FAIL(element->error, ERROR_UNREADABLE, "<%s> needs the attribute %s", element->name, name);
    }
    *scanner = (Scanner){text, text, text + strlen(text)};
    return true;
}

static bool refuse_attribute(const XmlElement *element, const char *name, const char *wanted) {
    return FAIL(element->error, ERROR_UNREADABLE, "%s of <%s> is \"%.100s\"; it must be %s", name,
                element->name, xml_text(element, name), wanted);
}

bool xml_numbers(const XmlElement *element, const char *name, double *values, int count) {
    Scanner scanner;
    if (!open_attribute(element, name, &scanner)) {
        return false;
    }
    bool ok = true;
    for (int index = 0; ok && index < count; index++) {
        ok = scanner_number(&scanner, &values[index], element->error) && isfinite(values[index]);
    }
    return (ok && !scanner_has_word(&scanner)) ||
           refuse_attribute(element, name, count == 1 ? "a finite number" : "4 rows of 3 finite numbers");
}

bool xml_index(const XmlElement *element, const char *name, uint32_t *value) {
    Scanner scanner;
    int64_t number;
    if (!open_attribute(element, name, &scanner)) {
        return false;
    }
    if (!scanner_integer(&scanner, &number, element->error) || number < 0 || number > INT32_MAX) {
        return refuse_attribute(element, name, "a whole number from 0 to 2147483647");
    }
    *value = (uint32_t)number;
    return true;
}

bool xml_optional_index(const XmlElement *element, const char *name, uint32_t *value) {
    const char *text = xml_text(element, name);
    return !text || !*text || xml_index(element, name, value);
}
