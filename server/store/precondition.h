// HTTP's conditions on a change (RFC 9110, section 13), checked against a record. The keeper changes a record
// only if it is still the one that was checked, so the check and the change are one step, in a fleet too.
#pragma once

#include "server/store/catalog.h"

// The headers' values: "*", or entity tags with commas between them. NULL for none.
typedef struct Precondition {
    const char *if_match, *if_none_match;
} Precondition;

typedef struct EntityTag {
    char text[40]; // with its quotes
} EntityTag;

// It follows the record's content and not its revision, since a ledger that went back uses revisions again.
EntityTag record_tag(const Record *record);

// Whether a header's value, which may be NULL, names the tag. W/"x" names "x" only if `weakly`.
bool tags_include(const char *tags, const char *tag, bool weakly);

// ERROR_PRECONDITION unless it holds. The record may be one that is not there.
bool precondition_check(Precondition precondition, const Record *record, Error *error);
