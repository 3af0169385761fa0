// Everything that a request says, from its query string and its body, read into parameter structs.
#pragma once

#include "protocol/arrays/npy.h"
#include "protocol/parameters/params.h"
#include "protocol/requests/body.h"

typedef struct InputSpec {
    const char *query; // still escaped; "" for none
    Bytes body;
    const char *content_type; // or NULL
    const ParamGroup *groups;
    size_t group_count;
    const char
        *main_array; // the parameter that an npy, an image or a JSON list as the body stands for, or NULL
    bool takes_mesh; // whether the body may be a mesh file
    const JobSignature *signatures; // of the jobs that may stand in its parameters; or NULL
    const Limits *limits;
    ParamReader reader; // its find_array is asked for the ids of stored arrays
} InputSpec;

// The reader's pool owns all of it.
typedef struct Input {
    Bytes file;                  // the body, with gzip and multipart taken off
    Bytes params_part;           // of a multipart body
    bool file_is_mesh;           // and then it has not been read
    const char *const *warnings; // from reading it as an array, ending with NULL; or NULL
    json_t *file_params;         // the parameters that the file gave, or NULL
    json_t *params;              // all of them
    ParamReader reader;          // for them: it also finds the arrays in the body
} Input;

// Collects `params`, and leaves reading them to the caller. The groups' targets are not used.
bool input_gather(const InputSpec *spec, Input *input, Error *error);

// Also reads them into the groups' targets.
bool input_read(const InputSpec *spec, Input *input, Error *error);
