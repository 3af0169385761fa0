// JSON Schemas of parameter and field tables. Each function gives a new reference.
#pragma once

#include "protocol/parameters/params.h"
#include "protocol/results/result.h"

// {"$ref": ...} to one of OpenAPI's components.
json_t *schema_reference(const char *name);

json_t *schema_of_param(const Param *param);

// An object with the rows of all the tables, of which any may be NULL. A required row says so in its
// description, since it may come in the query or in the body.
json_t *schema_of_params(const Param *const *tables, size_t count);

json_t *schema_of_fields(const Field *fields);
