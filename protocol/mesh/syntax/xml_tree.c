#include "protocol/mesh/syntax/xml_tree.h"

typedef struct Growth {
    Pool *pool;
    XmlTree *tree;
    XmlNode *open, *closed; // `closed` is the last child of `open` so far
    char *text;             // since the last tag
    size_t text_size, text_capacity;
} Growth;

// One block holds the node, its list of attributes, and their text.
static XmlNode *copy_element(const XmlElement *element, Pool *pool, Error *error) {
    size_t count = 0, letters = strlen(element->name) + 1;
    for (; element->attributes[count]; count++) {
        letters += strlen(element->attributes[count]) + 1;
    }
    XmlNode *node = pool_alloc(pool, 1, sizeof *node + (count + 1) * sizeof(char *) + letters, error);
    if (!node) {
        return NULL;
    }
    const char **attributes = (const char **)(node + 1);
    char *text = (char *)(attributes + count + 1);
    *node = (XmlNode){.element = {text, attributes, error}, .text = bytes_of_text("")};
    text = stpcpy(text, element->name) + 1;
    for (size_t index = 0; index < count; index++) {
        attributes[index] = text;
        text = stpcpy(text, element->attributes[index]) + 1;
    }
    attributes[count] = NULL;
    return node;
}

static bool open_node(void *context, const XmlElement *element, size_t line) {
    Growth *growth = context;
    XmlNode *node = copy_element(element, growth->pool, element->error);
    if (!node) {
        return false;
    }
    node->parent = growth->open;
    node->line = line;
    node->number = growth->tree->node_count++;
    *(growth->closed ? &growth->closed->next
      : growth->open ? &growth->open->first
                     : &growth->tree->root) = node;
    growth->open = node;
    growth->closed = NULL;
    growth->text_size = 0;
    return true;
}

static bool add_text(void *context, Bytes piece, Error *error) {
    Growth *growth = context;
    if (!POOL_RESERVE(growth->pool, growth->text, growth->text_capacity, growth->text_size + piece.size + 1,
                      error)) {
        return false;
    }
    memcpy(growth->text + growth->text_size, piece.data, piece.size);
    growth->text_size += piece.size;
    return true;
}

static bool close_node(void *context, Error *error) {
    Growth *growth = context;
    XmlNode *node = growth->closed = growth->open;
    growth->open = node->parent;
    if (node->first || growth->text_size == 0) {
        return true;
    }
    node->text = bytes_of(pool_text(growth->pool, growth->text, growth->text_size, error), growth->text_size);
    return node->text.data != NULL;
}

bool xml_tree_read(Bytes text, Pool *pool, XmlTree *tree, Error *error) {
    static const XmlListener LISTENER = {open_node, add_text, close_node};
    *tree = (XmlTree){0};
    Growth growth = {.pool = pool, .tree = tree};
    const bool ok = xml_parse(text, &LISTENER, &growth, error);
    pool_free(pool, growth.text);
    return ok;
}

bool xml_is(const XmlNode *node, const char *name) {
    return node && strcmp(node->element.name, name) == 0;
}

static const XmlNode *first_named(const XmlNode *node, const char *name) {
    while (node && !xml_is(node, name)) {
        node = node->next;
    }
    return node;
}

const XmlNode *xml_child(const XmlNode *parent, const char *name) {
    return parent ? first_named(parent->first, name) : NULL;
}

const XmlNode *xml_next(const XmlNode *node) {
    return node ? first_named(node->next, node->element.name) : NULL;
}

const XmlNode *xml_following(const XmlNode *node, const XmlNode *top) {
    if (node && node->first) {
        return node->first;
    }
    while (node && node != top && !node->next) {
        node = node->parent;
    }
    return node && node != top ? node->next : NULL;
}

const XmlNode *xml_descendant(const XmlNode *top, const char *name) {
    const XmlNode *node = xml_following(top, top);
    while (node && !xml_is(node, name)) {
        node = xml_following(node, top);
    }
    return node;
}

const char *xml_attribute(const XmlNode *node, const char *name) {
    return node ? xml_text(&node->element, name) : NULL;
}

bool xml_attribute_is(const XmlNode *node, const char *name, const char *value) {
    const char *given = xml_attribute(node, name);
    return given && strcmp(given, value) == 0;
}

bool xml_blame(const XmlNode *node, Error *error) {
    return FAIL_WITHIN(error, "line %zu: <%.40s>", node->line, node->element.name);
}
