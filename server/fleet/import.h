#pragma once

#include "server/settings/settings.h"

// `facetd import-state`: copies the meshes, arrays, scenes and jobs of state-dir into the fleet that the
// settings name. What the fleet already has stays as it is, so it can be run again.
bool fleet_import(const Settings *settings, Error *error);
