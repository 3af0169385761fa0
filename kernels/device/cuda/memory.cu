// A GPU's memory. It comes from a stream-ordered pool, so that neither taking nor freeing it stops the GPU,
// or from a BlockCache where there are no pools. Each stream also keeps a few small blocks for its next job.
#include <algorithm>
#include <iterator>
#include <utility>

#include "kernels/device/cuda/native.cuh"

constexpr size_t LARGEST_SMALL_BLOCK = 64 << 10;

bool cuda_open_memory(Device *device, Error *error) {
    Gpu *gpu = enter(device);
    const char *doing = "opening the GPU's memory";
    int has_pools = 0;
    if (!cuda_check(error,
                    cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device->info.index),
                    doing)) {
        return false;
    }
    device->info.lacks_pools = !has_pools || device->options.no_pools;
    if (device->info.lacks_pools) {
        return true;
    }
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device->info.index;
    uint64_t keep_all = UINT64_MAX;
    int never = 0; // reuse by making one stream wait for another would hold small jobs behind long ones
    return cuda_check(error, cudaStreamCreateWithFlags(&gpu->freeing, cudaStreamNonBlocking), doing) &&
           cuda_check(error, cudaMemPoolCreate(&gpu->pool, &properties), doing) &&
           cuda_check(error, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
                      doing) &&
           cuda_check(error,
                      cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolReuseAllowInternalDependencies, &never),
                      doing);
}

void cuda_trim(Device *device) {
    Gpu *gpu = enter(device);
    if (gpu->pool) {
        cudaStreamSynchronize(gpu->freeing);
        cudaMemPoolTrimTo(gpu->pool, 0);
    } else {
        gpu->blocks.trim();
    }
}

void cuda_close_memory(Device *device) {
    cuda_trim(device);
    const Gpu *gpu = enter(device);
    if (gpu->freeing) {
        cudaStreamDestroy(gpu->freeing);
    }
    if (gpu->pool) {
        cudaMemPoolDestroy(gpu->pool);
    }
}

static cudaError_t take_from_pool(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t queue) {
    cudaError_t status = cudaMallocFromPoolAsync(memory, bytes, pool, queue);
    if (status == cudaErrorMemoryAllocation) {
        // What other streams have freed can be had only once they get there.
        cudaDeviceSynchronize();
        status = cudaMallocFromPoolAsync(memory, bytes, pool, queue);
        cudaGetLastError();
    }
    if (status == cudaErrorMemoryAllocation) {
        cudaMemPoolTrimTo(pool, 0); // or the pool keeps all that the attempt could get
    }
    return status;
}

void *cuda_allocate(Stream *stream, size_t bytes) {
    NativeStream *native = static_cast<NativeStream *>(stream->native);
    for (SmallBlock &block : native->small_blocks) {
        if (block.bytes == bytes) {
            return std::exchange(block, SmallBlock{}).memory;
        }
    }
    Gpu *gpu = enter(stream->device);
    void *memory = nullptr;
    cudaError_t status;
    if (gpu->pool) {
        status = take_from_pool(&memory, bytes, gpu->pool, queue_of(stream));
    } else {
        const size_t limit = device_memory_limit(stream->device), used = device_memory_used(stream->device);
        status = gpu->blocks.allocate(&memory, bytes, limit - std::min(limit, used), queue_of(stream));
        cudaGetLastError(); // a first try may have failed
    }
    return status != cudaErrorMemoryAllocation && cuda_check(&stream->error, status, "an allocation")
               ? memory
               : nullptr;
}

static void give_back(Device *device, Stream *stream, SmallBlock block) {
    if (!block.memory) {
        return;
    }
    Gpu *gpu = enter(device);
    if (gpu->pool) {
        cudaFreeAsync(block.memory, stream ? queue_of(stream) : gpu->freeing);
    } else {
        gpu->blocks.release(block.memory, block.bytes, stream ? queue_of(stream) : nullptr);
    }
}

// A small block takes an empty place among its stream's, or else pushes one out.
void cuda_release(Device *device, Stream *stream, void *memory, size_t bytes) {
    SmallBlock block = {memory, bytes};
    if (stream && bytes <= LARGEST_SMALL_BLOCK) {
        NativeStream *native = static_cast<NativeStream *>(stream->native);
        SmallBlock *place = std::ranges::find(native->small_blocks, nullptr, &SmallBlock::memory);
        if (place == std::end(native->small_blocks)) {
            place = &native->small_blocks[native->next_small_block++ % std::size(native->small_blocks)];
        }
        std::swap(*place, block);
    }
    give_back(device, stream, block);
}

void cuda_release_small_blocks(Stream *stream) {
    for (SmallBlock &block : enter(stream)->small_blocks) {
        give_back(stream->device, stream, std::exchange(block, SmallBlock{}));
    }
}
