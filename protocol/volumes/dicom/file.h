// One DICOM file: the few attributes that say what its pixels are and where they lie. No others are looked
// at.
#pragma once

#include "protocol/volumes/reading.h"

enum { DICOM_MOST_FRAMES = 1 << 18 };

// What may differ from frame to frame. A number that the file does not give is NaN.
typedef struct DicomPlane {
    double position[3];    // of the first pixel, in LPS millimetres
    double orientation[6]; // along a row, and down a column
    double spacing[2];     // between rows, and between columns
    double thickness, slice_spacing;
    double slope, intercept;
    double time;    // the temporal position
    double segment; // of a segmentation, from 1
} DicomPlane;

typedef struct DicomFile {
    Bytes whole, syntax, instance, series, modality, image_type, photometric;
    double series_number, instance_number, acquisition, echo, frame_count;
    double rows, columns, samples_per_pixel, bits_allocated, bits_stored, is_signed;
    DicomPlane plane, shared; // from the top level, and from the shared functional groups
    DicomPlane *planes;       // from the per-frame functional groups
    size_t plane_count, plane_capacity;
    Bytes frame_offsets; // of a dose grid, as text
    Bytes csa;           // Siemens' private header
    size_t tiles;        // along each side of a mosaic; or 1
    bool has_lookup_table;
    uint32_t checksum; // of the whole file; 0 until it is needed

    Bytes pixels; // its data is NULL if there are none
    bool compressed, big_endian, is_float;
} DicomFile;

// `room` is what deflated files may still unpack to.
bool dicom_file_read(Bytes whole, uint64_t *room, DicomFile *file, VolumeReading *reading);

// A frame's own values, and the file's where it has none.
DicomPlane dicom_file_plane(const DicomFile *file, size_t frame);

// Takes one of the numbers in a text such as "1.5\-2" off its front. NaN if there is none.
double dicom_take_number(Bytes *text);
