// A device is a GPU, or the host's cores standing in for one. Work reaches it through streams (stream.h).
#pragma once

#include "kernels/base/error.h"

BEGIN_C

typedef struct Device Device;
typedef struct Stream Stream;

typedef enum DeviceKind { DEVICE_CPU, DEVICE_CUDA } DeviceKind;

enum { MAX_GPUS = 32, UUID_BYTES = 16 };

typedef struct DeviceInfo {
    DeviceKind kind;
    int index; // CUDA's
    char name[256];
    uint8_t uuid[UUID_BYTES]; // zeros for the CPU
    int major, minor;         // compute capability
    unsigned processors;      // multiprocessors, or threads
    double speed;             // for ranking GPUs: arithmetic lanes times clock
    size_t memory;
    bool lacks_pools; // of an open GPU: it does without CUDA's memory pools
} DeviceInfo;

// Told of each kernel, sort, scan and copy once it is queued: for profiles, and for the self-test's coverage.
typedef void DeviceObserver(void *context, Stream *stream, const char *operation);

typedef struct DeviceOptions {
    size_t memory_limit; // 0 for most of what is free
    unsigned threads;    // on the CPU; 0 for every core that we may use
    bool baseline;       // on the CPU: leave AVX2 unused
    bool no_pools;       // on a GPU: do without memory pools, even if it has them
    DeviceObserver *observer;
    void *observer_context;
} DeviceOptions;

typedef struct GpuList {
    size_t count;
    DeviceInfo gpus[MAX_GPUS];
    const char *why_none; // when the count is 0
} GpuList;

// A machine without a GPU gives an empty list. A GPU that is there but cannot be used is an error.
bool device_list_gpus(GpuList *list, Error *error);

// Of a list that is not empty.
const DeviceInfo *device_fastest(const GpuList *list);

DeviceInfo device_describe_cpu(unsigned threads);

Device *device_open_cpu(const DeviceOptions *options, Error *error);
Device *device_open_gpu(const DeviceInfo *gpu, const DeviceOptions *options, Error *error);

// After its streams are closed and its arenas cleared.
void device_close(Device *device);

const DeviceInfo *device_info(const Device *device);
size_t device_memory_limit(const Device *device);
size_t device_memory_used(const Device *device);

// Asked to free cached memory when an allocation does not fit. Returns whether it freed any.
typedef bool DeviceReclaimer(void *context);
void device_set_reclaimer(Device *device, DeviceReclaimer *reclaimer, void *context);

// What is worth pinning for the bodies and results of requests.
enum { PINNED_BYTES = 256 << 20 };

// Host memory that the device copies from and to several times faster than any other; NULL if it has no such
// thing. Once, before any stream is open. It lasts until the device is closed, and other devices can be given
// it as `already`.
void *device_pin(Device *device, size_t bytes, void *already);

// Returns memory that is kept for reuse to the system.
void device_trim(Device *device);

END_C
