#pragma once

#include "server/settings/settings.h"

// `facetd selftest`: runs every case (case.h) on the device that the settings name and on one plain CPU
// thread. It fails if any two replies differ, or if some kernel never ran.
bool selftest_run(const Settings *settings, Error *error);

// `facetd hashes`: prints a hash of each reply of every case. server/service/hashes.txt pins them.
bool selftest_print_hashes(const Settings *settings, Error *error);
