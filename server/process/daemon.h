#pragma once

#include "server/settings/settings.h"

// Serves until SIGTERM or SIGINT. If a device is lost it does not return: the process exits with EX_SOFTWARE.
bool daemon_run(const Settings *settings, Error *error);

// Fails as daemon_run would over the address, the tokens or TLS, with nothing bound or started.
bool daemon_check(const Settings *settings, Error *error);
