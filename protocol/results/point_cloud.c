#include "protocol/results/point_cloud.h"

#include <math.h>
#include <stdio.h>

static bool has_position(const PointProperty *positions, size_t row) {
    return !isnan(((const double *)positions->rows)[3 * row]);
}

static size_t row_size(const PointProperty *property) {
    size_t values = 0;
    while (property->names[values]) {
        values++;
    }
    return values * dtype_size(property->dtype);
}

static void write_header(const PointProperty *properties, size_t property_count, size_t points,
                         Output *output) {
    char line[64];
    output_text(output, "ply\nformat binary_little_endian 1.0\ncomment from facetd\n");
    snprintf(line, sizeof line, "element vertex %zu\n", points);
    output_text(output, line);
    for (const PointProperty *property = properties; property < properties + property_count; property++) {
        const char *type = property->dtype == DTYPE_FLOAT64   ? "double"
                           : property->dtype == DTYPE_FLOAT32 ? "float"
                                                              : "int";
        for (const char *const *name = property->names; *name; name++) {
            snprintf(line, sizeof line, "property %s %s\n", type, *name);
            output_text(output, line);
        }
    }
    output_text(output, "end_header\n");
}

bool point_cloud_write(const PointProperty *properties, size_t property_count, size_t row_count,
                       Output *output, Error *error) {
    size_t points = 0, stride = 0;
    for (size_t row = 0; row < row_count; row++) {
        points += has_position(properties, row);
    }
    for (size_t index = 0; index < property_count; index++) {
        stride += row_size(&properties[index]);
    }
    uint8_t *records = pool_alloc(output->pool, points, stride, error);
    if (!records) {
        return false;
    }
    for (size_t index = 0, offset = 0; index < property_count; index++) {
        const size_t size = row_size(&properties[index]);
        for (size_t row = 0, at = offset; row < row_count; row++) {
            if (has_position(properties, row)) {
                memcpy(records + at, (const uint8_t *)properties[index].rows + row * size, size);
                at += stride;
            }
        }
        offset += size;
    }
    write_header(properties, property_count, points, output);
    output_lend(output, records, points * stride);
    return output_ok(output, error);
}
