#include "kernels/device/cuda/block_cache.cuh"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

struct BlockCache::Block {
    Block *older;
    void *memory;
    size_t bytes;
    cudaStream_t stream;
    cudaEvent_t freed; // null if nothing was using it
};

// Sixteen classes for each power of two, so that a block wastes at most a sixteenth.
static size_t size_class(size_t bytes) {
    const size_t step = std::max<size_t>(512, std::bit_floor(bytes) / 16);
    return (bytes + step - 1) / step * step;
}

// If no block suits, `kept` gets the bytes of all.
void *BlockCache::take(size_t bytes, cudaStream_t stream, size_t *kept) {
    const std::lock_guard guard(lock);
    for (Block **link = &newest; *link; link = &(*link)->older) {
        Block *block = *link;
        *kept += block->bytes;
        if (block->bytes == bytes &&
            (!block->freed || block->stream == stream || cudaEventQuery(block->freed) == cudaSuccess)) {
            *link = block->older;
            void *memory = block->memory;
            if (block->freed) {
                cudaEventDestroy(block->freed);
            }
            delete block;
            return memory;
        }
    }
    return nullptr;
}

cudaError_t BlockCache::allocate(void **memory, size_t bytes, size_t room, cudaStream_t stream) {
    size_t kept = 0;
    *memory = take(size_class(bytes), stream, &kept);
    if (*memory) {
        return cudaSuccess;
    }
    if (kept > room) {
        trim();
    }
    if (cudaMalloc(memory, size_class(bytes)) == cudaSuccess) {
        return cudaSuccess;
    }
    trim();
    return cudaMalloc(memory, size_class(bytes));
}

void BlockCache::release(void *memory, size_t bytes, cudaStream_t stream) {
    Block *block = new (std::nothrow) Block{nullptr, memory, size_class(bytes), stream, nullptr};
    if (!block ||
        (stream && (cudaEventCreateWithFlags(&block->freed, cudaEventDisableTiming) != cudaSuccess ||
                    cudaEventRecord(block->freed, stream) != cudaSuccess))) {
        cudaFree(memory);
        delete block;
        return;
    }
    const std::lock_guard guard(lock);
    block->older = std::exchange(newest, block);
}

void BlockCache::trim() {
    std::unique_lock guard(lock);
    Block *block = std::exchange(newest, nullptr);
    guard.unlock();
    while (block) {
        if (block->freed) {
            cudaEventSynchronize(block->freed);
            cudaEventDestroy(block->freed);
        }
        cudaFree(block->memory);
        delete std::exchange(block, block->older);
    }
}
