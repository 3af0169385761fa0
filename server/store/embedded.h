#pragma once

#include "server/settings/settings.h"
#include "server/store/index.h"

// The index and the files in the state directory, which is made if need be. Jobs that were running are queued
// again.
Index *embedded_open(const Settings *settings, Error *error);
