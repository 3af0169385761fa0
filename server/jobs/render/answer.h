// Where a render's films go. Each form of answer is a file of this folder, and a row of the list in render.c.
#pragma once

#include "server/jobs/render/views.h"

typedef struct Answer {
    Job *job;
    const RenderParams *params;
    const RenderSpec *spec;
    const Views *views;
    void *state; // the kind's own
} Answer;

typedef struct AnswerKind {
    uint32_t formats;                           // FORMAT_BITs
    bool (*open)(Answer *answer, Error *error); // in decode
    // In a step: the next rows of a view. Views come in order, each from the top down.
    bool (*take)(Answer *answer, Stream *stream, uint32_t view, const Film *film, Error *error);
    bool (*finish)(Answer *answer, Error *error); // in encode
} AnswerKind;

extern const AnswerKind ARCHIVE_ANSWER, COLUMNS_ANSWER, EXR_ANSWER, PICTURE_ANSWER;

// A pass of one view as an array, and how many of its values a film has.
Array answer_layout(const Answer *answer, Pass pass);
size_t answer_film_values(const Answer *answer, const Film *film, Pass pass);

// A pass as a picture with a frame for each view. The archive and the folder may be NULL.
Picture *answer_open_picture(const Answer *answer, Pass pass, struct ZipWriter *zip, const char *folder,
                             Error *error);
