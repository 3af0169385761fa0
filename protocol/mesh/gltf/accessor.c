#include "protocol/mesh/gltf/accessor.h"

static bool read_dtype(Gltf *gltf, const json_t *object, DType *dtype) {
    static const DType DTYPES[] = {DTYPE_INT8,  DTYPE_UINT8,  DTYPE_INT16,  DTYPE_UINT16,
                                   DTYPE_INT32, DTYPE_UINT32, DTYPE_FLOAT32};
    uint64_t type = 0;
    if (!gltf_whole(gltf, object, "componentType", &type)) {
        return false;
    }
    if (type < GL_BYTE || type > GL_FLOAT) {
        return GLTF_FAIL(gltf, "componentType is %" PRIu64 "; it must be from %d to %d", type, GL_BYTE,
                         GL_FLOAT);
    }
    *dtype = DTYPES[type - GL_BYTE];
    return true;
}

static size_t row_size(const Accessor *accessor) {
    return accessor->components * dtype_size(accessor->dtype);
}

// Finds the rows of an accessor, whose count and type are known, in the view that `object` names.
static bool locate(Gltf *gltf, const json_t *object, Accessor *accessor) {
    Bytes view;
    uint64_t stride, offset = 0;
    if (!gltf_view(gltf, json_object_get(object, "bufferView"), &view, &stride) ||
        !gltf_whole(gltf, object, "byteOffset", &offset)) {
        return false;
    }
    const size_t size = row_size(accessor);
    accessor->stride = stride ? stride : size;
    if (accessor->stride < size) {
        return GLTF_FAIL(gltf, "its rows have %zu bytes, and its view's byteStride is only %" PRIu64, size,
                         stride);
    }
    if (accessor->count == 0) {
        offset = 0;
    } else if (offset + size > view.size ||
               accessor->count - 1 > (view.size - offset - size) / accessor->stride) {
        return GLTF_FAIL(gltf, "its %zu rows, from byte %" PRIu64 ", run past the %zu bytes of its view",
                         accessor->count, offset, view.size);
    }
    accessor->data = view.data + offset;
    return true;
}

bool accessor_check_indices(Gltf *gltf, Accessor *accessor) {
    accessor->dtype = accessor->dtype == DTYPE_INT8    ? DTYPE_UINT8
                      : accessor->dtype == DTYPE_INT16 ? DTYPE_UINT16
                                                       : accessor->dtype;
    return accessor->dtype != DTYPE_FLOAT32 ||
           GLTF_FAIL(gltf, "indices must be integers, and these are floats");
}

static bool apply_sparse(Gltf *gltf, const json_t *sparse, const Accessor *accessor, uint8_t *rows) {
    uint64_t count = 0;
    if (!gltf_whole(gltf, sparse, "count", &count)) {
        return false;
    }
    const json_t *given_indices = json_object_get(sparse, "indices");
    Accessor indices = {.count = count, .components = 1}, values = *accessor;
    values.count = count;
    if (!read_dtype(gltf, given_indices, &indices.dtype) || !accessor_check_indices(gltf, &indices) ||
        !locate(gltf, given_indices, &indices) || !locate(gltf, json_object_get(sparse, "values"), &values) ||
        !gltf_work(gltf, count)) {
        return false;
    }
    const size_t size = row_size(accessor);
    for (size_t index = 0; index < count; index++) {
        const uint32_t row = accessor_index(&indices, index);
        if (row >= accessor->count) {
            return GLTF_FAIL(gltf, "index %u is out of range; there are %zu rows", row, accessor->count);
        }
        memcpy(rows + row * size, values.data + index * values.stride, size);
    }
    return true;
}

// An accessor that is sparse, or has no view and so is all zeros, gets rows of its own.
static bool make_dense(Gltf *gltf, const json_t *sparse, Accessor *accessor) {
    const size_t size = row_size(accessor);
    uint8_t *rows = gltf_unpack(gltf, accessor->count * size)
                        ? pool_zeroed(gltf->pool, accessor->count, size, gltf->error)
                        : NULL;
    if (!rows) {
        return false;
    }
    for (size_t row = 0; accessor->data && row < accessor->count; row++) {
        memcpy(rows + row * size, accessor->data + row * accessor->stride, size);
    }
    accessor->data = rows;
    accessor->stride = size;
    return !sparse || apply_sparse(gltf, sparse, accessor, rows) || FAIL_WITHIN(gltf->error, "sparse");
}

static bool read_accessor(Gltf *gltf, const json_t *object, Accessor *accessor) {
    // Nothing that is read is a MAT2 or a MAT3, whose columns may be padded.
    static const char *const TYPES[] = {"SCALAR", "VEC2", "VEC3", "VEC4", "MAT4", NULL};
    static const uint32_t COMPONENTS[] = {1, 2, 3, 4, 16};
    uint64_t count = 0;
    const int type = gltf_choice(gltf, object, "type", TYPES, -1);
    if (type < 0 || !read_dtype(gltf, object, &accessor->dtype) ||
        !gltf_whole(gltf, object, "count", &count)) {
        return false;
    }
    accessor->count = count;
    accessor->components = COMPONENTS[type];
    accessor->normalized =
        json_is_true(json_object_get(object, "normalized")) && accessor->dtype != DTYPE_FLOAT32;
    const json_t *sparse = json_object_get(object, "sparse");
    return (!json_object_get(object, "bufferView") || locate(gltf, object, accessor)) &&
           ((accessor->data && !sparse) || make_dense(gltf, sparse, accessor));
}

bool accessor_open(Gltf *gltf, const json_t *reference, uint32_t least, uint32_t most, Accessor *accessor) {
    size_t index;
    const json_t *object = gltf_item(gltf, "accessors", reference, &index);
    if (!gltf->accessors && object) {
        gltf->accessors = gltf_table(gltf, "accessors", sizeof(Accessor));
    }
    if (!object || !gltf->accessors) {
        return false;
    }
    *accessor = gltf->accessors[index];
    if (!accessor->data && !read_accessor(gltf, object, accessor)) {
        return FAIL_WITHIN(gltf->error, "accessors[%zu]", index);
    }
    gltf->accessors[index] = *accessor;
    return (accessor->components >= least && accessor->components <= most) ||
           GLTF_FAIL(gltf, "accessors[%zu] has rows of %u numbers, where %u are needed", index,
                     accessor->components, least);
}
