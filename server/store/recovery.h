// Listing, restoring and purging the files that the index has forgotten (sweep.h). In a fleet, that includes
// those which no sweep has reached yet.
#pragma once

#include <stdio.h>

#include "server/store/index.h"

typedef enum Recovery { RECOVERY_LIST, RECOVERY_RESTORE, RECOVERY_PURGE } Recovery;

// Prints a line for each file, and a summary. Restoring never replaces a sound record, and what it restores
// has no expiry. If a file cannot be restored, the others still are, and the result is an error.
bool recover_files(Index *index, Recovery action, FILE *report, Error *error);
