// A parameter of a few numbers, whose count the job judges. One number stands for a list of one.
#pragma once

#include "protocol/parameters/params.h"

typedef struct NumberList {
    uint32_t count; // 0 if it is not given
    double values[6];
} NumberList;

extern const ParamCustom NUMBER_LIST_CUSTOM;
