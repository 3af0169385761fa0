// The parameters that choose among what a model holds: its parts, its plates and its clips. They are read
// before the model is at hand, and looked up in it afterwards.
#pragma once

#include "kernels/asset/posing.h"
#include "protocol/parameters/params.h"

typedef struct NameOrNumber {
    bool given;
    const char *name; // or NULL, and then
    uint32_t number;
} NameOrNumber;

typedef struct NamesOrNumbers {
    NameOrNumber *items; // NULL if it was not given
    size_t count;
} NamesOrNumbers;

extern const ParamCustom NAME_OR_NUMBER_PARAM, NAMES_OR_NUMBERS_PARAM;

typedef struct PoseChoice {
    NameOrNumber animation;
    double time; // NaN if it was not given
} PoseChoice;

typedef struct PartChoice {
    NamesOrNumbers parts;
    NameOrNumber plate;
} PartChoice;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CHOICE_ROW(Struct, choice, member, kind)                                      \
    .name = #member, .type = PARAM_##kind, .offset = offsetof(Struct, choice.member), \
    .size = sizeof((Struct *)0)->choice.member

// NOLINTEND(bugprone-macro-parentheses)

// The rows for a struct's PoseChoice `pose`, and for its PartChoice `kept`.
#define POSE_PARAMS(Struct)                                                                \
    {CHOICE_ROW(Struct, pose, animation, CUSTOM), .custom = &NAME_OR_NUMBER_PARAM,         \
     .help = "Poses the mesh by one of its animations: a name, or a number from 0."},      \
    {                                                                                      \
        CHOICE_ROW(Struct, pose, time, NUMBER),                                            \
            .help = "Seconds into the animation, held within its duration; 0 if left out." \
    }
#define PART_PARAMS(Struct)                                                                           \
    {CHOICE_ROW(Struct, kept, parts, CUSTOM), .custom = &NAMES_OR_NUMBERS_PARAM,                      \
     .help = "The parts of the mesh to keep: names, or numbers from 0."},                             \
    {                                                                                                 \
        CHOICE_ROW(Struct, kept, plate, CUSTOM),                                                      \
            .custom = &NAME_OR_NUMBER_PARAM,                                                          \
            .help = "The plate of a slicer's project to keep, from 1, or `all`. A picture shows the " \
                    "first by default, and anything else takes all."                                  \
    }

// The clip is NO_CLIP if no animation was given, and the time lies within the clip.
bool pose_choice_find(const PoseChoice *choice, const Asset *asset, Moment *moment, Error *error);

// Sets `kept` to a flag for each part, in `pool`, or to NULL if all are kept. With `first_plate`, an empty
// choice keeps the first plate that holds anything.
bool part_choice_find(const PartChoice *choice, const Asset *asset, bool first_plate, Pool *pool, bool **kept,
                      Error *error);
