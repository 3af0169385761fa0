// Zip archives of stored members, written as they come. The same members give the same bytes.
// Start one with `ZipWriter zip = {.output = output}` on an empty output, in which errors stick.
#pragma once

#include "protocol/results/output.h"

BEGIN_C

typedef struct ZipWriter {
    Output *output;
    struct ZipEntry *entries; // in the output's pool
    size_t count, capacity;
} ZipWriter;

// output_write or output_lend.
typedef void OutputPut(Output *output, const void *data, size_t size);

// Adds a member made of these pieces, such as another output's. Its name is UTF-8.
void zip_writer_add(ZipWriter *zip, const char *name, const Bytes *pieces, size_t count, OutputPut *put);

// Writes the directory, and returns as output_ok.
bool zip_writer_finish(ZipWriter *zip, Error *error);

END_C
