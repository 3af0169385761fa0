// The members of a zip archive in memory. Unlike libzip, this gives a stored member where it lies, which
// saves a copy of each large array of an npz.
#pragma once

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"

BEGIN_C

typedef struct ZipMember {
    const char *name;
    Bytes packed;
    uint64_t size; // unpacked, as the directory says
    uint32_t crc;
    uint16_t method, flags;
    bool has_crc;
} ZipMember;

// More than `most` members is ERROR_TOO_LARGE.
bool zip_list_members(Bytes archive, size_t most, Pool *pool, ZipMember **members, size_t *count,
                      Error *error);

// Whether it is stored or deflated, and not encrypted.
bool zip_can_unpack(const ZipMember *member);

// The content, checked against its CRC. It points into the archive or into `pool`. A stored member may have a
// CRC of 0 in both its headers for none, since computing one can cost a client more than sending the member.
bool zip_unpack_member(const ZipMember *member, Pool *pool, Bytes *content, Error *error);

// The name that an archive starts with, even a truncated one; empty if it is no archive.
Bytes zip_first_name(Bytes archive);

END_C
