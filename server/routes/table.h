// Gathers every route: those that the files of this folder register, and those that follow from the kinds of
// job.
#pragma once

#include "server/router/router.h"

bool router_build(Router *router, Pool *pool, Error *error);
