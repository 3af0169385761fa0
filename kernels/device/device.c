#include <stdlib.h>

#include "kernels/device/backend.h"

enum {
    SLICE_PER_MULTIPROCESSOR = 32768,
    SLICE_PER_THREAD = 16384,
    BUDGET_PER_SLICE_ITEM = 1024, // bytes: leaves room for meshes and for other workers' slices
    SMALLEST_SLICE = 1024,
};

Device *device_create(const Backend *backend, const DeviceInfo *info, const DeviceOptions *options,
                      Error *error) {
    Device *device = calloc(1, sizeof *device);
    if (!device) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    const uint64_t busy = (uint64_t)info->processors *
                          (info->kind == DEVICE_CUDA ? SLICE_PER_MULTIPROCESSOR : SLICE_PER_THREAD);
    *device = (Device){
        .backend = backend,
        .info = *info,
        .options = *options,
        .slice =
            (uint32_t)max_u64(SMALLEST_SLICE, min_u64(busy, options->memory_limit / BUDGET_PER_SLICE_ITEM)),
    };
    return device;
}

void device_close(Device *device) {
    if (device) {
        if (device->state) {
            device->backend->close(device);
        }
        free(device);
    }
}

const DeviceInfo *device_fastest(const GpuList *list) {
    const DeviceInfo *best = &list->gpus[0];
    for (size_t gpu = 1; gpu < list->count; gpu++) {
        if (list->gpus[gpu].speed > best->speed) {
            best = &list->gpus[gpu];
        }
    }
    return best;
}

const DeviceInfo *device_info(const Device *device) {
    return &device->info;
}

size_t device_memory_limit(const Device *device) {
    return device->options.memory_limit;
}

size_t device_memory_used(const Device *device) {
    return atomic_load_u64(&device->memory_used);
}

void device_set_reclaimer(Device *device, DeviceReclaimer *reclaimer, void *context) {
    device->reclaimer = reclaimer;
    device->reclaimer_context = context;
}

void device_trim(Device *device) {
    device->backend->trim(device);
}

void *device_pin(Device *device, size_t bytes, void *already) {
    return device->backend->pin ? device->backend->pin(device, bytes, already) : already;
}
