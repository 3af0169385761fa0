// What /v1/broadphase and a world's step have in common. The state of each begins with a BoxJob.
#pragma once

#include "kernels/broadphase/broadphase.h"
#include "server/jobs/columns.h"

typedef struct BoxJob {
    DeviceArray boxes, ids, groups, masks;
    double margin;
    bool started;
    PairSearch search;
} BoxJob;

// clang-format off
#define BOX_JOB_PARAMS \
    {PARAM(BoxJob, boxes, DEVICE_ARRAY), .shape = "N,6|N,2,3", .streamed = true, .any_values = true, \
     .help = "Min x, y, z and then max x, y, z. A side may be infinite: \"inf\" or \"-inf\" in JSON. Or give " \
             "geometry, for the boxes of its instances."}, \
    {PARAM(BoxJob, ids, DEVICE_ARRAY), .shape = "N", .streamed = true, .element = AS_INT32, \
     .help = "A different int32 for each box. By default, its row."}, \
    {PARAM(BoxJob, groups, DEVICE_ARRAY), .shape = "N", .streamed = true, .element = AS_GIVEN, \
     .help = "32 bits for each box, by default all set. Two boxes pair only if the groups of each meet the " \
             "mask of the other."}, \
    {PARAM(BoxJob, masks, DEVICE_ARRAY), .shape = "N", .streamed = true, .element = AS_GIVEN, \
     .help = "32 bits for each box, by default all set: the groups that it may pair with."}, \
    {PARAM(BoxJob, margin, NUMBER), .range = {0, 1e300}, .fallback = "0", \
     .help = "Added to every side of every box, so boxes pair across a gap of twice this."}
// clang-format on

bool box_job_decode(Job *job, Error *error);

// Does a slice of the search, which is STEP_DONE when its pairs can be taken.
Step box_job_search(Job *job, Stream *stream, bool count_only, Error *error);

// Answers with the list as this column, if the client wants it.
bool job_answer_pairs(Job *job, Stream *stream, const char *name, PairList list, Error *error);
