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

// Adds a member whose `size` bytes are left for output_fill, and gives their offset. Once they are written,
// it must be sealed with their CRC. Members are numbered from 0.
size_t zip_writer_reserve(ZipWriter *zip, const char *name, size_t size);
void zip_writer_seal(ZipWriter *zip, size_t member, uint32_t crc);

// Writes the directory, and returns as output_ok.
bool zip_writer_finish(ZipWriter *zip, Error *error);

END_C
