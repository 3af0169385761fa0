#pragma once

#include "server/router/router.h"

// The OpenAPI document of these routes, made from their tables. protocol/openapi.json is a copy of it.
bool openapi_write(const Router *router, Output *output, Error *error);
