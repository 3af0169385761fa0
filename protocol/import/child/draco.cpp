// KHR_draco_mesh_compression, through Draco.
#include <draco/compression/decode.h>

#include "protocol/import/child/decoders.h"

static bool find_dtype(draco::DataType type, DType *dtype) {
    static const struct {
        draco::DataType type;
        DType dtype;
    } TYPES[] = {{draco::DT_INT8, DTYPE_INT8},      {draco::DT_UINT8, DTYPE_UINT8},
                 {draco::DT_INT16, DTYPE_INT16},    {draco::DT_UINT16, DTYPE_UINT16},
                 {draco::DT_INT32, DTYPE_INT32},    {draco::DT_UINT32, DTYPE_UINT32},
                 {draco::DT_FLOAT32, DTYPE_FLOAT32}};
    for (const auto &row : TYPES) {
        if (row.type == type) {
            *dtype = row.dtype;
            return true;
        }
    }
    return false;
}

// Adds an array to the output, and returns its memory.
static uint8_t *add_array(Array array, Pool *pool, ArrayList *output, Error *error) {
    array.data = pool_alloc(pool, array_bytes(&array), 1, error);
    return array.data && array_list_add(output, array, pool, error) ? (uint8_t *)array.data : nullptr;
}

static bool add_attribute(const draco::PointAttribute &attribute, uint32_t points, Pool *pool,
                          ArrayList *output, Error *error) {
    DType dtype = DTYPE_UINT8;
    if (!find_dtype(attribute.data_type(), &dtype)) {
        return FAIL(error, ERROR_UNSUPPORTED, "a Draco attribute has a type that glTF does not");
    }
    const size_t components = attribute.num_components(), size = components * dtype_size(dtype);
    uint8_t *rows = add_array({dtype, 2, {points, components}, nullptr, false, {}}, pool, output, error);
    for (uint32_t point = 0; rows && point < points; point++) {
        memcpy(rows + point * size, attribute.GetAddressOfMappedIndex(draco::PointIndex(point)), size);
    }
    return rows != nullptr;
}

static bool decode_stream(Bytes stream, Pool *pool, ArrayList *output, Error *error) {
    draco::DecoderBuffer buffer;
    buffer.Init((const char *)stream.data, stream.size);
    // A mesh is a point cloud with faces.
    const auto decoded = draco::Decoder().DecodePointCloudFromBuffer(&buffer);
    if (!decoded.ok()) {
        return FAIL(error, ERROR_UNREADABLE, "it is damaged (%.200s)", decoded.status().error_msg());
    }
    const draco::PointCloud &cloud = *decoded.value();
    const auto *mesh = dynamic_cast<const draco::Mesh *>(&cloud);
    const uint32_t face_count = mesh ? mesh->num_faces() : 0;
    const size_t attribute_count = cloud.num_attributes();
    auto *corners =
        (uint32_t *)add_array({DTYPE_UINT32, 2, {face_count, 3}, nullptr, false, {}}, pool, output, error);
    auto *ids =
        (uint32_t *)add_array({DTYPE_UINT32, 1, {attribute_count}, nullptr, false, {}}, pool, output, error);
    if (!corners || !ids) {
        return false;
    }
    for (size_t corner = 0; corner < 3 * (size_t)face_count; corner++) {
        corners[corner] = mesh->face(draco::FaceIndex(corner / 3))[corner % 3].value();
    }
    for (int index = 0; index < cloud.num_attributes(); index++) {
        ids[index] = cloud.attribute(index)->unique_id();
        if (!add_attribute(*cloud.attribute(index), cloud.num_points(), pool, output, error)) {
            return false;
        }
    }
    return true;
}

bool decode_draco(const Decoding *decoding, ArrayList *output, Error *error) {
    try {
        for (size_t index = 0; index < decoding->input.count; index++) {
            if (!decode_stream(bytes_of_array(&decoding->input.items[index]), decoding->pool, output,
                               error)) {
                return FAIL_WITHIN(error, "Draco stream %zu", index);
            }
        }
    } catch (const std::bad_alloc &) {
        return FAIL(error, ERROR_MEMORY_LIMIT, "out of memory");
    }
    return true;
}
