#include "server/fleet/import.h"

#include <unistd.h>

#include "server/fleet/fleet.h"
#include "server/store/embedded.h"

typedef struct Import {
    Index *from;
    Store to;
    const Record *record; // that is being copied
    size_t copied, present;
} Import;

static bool copy_record(void *context, Edit *edit, Pool *pool, Error *error) {
    const Import *import = context;
    const Record *record = import->record;
    edit->unchanged = edit->record.revision != 0;
    if (edit->unchanged) {
        return true;
    }
    Output *content = pool_copy(pool, &(Output){.pool = pool}, 1, sizeof *content, error);
    Keys *uses = pool_alloc(pool, 1, sizeof *uses, error);
    *edit = (Edit){*record, content, uses, .unchanged = false};
    edit->record.revision = 0;
    return content && uses && files_lend(import->from->files, &record->file, content, error) &&
           catalog_list_uses(import->from, COLLECTION_NOUNS[record->key.collection], record->key.name, pool,
                             uses, error);
}

static bool import_record(Import *import, const Record *record, Error *error) {
    Pool pool = {0};
    Record outcome = {0};
    import->record = record;
    const bool ok =
        store_edit(&import->to, record->key, copy_record, import, &pool, &outcome, error) ||
        FAIL_WITHIN(error, "the %s \"%s\"", COLLECTION_NOUNS[record->key.collection], record->key.name);
    if (ok && outcome.revision != 0 && record->key.collection == SCENES) {
        printf("The fleet has a scene \"%s\" already, which stays as it is.\n", record->key.name);
    }
    *(outcome.revision ? &import->present : &import->copied) += ok;
    pool_clear(&pool);
    return ok;
}

static bool import_job(Import *import, JobEntry job, Error *error) {
    Index *to = import->to.index;
    Pool pool = {0};
    JobEntry there;
    FileName *file = job_has_ended(&job) ? &job.result : &job.request;
    Output content = {.pool = &pool};
    Keys uses;
    bool ok = journal_get(to, job.id.text, &pool, &there, error);
    const bool present = ok && there.id.text[0];
    ok = ok && (present || ((!file->text[0] || (files_lend(import->from->files, file, &content, error) &&
                                                files_write(to->files, &content, file, error))) &&
                            catalog_list_uses(import->from, "job", job.id.text, &pool, &uses, error) &&
                            to->keeper->add_job(to, &job, &uses, &pool, error)));
    *(present ? &import->present : &import->copied) += ok;
    pool_clear(&pool);
    return ok || FAIL_WITHIN(error, "job %s", job.id.text);
}

// What is used comes before its users, and jobs go in the order in which they came.
static bool import_all(Import *import, Pool *pool, Error *error) {
    bool ok = true;
    for (Collection collection = 0; ok && collection < COLLECTION_COUNT; collection++) {
        Records list;
        ok = catalog_list(import->from, (Key){collection, NULL}, INT64_MAX, pool, &list, error);
        for (size_t at = 0; ok && at < list.count; at++) {
            ok = import_record(import, &list.records[at], error);
        }
    }
    JobEntries jobs = {0};
    ok = ok && journal_list(import->from, -1, NULL, INT64_MAX, pool, &jobs, error);
    for (size_t at = jobs.count; ok && at > 0; at--) {
        ok = import_job(import, jobs.entries[at - 1], error);
    }
    return ok;
}

bool fleet_import(const Settings *settings, Error *error) {
    Pool pool = {0};
    const char *index = pool_format(&pool, error, "%s/index.db", settings->state_dir);
    Import import = {0};
    bool ok = index &&
              (settings->nats[0] ||
               FAIL(error, ERROR_INVALID, "import-state needs the fleet's nats and shared-dir")) &&
              (access(index, F_OK) == 0 ||
               FAIL(error, ERROR_NOT_FOUND, "there is no %.300s; state-dir must name a node's own", index));
    import.from = ok ? embedded_open(settings, error) : NULL;
    ok = import.from && store_open(&import.to, error) && fleet_open(settings, &import.to, error) &&
         import_all(&import, &pool, error);
    if (import.from) {
        printf("Copied %zu records and jobs into the fleet; %zu were there already.\n", import.copied,
               import.present);
        import.from->keeper->close(import.from);
    }
    store_close(&import.to);
    pool_clear(&pool);
    return ok;
}
