#include "server/store/precondition.h"

#include <stdio.h>

#include "server/base/digest.h"

EntityTag record_tag(const Record *record) {
    const Bytes fields[] = {bytes_of_text(record->file.text), bytes_of_text(record->document)};
    EntityTag tag;
    snprintf(tag.text, sizeof tag.text, "\"%.*s\"", RANDOM_NAME_LENGTH,
             digest_of_fields(fields, COUNT_OF(fields)).text);
    return tag;
}

bool tags_include(const char *tags, const char *tag, bool weakly) {
    for (const char *at = tags; at && (at = strstr(at, tag)); at++) {
        if (weakly || at == tags || at[-1] != '/') {
            return true;
        }
    }
    return tags && strcmp(tags, "*") == 0;
}

bool precondition_check(Precondition precondition, const Record *record, Error *error) {
    const char *noun = COLLECTION_NOUNS[record->key.collection], *name = record->key.name;
    if (!precondition.if_match && !(precondition.if_none_match && record->revision)) {
        return true;
    }
    if (!record->revision) {
        return FAIL(error, ERROR_PRECONDITION, "If-Match: there is no %s \"%s\"", noun, name);
    }
    const EntityTag tag = record_tag(record);
    if (precondition.if_match && !tags_include(precondition.if_match, tag.text, false)) {
        return FAIL(error, ERROR_PRECONDITION, "If-Match: the %s \"%s\" now has the ETag %s", noun, name,
                    tag.text);
    }
    return !tags_include(precondition.if_none_match, tag.text, true) ||
           FAIL(error, ERROR_PRECONDITION, "If-None-Match: the %s \"%s\" exists, with the ETag %s", noun,
                name, tag.text);
}
