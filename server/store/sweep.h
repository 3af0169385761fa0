// What becomes of the files that the index does not name. Those that were removed on purpose, and drafts, are
// deleted. Any other may be an upload that was acknowledged by an index that has since gone back, so it is
// moved to set-aside/ and logged. It stays there until `facetd check-store` restores or purges it.
#pragma once

#include "server/store/index.h"

// It leaves alone what was written or removed within `grace` seconds. It also gives labels to the files that
// lack them, and deletes the labels whose files are gone. It gives up when `stopping`, which may be NULL, is
// set.
bool sweep(Index *index, double grace, const atomic_bool *stopping, Error *error);

// Whether a file in FOLDER_FILES that nothing names is one to set aside, and not one to delete.
bool sweep_would_set_aside(const Files *files, const char *name);
