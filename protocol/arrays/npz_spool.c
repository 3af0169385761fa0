#include "protocol/arrays/npz_spool.h"

#include <pthread.h>

#include "kernels/maths/maths.h"
#include "protocol/archives/checksum.h"
#include "protocol/archives/zip_writer.h"

// All the buffers together also stay within a share of the host's budget.
enum { LARGEST_BUFFER = 2 << 20, SMALLEST_BUFFER = 4 << 10, BUFFERS_SHARE = 32 };

typedef struct SpooledColumn {
    uint8_t *filling, *spare;
    size_t filled, capacity;
    pthread_t thread;
    bool busy;

    // These are the thread's while it is busy.
    const Output *output;
    Bytes leaving;
    uint64_t offset;
    uint32_t crc;
    Error error;
} SpooledColumn;

struct NpzSpool {
    ZipWriter zip;
    size_t count;
    SpooledColumn columns[];
};

static void *write_out(void *untyped) {
    SpooledColumn *column = untyped;
    column->crc = crc32_continue(column->crc, column->leaving);
    output_fill(column->output, column->offset, column->leaving, &column->error);
    column->offset += column->leaving.size;
    return NULL;
}

static bool wait_for(SpooledColumn *column, Error *error) {
    if (column->busy) {
        pthread_join(column->thread, NULL);
        column->busy = false;
    }
    if (column->error.code) {
        *error = column->error;
    }
    return !column->error.code;
}

static void wait_for_all(void *untyped) {
    NpzSpool *spool = untyped;
    for (size_t index = 0; index < spool->count; index++) {
        wait_for(&spool->columns[index], &(Error){0});
    }
}

static bool send_off(SpooledColumn *column, Error *error) {
    if (!wait_for(column, error)) {
        return false;
    }
    uint8_t *full = column->filling;
    column->leaving = bytes_of(full, column->filled);
    column->filling = column->spare;
    column->spare = full;
    column->filled = 0;
    column->busy = pthread_create(&column->thread, NULL, write_out, column) == 0;
    if (!column->busy) {
        write_out(column);
    }
    return true;
}

static bool open_column(NpzSpool *spool, const Column *layout, size_t most, SpooledColumn *column,
                        Error *error) {
    Output *output = spool->zip.output;
    char text[NPY_HEADER_SIZE];
    const Bytes header = npy_header_of(&layout->array, text);
    const size_t size = header.size + array_bytes(&layout->array);
    const char *name = pool_format(output->pool, error, "%s.npy", layout->name);
    *column = (SpooledColumn){.filled = header.size, .capacity = min_u64(size, most), .output = output};
    column->filling = name ? pool_alloc(output->pool, column->capacity, 1, error) : NULL;
    column->spare = column->filling ? pool_alloc(output->pool, column->capacity, 1, error) : NULL;
    if (!column->spare) {
        return false;
    }
    memcpy(column->filling, header.data, header.size);
    column->offset = zip_writer_reserve(&spool->zip, name, size);
    return output_ok(output, error);
}

NpzSpool *npz_spool_open(const Column *columns, size_t count, Output *output, Error *error) {
    NpzSpool *spool = pool_zeroed(output->pool, 1, sizeof *spool + count * sizeof(SpooledColumn), error);
    if (!spool) {
        return NULL;
    }
    spool->zip.output = output;
    spool->count = count;
    const size_t share = heap_limit(output->pool->heap) / BUFFERS_SHARE / max_u64(2 * count, 1);
    const size_t most = max_u64(min_u64(share, LARGEST_BUFFER), SMALLEST_BUFFER);
    for (size_t index = 0; index < count; index++) {
        if (!open_column(spool, &columns[index], most, &spool->columns[index], error)) {
            return NULL;
        }
    }
    // The output has its file by now, so the threads end before that is closed.
    return pool_defer(output->pool, wait_for_all, spool, error) ? spool : NULL;
}

void *npz_spool_room(NpzSpool *spool, size_t column, size_t *size, Error *error) {
    SpooledColumn *own = &spool->columns[column];
    if (own->filled == own->capacity && !send_off(own, error)) {
        return NULL;
    }
    *size = min_u64(*size, own->capacity - own->filled);
    own->filled += *size;
    return own->filling + own->filled - *size;
}

bool npz_spool_finish(NpzSpool *spool, const Column *more, size_t count, Error *error) {
    for (size_t index = 0; index < spool->count; index++) {
        SpooledColumn *column = &spool->columns[index];
        if (!send_off(column, error) || !wait_for(column, error)) {
            return false;
        }
        zip_writer_seal(&spool->zip, index, column->crc);
    }
    return npz_finish(&spool->zip, more, count, error);
}
