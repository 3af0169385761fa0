// `facetd check-store`, for a node that is stopped or for a fleet that may be running.
#pragma once

#include "server/settings/settings.h"

bool check_store_list(const Settings *settings, Error *error);
bool check_store_restore(const Settings *settings, Error *error);
bool check_store_purge(const Settings *settings, Error *error);
