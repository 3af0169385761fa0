// The store's files. Each is written once, under a new name that carries its size and checksum, and belongs
// to the one record or job that names it. So writers never meet, and a crash leaves only files that nothing
// names.
//
// A file is deleted only after files_remove has been called for it. That the index does not name a file is
// never reason enough, because an index can go back in time: sweep.h sets such a file aside.
#pragma once

#include <limits.h>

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

// `directory` is the state directory or the shared one.
Files *files_open(const char *directory, FilesOptions options, Error *error);
void files_close(Files *files);

// On return it is on the disk.
bool files_write(Files *files, const Output *content, FileName *name, Error *error);

// A file that is missing is ERROR_NOT_FOUND, and one that is damaged ERROR_INTERNAL. One that was set aside
// is brought back. The bytes are aligned to 16.
bool files_read(Files *files, const FileName *name, Pool *pool, Bytes *content, Error *error);

// The same without reading it into memory: `content`, whose pool is set, becomes an output spooled to it.
bool files_lend(Files *files, const FileName *name, Output *content, Error *error);

// Reads the file through. If it is sound, an earlier removal or report of damage no longer holds.
bool files_confirm(Files *files, const FileName *name, Error *error);

// Whether the file is missing, has the wrong size, or was found damaged by any node. It does not read it.
bool files_known_bad(Files *files, const FileName *name);

// For a file that the index has stopped naming, or never named. A shared one is marked, and deleted by a
// sweep after its grace.
void files_remove(Files *files, const FileName *name);

// Starts a shared file's grace again.
void files_touch(Files *files, const FileName *name);

FileName file_named(const char *text); // NULL for none
uint64_t file_size(const FileName *name);

// The part of the name that files with equal content share: the size and the checksum.
Bytes file_fingerprint(const FileName *name);

uint64_t files_used(const Files *files);
void files_count(Files *files, int64_t more_bytes);

// A spool in `directory` that shares the files' quota, and how much it holds now.
Spool files_spool(Files *files, const char *directory);
uint64_t files_spooled(const Files *files);

// ---- The directory, for labels.h and sweep.h.

typedef enum Folder { FOLDER_FILES, FOLDER_SET_ASIDE, FOLDER_LABELS, FOLDER_DAMAGED } Folder;

typedef struct FilePath {
    char text[PATH_MAX];
} FilePath;

// Of the folder itself if `name` is "".
FilePath files_path(const Files *files, Folder folder, const char *name);

// False with errno. Nothing is made in a mount point whose file system is away.
bool files_make_folder(const Files *files, Folder folder);

// A folder that has not been made yet is empty, except for FOLDER_FILES.
typedef bool FileVisitor(void *context, const char *name, Error *error);
bool files_visit(Files *files, Folder folder, FileVisitor *visit, void *context, Error *error);
bool files_are_none(Files *files, bool *none, Error *error);

// Whether a file with this mode was given to files_remove.
bool file_is_marked(unsigned mode);

// Deletes it now, with its label.
void files_delete(const Files *files, Folder folder, const char *name);

// Sets the error from errno, and returns false.
bool files_failure(Files *files, const char *doing, Error *error);

// As mkdir -p, for the daemon's own user.
bool make_directories(const char *path, Error *error);

// ---- What the status and the metrics show.

typedef struct FilesSurvey {
    uint64_t disk_bytes, free_bytes;
    bool full; // next to nothing is free, or the last write found no room
    uint64_t set_aside_files, set_aside_bytes;
} FilesSurvey;

// It touches the disk. One thread at a time.
void files_survey(Files *files);

// It never waits.
FilesSurvey files_last_survey(const Files *files);
