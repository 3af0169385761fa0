// Telling a scan's format from its first bytes.
#pragma once

#include "protocol/archives/zip_reader.h"

typedef enum VolumeKind { NOT_A_VOLUME, VOLUME_NIFTI, VOLUME_NRRD, VOLUME_DICOM } VolumeKind;

enum {
    DICOM_PREAMBLE_SIZE = 128,
    NIFTI1_HEADER_SIZE = 348,
    NIFTI2_HEADER_SIZE = 540,
    MOST_ZIPPED_FILES = 1 << 17
};

VolumeKind volume_kind(Bytes file);

// It unpacks only the member's start.
VolumeKind volume_kind_of_member(const ZipMember *member);

// Old files lack the preamble and the mark, and begin with their first element.
bool dicom_has_mark(Bytes file);
