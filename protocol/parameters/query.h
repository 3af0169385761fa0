// Parameters from a query string, merged into the same JSON object that a body would give.
#pragma once

#include "protocol/parameters/params.h"

// Undoes %XX, and turns '+' into a space if `is_query`. NULL for a NUL.
char *query_unescape(const char *text, size_t length, bool is_query, Pool *pool, Error *error);

// A quick look at a number, before the query is read and checked. NaN if it is not there.
double query_peek_number(const char *query, const char *name);

// Puts `value` at the dotted `path` in `object`, merging objects. One name given twice is an error.
bool query_put(json_t *object, const char *path, json_t *value, Error *error);

// Adds "a=1&b.c=2,3" to `object`. The tables tell which values are text, such as the colour 123456; any other
// is JSON, a list with commas, or else a string.
bool query_read(const char *query, const ParamScope *scope, Pool *pool, json_t *object, Error *error);
