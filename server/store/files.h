// The store's files. Each is written once, under a new name that carries its size and checksum, and belongs
// to the one record or job that names it. So writers never meet, and a crash leaves only files that nothing
// names.
#pragma once

#include "protocol/results/output.h"

typedef struct Files Files;

// Empty for none.
typedef struct FileName {
    char text[64];
} FileName;

typedef struct FilesOptions {
    uint64_t quota; // 0 for none
    // Other nodes use the directory too. It may then be away for a while, which is ERROR_NOT_READY; a removed
    // file stays until a sweep; and files are counted only by files_count.
    bool shared;
} FilesOptions;

Files *files_open(const char *directory, FilesOptions options, Error *error);
void files_close(Files *files);

// Removes the files that `is_named` disowns, unless they were written or removed within `grace` seconds.
bool files_sweep(Files *files, double grace,
                 bool (*is_named)(void *context, const char *name, bool *named, Error *error), void *context,
                 Error *error);
bool files_are_none(Files *files, bool *none, Error *error);

// On return it is on the disk.
bool files_write(Files *files, const Output *content, FileName *name, Error *error);
void files_remove(Files *files, const FileName *name);

// A file that is missing is ERROR_NOT_FOUND, and one that is damaged ERROR_INTERNAL. The bytes are aligned
// to 16.
bool files_read(Files *files, const FileName *name, Pool *pool, Bytes *content, Error *error);

// The same without reading it into memory: `content`, whose pool is set, becomes an output spooled to it.
bool files_lend(Files *files, const FileName *name, Output *content, Error *error);

FileName file_named(const char *text); // NULL for none
uint64_t file_size(const FileName *name);

uint64_t files_used(const Files *files);
void files_count(Files *files, int64_t more_bytes);

// A spool in `directory` that shares the files' quota, and how much it holds now.
Spool files_spool(Files *files, const char *directory);
uint64_t files_spooled(const Files *files);

// As mkdir -p, for the daemon's own user.
bool make_directories(const char *path, Error *error);
