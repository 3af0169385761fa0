#include "server/store/sweep.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/store/labels.h"

typedef struct Sweep {
    Index *index;
    double grace;
    const atomic_bool *stopping;
    size_t unlabelled;
    Error why_unlabelled;
} Sweep;

static bool may_go_on(const Sweep *self, Error *error) {
    return !self->stopping || !*self->stopping || FAIL(error, ERROR_NOT_READY, "the daemon is stopping");
}

static bool is_past_grace(const Sweep *self, Folder folder, const char *name) {
    struct stat facts;
    return stat(files_path(self->index->files, folder, name).text, &facts) == 0 &&
           (self->grace == 0 || (double)facts.st_mtime + 1 + self->grace < clock_calendar());
}

static bool is_draft(const char *name) {
    return strlen(name) == RANDOM_NAME_LENGTH && strspn(name, "0123456789abcdef") == RANDOM_NAME_LENGTH;
}

bool sweep_would_set_aside(const Files *files, const char *name) {
    struct stat facts;
    return !is_draft(name) &&
           !(stat(files_path(files, FOLDER_FILES, name).text, &facts) == 0 && file_is_marked(facts.st_mode));
}

// A file that cannot be moved, on a full disk for one, stays where it is until the next sweep.
static void set_aside(Files *files, const char *name) {
    if (!files_make_folder(files, FOLDER_SET_ASIDE) ||
        rename(files_path(files, FOLDER_FILES, name).text, files_path(files, FOLDER_SET_ASIDE, name).text) !=
            0) {
        if (errno != ENOENT) { // or else another node came first
            log_line(LOG_LEVEL_WARNING, "cannot set aside the file %s, which nothing refers to: %s", name,
                     strerror(errno));
        }
        return;
    }
    Pool pool = {0};
    Label label;
    const FileName file = file_named(name);
    if (label_read(files, &file, &pool, &label, &(Error){0})) {
        log_line(
            LOG_LEVEL_WARNING,
            "set aside the file %s of the %s \"%s\", which the index does not name; see `facetd check-store`",
            name, COLLECTION_NOUNS[label.record.key.collection], label.record.key.name);
    } else {
        log_line(LOG_LEVEL_WARNING,
                 "set aside the file %s, which the index does not name; see `facetd check-store`", name);
    }
    pool_clear(&pool);
}

static bool sweep_file(void *context, const char *name, Error *error) {
    Sweep *self = context;
    Files *files = self->index->files;
    bool named = false;
    if (!may_go_on(self, error) || !self->index->keeper->names_file(self->index, name, &named, error)) {
        return false;
    }
    if (named) {
        self->unlabelled += !label_if_missing(self->index, name, &self->why_unlabelled);
    } else if (is_past_grace(self, FOLDER_FILES, name)) {
        if (sweep_would_set_aside(files, name)) {
            set_aside(files, name);
        } else {
            files_delete(files, FOLDER_FILES, name);
        }
    }
    return true;
}

static bool is_absent(const Files *files, Folder folder, const char *name) {
    return access(files_path(files, folder, name).text, F_OK) != 0 && errno == ENOENT;
}

// The second look in FOLDER_FILES is for a file that is brought back between the other two.
static bool sweep_label(void *context, const char *name, Error *error) {
    const Sweep *self = context;
    const Files *files = self->index->files;
    if (is_absent(files, FOLDER_FILES, name) && is_absent(files, FOLDER_SET_ASIDE, name) &&
        is_absent(files, FOLDER_FILES, name) && is_past_grace(self, FOLDER_LABELS, name)) {
        files_delete(files, FOLDER_LABELS, name);
    }
    return may_go_on(self, error);
}

bool sweep(Index *index, double grace, const atomic_bool *stopping, Error *error) {
    Sweep self = {index, grace, .stopping = stopping};
    const bool ok = files_visit(index->files, FOLDER_FILES, sweep_file, &self, error) &&
                    files_visit(index->files, FOLDER_LABELS, sweep_label, &self, error);
    if (self.unlabelled > 0) {
        log_line(LOG_LEVEL_WARNING, "%zu stored files still lack their labels: %s", self.unlabelled,
                 self.why_unlabelled.detail);
    }
    return ok;
}
