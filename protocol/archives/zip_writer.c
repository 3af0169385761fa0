#include "protocol/archives/zip_writer.h"

#include "kernels/maths/maths.h"
#include "protocol/archives/checksum.h"
#include "protocol/archives/zip_records.h"

enum {
    PLAIN_VERSION = 20,
    WIDE_VERSION = 45,
    MADE_ON_UNIX = 3 << 8 | WIDE_VERSION,
    FIRST_DATE = 1 << 5 | 1, // 1980-01-01
};
static const uint32_t READABLE_FILE = 0100644U << 16;

typedef struct ZipEntry {
    const char *name;
    uint64_t size, offset;
    uint32_t crc;
} ZipEntry;

static bool is_wide(const ZipEntry *entry) {
    return entry->size >= UINT32_MAX || entry->offset >= UINT32_MAX;
}

// A wide entry's extra field holds its size twice and, in the directory, its offset.
enum { LOCAL_WIDE_VALUES = 2, CENTRAL_WIDE_VALUES = 3 };

static ZipFacts facts_of(const ZipEntry *entry, size_t wide_values) {
    const bool wide = is_wide(entry);
    return (ZipFacts){
        .version_needed = wide ? WIDE_VERSION : PLAIN_VERSION,
        .flags = ZIP_UTF8_FLAG,
        .method = ZIP_STORED,
        .date = FIRST_DATE,
        .crc = entry->crc,
        .packed_size = wide ? UINT32_MAX : entry->size,
        .size = wide ? UINT32_MAX : entry->size,
        .name_size = strlen(entry->name),
        .extra_size = wide ? sizeof(ZipExtra) + wide_values * sizeof(uint64_t) : 0,
    };
}

static void write_name_and_extra(Output *output, const ZipEntry *entry, size_t wide_values) {
    output_text(output, entry->name);
    if (is_wide(entry)) {
        const uint64_t values[] = {entry->size, entry->size, entry->offset};
        const ZipExtra extra = {ZIP_EXTRA64_TAG, wide_values * sizeof *values};
        output_write(output, &extra, sizeof extra);
        output_write(output, values, extra.size);
    }
}

static void start_member(ZipWriter *zip, const char *name, uint64_t size, uint32_t crc) {
    Output *output = zip->output;
    if (output->error.code ||
        !POOL_RESERVE(output->pool, zip->entries, zip->capacity, zip->count + 1, &output->error)) {
        return;
    }
    const ZipEntry entry = {pool_text(output->pool, name, strlen(name), &output->error), size, output->size,
                            crc};
    if (!entry.name) {
        return;
    }
    zip->entries[zip->count++] = entry;
    const ZipLocal header = {ZIP_LOCAL_MAGIC, facts_of(&entry, LOCAL_WIDE_VALUES)};
    output_write(output, &header, sizeof header);
    write_name_and_extra(output, &entry, LOCAL_WIDE_VALUES);
}

void zip_writer_add(ZipWriter *zip, const char *name, const Bytes *pieces, size_t count, OutputPut *put) {
    uint64_t size = 0;
    uint32_t crc = 0;
    for (size_t piece = 0; piece < count && !zip->output->error.code; piece++) {
        crc = crc32_continue(crc, pieces[piece]);
        size += pieces[piece].size;
    }
    start_member(zip, name, size, crc);
    for (size_t piece = 0; piece < count; piece++) {
        put(zip->output, pieces[piece].data, pieces[piece].size);
    }
}

size_t zip_writer_reserve(ZipWriter *zip, const char *name, size_t size) {
    start_member(zip, name, size, 0);
    const size_t offset = zip->output->size;
    output_skip(zip->output, size);
    return offset;
}

void zip_writer_seal(ZipWriter *zip, size_t member, uint32_t crc) {
    zip->entries[member].crc = crc;
    output_fill(zip->output, zip->entries[member].offset + offsetof(ZipLocal, facts.crc),
                bytes_of(&crc, sizeof crc), &zip->output->error);
}

static void write_end(Output *output, uint64_t count, uint64_t directory_offset) {
    const uint64_t directory_size = output->size - directory_offset;
    if (count >= UINT16_MAX || output->size >= UINT32_MAX) {
        const ZipLocator locator = {.magic = ZIP_LOCATOR_MAGIC, .end64_offset = output->size, .disks = 1};
        const ZipEnd64 end64 = {
            .magic = ZIP_END64_MAGIC,
            .rest_size = sizeof end64 - offsetof(ZipEnd64, made_by),
            .made_by = MADE_ON_UNIX,
            .version_needed = WIDE_VERSION,
            .count_on_disk = count,
            .count = count,
            .directory_size = directory_size,
            .directory_offset = directory_offset,
        };
        output_write(output, &end64, sizeof end64);
        output_write(output, &locator, sizeof locator);
    }
    const ZipEnd end = {
        .magic = ZIP_END_MAGIC,
        .count_on_disk = min_u64(count, UINT16_MAX),
        .count = min_u64(count, UINT16_MAX),
        .directory_size = min_u64(directory_size, UINT32_MAX),
        .directory_offset = min_u64(directory_offset, UINT32_MAX),
    };
    output_write(output, &end, sizeof end);
}

bool zip_writer_finish(ZipWriter *zip, Error *error) {
    const uint64_t directory_offset = zip->output->size;
    for (size_t index = 0; index < zip->count; index++) {
        const ZipEntry *entry = &zip->entries[index];
        const ZipCentral header = {
            .magic = ZIP_CENTRAL_MAGIC,
            .made_by = MADE_ON_UNIX,
            .facts = facts_of(entry, CENTRAL_WIDE_VALUES),
            .attributes = READABLE_FILE,
            .offset = is_wide(entry) ? UINT32_MAX : entry->offset,
        };
        output_write(zip->output, &header, sizeof header);
        write_name_and_extra(zip->output, entry, CENTRAL_WIDE_VALUES);
    }
    write_end(zip->output, zip->count, directory_offset);
    return output_ok(zip->output, error);
}
