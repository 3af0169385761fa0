#include "protocol/volumes/volume.h"

#include <inttypes.h>

#include "kernels/base/stop.h"
#include "protocol/archives/inflate.h"
#include "protocol/volumes/kind.h"
#include "protocol/volumes/reading.h"

static bool read_file(Bytes file, VolumeReading *reading) {
    const VolumeKind kind = volume_kind(file);
    if (kind == VOLUME_DICOM) {
        return dicom_read(&file, 1, reading);
    }
    if (reading->choice.series > 1) {
        return FAIL(reading->error, ERROR_INVALID, "series: only DICOM has several, and this is not DICOM");
    }
    return kind == VOLUME_NIFTI  ? nifti_read(file, reading)
           : kind == VOLUME_NRRD ? nrrd_read(file, reading)
           : is_tiff(file)       ? tiff_read(file, reading)
                           : FAIL(reading->error, ERROR_UNSUPPORTED, "it is not NIfTI, NRRD, DICOM or TIFF");
}

// `room` is what the zip may still unpack to.
static bool unpack(const ZipMember *member, VolumeReading *reading, uint64_t *room, Bytes *file) {
    Error *error = reading->error;
    if (member->size > *room) {
        return FAIL(error, ERROR_TOO_LARGE, "the zip unpacks to more than %" PRIu64 " bytes (max-upload)",
                    reading->limits->max_upload);
    }
    if (!zip_unpack_member(member, &reading->scratch, file, error) ||
        (is_gzip(*file) && !inflate_gzip(*file, *room, &reading->scratch, file, error))) {
        return false;
    }
    *room -= min_u64(*room, max_u64(member->size, file->size));
    return true;
}

// Folders, and the twins that macOS adds, are not worth a warning.
static bool is_clutter(const ZipMember *member) {
    return member->size == 0 || strncmp(member->name, "._", 2) == 0 || strstr(member->name, "/._");
}

// The zip's DICOM files, or else its one other volume.
static bool read_zip(Bytes zip, VolumeReading *reading) {
    ZipMember *members;
    size_t count, dicoms = 0, others = 0, files = 0, other = 0;
    uint64_t room = reading->limits->max_upload;
    if (!zip_list_members(zip, MOST_ZIPPED_FILES, &reading->scratch, &members, &count, reading->error)) {
        return false;
    }
    Bytes *series = pool_alloc(&reading->scratch, count + 1, sizeof *series, reading->error);
    if (!series) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        const VolumeKind kind = volume_kind_of_member(&members[index]);
        if (!stop_check(reading->error)) {
            return false;
        }
        if (kind == VOLUME_DICOM && !unpack(&members[index], reading, &room, &series[dicoms++])) {
            return FAIL_WITHIN(reading->error, "file %zu of the zip", index + 1);
        }
        if (kind == VOLUME_NIFTI || kind == VOLUME_NRRD) {
            others++;
            other = index;
        }
        files += !is_clutter(&members[index]);
    }
    if (files > max_u64(dicoms, 1)) {
        reading_warn(reading, "files in the zip that are not %s were left out: %zu",
                     dicoms ? "DICOM" : "a volume", (size_t)(files - max_u64(dicoms, 1)));
    }
    if (dicoms > 0) {
        return dicom_read(series, dicoms, reading);
    }
    return others == 1
               ? unpack(&members[other], reading, &room, series) && read_file(*series, reading)
               : FAIL(reading->error, ERROR_INVALID,
                      "the zip holds %zu NIfTI or NRRD volumes; send each as a file of its own", others);
}

bool volume_read(Bytes file, VolumeChoice choice, const Limits *limits, Pool *pool, VolumeFile *volume,
                 Error *error) {
    *volume = (VolumeFile){0};
    VolumeReading reading = {choice, limits, pool, {.heap = pool->heap, .beside = pool_burden(pool)},
                             volume, error};
    const bool ok =
        bytes_start_with(file, "PK\x03\x04") ? read_zip(file, &reading) : read_file(file, &reading);
    pool_clear(&reading.scratch);
    return ok && (!volume->array.has_affine || affine_is_usable(&volume->array.affine) ||
                  FAIL(error, ERROR_UNREADABLE,
                       "the file's spacing, directions or origin are not finite, or they flatten it"));
}
