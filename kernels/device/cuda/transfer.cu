// Copies between the host and a GPU, in three ways by size.
//
// A small job's time goes to calls into the driver, which all threads take turns at. So a small copy is one
// kernel: an upload rides in its arguments, and a download is written to host memory, where the host watches
// for it. Large copies go straight from or to memory that is pinned, and any other passes through pinned
// stages.
#include <algorithm>

#include "kernels/base/clock.h"
#include "kernels/device/cuda/native.cuh"

namespace {

constexpr size_t INLINE_UPLOAD_BYTES = 32 << 10; // the driver puts these straight into the command queue
constexpr double WATCHING_SECONDS = 200e-6;      // after that the driver waits, and would notice a fault

struct Parcel {
    uint8_t bytes[512];
};

__global__ void unpack(uint8_t *target, const __grid_constant__ Parcel parcel) {
    target[threadIdx.x] = parcel.bytes[threadIdx.x];
}

__global__ void post(Mailbox *mailbox, const uint8_t *source, uint32_t bytes, const uint64_t *spent,
                     uint32_t letter) {
    const uint32_t words = reinterpret_cast<uintptr_t>(source) % 4 == 0 ? bytes / 4 : 0;
    for (uint32_t word = threadIdx.x; word < words; word += blockDim.x) {
        reinterpret_cast<uint32_t *>(mailbox->bytes)[word] = reinterpret_cast<const uint32_t *>(source)[word];
    }
    for (uint32_t byte = 4 * words + threadIdx.x; byte < bytes; byte += blockDim.x) {
        mailbox->bytes[byte] = source[byte];
    }
    if (threadIdx.x == 0) {
        mailbox->spent = *spent;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        mailbox->letter = letter;
    }
}

bool is_pinned(Stream *stream, const void *host) {
    const Gpu *gpu = static_cast<const Gpu *>(stream->device->state);
    return reinterpret_cast<uintptr_t>(host) - reinterpret_cast<uintptr_t>(gpu->pinned) < gpu->pinned_bytes;
}

void upload_in_stages(Stream *stream, uint8_t *target, const uint8_t *host, size_t bytes) {
    NativeStream *native = enter(stream);
    const char *doing = "an upload";
    for (size_t done = 0; done < bytes && !stream->error.code; done += STAGE_BYTES) {
        const size_t size = std::min(STAGE_BYTES, bytes - done);
        const unsigned stage = native->next_stage++ % 2;
        uint8_t *pinned = native->stages + stage * STAGE_BYTES;
        cuda_check(&stream->error, cudaEventSynchronize(native->stage_done[stage]), doing);
        memcpy(pinned, host + done, size);
        cuda_check(&stream->error,
                   cudaMemcpyAsync(target + done, pinned, size, cudaMemcpyHostToDevice, native->stream),
                   doing);
        cuda_check(&stream->error, cudaEventRecord(native->stage_done[stage], native->stream), doing);
    }
}

const char DOWNLOADING[] = "a download, or a kernel before it";

// Each round asks for one piece and empties the stage of the piece before.
void download_in_stages(Stream *stream, uint8_t *host, const uint8_t *source, size_t bytes) {
    const NativeStream *native = enter(stream);
    const size_t pieces = divide_up(bytes, STAGE_BYTES);
    const auto size_of = [bytes](size_t piece) { return std::min(STAGE_BYTES, bytes - piece * STAGE_BYTES); };
    const auto stage_of = [native](size_t piece) { return native->stages + piece % 2 * STAGE_BYTES; };
    for (size_t piece = 0; piece <= pieces && !stream->error.code; piece++) {
        if (piece < pieces) {
            cuda_check(&stream->error,
                       cudaMemcpyAsync(stage_of(piece), source + piece * STAGE_BYTES, size_of(piece),
                                       cudaMemcpyDeviceToHost, native->stream),
                       DOWNLOADING);
            cuda_check(&stream->error, cudaEventRecord(native->stage_done[piece % 2], native->stream),
                       DOWNLOADING);
        }
        if (piece > 0 && cuda_check(&stream->error, cudaEventSynchronize(native->stage_done[(piece - 1) % 2]),
                                    DOWNLOADING)) {
            memcpy(host + (piece - 1) * STAGE_BYTES, stage_of(piece - 1), size_of(piece - 1));
        }
    }
}

void download_by_post(Stream *stream, void *host, const uint8_t *source, size_t bytes) {
    NativeStream *native = enter(stream);
    Mailbox *mailbox = native->mailbox;
    const unsigned threads = bytes > 256 ? 256 : 32;
    post<<<1, threads, 0, native->stream>>>(mailbox, source, bytes, stream->meter.spent.at,
                                            ++native->letters);
    if (!cuda_check(&stream->error, cudaGetLastError(), DOWNLOADING)) {
        return;
    }
    for (const double until = clock_now() + WATCHING_SECONDS;
         mailbox->letter != native->letters && clock_now() < until;) {
    }
    if (mailbox->letter == native->letters ||
        cuda_check(&stream->error, cudaStreamSynchronize(native->stream), DOWNLOADING)) {
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        memcpy(host, mailbox->bytes, bytes);
        stream->spent = mailbox->spent;
        stream->spent_is_known = true;
    }
}

} // namespace

void cuda_upload(Stream *stream, void *target, const void *host, size_t bytes) {
    const cudaStream_t queue = queue_of(stream);
    if (bytes <= sizeof(Parcel)) {
        Parcel parcel;
        memcpy(parcel.bytes, host, bytes);
        unpack<<<1, bytes, 0, queue>>>(static_cast<uint8_t *>(target), parcel);
        cuda_check(&stream->error, cudaGetLastError(), "an upload");
    } else if (const bool pinned = is_pinned(stream, host); pinned || bytes <= INLINE_UPLOAD_BYTES) {
        cuda_check(&stream->error, cudaMemcpyAsync(target, host, bytes, cudaMemcpyHostToDevice, queue),
                   "an upload");
        if (pinned) {
            cuda_wait(stream); // the caller may reuse its bytes
        }
    } else {
        upload_in_stages(stream, static_cast<uint8_t *>(target), static_cast<const uint8_t *>(host), bytes);
    }
}

void cuda_download(Stream *stream, void *host, const void *source, size_t bytes) {
    const cudaStream_t queue = queue_of(stream);
    if (bytes <= MAILBOX_BYTES) {
        download_by_post(stream, host, static_cast<const uint8_t *>(source), bytes);
    } else if (is_pinned(stream, host)) {
        cuda_check(&stream->error, cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, queue),
                   DOWNLOADING);
        cuda_wait(stream);
    } else {
        download_in_stages(stream, static_cast<uint8_t *>(host), static_cast<const uint8_t *>(source), bytes);
    }
    static_cast<NativeStream *>(stream->native)->idle = !stream->error.code;
}

void cuda_wait(Stream *stream) {
    NativeStream *native = static_cast<NativeStream *>(stream->native);
    if (native && !native->idle) {
        native->idle = cuda_check(&stream->error, cudaStreamSynchronize(enter(stream)->stream), "a kernel");
    }
}
