#include "protocol/archives/zip_reader.h"

#include "protocol/archives/checksum.h"
#include "protocol/archives/inflate.h"
#include "protocol/archives/zip_records.h"
#include <inttypes.h>

static bool slice(Bytes whole, uint64_t offset, uint64_t size, Bytes *part) {
    if (offset > whole.size || size > whole.size - offset) {
        return false;
    }
    *part = bytes_of(whole.data + offset, size);
    return true;
}

static bool read_at(Bytes whole, uint64_t offset, void *record, size_t size) {
    Bytes part;
    return slice(whole, offset, size, &part) && memcpy(record, part.data, size);
}
#define READ_RECORD(archive, offset, record, expected) \
    (read_at(archive, offset, &(record), sizeof(record)) && (record).magic == (expected))

// The end record is last but for a comment.
static bool find_directory(Bytes archive, uint64_t *offset, uint64_t *count) {
    ZipEnd end;
    uint64_t at = archive.size - sizeof end;
    for (size_t comment = 0; !READ_RECORD(archive, at, end, ZIP_END_MAGIC); comment++, at--) {
        if (comment == UINT16_MAX || at > archive.size) {
            return false;
        }
    }
    ZipLocator locator;
    ZipEnd64 end64;
    const bool wide = READ_RECORD(archive, at - sizeof locator, locator, ZIP_LOCATOR_MAGIC) &&
                      READ_RECORD(archive, locator.end64_offset, end64, ZIP_END64_MAGIC);
    *offset = wide ? end64.directory_offset : end.directory_offset;
    *count = wide ? end64.count : end.count;
    return true;
}

// Replaces each value that is UINT32_MAX by the next one of the zip64 extra field.
static bool widen(Bytes extras, uint64_t *const values[3]) {
    ZipExtra extra = {0};
    size_t at = 0;
    while (read_at(extras, at, &extra, sizeof extra) && extra.tag != ZIP_EXTRA64_TAG) {
        at += sizeof extra + extra.size;
    }
    at += sizeof extra;
    for (int index = 0; index < 3; index++) {
        if (*values[index] == UINT32_MAX) {
            if (!read_at(extras, at, values[index], sizeof(uint64_t))) {
                return false;
            }
            at += sizeof(uint64_t);
        }
    }
    return true;
}

// Reads the directory's entry at `*at`, and moves past it.
static bool read_entry(Bytes archive, uint64_t *at, ZipMember *member, Bytes *name) {
    ZipCentral central;
    Bytes extras;
    if (!READ_RECORD(archive, *at, central, ZIP_CENTRAL_MAGIC) ||
        !slice(archive, *at + sizeof central, central.facts.name_size, name) ||
        !slice(archive, *at + sizeof central + name->size, central.facts.extra_size, &extras)) {
        return false;
    }
    *at += sizeof central + name->size + extras.size + central.comment_size;
    const ZipFacts facts = central.facts;
    *member = (ZipMember){.size = facts.size, .crc = facts.crc, .method = facts.method, .flags = facts.flags};
    uint64_t packed_size = facts.packed_size, offset = central.offset;
    ZipLocal local;
    if (!widen(extras, (uint64_t *[]){&member->size, &packed_size, &offset}) ||
        !READ_RECORD(archive, offset, local, ZIP_LOCAL_MAGIC)) {
        return false;
    }
    member->has_crc = facts.crc != 0 || local.facts.crc != 0 || facts.method != ZIP_STORED ||
                      local.facts.flags & ZIP_TRAILING_CRC_FLAG;
    return slice(archive, offset + sizeof local + local.facts.name_size + local.facts.extra_size, packed_size,
                 &member->packed);
}

bool zip_list_members(Bytes archive, size_t most, Pool *pool, ZipMember **members, size_t *count,
                      Error *error) {
    uint64_t at, total;
    if (!find_directory(archive, &at, &total)) {
        return FAIL(error, ERROR_UNREADABLE, "the archive has no directory at its end; is it truncated?");
    }
    if (total > most) {
        return FAIL(error, ERROR_TOO_LARGE, "the archive has %" PRIu64 " members; the limit is %zu", total,
                    most);
    }
    ZipMember *list = pool_alloc(pool, total, sizeof *list, error);
    if (!list) {
        return false;
    }
    for (size_t index = 0; index < total; index++) {
        Bytes name;
        if (!read_entry(archive, &at, &list[index], &name)) {
            return FAIL(error, ERROR_UNREADABLE, "entry %zu of the archive's directory is damaged", index);
        }
        list[index].name = pool_text(pool, (const char *)name.data, name.size, error);
        if (!list[index].name) {
            return false;
        }
    }
    *members = list;
    *count = total;
    return true;
}

bool zip_can_unpack(const ZipMember *member) {
    return !(member->flags & ZIP_ENCRYPTED_FLAG) &&
           (member->method == ZIP_STORED || member->method == ZIP_DEFLATED);
}

bool zip_unpack_member(const ZipMember *member, Pool *pool, Bytes *content, Error *error) {
    if (!zip_can_unpack(member)) {
        return FAIL(error, ERROR_UNSUPPORTED, "a member must be stored or deflated, and not encrypted");
    }
    *content = member->packed;
    if (member->method == ZIP_DEFLATED &&
        !inflate_exactly(member->packed, member->size, pool, content, error)) {
        return false;
    }
    if (content->size != member->size || (member->has_crc && crc32_continue(0, *content) != member->crc)) {
        return FAIL(error, ERROR_UNREADABLE, "it is damaged: its checksum does not match");
    }
    return true;
}

Bytes zip_first_name(Bytes archive) {
    ZipLocal local;
    Bytes name = {0};
    if (READ_RECORD(archive, 0, local, ZIP_LOCAL_MAGIC)) {
        slice(archive, sizeof local, local.facts.name_size, &name);
    }
    return name;
}
