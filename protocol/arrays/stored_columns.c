#include "protocol/arrays/stored_columns.h"

#include "protocol/arrays/npy.h"

bool stored_columns_write(const StoredColumn *columns, const Bytes *data, size_t count, Output *output,
                          Error *error) {
    Column *members = pool_alloc(output->pool, count, sizeof *members, error);
    for (size_t index = 0; members && index < count; index++) {
        const DType dtype = columns[index].dtype;
        members[index] = (Column){
            .name = columns[index].name,
            .array = {.dtype = dtype,
                      .rank = 1,
                      .shape = {data[index].size / dtype_size(dtype)},
                      .data = data[index].size ? (const void *)data[index].data : ""},
        };
    }
    return members && npz_write(members, count, output, error);
}

bool stored_columns_read(Bytes file, const StoredColumn *columns, size_t count, Pool *pool, Bytes *data,
                         Error *error) {
    Limits limits = DEFAULT_LIMITS;
    limits.max_upload = file.size; // what was accepted once is not refused later
    Column *members;
    size_t member_count;
    if (!npz_read(file, &limits, pool, &members, &member_count, error)) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        if (index >= member_count && columns[index].optional) {
            data[index] = (Bytes){0};
            continue;
        }
        const Column *member = &members[index];
        if (index >= member_count || strcmp(member->name, columns[index].name) != 0 || member->text ||
            member->array.dtype != columns[index].dtype) {
            return FAIL(error, ERROR_INTERNAL, "a stored file lacks its column %s", columns[index].name);
        }
        data[index] = bytes_of(member->array.data, array_bytes(&member->array));
    }
    return true;
}
