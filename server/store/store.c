#include "server/store/store.h"

#include <sys/stat.h>

#include "kernels/values/clock.h"
#include "protocol/mesh/stored.h"
#include "protocol/npy.h"
#include "server/store/scenes.h"

static CacheKey cache_key(Key key) {
    CacheKey text;
    snprintf(text.text, sizeof text.text, "%s/%.*s\n", COLLECTION_NAMES[key.collection], LONGEST_NAME + 1,
             key.name);
    return text;
}

static bool is_named(void *database, const char *name, bool *named, Error *error) {
    Pool pool = {0};
    Rows rows = {.pool = &pool};
    const bool ok = database_run(database, &rows, error,
                                 "SELECT 1 FROM records WHERE file = ?1 UNION ALL SELECT 1 FROM jobs WHERE "
                                 "request = ?1 OR result = ?1",
                                 "s", name);
    *named = rows.count > 0;
    pool_clear(&pool);
    return ok;
}

// Without its index every file would look like a crash's leftover, and be swept away.
static bool refuse_orphans(void *directory, const char *name, bool *named, Error *error) {
    *named = false;
    return name[0] == '.' || FAIL(error, ERROR_CONFLICT,
                                  "%s has files but no index.db; restore the index, or move the files away",
                                  (const char *)directory);
}

static bool open_directory(Store *store, const Settings *settings, Pool *pool, Error *error) {
    const char *files = pool_format(pool, error, "%s/files", settings->state_dir);
    const char *index = pool_format(pool, error, "%s/index.db", settings->state_dir);
    store->files = files && index ? files_open(files, settings->store_quota, error) : NULL;
    struct stat facts;
    if (!store->files || ((stat(index, &facts) != 0 || facts.st_size == 0) &&
                          !files_sweep(store->files, refuse_orphans, (void *)settings->state_dir, error))) {
        return false;
    }
    store->database = database_open(index, error);
    return store->database && files_sweep(store->files, is_named, store->database, error);
}

bool store_open(Store *store, const Settings *settings, Error *error) {
    Pool pool = {0};
    const bool opened = open_directory(store, settings, &pool, error);
    pool_clear(&pool);
    store->catalog = opened ? catalog_open(store->database, error) : NULL;
    store->journal = store->catalog ? journal_open(store->database, store->files, error) : NULL;
    store->items = store->journal ? cache_create(error) : NULL;
    return store->items != NULL;
}

void store_close(Store *store) {
    cache_destroy(store->items);
    journal_close(store->journal);
    catalog_close(store->catalog);
    database_close(store->database);
    files_close(store->files);
}

bool store_find(Store *store, Key key, Pool *pool, Record *record, Error *error) {
    return catalog_get(store->catalog, key, pool, record, error) &&
           (record->revision != 0 || key_not_found(key, error));
}

// ---- Reading.

typedef struct Loading {
    Store *store;
    Key key;
} Loading;

static bool decode_item(Item *item, Bytes file, Error *error) {
    switch (item->record.key.collection) {
    case MESHES:
        return stored_mesh_read(file, &item->pool, &item->mesh, error);
    case ARRAYS:
        return npy_read(file, &item->pool, &item->array, error);
    default:
        return scene_load(&item->record, file, &item->pool, &item->scene, error);
    }
}

static bool load_item(void *context, void *value, Error *error) {
    const Loading *loading = context;
    Item *item = value;
    item->pool.heap = loading->store->heap;
    item->cache_key = cache_key(loading->key);
    // A file goes missing when its record is replaced in mid-read. It is lost only if the record stays.
    for (int64_t tried = 0;; tried = item->record.revision) {
        pool_clear(&item->pool);
        if (!store_find(loading->store, loading->key, &item->pool, &item->record, error)) {
            return false;
        }
        Bytes file;
        if (files_read(loading->store->files, &item->record.file, &item->pool, &file, error) &&
            decode_item(item, file, error)) {
            return true;
        }
        if (error->code == ERROR_BUSY || error->code == ERROR_MEMORY_LIMIT) {
            return false;
        }
        if (error->code != ERROR_NOT_FOUND || item->record.revision == tried) {
            error->code = ERROR_INTERNAL;
            return FAIL_WITHIN(error, "the %s \"%s\" must be uploaded again",
                               COLLECTION_NOUNS[loading->key.collection], loading->key.name);
        }
    }
}

static void clear_item(void *value) {
    pool_clear(&((Item *)value)->pool);
}

Item *store_hold(Store *store, Key key, Pool *holder, Error *error) {
    const CacheMaker maker = {sizeof(Item), load_item, clear_item, &(Loading){store, key}};
    CacheEntry *entry = cache_hold(store->items, cache_key(key).text, &maker, error);
    return entry && pool_defer(holder, cache_release, entry, error) ? cache_value(entry) : NULL;
}

// ---- Changing.

static void forget(Store *store, const Record *old) {
    const CacheKey key = cache_key(old->key);
    cache_forget(store->items, key.text);
    store->changed(store->context, &key);
}

static bool apply_edit(Store *store, Edit *edit, const Record *old, bool *stale, Error *error) {
    if (edit->content && !files_write(store->files, edit->content, &edit->record.file, error)) {
        return false;
    }
    const bool ok = catalog_put(store->catalog, &edit->record, edit->uses, stale, error);
    const bool changed = ok && !*stale;
    // A mesh or an array that keeps its file has only a new ttl, and its trees are worth keeping.
    if (changed && (edit->content || old->key.collection == SCENES)) {
        forget(store, old);
    }
    if (edit->content) {
        files_remove(store->files, changed ? &old->file : &edit->record.file);
    }
    return ok;
}

bool store_edit(Store *store, Key key, Editor *editor, void *context, Pool *pool, Record *record,
                Error *error) {
    for (bool stale = true; stale;) {
        Record old;
        if (!catalog_get(store->catalog, key, pool, &old, error)) {
            return false;
        }
        Edit edit = {.record = old};
        edit.record.created = old.revision ? old.created : clock_calendar();
        stale = false;
        if (!editor(context, &edit, pool, error) ||
            (!edit.unchanged && !apply_edit(store, &edit, &old, &stale, error))) {
            return false;
        }
        *record = edit.record;
    }
    return true;
}

static bool remove_record(Store *store, const Record *record, bool *stale, Error *error) {
    CacheEntry *entry = cache_hold_present(store->items, cache_key(record->key).text);
    const bool in_use = entry && ((Item *)cache_value(entry))->jobs > 0;
    if (entry) {
        cache_release(entry);
    }
    if (in_use) {
        return FAIL(error, ERROR_CONFLICT, "a job that has not ended uses this %s",
                    COLLECTION_NOUNS[record->key.collection]);
    }
    if (!catalog_remove(store->catalog, record, stale, error)) {
        return false;
    }
    if (!*stale) {
        forget(store, record);
        files_remove(store->files, &record->file);
    }
    return true;
}

bool store_remove(Store *store, Key key, Error *error) {
    Pool pool = {.heap = store->heap};
    bool ok = true;
    for (bool stale = true; ok && stale;) {
        Record record;
        ok = store_find(store, key, &pool, &record, error) && remove_record(store, &record, &stale, error);
    }
    pool_clear(&pool);
    return ok;
}

bool store_expire(Store *store, Error *error) {
    Pool pool = {0};
    Records expired;
    bool ok = catalog_list_expired(store->catalog, clock_calendar(), &pool, &expired, error);
    for (size_t index = 0; ok && index < expired.count; index++) {
        bool stale;
        ok = remove_record(store, &expired.records[index], &stale, error) || error->code == ERROR_CONFLICT;
    }
    pool_clear(&pool);
    return ok;
}
