#include "kernels/device/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/device/backend.h"

static bool is_in_gpu(const SharedMemory *memory) {
    return memory->on_device && memory->device->backend->share;
}

// The seals keep the other process from shrinking the file, after which an access would be a SIGBUS.
static bool open_host_memory(SharedMemory *memory, int *file, Error *error) {
    *file = memfd_create("facetd-segment", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *address = MAP_FAILED;
    if (*file >= 0 && ftruncate(*file, (off_t)memory->size) == 0 &&
        fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0) {
        address = mmap(NULL, memory->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, *file, 0);
    }
    if (address == MAP_FAILED) {
        error_set(error, ERROR_BUSY, "cannot make shared memory: %s", strerror(errno));
        close(*file);
        return false;
    }
    memory->address = address;
    if (memory->device->backend->lock_pages) {
        memory->device->backend->lock_pages(memory, true);
    }
    return true;
}

bool shared_memory_open(SharedMemory *memory, Device *device, bool on_device, size_t size, int *file,
                        Error *error) {
    *memory = (SharedMemory){device, .size = size, .on_device = on_device};
    if (!(is_in_gpu(memory) ? device->backend->share(memory, file, error)
                            : open_host_memory(memory, file, error))) {
        return false;
    }
    atomic_add_u64(&device->memory_used, on_device ? memory->size : 0);
    return true;
}

void shared_memory_close(SharedMemory *memory) {
    const Backend *backend = memory->device->backend;
    atomic_add_u64(&memory->device->memory_used, memory->on_device ? 0 - memory->size : 0);
    if (is_in_gpu(memory)) {
        backend->unshare(memory);
        return;
    }
    if (backend->lock_pages) {
        backend->lock_pages(memory, false);
    }
    munmap(memory->address, memory->size);
}

bool shared_memory_read(const SharedMemory *memory, void *host, const void *source, size_t bytes,
                        Error *error) {
    if (is_in_gpu(memory)) {
        return memory->device->backend->read_shared(memory, host, source, bytes, error);
    }
    memcpy(host, source, bytes);
    return true;
}
