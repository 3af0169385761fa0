#include "server/store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "kernels/base/clock.h"
#include "server/base/digest.h"

// A name is "<size, 12 hex digits>-<CRC-32, 8>-<random, 32>".
enum { CHECKSUM_AT = 13, CHECK_CHUNK = 128 << 10, NEXT_TO_NOTHING = 1 << 20 };

// The mark of a removed file is its sticky bit, which means nothing else on a file and can be set on a full
// disk. The file keeps its name, since a job on another node may be about to read it.
enum { FILE_MODE = 0660, REMOVED_MARK = S_ISVTX };

static const char *const FOLDER_NAMES[] = {"files", "set-aside", "labels", "damaged"};

struct Files {
    FilesOptions options;
    atomic_uint_least64_t used, spooled, disk_bytes, free_bytes, set_aside_files, set_aside_bytes;
    atomic_bool found_no_room;
    time_t set_aside_counted; // the time of that folder's last change, as of its last count
    char path[];
};

FilePath files_path(const Files *files, Folder folder, const char *name) {
    FilePath path;
    snprintf(path.text, sizeof path.text, "%s/%s/%s", files->path, FOLDER_NAMES[folder], name);
    return path;
}

bool files_make_folder(const Files *files, Folder folder) {
    return access(files_path(files, FOLDER_FILES, "").text, F_OK) == 0 &&
           (mkdir(files_path(files, folder, "").text, 0770) == 0 || errno == EEXIST);
}

bool files_failure(Files *files, const char *doing, Error *error) {
    const ErrorCode code = errno == ENOSPC || errno == EDQUOT   ? ERROR_STORAGE_FULL
                           : errno == EMFILE || errno == ENFILE ? ERROR_BUSY
                           : files->options.shared              ? ERROR_NOT_READY
                                                                : ERROR_INTERNAL;
    if (code == ERROR_STORAGE_FULL) {
        files->found_no_room = true;
    }
    return FAIL(error, code, "cannot %s in the %s directory: %s", doing,
                files->options.shared ? "shared" : "state", strerror(errno));
}

// Afresh each time, so that a directory that was mounted again is found.
static int enter(Files *files, Error *error) {
    const int directory = open(files_path(files, FOLDER_FILES, "").text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        files_failure(files, "reach the files", error);
    }
    return directory;
}

bool make_directories(const char *path, Error *error) {
    char parent[PATH_MAX];
    for (size_t end = 1; end <= strlen(path) && end < sizeof parent; end++) {
        if (path[end] != '/' && path[end] != '\0') {
            continue;
        }
        snprintf(parent, sizeof parent, "%.*s", (int)end, path);
        if (access(parent, F_OK) != 0 && mkdir(parent, 0700) != 0 && errno != EEXIST) {
            return FAIL(error, ERROR_INTERNAL, "cannot make %s: %s", parent, strerror(errno));
        }
    }
    return true;
}

Files *files_open(const char *directory, FilesOptions options, Error *error) {
    Files *files = calloc(1, sizeof *files + strlen(directory) + 1);
    if (!files) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    files->options = options;
    memcpy(files->path, directory, strlen(directory) + 1);
    return files;
}

void files_close(Files *files) {
    free(files);
}

FileName file_named(const char *text) {
    FileName name = {0};
    snprintf(name.text, sizeof name.text, "%.*s", (int)sizeof name.text - 1, text ? text : "");
    return name;
}

uint64_t file_size(const FileName *name) {
    return strtoull(name->text, NULL, 16);
}

Bytes file_fingerprint(const FileName *name) {
    const char *random = strrchr(name->text, '-');
    return bytes_of(name->text, random ? (size_t)(random - name->text) : 0);
}

static const char *next_file(DIR *listing) {
    const struct dirent *entry;
    while ((entry = readdir(listing)) && entry->d_name[0] == '.') {
    }
    return entry ? entry->d_name : NULL;
}

bool files_are_none(Files *files, bool *none, Error *error) {
    DIR *listing = opendir(files_path(files, FOLDER_FILES, "").text);
    if (!listing) {
        return files_failure(files, "list the files", error);
    }
    *none = !next_file(listing);
    closedir(listing);
    return true;
}

bool files_visit(Files *files, Folder folder, FileVisitor *visit, void *context, Error *error) {
    DIR *listing = opendir(files_path(files, folder, "").text);
    if (!listing) {
        return (errno == ENOENT && folder != FOLDER_FILES) || files_failure(files, "list the files", error);
    }
    bool ok = true;
    for (const char *name; ok && (name = next_file(listing));) {
        ok = visit(context, name, error);
    }
    closedir(listing);
    return ok;
}

void files_count(Files *files, int64_t more_bytes) {
    files->used += (uint64_t)more_bytes;
}

uint64_t files_used(const Files *files) {
    return files->used;
}

uint64_t files_spooled(const Files *files) {
    return files->spooled;
}

// `spooled` is what others' answers hold. They will be gone soon, so a refusal for their sake is one that
// passes.
static bool fits_quota(const Files *files, uint64_t used, uint64_t spooled, uint64_t size, Error *error) {
    const uint64_t quota = files->options.quota;
    return quota == 0 || used + spooled + size <= quota ||
           FAIL(error, used + size <= quota ? ERROR_STORAGE_FULL : ERROR_QUOTA,
                "no room for %" PRIu64 " more bytes: the store holds %" PRIu64
                ", other answers that are spooled hold %" PRIu64 ", and the quota is %" PRIu64
                " (store-quota)",
                size, used, spooled, quota);
}

static void refund_spool(void *files, size_t bytes) {
    ((Files *)files)->spooled -= bytes;
}

static bool charge_spool(void *untyped, size_t held, size_t more, Error *error) {
    Files *files = untyped;
    if (fits_quota(files, files->used, atomic_fetch_add(&files->spooled, more) - held, held + more, error)) {
        return true;
    }
    refund_spool(files, more);
    return FAIL_WITHIN(error, "the answer is so long that it is spooled to the disk");
}

Spool files_spool(Files *files, const char *directory) {
    return (Spool){directory, charge_spool, refund_spool, files};
}

// Reads the whole file through `buffer`. One that is as large as the file is left holding it. False with
// errno.
static bool measure(int file, uint8_t *buffer, size_t buffer_size, uint64_t *size, uint32_t *checksum) {
    *size = *checksum = 0;
    for (;;) {
        const size_t at = *size % buffer_size, room = buffer_size - at;
        const ssize_t count = pread(file, buffer + at, room < CHECK_CHUNK ? room : CHECK_CHUNK, (off_t)*size);
        if (count <= 0) {
            return count == 0;
        }
        *checksum = libdeflate_crc32(*checksum, buffer + at, (size_t)count);
        *size += (size_t)count;
    }
}

static bool write_draft(Files *files, int directory, const char *draft, const Output *content, FileName *name,
                        Error *error) {
    const int file = openat(directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (file < 0) {
        return files_failure(files, "make a file", error);
    }
    uint8_t buffer[CHECK_CHUNK];
    uint64_t size = 0;
    uint32_t checksum = 0;
    const bool saved = output_save(content, file, error);
    const bool ok = saved && ((fsync(file) == 0 && measure(file, buffer, sizeof buffer, &size, &checksum)) ||
                              files_failure(files, "sync a file", error));
    if (!saved && files->options.shared && error->code == ERROR_INTERNAL) {
        error->code = ERROR_NOT_READY;
    }
    close(file);
    snprintf(name->text, sizeof name->text, "%012" PRIx64 "-%08" PRIx32 "-%.32s", size, checksum, draft);
    return ok;
}

static bool write_and_name(Files *files, const Output *content, FileName *name, Error *error) {
    const int directory = enter(files, error);
    if (directory < 0) {
        return false;
    }
    const Digest draft = digest_random();
    const bool ok = write_draft(files, directory, draft.text, content, name, error) &&
                    ((renameat(directory, draft.text, directory, name->text) == 0 && fsync(directory) == 0) ||
                     files_failure(files, "name a file", error));
    if (!ok) {
        unlinkat(directory, draft.text, 0);
        unlinkat(directory, name->text, 0);
    }
    files->found_no_room = !ok && error->code == ERROR_STORAGE_FULL;
    close(directory);
    return ok;
}

bool files_write(Files *files, const Output *content, FileName *name, Error *error) {
    FileName made = {0};
    // A spooled answer is not counted twice: its spool goes once it is stored.
    const uint64_t spooled = files->spooled - output_spool_charge(content);
    const bool ok =
        fits_quota(files, atomic_fetch_add(&files->used, content->size), spooled, content->size, error) &&
        write_and_name(files, content, &made, error);
    if (!ok || files->options.shared) {
        files->used -= content->size;
    }
    *name = ok ? made : (FileName){0};
    return ok;
}

// ---- Removing.

void files_delete(const Files *files, Folder folder, const char *name) {
    unlink(files_path(files, folder, name).text);
    unlink(files_path(files, FOLDER_LABELS, name).text);
    unlink(files_path(files, FOLDER_DAMAGED, name).text);
}

void files_touch(Files *files, const FileName *name) {
    if (name->text[0]) {
        utimensat(AT_FDCWD, files_path(files, FOLDER_FILES, name->text).text, NULL, 0);
    }
}

void files_remove(Files *files, const FileName *name) {
    if (name->text[0] && files->options.shared) {
        files_touch(files, name);
        chmod(files_path(files, FOLDER_FILES, name->text).text, FILE_MODE | REMOVED_MARK);
    } else if (name->text[0]) {
        files_delete(files, FOLDER_FILES, name->text);
        files->used -= file_size(name);
        files->found_no_room = false;
    }
}

bool file_is_marked(unsigned mode) {
    return mode & REMOVED_MARK;
}

// ---- Reading.

// An index can also come forward again, and then names what was set aside. Afterwards the file is worth
// another look in any case, since another thread may have brought it back first.
static void bring_back(const Files *files, const FileName *name) {
    const FilePath aside = files_path(files, FOLDER_SET_ASIDE, name->text);
    utimensat(AT_FDCWD, aside.text, NULL, 0);
    rename(aside.text, files_path(files, FOLDER_FILES, name->text).text);
}

// An empty file of the same name tells every node, and outlasts a restart.
static bool report_damage(const Files *files, const FileName *name, Error *error) {
    if (files_make_folder(files, FOLDER_DAMAGED)) {
        const int report = open(files_path(files, FOLDER_DAMAGED, name->text).text,
                                O_WRONLY | O_CREAT | O_CLOEXEC, FILE_MODE);
        if (report >= 0) {
            close(report);
        }
    }
    return FAIL(error, ERROR_INTERNAL, "its file %s is damaged", name->text);
}

// The open file, or -1.
static int open_checked(Files *files, const FileName *name, uint8_t *buffer, size_t buffer_size,
                        Error *error) {
    const int directory = enter(files, error);
    if (directory < 0) {
        return -1;
    }
    int file = openat(directory, name->text, O_RDONLY | O_CLOEXEC);
    if (file < 0 && errno == ENOENT) {
        bring_back(files, name);
        file = openat(directory, name->text, O_RDONLY | O_CLOEXEC);
    }
    uint64_t size = 0;
    uint32_t checksum = 0;
    bool ok = (file >= 0 && measure(file, buffer, buffer_size, &size, &checksum)) ||
              (errno == ENOENT ? FAIL(error, ERROR_NOT_FOUND, "its file %s is missing", name->text)
                               : files_failure(files, "read a file", error));
    ok = ok && ((size == file_size(name) && checksum == strtoul(name->text + CHECKSUM_AT, NULL, 16)) ||
                report_damage(files, name, error));
    close(directory);
    if (!ok && file >= 0) {
        close(file);
    }
    return ok ? file : -1;
}

bool files_read(Files *files, const FileName *name, Pool *pool, Bytes *content, Error *error) {
    const size_t size = file_size(name);
    uint8_t *bytes = pool_alloc(pool, size + 1, 1, error);
    const int file = bytes ? open_checked(files, name, bytes, size + 1, error) : -1;
    if (file >= 0) {
        close(file);
    }
    *content = bytes_of(bytes, size);
    return file >= 0;
}

bool files_lend(Files *files, const FileName *name, Output *content, Error *error) {
    uint8_t buffer[CHECK_CHUNK];
    const int file = open_checked(files, name, buffer, sizeof buffer, error);
    if (file < 0) {
        return false;
    }
    output_adopt_file(content, file, file_size(name));
    return output_ok(content, error);
}

bool files_confirm(Files *files, const FileName *name, Error *error) {
    uint8_t buffer[CHECK_CHUNK];
    const int file = open_checked(files, name, buffer, sizeof buffer, error);
    if (file < 0) {
        return false;
    }
    struct stat facts;
    if (fstat(file, &facts) == 0 && file_is_marked(facts.st_mode)) {
        fchmod(file, FILE_MODE);
    }
    close(file);
    unlink(files_path(files, FOLDER_DAMAGED, name->text).text);
    return true;
}

bool files_known_bad(Files *files, const FileName *name) {
    const FilePath path = files_path(files, FOLDER_FILES, name->text);
    if (access(path.text, F_OK) != 0) {
        bring_back(files, name);
    }
    struct stat facts;
    if (stat(path.text, &facts) != 0) {
        return errno == ENOENT && access(files_path(files, FOLDER_FILES, "").text, F_OK) == 0;
    }
    return (uint64_t)facts.st_size != file_size(name) ||
           access(files_path(files, FOLDER_DAMAGED, name->text).text, F_OK) == 0;
}

// ---- Surveying.

static bool add_up(void *context, const char *name, Error *error) {
    (void)error;
    FilesSurvey *sums = context;
    const FileName file = file_named(name);
    sums->set_aside_files++;
    sums->set_aside_bytes += file_size(&file);
    return true;
}

void files_survey(Files *files) {
    struct statvfs disk;
    if (statvfs(files_path(files, FOLDER_FILES, "").text, &disk) != 0) {
        return;
    }
    files->free_bytes = disk.f_bavail * disk.f_frsize;
    files->disk_bytes = disk.f_blocks * disk.f_frsize;
    struct stat folder;
    const time_t changed =
        stat(files_path(files, FOLDER_SET_ASIDE, "").text, &folder) == 0 ? folder.st_mtime : 0;
    FilesSurvey sums = {0};
    if (changed != files->set_aside_counted &&
        files_visit(files, FOLDER_SET_ASIDE, add_up, &sums, &(Error){0})) {
        files->set_aside_files = sums.set_aside_files;
        files->set_aside_bytes = sums.set_aside_bytes;
        // A folder that changed just now may change again under the same time.
        files->set_aside_counted = (double)changed + 2 < clock_calendar() ? changed : -1;
    }
}

FilesSurvey files_last_survey(const Files *files) {
    FilesSurvey survey = {files->disk_bytes, files->free_bytes, files->found_no_room, files->set_aside_files,
                          files->set_aside_bytes};
    survey.full |= survey.disk_bytes > 0 && survey.free_bytes < NEXT_TO_NOTHING;
    return survey;
}
