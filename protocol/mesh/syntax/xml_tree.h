// A whole XML document as a tree, for a format whose elements refer to each other in any order.
#pragma once

#include "protocol/mesh/syntax/xml.h"

typedef struct XmlNode {
    XmlElement element;
    Bytes text;                            // of an element without children; a NUL follows it
    struct XmlNode *parent, *first, *next; // `first` is its first child
    size_t line, number;                   // nodes are numbered from 0 in the order of the file
} XmlNode;

typedef struct XmlTree {
    XmlNode *root;
    size_t node_count;
} XmlTree;

// `pool` owns the tree. Errors begin with the line.
bool xml_tree_read(Bytes text, Pool *pool, XmlTree *tree, Error *error);

// These give NULL where there is no such thing, and take NULL for a node, so that calls can be nested.
const XmlNode *xml_child(const XmlNode *parent, const char *name);
const XmlNode *xml_next(const XmlNode *node); // its next sibling of the same name
const char *xml_attribute(const XmlNode *node, const char *name);

// The node after this one in the file, among those that `top` holds.
const XmlNode *xml_following(const XmlNode *node, const XmlNode *top);

// The first node of that name that `top` holds, at any depth.
const XmlNode *xml_descendant(const XmlNode *top, const char *name);

bool xml_is(const XmlNode *node, const char *name);
bool xml_attribute_is(const XmlNode *node, const char *name, const char *value);

// Puts the node's line and name before the error's detail, and returns false.
bool xml_blame(const XmlNode *node, Error *error);

#define XML_EACH(node, parent, name) \
    for (const XmlNode *(node) = xml_child(parent, name); (node); (node) = xml_next(node))
