// A CUDA GPU as a device. Memory comes from a stream-ordered pool, so that neither taking nor freeing it
// stops the GPU.
#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

#include "kernels/device/cuda/launch.cuh"
#include "kernels/device/cuda/native.cuh"
#include "kernels/device/cuda/primitives.cuh"

static bool is_sticky(cudaError_t status) {
    constexpr int STICKY[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999};
    return std::find(std::begin(STICKY), std::end(STICKY), static_cast<int>(status)) != std::end(STICKY);
}

bool cuda_check(Error *error, cudaError_t status, const char *doing) {
    if (status == cudaSuccess) {
        return true;
    }
    cudaGetLastError();
    const ErrorCode code = is_sticky(status)                     ? ERROR_DEVICE_FAULT
                           : status == cudaErrorMemoryAllocation ? ERROR_DEVICE_MEMORY
                                                                 : ERROR_INTERNAL;
    if (!error->code || (code == ERROR_DEVICE_FAULT && error->code != code)) {
        error_set(error, code, "CUDA error %d in %s: %s", status, doing, cudaGetErrorString(status));
    }
    return false;
}

namespace {

constexpr size_t LARGEST_SMALL_BLOCK = 64 << 10;

void close_gpu(Device *device) {
    Gpu *gpu = enter(device);
    if (gpu->freeing) {
        cudaStreamSynchronize(gpu->freeing);
        cudaStreamDestroy(gpu->freeing);
    }
    if (gpu->pool) {
        cudaMemPoolDestroy(gpu->pool);
    }
    if (gpu->owns_pinned) {
        cudaFreeHost(gpu->pinned);
    }
    delete gpu;
}

void trim(Device *device) {
    const Gpu *gpu = enter(device);
    cudaStreamSynchronize(gpu->freeing);
    cudaMemPoolTrimTo(gpu->pool, 0);
}

void open_native(Stream *stream) {
    stream->native = new (std::nothrow) NativeStream{};
    NativeStream *native = enter(stream);
    const char *doing = "opening a stream";
    if (!cuda_check(&stream->error, native ? cudaSuccess : cudaErrorMemoryAllocation, doing)) {
        return;
    }
    cuda_check(&stream->error, cudaStreamCreateWithFlags(&native->stream, cudaStreamNonBlocking), doing);
    cuda_check(&stream->error, cudaMallocHost(&native->stages, 2 * STAGE_BYTES), doing);
    if (cuda_check(&stream->error, cudaMallocHost(&native->mailbox, sizeof(Mailbox)), doing)) {
        native->mailbox->letter = 0;
        stream->inbox = native->mailbox->inbox;
    }
    for (cudaEvent_t &event : native->stage_done) {
        cuda_check(&stream->error, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), doing);
    }
}

void close_native(Stream *stream) {
    if (NativeStream *native = enter(stream)) {
        for (cudaEvent_t event : native->stage_done) {
            cudaEventDestroy(event);
        }
        for (const SmallBlock &block : native->small_blocks) {
            if (block.memory) {
                cudaFreeAsync(block.memory, native->stream);
            }
        }
        cudaStreamSynchronize(native->stream);
        cudaFreeHost(native->stages);
        cudaFreeHost(native->mailbox);
        cudaStreamDestroy(native->stream);
        delete native;
    }
}

void *allocate(Stream *stream, size_t bytes) {
    NativeStream *native = static_cast<NativeStream *>(stream->native);
    for (SmallBlock &block : native->small_blocks) {
        if (block.bytes == bytes) {
            return std::exchange(block, SmallBlock{}).memory;
        }
    }
    const Gpu *gpu = enter(stream->device);
    void *memory = nullptr;
    cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, queue_of(stream));
    if (status == cudaErrorMemoryAllocation) {
        // What other streams have freed can be had only once they get there.
        cudaDeviceSynchronize();
        status = cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, native->stream);
        cudaGetLastError();
    }
    if (status == cudaErrorMemoryAllocation) {
        cudaMemPoolTrimTo(gpu->pool, 0); // or the pool keeps all that the attempt could get
    }
    return status != cudaErrorMemoryAllocation && cuda_check(&stream->error, status, "an allocation")
               ? memory
               : nullptr;
}

// A small block takes an empty place among its lane's, or else pushes one out.
void release(Device *device, Stream *stream, void *memory, size_t bytes) {
    if (stream && bytes <= LARGEST_SMALL_BLOCK) {
        NativeStream *native = static_cast<NativeStream *>(stream->native);
        SmallBlock *place = std::ranges::find(native->small_blocks, nullptr, &SmallBlock::memory);
        if (place == std::end(native->small_blocks)) {
            place = &native->small_blocks[native->next_small_block++ % std::size(native->small_blocks)];
        }
        memory = std::exchange(*place, SmallBlock{memory, bytes}).memory;
    }
    if (memory) {
        cudaFreeAsync(memory, stream ? queue_of(stream) : enter(device)->freeing);
    }
}

void copy(Stream *stream, void *target, const void *source, size_t bytes) {
    cuda_check(&stream->error,
               cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, queue_of(stream)), "a copy");
}

void fill(Stream *stream, void *target, uint8_t byte, size_t bytes) {
    cuda_check(&stream->error, cudaMemsetAsync(target, byte, bytes, queue_of(stream)), "a fill");
}

void run(Stream *stream, const Kernel *kernel, uint32_t count, const void *args) {
    const CudaLaunch launch = {queue_of(stream), count, stream->device->info.processors};
    kernel->launcher(&launch, args);
    cuda_check(&stream->error, cudaGetLastError(), kernel->name);
}

template <typename Task> void primitive(Stream *stream, const Task *task) {
    cudaStream_t queue = queue_of(stream);
    size_t bytes = 0;
    cuda_check(&stream->error, cuda_primitive(*task, nullptr, bytes, queue), "a sort or scan");
    if (void *space = stream_allocate(stream, stream_scratch(stream), bytes, 1)) {
        cuda_check(&stream->error, cuda_primitive(*task, space, bytes, queue), "a sort or scan");
    }
}

void *pin(Device *device, size_t bytes, void *already) {
    Gpu *gpu = enter(device);
    gpu->owns_pinned = !already && cudaHostAlloc(&already, bytes, cudaHostAllocPortable) == cudaSuccess;
    cudaGetLastError();
    gpu->pinned = static_cast<uint8_t *>(already);
    gpu->pinned_bytes = already ? bytes : 0;
    return already;
}

const Backend CUDA_BACKEND = {
    .close = close_gpu,
    .trim = trim,
    .open_native = open_native,
    .close_native = close_native,
    .allocate = allocate,
    .release = release,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = copy,
    .fill = fill,
    .run = run,
    .sort = primitive<SortTask>,
    .scan = primitive<ScanTask>,
    .wait = cuda_wait,
    .pin = pin,
};

__global__ void probe() {
}

bool start(Gpu *gpu, int index, Error *error) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = index;
    uint64_t keep_all = UINT64_MAX;
    int never = 0; // reuse by making one stream wait for another would hold small jobs behind long ones
    const char *doing = "opening the GPU";
    probe<<<1, 1>>>();
    return cuda_check(error, cudaGetLastError(), doing) &&
           cuda_check(error, cudaDeviceSynchronize(), doing) &&
           cuda_check(error, cudaStreamCreateWithFlags(&gpu->freeing, cudaStreamNonBlocking), doing) &&
           cuda_check(error, cudaMemPoolCreate(&gpu->pool, &properties), doing) &&
           cuda_check(error, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
                      doing) &&
           cuda_check(error,
                      cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolReuseAllowInternalDependencies, &never),
                      doing);
}

} // namespace

Device *device_open_gpu(const DeviceInfo *info, const DeviceOptions *options, Error *error) {
    error->code = ERROR_NONE;
    size_t free_bytes = 0, total_bytes = 0;
    if (!cuda_check(error, cudaSetDevice(info->index), "opening the GPU") ||
        !cuda_check(error, cudaMemGetInfo(&free_bytes, &total_bytes), "opening the GPU")) {
        return nullptr;
    }
    DeviceOptions settled = *options;
    if (settled.memory_limit == 0) {
        settled.memory_limit = free_bytes / 10 * 9; // the rest is for kernels' code and stacks
    }
    Device *device = device_create(&CUDA_BACKEND, info, &settled, error);
    if (!device) {
        return nullptr;
    }
    Gpu *gpu = new (std::nothrow) Gpu{};
    device->state = gpu;
    if (!cuda_check(error, gpu ? cudaSuccess : cudaErrorMemoryAllocation, "opening the GPU") ||
        !start(gpu, info->index, error)) {
        device_close(device);
        return nullptr;
    }
    return device;
}
