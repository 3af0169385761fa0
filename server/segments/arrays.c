// The names of arrays in segments.
#include <ctype.h>
#include <stdlib.h>

#include "server/segments/segments.h"

static const char PREFIX[] = "segment:";

bool is_segment_array(const char *text) {
    return text && strncmp(text, PREFIX, strlen(PREFIX)) == 0;
}

// Reads the number after the separator at `*at`. One that overflows reads as the largest.
static bool read_number(const char **at, char separator, size_t *number) {
    if (**at != separator || !isdigit((unsigned char)(*at)[1])) {
        return false;
    }
    char *end;
    *number = strtoull(*at + 1, &end, 10);
    *at = end;
    return true;
}

static bool read_layout(const char *at, Array *layout) {
    const size_t length = strcspn(at, ":");
    *layout = (Array){0};
    while (strlen(dtype_name(layout->dtype)) != length ||
           strncmp(at, dtype_name(layout->dtype), length) != 0) {
        if (layout->dtype++ == DTYPE_FLOAT64) {
            return false;
        }
    }
    at += length;
    while (layout->rank < ARRAY_MAX_RANK &&
           read_number(&at, layout->rank ? 'x' : ':', &layout->shape[layout->rank])) {
        layout->rank++;
    }
    return layout->rank > 0 && !*at;
}

// The axes of an empty array must fit too, so that no product of some of them can overflow.
static bool fits(const Array *layout, size_t room) {
    size_t bytes = dtype_size(layout->dtype);
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        if (layout->shape[axis] > 0 && __builtin_mul_overflow(bytes, layout->shape[axis], &bytes)) {
            return false;
        }
    }
    return bytes <= room;
}

bool segment_array_find(SegmentUser user, const char *text, SegmentArray *array, Error *error) {
    const char *id = text + strlen(PREFIX), *at = id + strcspn(id, ":");
    const size_t id_length = (size_t)(at - id);
    size_t offset;
    if (!read_number(&at, ':', &offset) || *at != ':' || !read_layout(at + 1, &array->layout)) {
        return FAIL(error, ERROR_INVALID,
                    "an array in a segment is named as segment:ID:OFFSET:float32:1000x6, not \"%.120s\"",
                    text);
    }
    array->segment = segment_hold(user, id, id_length, error);
    if (!array->segment) {
        return false;
    }
    const SharedMemory *memory = &array->segment->memory;
    if (offset > memory->size || !fits(&array->layout, memory->size - offset)) {
        return FAIL(error, ERROR_INVALID, "the array goes past the end of its segment, which has %zu bytes",
                    memory->size);
    }
    array->values = memory->address + offset;
    return true;
}

const char *segment_array_name(const SegmentArray *array, Pool *pool, Error *error) {
    char shape[ARRAY_SHAPE_TEXT_SIZE] = "", *end = shape;
    for (uint32_t axis = 0; axis < array->layout.rank; axis++) {
        end += sprintf(end, "%c%zu", axis ? 'x' : ':', array->layout.shape[axis]);
    }
    return pool_format(pool, error, "%s%s:%td:%s%s", PREFIX, array->segment->id.text,
                       array->values - array->segment->memory.address, dtype_name(array->layout.dtype),
                       shape);
}
