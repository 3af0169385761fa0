// The limits that readers and jobs enforce. Each is the setting of the same name, which errors quote.
#pragma once

#include "kernels/base/portable.h"

typedef struct Limits {
    uint64_t max_upload;      // bytes of a body, also after unpacking or decoding
    uint64_t max_json;        // bytes of JSON in a request
    uint64_t max_json_values; // numbers in a JSON result
    uint64_t max_image_side;  // pixels, of a picture that is drawn
    uint64_t max_frames;      // of a turntable
    uint64_t max_triangles;   // of a mesh that is read or made
    uint64_t max_instances;
    uint64_t max_pairs;
    uint64_t max_work;       // see kernels/device/work.h
    uint64_t import_memory;  // bytes, for the importer's child process
    uint64_t import_timeout; // seconds, likewise
} Limits;

static const Limits DEFAULT_LIMITS = {
    .max_upload = 2ULL << 30,
    .max_json = 16 << 20,
    .max_json_values = 1 << 23,
    .max_image_side = 16384,
    .max_frames = 3600,
    .max_triangles = 200000000,
    .max_instances = 4000000,
    .max_pairs = 250000000,
    .max_work = 500000000,
    .import_memory = 8ULL << 30,
    .import_timeout = 60,
};
