// A CUDA GPU as a device. Memory comes from a stream-ordered pool, so that neither taking nor freeing it
// stops the GPU, and copies pass through pinned memory, which the bus moves several times faster.
#include <algorithm>
#include <iterator>
#include <new>

#include "kernels/device/backend.h"
#include "kernels/device/cuda/launch.cuh"
#include "kernels/device/cuda/primitives.cuh"

namespace {

constexpr size_t STAGE_BYTES = 2 << 20;
constexpr size_t INLINE_UPLOAD_BYTES = 32 << 10; // the driver puts these straight into the command queue

struct Gpu {
    cudaMemPool_t pool;
    cudaStream_t freeing; // for memory that no stream owns
};

// Two stages, so that the host fills or empties one while the bus works on the other.
struct Lane {
    cudaStream_t stream;
    uint8_t *stages;
    cudaEvent_t stage_done[2];
    unsigned next_stage;
};

bool is_sticky(cudaError_t status) {
    constexpr int STICKY[] = {214, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999};
    return std::find(std::begin(STICKY), std::end(STICKY), static_cast<int>(status)) != std::end(STICKY);
}

bool check(Error *error, cudaError_t status, const char *doing) {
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

Gpu *enter(Device *device) {
    cudaSetDevice(device->info.index);
    return static_cast<Gpu *>(device->state);
}

Lane *enter(Stream *stream) {
    enter(stream->device);
    return static_cast<Lane *>(stream->lane);
}

void close_gpu(Device *device) {
    Gpu *gpu = enter(device);
    if (gpu->freeing) {
        cudaStreamSynchronize(gpu->freeing);
        cudaStreamDestroy(gpu->freeing);
    }
    if (gpu->pool) {
        cudaMemPoolDestroy(gpu->pool);
    }
    delete gpu;
}

void trim(Device *device) {
    const Gpu *gpu = enter(device);
    cudaStreamSynchronize(gpu->freeing);
    cudaMemPoolTrimTo(gpu->pool, 0);
}

void open_lane(Stream *stream) {
    stream->lane = new (std::nothrow) Lane{};
    Lane *lane = enter(stream);
    const char *doing = "opening a stream";
    if (!check(&stream->error, lane ? cudaSuccess : cudaErrorMemoryAllocation, doing)) {
        return;
    }
    check(&stream->error, cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking), doing);
    check(&stream->error, cudaMallocHost(&lane->stages, 2 * STAGE_BYTES), doing);
    for (cudaEvent_t &event : lane->stage_done) {
        check(&stream->error, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), doing);
    }
}

void close_lane(Stream *stream) {
    if (Lane *lane = enter(stream)) {
        for (cudaEvent_t event : lane->stage_done) {
            cudaEventDestroy(event);
        }
        cudaFreeHost(lane->stages);
        cudaStreamDestroy(lane->stream);
        delete lane;
    }
}

void *allocate(Stream *stream, size_t bytes) {
    const Gpu *gpu = enter(stream->device);
    const Lane *lane = enter(stream);
    void *memory = nullptr;
    cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, lane->stream);
    if (status == cudaErrorMemoryAllocation) {
        // What other streams have freed can be had only once they get there.
        cudaDeviceSynchronize();
        status = cudaMallocFromPoolAsync(&memory, bytes, gpu->pool, lane->stream);
        cudaGetLastError();
    }
    if (status == cudaErrorMemoryAllocation) {
        cudaMemPoolTrimTo(gpu->pool, 0); // or the pool keeps all that the attempt could get
    }
    return status != cudaErrorMemoryAllocation && check(&stream->error, status, "an allocation") ? memory
                                                                                                 : nullptr;
}

void release(Device *device, Stream *stream, void *memory, size_t) {
    cudaFreeAsync(memory, stream ? enter(stream)->stream : enter(device)->freeing);
}

void upload(Stream *stream, void *target, const void *host, size_t bytes) {
    Lane *lane = enter(stream);
    const char *doing = "an upload";
    if (bytes <= INLINE_UPLOAD_BYTES) {
        check(&stream->error, cudaMemcpyAsync(target, host, bytes, cudaMemcpyHostToDevice, lane->stream),
              doing);
        return;
    }
    for (size_t done = 0; done < bytes && !stream->error.code; done += STAGE_BYTES) {
        const size_t size = std::min(STAGE_BYTES, bytes - done);
        const unsigned stage = lane->next_stage++ % 2;
        uint8_t *pinned = lane->stages + stage * STAGE_BYTES;
        check(&stream->error, cudaEventSynchronize(lane->stage_done[stage]), doing);
        memcpy(pinned, static_cast<const uint8_t *>(host) + done, size);
        check(&stream->error,
              cudaMemcpyAsync(static_cast<uint8_t *>(target) + done, pinned, size, cudaMemcpyHostToDevice,
                              lane->stream),
              doing);
        check(&stream->error, cudaEventRecord(lane->stage_done[stage], lane->stream), doing);
    }
}

// Each round asks for one piece and empties the stage of the piece before.
void download(Stream *stream, void *host, const void *source, size_t bytes) {
    const Lane *lane = enter(stream);
    const char *doing = "a download, or a kernel before it";
    const size_t pieces = divide_up(bytes, STAGE_BYTES);
    const auto size_of = [bytes](size_t piece) { return std::min(STAGE_BYTES, bytes - piece * STAGE_BYTES); };
    const auto stage_of = [lane](size_t piece) { return lane->stages + piece % 2 * STAGE_BYTES; };
    for (size_t piece = 0; piece <= pieces && !stream->error.code; piece++) {
        if (piece < pieces) {
            const uint8_t *from = static_cast<const uint8_t *>(source) + piece * STAGE_BYTES;
            check(
                &stream->error,
                cudaMemcpyAsync(stage_of(piece), from, size_of(piece), cudaMemcpyDeviceToHost, lane->stream),
                doing);
            check(&stream->error, cudaEventRecord(lane->stage_done[piece % 2], lane->stream), doing);
        }
        if (piece > 0 &&
            check(&stream->error, cudaEventSynchronize(lane->stage_done[(piece - 1) % 2]), doing)) {
            memcpy(static_cast<uint8_t *>(host) + (piece - 1) * STAGE_BYTES, stage_of(piece - 1),
                   size_of(piece - 1));
        }
    }
}

void copy(Stream *stream, void *target, const void *source, size_t bytes) {
    check(&stream->error,
          cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, enter(stream)->stream), "a copy");
}

void fill(Stream *stream, void *target, uint8_t byte, size_t bytes) {
    check(&stream->error, cudaMemsetAsync(target, byte, bytes, enter(stream)->stream), "a fill");
}

void run(Stream *stream, const Kernel *kernel, uint32_t count, const void *args) {
    const CudaLaunch launch = {enter(stream)->stream, count, stream->device->info.processors};
    kernel->launcher(&launch, args);
    check(&stream->error, cudaGetLastError(), kernel->name);
}

template <typename Task> void primitive(Stream *stream, const Task *task) {
    cudaStream_t queue = enter(stream)->stream;
    size_t bytes = 0;
    check(&stream->error, cuda_primitive(*task, nullptr, bytes, queue), "a sort or scan");
    if (void *space = stream_allocate(stream, stream_scratch(stream), bytes, 1)) {
        check(&stream->error, cuda_primitive(*task, space, bytes, queue), "a sort or scan");
    }
}

void wait(Stream *stream) {
    if (const Lane *lane = enter(stream)) {
        check(&stream->error, cudaStreamSynchronize(lane->stream), "a kernel");
    }
}

const Backend CUDA_BACKEND = {
    .close = close_gpu,
    .trim = trim,
    .open_lane = open_lane,
    .close_lane = close_lane,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
    .run = run,
    .sort = primitive<SortTask>,
    .scan = primitive<ScanTask>,
    .wait = wait,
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
    return check(error, cudaGetLastError(), doing) && check(error, cudaDeviceSynchronize(), doing) &&
           check(error, cudaStreamCreateWithFlags(&gpu->freeing, cudaStreamNonBlocking), doing) &&
           check(error, cudaMemPoolCreate(&gpu->pool, &properties), doing) &&
           check(error, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
                 doing) &&
           check(error, cudaMemPoolSetAttribute(gpu->pool, cudaMemPoolReuseAllowInternalDependencies, &never),
                 doing);
}

} // namespace

Device *device_open_gpu(const DeviceInfo *info, const DeviceOptions *options, Error *error) {
    error->code = ERROR_NONE;
    size_t free_bytes = 0, total_bytes = 0;
    if (!check(error, cudaSetDevice(info->index), "opening the GPU") ||
        !check(error, cudaMemGetInfo(&free_bytes, &total_bytes), "opening the GPU")) {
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
    if (!check(error, gpu ? cudaSuccess : cudaErrorMemoryAllocation, "opening the GPU") ||
        !start(gpu, info->index, error)) {
        device_close(device);
        return nullptr;
    }
    return device;
}
