#include "protocol/volumes/kind.h"

#include <ctype.h>

#include "kernels/base/stop.h"
#include "protocol/archives/inflate.h"
#include "protocol/archives/zip_records.h"
#include "protocol/volumes/volume.h"

static bool has_at(Bytes file, size_t at, const char *mark, size_t size) {
    return file.size >= at + size && memcmp(file.data + at, mark, size) == 0;
}

bool dicom_has_mark(Bytes file) {
    return has_at(file, DICOM_PREAMBLE_SIZE, "DICM", 4);
}

// An early element of group 2 or 8, followed by a value representation or by a short length.
static bool is_bare_dicom(Bytes file) {
    const uint8_t *at = file.data;
    if (file.size < DICOM_PREAMBLE_SIZE) {
        return false;
    }
    const bool is_explicit = isupper(at[4]) && isupper(at[5]);
    if (has_at(file, 0, "\0\x08\0", 3)) {
        return at[3] <= 0x20 && is_explicit;
    }
    return (has_at(file, 0, "\x08\0", 2) || has_at(file, 0, "\x02\0", 2)) && at[2] <= 0x20 && at[3] == 0 &&
           (is_explicit || (at[4] > 0 && has_at(file, 5, "\0\0\0", 3)));
}

// A header of its own, of NIfTI or of Analyze before it, counts too, so that it is refused by name.
static bool is_nifti(Bytes file) {
    const bool first = has_at(file, 0, "\x5C\x01\0\0", 4) || has_at(file, 0, "\0\0\x01\x5C", 4);
    const bool second = has_at(file, 0, "\x1C\x02\0\0", 4) || has_at(file, 0, "\0\0\x02\x1C", 4);
    return (first && (file.size <= NIFTI1_HEADER_SIZE || has_at(file, 344, "n+1", 4) ||
                      has_at(file, 344, "ni1", 4))) ||
           (second && (has_at(file, 4, "n+2", 4) || has_at(file, 4, "ni2", 4)));
}

VolumeKind volume_kind(Bytes file) {
    return dicom_has_mark(file)                                         ? VOLUME_DICOM
           : is_nifti(file)                                             ? VOLUME_NIFTI
           : bytes_start_with(without_byte_order_mark(file), "NRRD000") ? VOLUME_NRRD
           : is_bare_dicom(file)                                        ? VOLUME_DICOM
                                                                        : NOT_A_VOLUME;
}

VolumeKind volume_kind_of_member(const ZipMember *member) {
    uint8_t outer[4096], inner[512];
    if (!zip_can_unpack(member)) {
        return NOT_A_VOLUME;
    }
    const Bytes start = member->method == ZIP_STORED
                            ? member->packed
                            : inflate_start(member->packed, false, outer, sizeof outer);
    return volume_kind(is_gzip(start) ? inflate_start(start, true, inner, sizeof inner) : start);
}

static const char *zip_name(Bytes zip) {
    static const char *const NAMES[] = {NULL, "a zipped NIfTI volume", "a zipped NRRD volume",
                                        "a zipped DICOM series"};
    Pool pool = {0};
    ZipMember *members;
    size_t count = 0;
    VolumeKind kind = NOT_A_VOLUME;
    const bool listed = zip_list_members(zip, MOST_ZIPPED_FILES, &pool, &members, &count, &(Error){0});
    for (size_t index = 0; listed && index < count && kind == NOT_A_VOLUME && !stop_is_asked(stop_heeded);
         index++) {
        kind = volume_kind_of_member(&members[index]);
    }
    pool_clear(&pool);
    return NAMES[kind];
}

const char *volume_file_name(Bytes file) {
    static const char *const NAMES[] = {NULL, "a NIfTI volume", "an NRRD volume", "a DICOM image"};
    return bytes_start_with(file, "PK\x03\x04") ? zip_name(file) : NAMES[volume_kind(file)];
}

bool volume_check_zip(Bytes file, Pool *pool, Error *error) {
    ZipMember *members;
    size_t count = 0;
    if (bytes_start_with(file, "PK\x03\x04") &&
        !zip_list_members(file, MOST_ZIPPED_FILES, pool, &members, &count, error)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        if (!zip_can_unpack(&members[index])) {
            return FAIL(error, ERROR_UNSUPPORTED,
                        "file %zu of the zip is %s; zip it again with deflate and no password", index + 1,
                        members[index].flags & ZIP_ENCRYPTED_FLAG ? "encrypted"
                                                                  : "neither stored nor deflated");
        }
    }
    return true;
}

// A DICOM file's preamble may be a TIFF header.
bool is_tiff(Bytes file) {
    return (has_at(file, 0, "II*\0", 4) || has_at(file, 0, "MM\0*", 4) || has_at(file, 0, "II+\0", 4) ||
            has_at(file, 0, "MM\0+", 4)) &&
           !dicom_has_mark(file);
}
