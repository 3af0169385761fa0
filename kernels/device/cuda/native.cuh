// What the files of the CUDA back end share.
#pragma once

#include "kernels/device/backend.h"
#include "kernels/device/cuda/block_cache.cuh"

constexpr size_t STAGE_BYTES = 2 << 20;
constexpr size_t MAILBOX_BYTES = 16 << 10;

struct Gpu {
    cudaMemPool_t pool; // or null, and `blocks` serves
    BlockCache blocks;
    cudaStream_t freeing; // for memory that no stream owns
    uint8_t *pinned;      // see device_pin
    size_t pinned_bytes;
    bool owns_pinned;
};

// Host memory that a kernel writes a small download into.
struct Mailbox {
    uint8_t bytes[MAILBOX_BYTES];
    Inbox inbox;    // the other way
    uint64_t spent; // the work meter's count comes along
    volatile uint32_t letter;
};

struct SmallBlock {
    void *memory;
    size_t bytes;
};

struct NativeStream {
    cudaStream_t stream;
    bool idle; // nothing has been queued since it was last waited for

    // Two stages, so that the host fills or empties one while the bus works on the other.
    uint8_t *stages;
    cudaEvent_t stage_done[2];
    unsigned next_stage;

    Mailbox *mailbox;
    uint32_t letters;

    // Small scratch blocks that were freed, kept for the next job like the last.
    SmallBlock small_blocks[16];
    unsigned next_small_block;
};

// Records the first error, or a lost device over any other.
bool cuda_check(Error *error, cudaError_t status, const char *doing);

inline Gpu *enter(Device *device) {
    cudaSetDevice(device->info.index);
    return static_cast<Gpu *>(device->state);
}

inline NativeStream *enter(Stream *stream) {
    enter(stream->device);
    return static_cast<NativeStream *>(stream->native);
}

// For an operation that is to be queued.
inline cudaStream_t queue_of(Stream *stream) {
    NativeStream *native = enter(stream);
    native->idle = false;
    return native->stream;
}

// memory.cu
bool cuda_open_memory(Device *device, Error *error);
void cuda_close_memory(Device *device);
void cuda_trim(Device *device);
void *cuda_allocate(Stream *stream, size_t bytes);
void cuda_release(Device *device, Stream *stream, void *memory, size_t bytes);
void cuda_release_small_blocks(Stream *stream);

// shared.cu
bool cuda_share(SharedMemory *memory, int *file, Error *error);
void cuda_unshare(const SharedMemory *memory);
bool cuda_read_shared(const SharedMemory *memory, void *host, const void *source, size_t bytes, Error *error);
void cuda_lock_pages(const SharedMemory *memory, bool locked);

// transfer.cu
void cuda_upload(Stream *stream, void *target, const void *host, size_t bytes);
void cuda_download(Stream *stream, void *host, const void *source, size_t bytes);
void cuda_wait(Stream *stream);
