// The stages from DICOM files to a volume: list the frames (series.c), choose those that make one stack
// (series.c), put them in order and find their affine (stack.c), and get their pixels (pixels.c).
#pragma once

#include "protocol/volumes/dicom/file.h"
#include "protocol/volumes/samples.h"

typedef struct Frame {
    DicomFile *file;
    size_t index; // in the file
    DicomPlane plane;
    bool placed; // whether the file gives its position and orientation
    DVec3 position;
    DVec3 across, down;   // of length 1
    double height;        // along their normal
    size_t stack, listed; // the numbers of its stack, and of itself as it was found
} Frame;

typedef struct Frames {
    Frame *items;
    size_t count, capacity;
} Frames;

static inline DVec3 vector_at(const double *values) {
    return dvec3(values[0], values[1], values[2]);
}

// A segmentation leaves out the frames in which there is nothing.
static inline bool is_segmentation(const Frames *frames) {
    return bytes_equal(frames->items->file->modality, bytes_of_text("SEG"));
}

// The distance to the next frame of a file that gives no position for it.
static inline double frame_step(const DicomPlane *plane) {
    return fabs(plane->slice_spacing) > 0 ? plane->slice_spacing
           : plane->thickness > 0         ? plane->thickness
                                          : 1;
}

// Leaves one frame for each position, rising along the normal. Sets the volume's shape and blends, and its
// affine to LPS.
bool dicom_stack(Frames *frames, RawVolume *raw, Transform *affine, VolumeReading *reading);

// Why the file's pixels cannot be part of a volume, or NULL.
const char *dicom_pixels_refusal(const DicomFile *file);

// Makes a frame of each tile, if the file is a mosaic. Returns why it cannot, or NULL.
const char *dicom_mosaic_split(DicomFile *file);

// Checks that a file which is not refused has as many pixels as it says.
bool dicom_pixels_check(const DicomFile *file, VolumeReading *reading);

// Sets the volume's slices, decompressing the files that need it. A segmentation gets a blank one after them.
bool dicom_pixels(const Frames *frames, RawVolume *raw, VolumeReading *reading);
