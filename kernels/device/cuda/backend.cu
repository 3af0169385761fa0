// A CUDA GPU as a device. memory.cu allocates for it, and transfer.cu copies to and from the host.
#include <algorithm>
#include <iterator>
#include <new>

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

void close_gpu(Device *device) {
    Gpu *gpu = enter(device);
    cuda_close_memory(device);
    if (gpu->owns_pinned) {
        cudaFreeHost(gpu->pinned);
    }
    delete gpu;
}

void open_native(Stream *stream) {
    stream->native = new (std::nothrow) NativeStream{};
    NativeStream *native = enter(stream);
    const char *doing = "opening a stream";
    if (!cuda_check(&stream->error, native ? cudaSuccess : cudaErrorMemoryAllocation, doing)) {
        return;
    }
    int usual = 0, urgent = 0;
    cuda_check(&stream->error, cudaDeviceGetStreamPriorityRange(&usual, &urgent), doing);
    cuda_check(
        &stream->error,
        cudaStreamCreateWithPriority(&native->stream, cudaStreamNonBlocking, stream->urgent ? urgent : usual),
        doing);
    cuda_check(&stream->error, cudaMallocHost(&native->stages, 2 * STAGE_BYTES), doing);
    if (cuda_check(&stream->error, cudaMallocHost(&native->mailbox, sizeof(Mailbox)), doing)) {
        native->mailbox->letter = 0;
        stream->inbox = &native->mailbox->inbox;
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
        cuda_release_small_blocks(stream);
        cudaStreamSynchronize(native->stream);
        cudaFreeHost(native->stages);
        cudaFreeHost(native->mailbox);
        cudaStreamDestroy(native->stream);
        delete native;
    }
}

// Either end may be shared host memory, which the driver tells by its address.
void copy(Stream *stream, void *target, const void *source, size_t bytes) {
    cuda_check(&stream->error, cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, queue_of(stream)),
               "a copy");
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
    .trim = cuda_trim,
    .open_native = open_native,
    .close_native = close_native,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .upload = cuda_upload,
    .download = cuda_download,
    .copy = copy,
    .fill = fill,
    .run = run,
    .sort = primitive<SortTask>,
    .scan = primitive<ScanTask>,
    .wait = cuda_wait,
    .pin = pin,
    .share = cuda_share,
    .unshare = cuda_unshare,
    .read_shared = cuda_read_shared,
    .lock_pages = cuda_lock_pages,
};

__global__ void probe() {
}

bool start(Device *device, Error *error) {
    const char *doing = "opening the GPU";
    probe<<<1, 1>>>();
    return cuda_check(error, cudaGetLastError(), doing) &&
           cuda_check(error, cudaDeviceSynchronize(), doing) && cuda_open_memory(device, error);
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
        !start(device, error)) {
        device_close(device);
        return nullptr;
    }
    return device;
}
