#pragma once

#include "server/router/router.h"

// The routes that list, describe and delete sessions of this kind, unless the router has them.
bool add_session_routes(Router *router, const SessionKind *kind, Pool *pool, Error *error);
