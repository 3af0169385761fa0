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
#include <unistd.h>

#include "server/digest.h"

// A name is "<size, 12 hex digits>-<CRC-32, 8>-<random, 32>".
enum { CHECKSUM_AT = 13, CHECK_CHUNK = 128 << 10 };

struct Files {
    int directory;
    uint64_t quota;
    atomic_uint_least64_t used;
};

static bool failure(const char *doing, Error *error) {
    const ErrorCode code = errno == ENOSPC || errno == EDQUOT   ? ERROR_STORAGE_FULL
                           : errno == EMFILE || errno == ENFILE ? ERROR_BUSY
                                                                : ERROR_INTERNAL;
    return FAIL(error, code, "cannot %s: %s", doing, strerror(errno));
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

Files *files_open(const char *directory, uint64_t quota, Error *error) {
    if (!make_directories(directory, error)) {
        return NULL;
    }
    Files *files = calloc(1, sizeof *files);
    if (files) {
        files->directory = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        files->quota = quota;
    }
    if (!files || files->directory < 0) {
        error_set(error, ERROR_INTERNAL, "cannot open %s: %s", directory, strerror(errno));
        free(files);
        return NULL;
    }
    return files;
}

void files_close(Files *files) {
    if (files) {
        close(files->directory);
        free(files);
    }
}

FileName file_named(const char *text) {
    FileName name = {0};
    snprintf(name.text, sizeof name.text, "%.*s", (int)sizeof name.text - 1, text ? text : "");
    return name;
}

uint64_t file_size(const FileName *name) {
    return strtoull(name->text, NULL, 16);
}

bool files_sweep(Files *files, bool (*is_named)(void *context, const char *name, bool *named, Error *error),
                 void *context, Error *error) {
    DIR *listing = fdopendir(openat(files->directory, ".", O_RDONLY | O_CLOEXEC));
    if (!listing) {
        return failure("list the stored files", error);
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));) {
        bool named = false;
        ok = is_named(context, entry->d_name, &named, error);
        if (ok && named) {
            const FileName name = file_named(entry->d_name);
            files->used += file_size(&name);
        } else if (ok) {
            unlinkat(files->directory, entry->d_name, 0);
        }
    }
    closedir(listing);
    return ok;
}

uint64_t files_used(const Files *files) {
    return files->used;
}

static bool fits_quota(const Files *files, uint64_t used, uint64_t size, Error *error) {
    return files->quota == 0 || used + size <= files->quota ||
           FAIL(error, ERROR_QUOTA,
                "no room for %" PRIu64 " more bytes: the store holds %" PRIu64 " and its quota is %" PRIu64
                " (store-quota)",
                size, used, files->quota);
}

// Reads the whole file through `buffer`. One that is as large as the file is left holding it.
static bool measure(int file, uint8_t *buffer, size_t buffer_size, uint64_t *size, uint32_t *checksum,
                    Error *error) {
    *size = *checksum = 0;
    for (;;) {
        const size_t at = *size % buffer_size, room = buffer_size - at;
        const ssize_t count = pread(file, buffer + at, room < CHECK_CHUNK ? room : CHECK_CHUNK, (off_t)*size);
        if (count <= 0) {
            return count == 0 || failure("read a stored file", error);
        }
        *checksum = libdeflate_crc32(*checksum, buffer + at, (size_t)count);
        *size += (size_t)count;
    }
}

static bool write_and_name(const Files *files, const Output *content, const char *draft, FileName *name,
                           Error *error) {
    const int file = openat(files->directory, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        return failure("make a file in the store", error);
    }
    uint8_t buffer[CHECK_CHUNK];
    uint64_t size = 0;
    uint32_t checksum = 0;
    const bool ok = output_save(content, file, error) &&
                    measure(file, buffer, sizeof buffer, &size, &checksum, error) &&
                    (fsync(file) == 0 || failure("sync a file of the store", error));
    close(file);
    snprintf(name->text, sizeof name->text, "%012" PRIx64 "-%08" PRIx32 "-%.32s", size, checksum, draft);
    return ok && ((renameat(files->directory, draft, files->directory, name->text) == 0 &&
                   fsync(files->directory) == 0) ||
                  failure("name a file of the store", error));
}

bool files_write(Files *files, const Output *content, FileName *name, Error *error) {
    const Digest draft = digest_random();
    *name = (FileName){0};
    if (fits_quota(files, atomic_fetch_add(&files->used, content->size), content->size, error) &&
        write_and_name(files, content, draft.text, name, error)) {
        return true;
    }
    unlinkat(files->directory, draft.text, 0);
    unlinkat(files->directory, name->text, 0);
    *name = (FileName){0};
    files->used -= content->size;
    return false;
}

void files_remove(Files *files, const FileName *name) {
    if (name->text[0] && unlinkat(files->directory, name->text, 0) == 0) {
        files->used -= file_size(name);
    }
}

// The open file, or -1.
static int open_checked(const Files *files, const FileName *name, uint8_t *buffer, size_t buffer_size,
                        Error *error) {
    const int file = openat(files->directory, name->text, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        if (errno == ENOENT) {
            error_set(error, ERROR_NOT_FOUND, "its file %s is missing", name->text);
        } else {
            failure("open a stored file", error);
        }
        return -1;
    }
    uint64_t size;
    uint32_t checksum;
    if (measure(file, buffer, buffer_size, &size, &checksum, error) &&
        ((size == file_size(name) && checksum == strtoul(name->text + CHECKSUM_AT, NULL, 16)) ||
         FAIL(error, ERROR_INTERNAL, "its file %s is damaged", name->text))) {
        return file;
    }
    close(file);
    return -1;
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
