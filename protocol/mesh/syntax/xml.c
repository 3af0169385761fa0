#include "protocol/mesh/syntax/xml.h"

#include <expat.h>
#include <math.h>

#include "protocol/mesh/syntax/scanner.h"

// Expat holds a whole tag and the names of the open elements, outside any budget.
enum { DEEPEST = 64, LONGEST_TAG = 16 << 20 };

typedef struct Walk {
    XML_Parser parser;
    const XmlRule *rules;
    void *context;
    Error *error;
    bool failed;
    size_t pending; // bytes given to expat since it last found a tag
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

// Expat 2.9 deprecates the only call that earlier ones have.
static unsigned long line_of(const Walk *walk) {
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
    return XML_GetCurrentLineNumber64(walk->parser);
#else
    return XML_GetCurrentLineNumber(walk->parser);
#endif
}

static void stop(Walk *walk) {
    walk->failed = true;
    error_wrap(walk->error, "line %lu", line_of(walk));
    XML_StopParser(walk->parser, XML_FALSE);
}

static void on_start(void *context, const char *name, const char **attributes) {
    Walk *walk = context;
    walk->pending = 0;
    if (walk->depth == DEEPEST) {
        error_set(walk->error, ERROR_UNREADABLE, "elements nest more than %d deep", DEEPEST);
        stop(walk);
        return;
    }
    const XmlElement element = {without_prefix(name), attributes, walk->error};
    const char *parent = walk->open[walk->depth++];
    const XmlRule *rule = walk->rules;
    while (rule->name &&
           !(parent && same_name(rule->name, element.name) && same_name(rule->parent, parent))) {
        rule++;
    }
    walk->open[walk->depth] = rule->name;
    if (rule->start && !rule->start(walk->context, &element)) {
        stop(walk);
    }
}

static void on_end(void *context, const char *name) {
    (void)name;
    ((Walk *)context)->depth--;
}

// 3MF forbids them, and their entities can make a small file unpack without end.
static void on_doctype(void *context, const char *name, const char *system, const char *public, int subset) {
    (void)name, (void)system, (void)public, (void)subset;
    Walk *walk = context;
    error_set(walk->error, ERROR_UNREADABLE, "a DOCTYPE is not allowed");
    stop(walk);
}

static bool parse(Walk *walk, Bytes piece, bool is_last) {
    if (XML_Parse(walk->parser, (const char *)piece.data, (int)piece.size, is_last) == XML_STATUS_OK) {
        return true;
    }
    return !walk->failed && FAIL(walk->error, ERROR_UNREADABLE, "line %lu: the XML is damaged: %s",
                                 line_of(walk), XML_ErrorString(XML_GetErrorCode(walk->parser)));
}

static bool take_piece(void *context, Bytes piece, Error *error) {
    Walk *walk = context;
    walk->pending += piece.size;
    return walk->pending <= LONGEST_TAG
               ? parse(walk, piece, false)
               : FAIL(error, ERROR_TOO_LARGE, "a tag or a text is longer than %d bytes", LONGEST_TAG);
}

bool xml_read(Archive *archive, size_t member, const XmlRule *rules, void *context, Error *error) {
    Walk walk = {
        .parser = XML_ParserCreate(NULL), .rules = rules, .context = context, .error = error, .open = {""}};
    if (!walk.parser) {
        return FAIL(error, ERROR_BUSY, "out of host memory");
    }
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(walk.parser, on_doctype);
    const bool ok =
        archive_stream(archive, member, take_piece, &walk, error) && parse(&walk, (Bytes){0}, true);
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
