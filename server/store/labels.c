// A label is a JSON object with the columns of `records`, and `uses`: a list of [collection, name].
#include "server/store/labels.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/text/json.h"
#include "protocol/text/words.h"
#include "server/store/index.h"

static bool save(Files *files, const FileName *name, const json_t *label, bool synced, Error *error) {
    const FilePath draft = files_path(files, FOLDER_LABELS, digest_random().text);
    const int file = files_make_folder(files, FOLDER_LABELS)
                         ? open(draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0660)
                         : -1;
    FILE *stream = file >= 0 ? fdopen(file, "w") : NULL;
    const bool ok = (stream && json_dumpf(label, stream, JSON_COMPACT) == 0 && fflush(stream) == 0 &&
                     (!synced || fsync(file) == 0) &&
                     rename(draft.text, files_path(files, FOLDER_LABELS, name->text).text) == 0) ||
                    files_failure(files, "label a file", error);
    if (stream) {
        fclose(stream);
    } else if (file >= 0) {
        close(file);
    }
    if (!ok) {
        unlink(draft.text);
    }
    return ok;
}

static bool write_label(Index *index, const Record *record, const Keys *uses, bool synced, Error *error) {
    const Key key = record->key;
    Pool pool = {0};
    Keys kept;
    const json_t *label =
        uses || catalog_list_uses(index, COLLECTION_NOUNS[key.collection], key.name, &pool, &kept, error)
            ? json_keep(&pool,
                        json_pack("{ss ss sf sf ss so}", "collection", COLLECTION_NAMES[key.collection],
                                  "name", key.name, "created", record->created, "expires", record->expires,
                                  "document", record->document, "uses", keys_to_json(uses ? uses : &kept)),
                        error)
            : NULL;
    const bool ok = label && save(index->files, &record->file, label, synced, error);
    pool_clear(&pool);
    return ok;
}

bool label_write(Index *index, const Record *record, const Keys *uses, Error *error) {
    return write_label(index, record, uses, true, error);
}

bool label_if_missing(Index *index, const char *file, Error *error) {
    struct stat facts;
    if (stat(files_path(index->files, FOLDER_LABELS, file).text, &facts) == 0 && facts.st_size > 0) {
        return true;
    }
    Pool pool = {0};
    Record record;
    const bool ok = catalog_get_by_file(index, file, &pool, &record, error) &&
                    (record.revision == 0 || write_label(index, &record, NULL, false, error));
    pool_clear(&pool);
    return ok;
}

static bool read_key(const char *collection, const char *name, Key *key) {
    const int found = collection && name ? words_find(COLLECTION_NAMES, collection, strlen(collection)) : -1;
    *key = (Key){found < 0 ? MESHES : (Collection)found, name};
    return found >= 0;
}

bool label_read(Files *files, const FileName *file, Pool *pool, Label *label, Error *error) {
    FILE *stream = fopen(files_path(files, FOLDER_LABELS, file->text).text, "re");
    if (!stream) {
        return errno == ENOENT ? FAIL(error, ERROR_NOT_FOUND, "it has no label")
                               : files_failure(files, "read a label", error);
    }
    json_t *fields = json_keep(pool, json_loadf(stream, 0, NULL), error), *uses;
    fclose(stream);
    *label = (Label){.record.file = *file};
    Record *record = &label->record;
    const char *collection, *name;
    bool ok = fields &&
              json_unpack(fields, "{ss ss sF sF ss so}", "collection", &collection, "name", &name, "created",
                          &record->created, "expires", &record->expires, "document", &record->document,
                          "uses", &uses) == 0 &&
              read_key(collection, name, &record->key);
    if (ok) {
        label->uses =
            (Keys){pool_alloc(pool, json_array_size(uses), sizeof(Key), error), json_array_size(uses)};
        if (!label->uses.keys) {
            return false;
        }
    }
    for (size_t at = 0; ok && at < label->uses.count; at++) {
        const json_t *use = json_array_get(uses, at);
        ok = read_key(json_string_value(json_array_get(use, 0)), json_string_value(json_array_get(use, 1)),
                      &label->uses.keys[at]);
    }
    return ok || FAIL(error, ERROR_UNREADABLE, "its label is damaged, or is a newer facetd's");
}
