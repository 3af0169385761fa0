// A label is a copy of a record, kept beside the record's file. It is written before the index hears of the
// file, so a file that the index has forgotten can be restored under its own id. Jobs' files have none.
#pragma once

#include "server/store/catalog.h"

typedef struct Label {
    Record record; // with a revision of 0
    Keys uses;
} Label;

// On return it is on the disk. If `uses` is NULL, they are those that the index has.
bool label_write(Index *index, const Record *record, const Keys *uses, Error *error);

// ERROR_NOT_FOUND if the file has none.
bool label_read(Files *files, const FileName *file, Pool *pool, Label *label, Error *error);

// Labels a file that an earlier release stored, if a record names it. It does not wait for the disk.
bool label_if_missing(Index *index, const char *file, Error *error);
