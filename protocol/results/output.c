#include "protocol/results/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "kernels/base/stop.h"
#include "kernels/maths/maths.h"

enum { FIRST_CHUNK = 1024, LARGEST_CHUNK = 4 << 20, SMALLEST_LOAN = 16 << 10 };

// An output is spooled past this many bytes, or past this share of the host's budget if that is less.
enum { SPOOL_AFTER = 8 << 20, SPOOL_AFTER_SHARE = 32 };

static bool file_failure(Error *error) {
    const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return FAIL(error, full ? ERROR_STORAGE_FULL : ERROR_INTERNAL, "cannot write a file: %s",
                strerror(errno));
}

static bool write_all(int file, const uint8_t *data, size_t size, Error *error) {
    while (size > 0) {
        const ssize_t written = write(file, data, size);
        if (written < 0 && errno != EINTR) {
            return file_failure(error);
        }
        data += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

bool output_save(const Output *output, int file, Error *error) {
    for (off_t done = 0; output->spooled && (size_t)done < output->size;) {
        if (sendfile(file, output->file, &done, output->size - (size_t)done) <= 0 && errno != EINTR) {
            return file_failure(error);
        }
    }
    for (size_t piece = 0; piece < output->piece_count; piece++) {
        if (!write_all(file, output->pieces[piece].data, output->pieces[piece].size, error)) {
            return false;
        }
    }
    return output_ok(output, error);
}

static void close_file(void *file) {
    close(*(int *)file);
}

void output_adopt_file(Output *output, int file, size_t size) {
    int *kept = pool_copy(output->pool, &file, 1, sizeof file, &output->error);
    if (!kept) {
        close(file);
    } else if (pool_defer(output->pool, close_file, kept, &output->error)) {
        output->spooled = true;
        output->file = file;
        output->size = size;
        output->piece_count = 0;
    }
}

// It lies in the pool, since an output may be moved by assignment.
typedef struct SpoolCharge {
    const Spool *spool;
    size_t bytes;
} SpoolCharge;

static void refund(void *untyped) {
    const SpoolCharge *charge = untyped;
    charge->spool->refund(charge->spool->budget, charge->bytes);
}

static bool charge_spool(Output *output, size_t more) {
    SpoolCharge *charge = output->charge;
    const bool ok = charge->spool->charge(charge->spool->budget, charge->bytes, more, &output->error);
    charge->bytes += ok ? more : 0;
    return ok;
}

size_t output_spool_charge(const Output *output) {
    return output->charge ? output->charge->bytes : 0;
}

static void start_spooling(Output *output) {
    output->charge =
        pool_copy(output->pool, &(SpoolCharge){output->spool, 0}, 1, sizeof(SpoolCharge), &output->error);
    if (!output->charge || !pool_defer(output->pool, refund, output->charge, &output->error) ||
        !charge_spool(output, output->size)) {
        return;
    }
    const int file = open(output->spool->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        file_failure(&output->error);
    } else if (output_save(output, file, &output->error)) {
        output_adopt_file(output, file, output->size);
    } else {
        close(file);
    }
}

bool output_is_long(const Output *output, size_t size) {
    return size > min_u64(SPOOL_AFTER, heap_limit(output->pool->heap) / SPOOL_AFTER_SHARE);
}

void output_skip(Output *output, size_t size) {
    if (!output->spooled && !output->error.code) {
        start_spooling(output);
    }
    if (output->error.code || !charge_spool(output, size)) {
        return;
    }
    output->size += size;
    struct statvfs disk;
    if (fstatvfs(output->file, &disk) == 0 && disk.f_blocks > 0 &&
        output->size / disk.f_frsize > disk.f_bavail) {
        error_set(&output->error, ERROR_STORAGE_FULL,
                  "the answer is so long that it is spooled to the disk, which has no room for %zu bytes",
                  output->size);
    } else if (ftruncate(output->file, (off_t)output->size) != 0 || lseek(output->file, 0, SEEK_END) < 0) {
        file_failure(&output->error);
    }
}

bool output_fill(const Output *output, size_t offset, Bytes bytes, Error *error) {
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t written =
            pwrite(output->file, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR) {
            return file_failure(error);
        }
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

// Whether the bytes are still to be kept in memory: if not, they are in the file or the output has failed.
static bool stays_in_memory(Output *output, const void *data, size_t size) {
    // A short output is left alone: it may tell of a change that has been made.
    if (output->size > LARGEST_CHUNK && !output->error.code) {
        stop_check(&output->error);
    }
    if (output->spool && !output->spooled && !output->error.code &&
        output_is_long(output, output->size + size)) {
        start_spooling(output);
    }
    if (output->spooled && !output->error.code && charge_spool(output, size) &&
        write_all(output->file, data, size, &output->error)) {
        output->size += size;
    }
    return size > 0 && !output->spooled && !output->error.code;
}

static void add_piece(Output *output, const uint8_t *data, size_t size) {
    Bytes *last = output->piece_count ? &output->pieces[output->piece_count - 1] : NULL;
    if (last && last->data + last->size == data) {
        last->size += size;
    } else if (pool_reserve(output->pool, &output->pieces, &output->piece_capacity, output->piece_count + 1,
                            sizeof(Bytes), &output->error)) {
        output->pieces[output->piece_count++] = bytes_of(data, size);
    }
    output->size += size;
}

void output_write(Output *output, const void *data, size_t size) {
    if (!stays_in_memory(output, data, size)) {
        return;
    }
    if (size > output->room_size) {
        output->room_size = max_u64(size, min_u64(output->size + FIRST_CHUNK, LARGEST_CHUNK));
        output->room = pool_alloc(output->pool, output->room_size, 1, &output->error);
        if (!output->room) {
            return;
        }
    }
    add_piece(output, memcpy(output->room, data, size), size);
    output->room += size;
    output->room_size -= size;
}

void output_text(Output *output, const char *text) {
    output_write(output, text, strlen(text));
}

void output_lend(Output *output, const void *data, size_t size) {
    if (size < SMALLEST_LOAN) {
        output_write(output, data, size);
    } else if (stays_in_memory(output, data, size)) {
        add_piece(output, data, size);
    }
}

void output_overwrite(Output *output, size_t offset, const void *data, size_t size) {
    if (output->spooled && !output->error.code &&
        pwrite(output->file, data, size, (off_t)offset) != (ssize_t)size) {
        file_failure(&output->error);
    }
    const uint8_t *source = data;
    for (size_t piece = 0; piece < output->piece_count && size > 0; piece++) {
        const Bytes bytes = output->pieces[piece];
        const size_t skipped = min_u64(offset, bytes.size), count = min_u64(size, bytes.size - skipped);
        memcpy((uint8_t *)bytes.data + skipped, source, count);
        offset -= skipped;
        source += count;
        size -= count;
    }
}

void output_allow_spooling(Output *output, const Spool *spool) {
    output->spool = spool;
}

bool output_ok(const Output *output, Error *error) {
    if (output->error.code) {
        *error = output->error;
    }
    return !output->error.code;
}

bool output_copy(const Output *output, void *target, Error *error) {
    size_t done = 0;
    while (output->spooled && done < output->size) {
        const ssize_t count = pread(output->file, (uint8_t *)target + done, output->size - done, (off_t)done);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return FAIL(error, ERROR_INTERNAL, "cannot read a spooled answer back");
        }
        done += count > 0 ? (size_t)count : 0;
    }
    for (size_t piece = 0; piece < output->piece_count; piece++) {
        memcpy((uint8_t *)target + done, output->pieces[piece].data, output->pieces[piece].size);
        done += output->pieces[piece].size;
    }
    return true;
}

bool output_join(Output *output, Bytes *bytes, Error *error) {
    uint8_t *joined = output_ok(output, error) ? pool_alloc(output->pool, output->size, 1, error) : NULL;
    if (!joined || !output_copy(output, joined, error)) {
        return false;
    }
    *bytes = bytes_of(joined, output->size);
    return true;
}
