#include "protocol/images/exr_writer.h"

#include <stdlib.h>

#include "kernels/maths/maths.h"

enum { MAGIC = 20000630, VERSION = 2, TYPE_UINT = 0, TYPE_FLOAT = 2 };

static int by_name(const void *a, const void *b) {
    return strcmp(((const ExrChannel *)a)->name, ((const ExrChannel *)b)->name);
}

void exr_sort_channels(ExrWriter *exr) {
    qsort(exr->channels, exr->channel_count, sizeof *exr->channels, by_name);
}

static void write_name(Output *output, const char *name) {
    output_write(output, name, strlen(name) + 1);
}

// With no `value`, the caller writes it.
static void write_attribute(Output *output, const char *name, const char *type, const void *value,
                            uint32_t size) {
    write_name(output, name);
    write_name(output, type);
    output_write(output, &size, sizeof size);
    if (value) {
        output_write(output, value, size);
    }
}

static void write_channels(const ExrWriter *exr) {
    uint32_t size = 1;
    for (uint32_t index = 0; index < exr->channel_count; index++) {
        size += (uint32_t)(strlen(exr->channels[index].name) + 1 + 4 * sizeof(uint32_t));
    }
    write_attribute(exr->output, "channels", "chlist", NULL, size);
    for (uint32_t index = 0; index < exr->channel_count; index++) {
        const uint32_t type_and_sampling[] = {exr->channels[index].is_integer ? TYPE_UINT : TYPE_FLOAT, 0, 1,
                                              1};
        write_name(exr->output, exr->channels[index].name);
        output_write(exr->output, type_and_sampling, sizeof type_and_sampling);
    }
    write_name(exr->output, "");
}

static uint32_t row_size(const ExrWriter *exr) {
    return exr->width * exr->channel_count * (uint32_t)sizeof(uint32_t);
}

void exr_writer_start(const ExrWriter *exr) {
    Output *output = exr->output;
    const uint32_t start[] = {MAGIC, VERSION}, window[] = {0, 0, exr->width - 1, exr->height - 1};
    const float one = 1, origin[] = {0, 0};
    const uint8_t none = 0;
    output_write(output, start, sizeof start);
    write_channels(exr);
    write_attribute(output, "compression", "compression", &none, sizeof none);
    write_attribute(output, "dataWindow", "box2i", window, sizeof window);
    write_attribute(output, "displayWindow", "box2i", window, sizeof window);
    write_attribute(output, "lineOrder", "lineOrder", &none, sizeof none);
    write_attribute(output, "pixelAspectRatio", "float", &one, sizeof one);
    write_attribute(output, "screenWindowCenter", "v2f", origin, sizeof origin);
    write_attribute(output, "screenWindowWidth", "float", &one, sizeof one);
    write_name(output, "");
    uint64_t offset = output->size + exr->height * sizeof offset;
    for (uint32_t row = 0; row < exr->height; row++) {
        output_write(output, &offset, sizeof offset);
        offset += 2 * sizeof(uint32_t) + row_size(exr);
    }
}

void exr_writer_rows(const ExrWriter *exr, uint32_t top, uint32_t rows) {
    uint32_t run[1024];
    for (uint32_t row = 0; row < rows; row++) {
        const uint32_t header[] = {top + row, row_size(exr)};
        output_write(exr->output, header, sizeof header);
        for (const ExrChannel *channel = exr->channels; channel < exr->channels + exr->channel_count;
             channel++) {
            for (uint32_t first = 0; first < exr->width; first += COUNT_OF(run)) {
                const uint32_t count = min_u32(exr->width - first, COUNT_OF(run));
                for (uint32_t x = 0; x < count; x++) {
                    run[x] = channel->values[((size_t)row * exr->width + first + x) * channel->stride];
                }
                output_write(exr->output, run, count * sizeof *run);
            }
        }
    }
}
