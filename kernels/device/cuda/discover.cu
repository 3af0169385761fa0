// Finds the GPUs, and tells a machine without one from a machine whose GPU cannot be used.
#include <cuda_runtime.h>
#include <glob.h>
#include <stdio.h>

#include "kernels/device/device.h"

namespace {

// The driver's own nodes, which are there even when its library is missing or too old.
bool has_gpu_nodes() {
    glob_t found;
    const bool any = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    return any;
}

cudaError_t describe(int index, DeviceInfo *info) {
    cudaDeviceProp properties;
    int kilohertz = 0;
    cudaError_t status = cudaGetDeviceProperties(&properties, index);
    if (status == cudaSuccess) {
        status = cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, index);
    }
    if (status != cudaSuccess) {
        return status;
    }
    const int lanes = properties.major < 8 || (properties.major == 8 && properties.minor == 0) ? 64 : 128;
    info->kind = DEVICE_CUDA;
    info->index = index;
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    memcpy(info->uuid, properties.uuid.bytes, sizeof info->uuid);
    info->major = properties.major;
    info->minor = properties.minor;
    info->processors = static_cast<unsigned>(properties.multiProcessorCount);
    info->speed = static_cast<double>(kilohertz) * lanes * properties.multiProcessorCount;
    info->memory = properties.totalGlobalMem;
    return cudaSuccess;
}

} // namespace

bool device_list_gpus(GpuList *list, Error *error) {
    *list = GpuList{};
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    // CUDA_VISIBLE_DEVICES may hide GPUs on purpose; any other way of not reaching one is a fault.
    const bool hidden = status == cudaErrorNoDevice && getenv("CUDA_VISIBLE_DEVICES");
    if (hidden || (status != cudaSuccess && !has_gpu_nodes())) {
        list->why_none =
            hidden ? "CUDA_VISIBLE_DEVICES leaves no GPU" : "this machine has no NVIDIA GPU with a driver";
        return true;
    }
    for (int index = 0; status == cudaSuccess && index < count && index < MAX_GPUS; index++) {
        status = describe(index, &list->gpus[list->count++]);
    }
    if (status != cudaSuccess) {
        return FAIL(error, ERROR_DEVICE_FAULT, "there is a GPU, but CUDA %d.%d cannot use it: %s",
                    CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, cudaGetErrorString(status));
    }
    return true;
}
