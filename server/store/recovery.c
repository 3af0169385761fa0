#include "server/store/recovery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/store/labels.h"
#include "server/store/sweep.h"

typedef struct Stray {
    FileName file;
    Folder folder;
    int collection; // COLLECTION_COUNT if it has no label that can be read
    double labelled;
} Stray;

typedef struct Search {
    Index *index;
    Pool *pool;
    Folder folder;
    Stray *strays;
    size_t count, capacity;
} Search;

static bool is_named(Index *index, const char *name, bool *named, Error *error) {
    return index->keeper->names_file(index, name, named, error) &&
           (*named ||
            (index_is_current(index, error) && index->keeper->names_file(index, name, named, error)));
}

static bool consider(void *context, const char *name, Error *error) {
    Search *search = context;
    Files *files = search->index->files;
    bool named = false;
    if (!is_named(search->index, name, &named, error)) {
        return false;
    }
    Stray stray = {file_named(name), search->folder, .collection = COLLECTION_COUNT};
    if (named && search->folder == FOLDER_SET_ASIDE) {
        files_confirm(files, &stray.file, &(Error){0}); // which brings it back
    }
    if (named || (search->folder == FOLDER_FILES && !sweep_would_set_aside(files, name))) {
        return true;
    }
    Pool pool = {0};
    Label label;
    struct stat facts;
    if (label_read(files, &stray.file, &pool, &label, &(Error){0}) &&
        stat(files_path(files, FOLDER_LABELS, name).text, &facts) == 0) {
        stray.collection = (int)label.record.key.collection;
        stray.labelled = (double)facts.st_mtim.tv_sec + (double)facts.st_mtim.tv_nsec * 1e-9;
    }
    pool_clear(&pool);
    if (!POOL_RESERVE(search->pool, search->strays, search->capacity, search->count + 1, error)) {
        return false;
    }
    search->strays[search->count++] = stray;
    return true;
}

// Meshes come before the scenes that use them, and of a scene's versions the newest comes first.
static int by_turn(const void *left, const void *right) {
    const Stray *a = left, *b = right;
    return a->collection != b->collection ? a->collection - b->collection
           : a->labelled != b->labelled   ? (a->labelled < b->labelled ? 1 : -1)
                                          : strcmp(a->file.text, b->file.text);
}

// Sets `outcome` unless it fails.
static bool restore(Index *index, Label *label, bool only_look, Pool *pool, const char **outcome,
                    Error *error) {
    Record *record = &label->record, present = {0};
    for (bool stale = true; stale;) {
        if (!catalog_get(index, record->key, pool, &present, error)) {
            return false;
        }
        if (present.revision && files_confirm(index->files, &present.file, &(Error){0})) {
            *outcome = record->key.collection == SCENES
                           ? "another version is stored; delete that one to restore this"
                           : "stored again since";
            return true;
        }
        if (only_look) {
            *outcome = "can be restored";
            return true;
        }
        record->revision = present.revision;
        record->expires = 0;
        files_touch(index->files, &record->file);
        if (!files_confirm(index->files, &record->file, error) ||
            !index->keeper->put_record(index, record, &label->uses, &stale, error)) {
            return false;
        }
    }
    files_remove(index->files, &present.file);
    *outcome = "restored";
    return true;
}

static bool treat(Index *index, const Stray *stray, Recovery action, FILE *report) {
    Pool pool = {0};
    Label label;
    Error error;
    const bool labelled = label_read(index->files, &stray->file, &pool, &label, &error);
    const char *outcome = error.detail;
    bool ok = true;
    if (action == RECOVERY_PURGE && stray->folder == FOLDER_SET_ASIDE) {
        files_delete(index->files, FOLDER_SET_ASIDE, stray->file.text);
        outcome = "deleted";
    } else if (action == RECOVERY_PURGE) {
        outcome = "kept, since it is not set aside yet";
    } else if (labelled) {
        ok = restore(index, &label, action == RECOVERY_LIST, &pool, &outcome, &error) ||
             FAIL_WITHIN(&error, "not restored");
    }
    fprintf(report, "%s\t%s\t%" PRIu64 "\t%s\t%s\n",
            labelled ? COLLECTION_NOUNS[label.record.key.collection] : "-",
            labelled ? label.record.key.name : "-", file_size(&stray->file), stray->file.text, outcome);
    pool_clear(&pool);
    return ok;
}

bool recover_files(Index *index, Recovery action, FILE *report, Error *error) {
    Pool pool = {0};
    Search search = {index, &pool, .folder = FOLDER_SET_ASIDE};
    bool ok = index_is_current(index, error) &&
              files_visit(index->files, FOLDER_SET_ASIDE, consider, &search, error);
    search.folder = FOLDER_FILES;
    ok = ok && files_visit(index->files, FOLDER_FILES, consider, &search, error);
    if (ok && search.count > 0) {
        qsort(search.strays, search.count, sizeof *search.strays, by_turn);
    }
    size_t failed = 0;
    uint64_t bytes = 0;
    for (size_t at = 0; ok && at < search.count; at++) {
        failed += !treat(index, &search.strays[at], action, report);
        bytes += file_size(&search.strays[at].file);
    }
    if (ok) {
        fprintf(report, "Found %zu files, of %" PRIu64 " bytes, that the index did not name.\n", search.count,
                bytes);
    }
    pool_clear(&pool);
    return ok &&
           (failed == 0 || FAIL(error, ERROR_CONFLICT, "%zu of the files could not be restored", failed));
}
