#include "server/store/store.h"

#include "kernels/base/clock.h"
#include "protocol/arrays/stored_array.h"
#include "server/store/labels.h"
#include "server/store/mesh_file.h"
#include "server/store/scene_document.h"

static CacheKey cache_key(Key key) {
    CacheKey text;
    snprintf(text.text, sizeof text.text, "%s/%.*s\n", COLLECTION_NAMES[key.collection], LONGEST_NAME + 1,
             key.name);
    return text;
}

bool store_open(Store *store, Error *error) {
    store->items = cache_create(error);
    return store->items != NULL;
}

void store_close(Store *store) {
    if (store->index) {
        store->index->keeper->close(store->index);
    }
    cache_destroy(store->items);
}

bool store_find(Store *store, Key key, Pool *pool, Record *record, Error *error) {
    return catalog_get(store->index, key, pool, record, error) &&
           (record->revision != 0 || key_not_found(key, error));
}

// ---- Reading.

typedef struct Loading {
    Store *store;
    Key key;
    const Pool *holder;
} Loading;

static bool read_item(Files *files, Item *item, Error *error) {
    const Record *record = &item->record;
    if (record->key.collection == MESHES) {
        // A newer reader may replace a mesh while a job still derives trees from this one.
        item->cache_key = cache_key(record->key);
        char *end = strchr(item->cache_key.text, '\0');
        snprintf(end, item->cache_key.text + sizeof item->cache_key.text - end, "%s", record->file.text);
        return mesh_file_read(files, &record->file, &item->pool, &item->asset, &item->reader, error);
    }
    Bytes file;
    return files_read(files, &record->file, &item->pool, &file, error) &&
           (record->key.collection == ARRAYS ? stored_array_read(file, &item->pool, &item->array, error)
                                             : scene_load(record, file, &item->pool, &item->scene, error));
}

static bool load_item(void *context, void *value, Error *error) {
    const Loading *loading = context;
    Item *item = value;
    item->pool.heap = loading->store->heap;
    item->cache_key = cache_key(loading->key);
    // A file goes missing when its record is replaced in mid-read. It is lost only if the record stays.
    for (int64_t tried = 0;; tried = item->record.revision) {
        pool_clear(&item->pool);
        item->pool.beside = pool_burden(loading->holder);
        if (!store_find(loading->store, loading->key, &item->pool, &item->record, error)) {
            return false;
        }
        if (read_item(loading->store->index->files, item, error)) {
            return true;
        }
        if (error->code == ERROR_BUSY || error->code == ERROR_MEMORY_LIMIT ||
            error->code == ERROR_NOT_READY) {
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

Item *store_hold(Store *store, Key key, double since, Pool *holder, Error *error) {
    // A mesh or an array is named by its content, so a copy in memory will do while the fleet is out of
    // reach.
    if (!store->index->keeper->catch_up(store->index, since, error) && key.collection == SCENES) {
        return NULL;
    }
    const CacheMaker maker = {sizeof(Item), load_item, clear_item, &(Loading){store, key, holder}};
    CacheEntry *entry = cache_hold(store->items, cache_key(key).text, &maker, error);
    if (!entry || !pool_defer(holder, cache_release, entry, error)) {
        return NULL;
    }
    Item *item = cache_value(entry);
    holder->beside += item->pool.bytes + item->pool.charged;
    return item;
}

// ---- Changing.

void store_forget(Store *store, const Key *key) {
    const CacheKey text = key ? cache_key(*key) : (CacheKey){0};
    cache_forget(store->items, text.text);
    if (store->changed) {
        store->changed(store->context, &text);
    }
}

static bool apply_edit(Store *store, Edit *edit, const Record *old, bool *stale, Error *error) {
    if (edit->content && !files_write(store->index->files, edit->content, &edit->record.file, error)) {
        return false;
    }
    // An upload's label follows its expiry too. A scene's is left alone by small changes, to keep them small.
    const bool relabels = edit->content || old->key.collection != SCENES;
    const bool ok = (!relabels || label_write(store->index, &edit->record, edit->uses, error)) &&
                    store->index->keeper->put_record(store->index, &edit->record, edit->uses, stale, error);
    const bool changed = ok && !*stale;
    // A mesh or an array that keeps its file has only a new ttl, and its trees are worth keeping.
    if (changed && (edit->content || old->key.collection == SCENES)) {
        store_forget(store, &old->key);
    }
    if (edit->content) {
        files_remove(store->index->files, changed ? &old->file : &edit->record.file);
    }
    return ok;
}

bool store_edit(Store *store, Key key, Editor *editor, void *context, Pool *pool, Record *record,
                Error *error) {
    for (bool stale = true; stale;) {
        Record old;
        if (!catalog_get(store->index, key, pool, &old, error)) {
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
    if (!store->index->keeper->remove_record(store->index, record, stale, error)) {
        return false;
    }
    if (!*stale) {
        store_forget(store, &record->key);
        files_remove(store->index->files, &record->file);
    }
    return true;
}

bool store_remove(Store *store, Key key, Precondition precondition, Error *error) {
    Pool pool = {.heap = store->heap};
    bool ok = true;
    for (bool stale = true; ok && stale;) {
        Record record;
        ok = store_find(store, key, &pool, &record, error) &&
             precondition_check(precondition, &record, error) && remove_record(store, &record, &stale, error);
    }
    pool_clear(&pool);
    return ok;
}

// An index that has gone back may have forgotten a later expiry, which the label still has.
static bool expire(Store *store, Record record, Error *error) {
    Pool pool = {0};
    Label label;
    bool stale;
    const bool extended = label_read(store->index->files, &record.file, &pool, &label, &(Error){0}) &&
                          (label.record.expires == 0 || label.record.expires > clock_calendar());
    record.expires = extended ? label.record.expires : record.expires;
    pool_clear(&pool);
    return extended ? store->index->keeper->put_record(store->index, &record, NULL, &stale, error)
                    : remove_record(store, &record, &stale, error) || error->code == ERROR_CONFLICT;
}

bool store_expire(Store *store, Error *error) {
    store->index->keeper->tend(store->index);
    Pool pool = {0};
    Records expired;
    bool ok = catalog_list_expired(store->index, clock_calendar(), &pool, &expired, error);
    for (size_t index = 0; ok && index < expired.count; index++) {
        ok = expire(store, expired.records[index], error);
    }
    pool_clear(&pool);
    return ok;
}
