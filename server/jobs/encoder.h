// An encoder turns frames of pixels into one file. picture.c decides which frames go into which files.
//
//     open, then for each file: start_file, for each frame (add_rows until it is whole, end_frame), end_file
#pragma once

#include "server/jobs/picture.h"

typedef struct Encoder {
    Format format;
    size_t state_size; // it starts as zeros
    // In decode. It adds its needs to the job's estimate. The spec lasts as long as the job.
    bool (*open)(void *state, Job *job, const PictureSpec *spec, Error *error);
    void (*start_file)(void *state, Output *output, uint32_t frames);
    // In a step, from device memory. A frame starts with row 0.
    bool (*add_rows)(void *state, Stream *stream, const void *pixels, uint32_t row, uint32_t count,
                     Error *error);
    // For the last frame this runs in encode, so slow work on the host belongs here.
    bool (*end_frame)(void *state, Error *error);
    void (*end_file)(void *state);
} Encoder;

extern const Encoder PNG_ENCODER, JPEG_ENCODER, WEBP_ENCODER;
