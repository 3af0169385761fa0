// Device memory for a GPU that has no memory pools, as some virtual ones do not. cudaFree waits for the whole
// GPU, so freed blocks are kept here by size class. A block is used again by the stream that freed it, or by
// any other once that stream has got past the point of freeing.
#pragma once

#include <cuda_runtime.h>
#include <mutex>

class BlockCache {
  public:
    // `room` is how much the cache may go on holding if it must ask the driver for a new block.
    cudaError_t allocate(void **memory, size_t bytes, size_t room, cudaStream_t stream);

    // In the stream's order, or at once if it is null.
    void release(void *memory, size_t bytes, cudaStream_t stream);

    // Gives every kept block back to the driver.
    void trim();

  private:
    struct Block;
    void *take(size_t bytes, cudaStream_t stream, size_t *kept);

    std::mutex lock;
    Block *newest = nullptr;
};
