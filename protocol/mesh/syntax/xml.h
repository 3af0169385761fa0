// Walks an XML member of a zip as it unpacks. A table of rules picks the elements, and all others are skipped
// with what they hold. Prefixes are ignored: writers choose them freely, and some forget to declare them.
#pragma once

#include "protocol/mesh/source/archive.h"

typedef struct XmlElement {
    const char *name;
    const char **attributes; // name, value, and so on to a NULL
    Error *error;
} XmlElement;

typedef struct XmlRule {
    const char *parent, *name;                               // the root's parent is ""
    bool (*start)(void *context, const XmlElement *element); // may be NULL
} XmlRule;

// `rules` ends with one that has no name. Errors begin with the member's name and the line.
bool xml_read(Archive *archive, size_t member, const XmlRule *rules, void *context, Error *error);

// Is told of every element and of all text, in pieces. xml_tree.h is the usual way to use it.
typedef struct XmlListener {
    bool (*start)(void *context, const XmlElement *element, size_t line);
    bool (*text)(void *context, Bytes piece, Error *error);
    bool (*end)(void *context, Error *error);
} XmlListener;

// For a document in memory, in UTF-8 or an 8-bit code. Errors begin with the line.
bool xml_parse(Bytes text, const XmlListener *listener, void *context, Error *error);

// NULL if the element has none of that name.
const char *xml_text(const XmlElement *element, const char *name);

// One finite number, or the 12 of a transform.
bool xml_numbers(const XmlElement *element, const char *name, double *values, int count);

// A whole number from 0 to 2^31 - 1.
bool xml_index(const XmlElement *element, const char *name, uint32_t *value);

// The same, but `*value` stays as it is if the attribute is absent or empty.
bool xml_optional_index(const XmlElement *element, const char *name, uint32_t *value);
