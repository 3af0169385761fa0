#include "protocol/import/exchange.h"

enum { ALIGNMENT = 16 };

// Each array is this, and then its elements, padded.
typedef struct ArrayHeader {
    uint32_t dtype, rank;
    uint64_t shape[ARRAY_MAX_RANK];
} ArrayHeader;

_Static_assert(sizeof(ArrayHeader) % ALIGNMENT == 0, "the elements that follow it are aligned");

bool array_list_add(ArrayList *list, Array array, Pool *pool, Error *error) {
    if (!POOL_RESERVE(pool, list->items, list->capacity, list->count + 1, error)) {
        return false;
    }
    list->items[list->count++] = array;
    return true;
}

void exchange_write_arrays(const ArrayList *arrays, Output *output) {
    static const uint8_t ZEROS[ALIGNMENT];
    for (size_t index = 0; index < arrays->count; index++) {
        const Array *array = &arrays->items[index];
        ArrayHeader header = {.dtype = array->dtype, .rank = array->rank};
        memcpy(header.shape, array->shape, array->rank * sizeof *header.shape);
        output_write(output, &header, sizeof header);
        output_lend(output, array->data, array_bytes(array));
        output_write(output, ZEROS, -array_bytes(array) % ALIGNMENT);
    }
}

// Takes the first array off `rest`, whose size is a multiple of ALIGNMENT.
static bool take_array(Bytes *rest, Array *array) {
    ArrayHeader header;
    if (rest->size < sizeof header) {
        return false;
    }
    memcpy(&header, rest->data, sizeof header);
    if (header.dtype > DTYPE_FLOAT64 || header.rank > ARRAY_MAX_RANK) {
        return false;
    }
    *array = (Array){.dtype = header.dtype, .rank = header.rank, .data = rest->data + sizeof header};
    size_t size = dtype_size(array->dtype);
    for (uint32_t axis = 0; axis < header.rank; axis++) {
        array->shape[axis] = header.shape[axis];
        if (__builtin_mul_overflow(size, header.shape[axis], &size)) {
            return false;
        }
    }
    if (size > rest->size - sizeof header) {
        return false;
    }
    size += sizeof header + -size % ALIGNMENT;
    *rest = bytes_of(rest->data + size, rest->size - size);
    return true;
}

bool exchange_read_arrays(Bytes bytes, Pool *pool, ArrayList *arrays, Error *error) {
    *arrays = (ArrayList){0};
    while (bytes.size > 0) {
        Array array;
        if (bytes.size % ALIGNMENT != 0 || !take_array(&bytes, &array)) {
            return exchange_refuse(error);
        }
        if (!array_list_add(arrays, array, pool, error)) {
            return false;
        }
    }
    return true;
}
