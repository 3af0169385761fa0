#include "protocol/mesh/source/archive.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zip.h>

#include "kernels/base/stop.h"
#include "kernels/maths/maths.h"
#include "protocol/text/json.h"

enum { MOST_MEMBERS = 100000, KEY_SIZE = 2048, PIECE_SIZE = 128 << 10 };

struct Archive {
    zip_t *zip;
    json_t *by_path, *by_file_name; // from keys to members' numbers
    uint64_t unpacked, max_upload;
    uint8_t piece[PIECE_SIZE];
};

static void discard(void *zip) {
    zip_discard(zip);
}

// The letter at `*at`, as keys spell it. Moves past it.
static char take_letter(const char **at) {
    const char *text = (*at)++;
    int letter = (uint8_t)*text;
    if (letter == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2])) {
        letter = (int)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        *at += 2;
    }
    return (char)(letter == '\\' ? '/' : tolower(letter));
}

// One spelling for all the ways to write a path: unescaped, in lower case, without empty steps, "." or "..".
static void make_key(const char *path, char key[KEY_SIZE]) {
    size_t size = 0, step = 0;
    for (const char *at = path; *at && size < KEY_SIZE - 1;) {
        key[size++] = take_letter(&at);
        if (key[size - 1] != '/') {
            continue;
        }
        const size_t length = size - step;
        if (length <= 3 && memcmp(key + step, &"../"[3 - length], length) == 0) {
            const char *slash = length == 3 && step > 0 ? memrchr(key, '/', step - 1) : NULL;
            size = length < 3 ? step : slash ? (size_t)(slash + 1 - key) : 0;
        }
        step = size;
    }
    key[size] = '\0';
}

static const char *file_name_of(const char *key) {
    const char *slash = strrchr(key, '/');
    return slash ? slash + 1 : key;
}

// The first member of a name keeps it.
static bool remember(json_t *index, const char *key, size_t member) {
    return !*key || json_object_get(index, key) ||
           json_object_set_new_nocheck(index, key, json_integer((json_int_t)member)) == 0;
}

static bool index_members(Archive *archive, Pool *pool, Error *error) {
    const size_t count = archive_count(archive);
    if (count > MOST_MEMBERS) {
        return FAIL(error, ERROR_TOO_LARGE, "the zip has %zu members; the limit is %d", count, MOST_MEMBERS);
    }
    archive->by_path = json_keep(pool, json_object(), error);
    archive->by_file_name = json_keep(pool, json_object(), error);
    if (!archive->by_path || !archive->by_file_name) {
        return false;
    }
    for (size_t member = 0; member < count; member++) {
        char key[KEY_SIZE];
        make_key(archive_name(archive, member), key);
        if (!remember(archive->by_path, key, member) ||
            !remember(archive->by_file_name, file_name_of(key), member)) {
            return FAIL(error, ERROR_BUSY, "out of host memory");
        }
    }
    return true;
}

Archive *archive_open(Bytes file, const Limits *limits, Pool *pool, Error *error) {
    Archive *archive = pool_alloc(pool, 1, sizeof *archive, error);
    if (!archive) {
        return NULL;
    }
    zip_error_t fault;
    zip_error_init(&fault);
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, 0, &fault);
    archive->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &fault) : NULL;
    archive->unpacked = 0;
    archive->max_upload = limits->max_upload;
    if (!archive->zip) {
        error_set(error, ERROR_UNREADABLE, "the zip is truncated or damaged (%s)",
                  zip_error_strerror(&fault));
        zip_source_free(source);
    }
    zip_error_fini(&fault);
    return archive->zip && pool_defer(pool, discard, archive->zip, error) &&
                   index_members(archive, pool, error)
               ? archive
               : NULL;
}

size_t archive_count(const Archive *archive) {
    return (size_t)zip_get_num_entries(archive->zip, 0);
}

const char *archive_name(const Archive *archive, size_t member) {
    const char *name = zip_get_name(archive->zip, member, ZIP_FL_ENC_RAW);
    return name ? name : "";
}

size_t archive_find(const Archive *archive, const char *beside, Bytes name) {
    if (!archive || name.size == 0 || name.size >= KEY_SIZE) {
        return NO_MEMBER;
    }
    char path[2 * KEY_SIZE], key[KEY_SIZE];
    make_key(beside, key);
    const int folder = name.data[0] == '/' ? 0 : (int)(file_name_of(key) - key);
    snprintf(path, sizeof path, "%.*s%.*s", folder, key, (int)name.size, (const char *)name.data);
    make_key(path, key);
    const json_t *found = json_object_get(archive->by_path, key);
    if (!found) {
        found = json_object_get(archive->by_file_name, file_name_of(key));
    }
    return found ? (size_t)json_integer_value(found) : NO_MEMBER;
}

static bool check_room(const Archive *archive, uint64_t size, Error *error) {
    return size <= archive->max_upload - archive->unpacked ||
           FAIL(error, ERROR_TOO_LARGE, "the zip unpacks to more than %" PRIu64 " bytes (max-upload)",
                archive->max_upload);
}

static uint64_t claimed_size(const Archive *archive, size_t member) {
    zip_stat_t facts;
    return zip_stat_index(archive->zip, member, 0, &facts) == 0 ? facts.size : 0;
}

bool archive_stream(Archive *archive, size_t member, ArchiveSink *sink, void *context, Error *error) {
    if (!check_room(archive, claimed_size(archive, member), error)) {
        return false;
    }
    zip_file_t *file = zip_fopen_index(archive->zip, member, 0);
    if (!file) {
        return FAIL(error, ERROR_UNREADABLE, "it cannot be unpacked (%s)", zip_strerror(archive->zip));
    }
    bool ok = true;
    for (zip_int64_t size; ok && (size = zip_fread(file, archive->piece, PIECE_SIZE)) != 0;) {
        ok = (size > 0 || FAIL(error, ERROR_UNREADABLE, "it is damaged (%s)", zip_file_strerror(file))) &&
             stop_check(error) && check_room(archive, size, error) &&
             sink(context, bytes_of(archive->piece, size), error);
        archive->unpacked += ok ? size : 0;
    }
    zip_fclose(file);
    return ok;
}

typedef struct Gathering {
    Pool *pool;
    uint8_t *data;
    size_t size, capacity;
    uint64_t claimed;
} Gathering;

// The claimed size may be false, so it only shortens a step of growth that would be taken anyway.
static bool gather(void *context, Bytes piece, Error *error) {
    Gathering *all = context;
    const size_t needed = all->size + piece.size;
    if (needed > all->capacity && !POOL_RESERVE(all->pool, all->data, all->capacity,
                                                max_u64(needed, min_u64(all->claimed, 64 * needed)), error)) {
        return false;
    }
    memcpy(all->data + all->size, piece.data, piece.size);
    all->size = needed;
    return true;
}

bool archive_read(Archive *archive, size_t member, Pool *pool, Bytes *content, Error *error) {
    Gathering all = {
        .pool = pool, .data = pool_alloc(pool, 0, 1, error), .claimed = claimed_size(archive, member)};
    const bool ok = all.data && archive_stream(archive, member, gather, &all, error);
    *content = bytes_of(all.data, all.size);
    return ok;
}
