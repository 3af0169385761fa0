// glTF's typed arrays. Whether one is interleaved, sparse, quantized or compressed, it is read as rows.
#pragma once

#include "protocol/mesh/gltf/document.h"

enum {
    GL_BYTE = 5120,
    GL_UNSIGNED_BYTE,
    GL_SHORT,
    GL_UNSIGNED_SHORT,
    GL_INT,
    GL_UNSIGNED_INT,
    GL_FLOAT,
};
enum { GL_POINTS, GL_LINES, GL_LINE_LOOP, GL_LINE_STRIP, GL_TRIANGLES, GL_TRIANGLE_STRIP, GL_TRIANGLE_FAN };

typedef struct Accessor {
    const uint8_t *data; // perhaps not aligned; NULL for an attribute that is absent
    size_t count, stride;
    uint32_t components;
    DType dtype;
    bool normalized;
} Accessor;

// Opens the accessor that `reference` numbers. Its rows must have from `least` to `most` components.
bool accessor_open(Gltf *gltf, const json_t *reference, uint32_t least, uint32_t most, Accessor *accessor);

#define ACCESSOR_ELEMENT(type, at) (*(type *)memcpy(&(type){0}, at, sizeof(type)))

// A component as it is stored.
static inline double accessor_raw(const Accessor *accessor, size_t row, size_t component) {
    const uint8_t *start = accessor->data + row * accessor->stride;
    switch (accessor->dtype) {
    case DTYPE_FLOAT32:
        return ACCESSOR_ELEMENT(float, start + 4 * component);
    case DTYPE_UINT32:
        return ACCESSOR_ELEMENT(uint32_t, start + 4 * component);
    case DTYPE_INT32:
        return ACCESSOR_ELEMENT(int32_t, start + 4 * component);
    case DTYPE_UINT16:
        return ACCESSOR_ELEMENT(uint16_t, start + 2 * component);
    case DTYPE_INT16:
        return ACCESSOR_ELEMENT(int16_t, start + 2 * component);
    case DTYPE_INT8:
        return (int8_t)start[component];
    default:
        return start[component];
    }
}

static inline double accessor_value(const Accessor *accessor, size_t row, size_t component) {
    static const double FULL[DTYPE_FLOAT64 + 1] = {
        [DTYPE_INT8] = INT8_MAX,     [DTYPE_UINT8] = UINT8_MAX, [DTYPE_INT16] = INT16_MAX,
        [DTYPE_UINT16] = UINT16_MAX, [DTYPE_INT32] = INT32_MAX, [DTYPE_UINT32] = UINT32_MAX};
    const double raw = accessor_raw(accessor, row, component);
    return accessor->normalized ? max_f64(raw / FULL[accessor->dtype], -1) : raw;
}

static inline DVec3 accessor_vector(const Accessor *accessor, size_t row) {
    return dvec3(accessor_value(accessor, row, 0), accessor_value(accessor, row, 1),
                 accessor_value(accessor, row, 2));
}

// Of an accessor of whole numbers that are not negative; see accessor_check_indices.
static inline uint32_t accessor_index(const Accessor *accessor, size_t row) {
    const uint8_t *start = accessor->data + row * accessor->stride;
    return accessor->dtype == DTYPE_UINT16  ? ACCESSOR_ELEMENT(uint16_t, start)
           : accessor->dtype == DTYPE_UINT8 ? *start
                                            : ACCESSOR_ELEMENT(uint32_t, start);
}

// Refuses a type that indices cannot have. Signed ones are read as unsigned from then on.
bool accessor_check_indices(Gltf *gltf, Accessor *accessor);
