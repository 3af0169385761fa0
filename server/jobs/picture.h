// From pixels on the device to a job's output: a file in one of PICTURE_FORMATS, still or animated, or when
// the job's format is zip an archive of PNGs. Long answers are spooled, so memory does not grow with the
// frames.
#pragma once

#include "kernels/arrays/pixels.h"
#include "server/jobs/job.h"

typedef enum Compression { COMPRESSION_FAST, COMPRESSION_BEST } Compression;

// For a PARAM_CHOICE: by Compression, and then NULL.
extern const char *const COMPRESSION_NAMES[];

enum { DEFAULT_QUALITY = 85 };

// As rows of parameters for a struct that has `Compression compression` and `int64_t quality`.
#define ENCODER_PARAMS(Struct)                                                                     \
    {PARAM(Struct, compression, CHOICE), .choices = COMPRESSION_NAMES, .fallback = "\"fast\"",     \
     .help = "`best` makes a smaller PNG, JPEG or WebP, more slowly."},                            \
    {                                                                                              \
        PARAM(Struct, quality, INTEGER), .range = {1, 100}, .fallback = "85",                      \
                                         .help = "Of a JPEG or a WebP. At 100 a WebP is lossless." \
    }

typedef struct PictureSpec {
    PictureShape shape;
    Compression compression;
    uint32_t frames; // 0 or 1 for a still
    double fps;      // of an animation
    int64_t quality; // of a JPEG or a WebP: 1 to 100, or 0 for DEFAULT_QUALITY
    // For frames that are some of the members of the caller's archive, and the folder that they go in, or
    // NULL.
    struct ZipWriter *zip;
    const char *folder;
} PictureSpec;

typedef struct Picture Picture;

// Stands for the system's libraries on which the bytes of a picture in this format can depend.
uint64_t picture_libraries_version(Format format);

// In decode. The picture lives in the job's pool, and adds its needs to job->device_estimate.
Picture *picture_open(Job *job, const PictureSpec *spec, Error *error);

// In a step: the next rows of the current frame, from device memory, which is free for reuse on return.
// They may come in bands of any size, and the bytes do not depend on it. After a frame's last row the next
// frame starts.
bool picture_add_rows(Picture *picture, Stream *stream, const void *pixels, uint32_t rows, Error *error);

// Writes the last frame now if it is whole. For a member of the caller's archive, this stands for finishing.
bool picture_flush(Picture *picture, Error *error);

// In encode, once all the rows are in.
bool picture_finish(Picture *picture, Error *error);
