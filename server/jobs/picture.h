// From pixels on the device to a job's output: a PNG, an animated PNG or, when the job's format is zip, an
// archive of PNGs. Long answers are spooled, so memory does not grow with the frames.
#pragma once

#include "kernels/arrays/pixels.h"
#include "server/jobs/job.h"

typedef enum Compression { COMPRESSION_FAST, COMPRESSION_BEST } Compression;

// For a PARAM_CHOICE: by Compression, and then NULL.
extern const char *const COMPRESSION_NAMES[];

typedef struct PictureSpec {
    PictureShape shape;
    Compression compression;
    uint32_t frames; // 0 or 1 for a still
    double fps;      // of an animated PNG
} PictureSpec;

typedef struct Picture Picture;

// In decode. The picture lives in the job's pool, and adds its needs to job->device_estimate.
Picture *picture_open(Job *job, const PictureSpec *spec, Error *error);

// In a step: the next rows of the current frame, from device memory, which is free for reuse on return.
// They may come in bands of any size, and the bytes do not depend on it. After a frame's last row the next
// frame starts.
bool picture_add_rows(Picture *picture, Stream *stream, const void *pixels, uint32_t rows, Error *error);

// In encode, once all the rows are in.
bool picture_finish(Picture *picture, Error *error);
