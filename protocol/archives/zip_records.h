// The records of a zip archive, after PKWARE's APPNOTE.TXT. They are little-endian, as our hosts are.
#pragma once

#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are copied as they lie");

enum {
    ZIP_LOCAL_MAGIC = 0x04034B50,
    ZIP_CENTRAL_MAGIC = 0x02014B50,
    ZIP_END_MAGIC = 0x06054B50,
    ZIP_END64_MAGIC = 0x06064B50,
    ZIP_LOCATOR_MAGIC = 0x07064B50,
    ZIP_EXTRA64_TAG = 1,
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
    ZIP_ENCRYPTED_FLAG = 1,
    ZIP_TRAILING_CRC_FLAG = 1 << 3, // the local header's CRC is 0, and the real one follows the data
    ZIP_UTF8_FLAG = 1 << 11,
};

#pragma pack(push, 1)

// What a member's two headers share. A size or offset of UINT32_MAX stands for one in the extra field.
typedef struct ZipFacts {
    uint16_t version_needed, flags, method, time, date;
    uint32_t crc, packed_size, size;
    uint16_t name_size, extra_size;
} ZipFacts;

// Before each member. Its name and extra field follow.
typedef struct ZipLocal {
    uint32_t magic;
    ZipFacts facts;
} ZipLocal;

// In the directory. The name, the extra field and a comment follow.
typedef struct ZipCentral {
    uint32_t magic;
    uint16_t made_by;
    ZipFacts facts;
    uint16_t comment_size, disk, internal_attributes;
    uint32_t attributes, offset;
} ZipCentral;

typedef struct ZipExtra {
    uint16_t tag, size;
} ZipExtra;

typedef struct ZipEnd64 {
    uint32_t magic;
    uint64_t rest_size;
    uint16_t made_by, version_needed;
    uint32_t disk, directory_disk;
    uint64_t count_on_disk, count, directory_size, directory_offset;
} ZipEnd64;

typedef struct ZipLocator {
    uint32_t magic, disk;
    uint64_t end64_offset;
    uint32_t disks;
} ZipLocator;

typedef struct ZipEnd {
    uint32_t magic;
    uint16_t disk, directory_disk, count_on_disk, count;
    uint32_t directory_size, directory_offset;
    uint16_t comment_size;
} ZipEnd;

#pragma pack(pop)
