// What the readers behind volume_read share.
#pragma once

#include "kernels/maths/maths.h"
#include "protocol/volumes/volume.h"

enum { LONGEST_VOLUME_SIDE = 1 << 16 };

typedef struct VolumeReading {
    VolumeChoice choice;
    const Limits *limits;
    Pool *pool;   // owns the result
    Pool scratch; // goes when the reading ends
    VolumeFile *result;
    Error *error;
} VolumeReading;

// Each warning is kept once.
void reading_warn(VolumeReading *reading, const char *format, ...) PRINTF_LIKE(2);

// For a file with `count` volumes along its further axes: checks the choice, and warns of the rest.
bool reading_check_timepoint(VolumeReading *reading, double count);

// Whether it is finite and does not flatten the volume.
bool affine_is_usable(const Transform *affine);

// Multiplies the world's coordinates.
Transform affine_scaled(const Transform *affine, DVec3 factors);

bool nifti_read(Bytes file, VolumeReading *reading);
bool nrrd_read(Bytes file, VolumeReading *reading);
bool dicom_read(const Bytes *files, size_t count, VolumeReading *reading);
bool tiff_read(Bytes file, VolumeReading *reading);
